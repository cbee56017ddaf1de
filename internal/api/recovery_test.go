package api

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

// newStubFixture has the workflow "pair", which calls the tasks a and b and returns its input and their results, and
// "await", which returns the payload of the event "go" whose key is its input.
func newStubFixture(t testing.TB, changes ...func(*Options)) *fixture {
	f := newFixture(t, append(changes, withParts(t))...)
	for name, source := range map[string]string{
		"pair":  `export default async (input, {tasks}) => [input, await tasks.a(input), await tasks.b(input)]`,
		"await": `export default (key, ctx) => ctx.waitForEvent("go", key ? {key} : {})`,
	} {
		f.do("PUT /v1/workflows/"+name, source, "Content-Type: text/javascript").is(201)
	}
	return f
}

// failPair makes a run of "pair" whose call of b fails, and would not a second time.
func (f *fixture) failPair(runID, labels string) {
	f.t.Helper()
	got := f.do("POST /v1/runs?wait=30", fmt.Sprintf(`{"workflow":"pair","input":1,"run_id":%q,"labels":%s,"stubs":`+
		`{"a":[{"result":null}],"b":[{"error":{"type":"Down","message":"m"}},{"result":2}]}}`, runID, labels)).is(201)
	require.Contains(f.t, got.body, `"type":"Down","message":"m"`)
}

func (r response) run() (run Run) {
	r.t.Helper()
	r.into(&run)
	return run
}

func TestAStubHasExactlyOneOutcome(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for stubs, mention := range map[string]string{
		`{"a":[{"result":1},{}]}`:                      `"stubs.a.1" must have exactly one`,
		`{"a":[{"result":null,"error":{"type":"E"}}]}`: `"stubs.a.0" must have exactly one`,
		`{"a":[{"error":null}]}`:                       `"stubs.a.0" must have exactly one`,
		`{"a":[{"error":{"message":"hunter2"}}]}`:      `needs a "type" or a "status"`,
		`{"a":[{"error":"hunter2"}]}`:                  "must be a JSON object",
		`{"a":{"result":1}}`:                           "must be an array",
		`{"a":[]}`:                                     "must not be empty",
	} {
		f.do("POST /v1/runs", `{"workflow":"pair","stubs":`+stubs+`}`).isProblem(422, journal.ValidationError, mention)
	}
}

func TestAForksNullInputDiffersFromNone(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.failPair("r", "{}")
	inputs := map[string]string{"": "1", `{"workflow_input":null}`: "null", `{"workflow_input":2.0}`: "2.0"}
	for body, input := range inputs {
		got := f.do("POST /v1/runs/r/fork?wait=30", body).is(201)
		fork := got.run()
		require.Equal(t, "r", *fork.ForkedFrom)
		require.Equal(t, "/v1/runs/"+fork.RunID, got.header.Get("Location"))
		require.Contains(t, f.do("GET /v1/runs/"+fork.RunID+"/events?limit=1", "").body, `"input_ref":`+input+"}")
	}
}

func TestAForkIsMadeOnceForItsKeyAndARetryForItsRun(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.failPair("r", "{}")
	const cut = `{"before_task":"b","before_ordinal":0,"reuse_results":true,"reuse_keys":true}`
	first := f.do("POST /v1/runs/r/fork?wait=30", cut, "Idempotency-Key: k").is(201)
	require.Equal(t, first.body, f.do("POST /v1/runs/r/fork", cut, `Idempotency-Key: "k"`).is(200).body)
	require.Contains(t, f.do("GET "+first.header.Get("Location")+"/timeline", "").body,
		"RunForked  source_run_id=r fork_point_seq=4 before=b:0 reuse_results=true reuse_keys=true\n")
	f.do("POST /v1/runs/r/fork", "", "Idempotency-Key: k").isProblem(422, journal.KeyReusedError)
	f.do("POST /v1/runs/r/fork", `{"fork_point_seq":0}`).isProblem(422, "InvalidCutError", "from 1 to")

	retry := f.do("POST /v1/runs/r/retry?wait=30", "").is(201)
	require.Equal(t, "[1,null,2]", string(retry.run().Result))
	require.Equal(t, retry.header.Get("Location"), f.do("POST /v1/runs/r/retry", "").is(200).header.Get("Location"))
}

func TestABulkRetryTakesLabelsInEveryFormAndReportsEachRun(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.failPair("other", `{"team":"b"}`)
	f.failPair("failed", `{"team":"a:1","env":"prod"}`)
	f.do("POST /v1/runs", `{"workflow":"await","run_id":"live","labels":{"team":"a:1","env":"prod"}}`).is(201)

	retry := func(body string) (report RetryReport) {
		f.do("POST /v1/retries", body).is(200).into(&report)
		return report
	}
	for _, filter := range []string{
		`{"labels":{"team":"a:1"}}`, `{"label":"team:a:1"}`, `{"label":["team:a:1","env:prod"],"labels":null}`,
		`{"label":"env:prod","labels":{"team":"a:1"},"retried":false}`,
	} {
		report := retry(`{"dry_run":true,"filter":` + filter + `}`)
		require.Equal(t, RetryReport{DryRun: true, Matched: 2, Retried: 1, Refused: 1, Runs: []RetriedRun{
			{
				RunID: "live", Outcome: RetriedRunOutcomeRefused, Code: new(journal.RunNotEndedError),
				Detail: report.Runs[0].Detail,
			},
			{
				RunID: "failed", Outcome: RetriedRunOutcomeRetried, Cut: report.Runs[1].Cut,
				WouldSend: report.Runs[1].WouldSend, MaySend: &MaySend{},
			},
		}}, report, filter)
	}

	report := retry(`{"limit":1,"filter":{"error_type":"Down","finished_before":"2027-01-01T08:00:00+08:00"}}`)
	require.True(t, report.More)
	require.Len(t, report.Runs, 1)
	require.NotNil(t, report.Runs[0].RetriedAs)
	require.Equal(t, f.do("GET /v1/runs/failed", "").run().RetriedAs, report.Runs[0].RetriedAs)
	require.Nil(t, f.do("GET /v1/runs/other", "").run().RetriedAs)
}

func TestABulkRetryNeedsAFilterThatMeansSomething(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for body, mention := range map[string]string{
		``:                                    `"filter" is required`,
		`{"filter":{}}`:                       "would match every run",
		`{"filter":{"labels":{},"label":[]}}`: "would match every run",
		`{"filter":{"status":null}}`:          "would match every run",
		`{"filter":{"staus":"failed"}}`:       `did you mean "status"`,
		`{"filter":{"label":"hunter2"}}`:      `"filter.label" must be written name:value`,
		`{"filter":{"label":["hunter2"]}}`:    `"filter.label" must be written name:value`,
		`{"filter":{"label":{"a":"b"}}}`:      `"filter.label" must be a string`,

		`{"filter":{"label":"a:1","labels":{"a":"2"}}}`:        "two values",
		`{"filter":{"finished_after":"2026-02-31T00:00:00Z"}}`: "RFC 3339",
		`{"filter":{"status":"failed"},"limit":100001}`:        "at most 100000",
	} {
		f.do("POST /v1/retries", body).isProblem(422, journal.ValidationError, mention)
	}
}
