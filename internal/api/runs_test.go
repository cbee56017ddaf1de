package api

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

// newRunFixture has the workflows "same", which returns its input, and "keyed", which calls a task that fails its
// first attempt, with the input as argument and key.
func newRunFixture(t *testing.T) *fixture {
	handler := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Satay-Attempt") == "1" {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = io.WriteString(w, `{"token":"hunter2"}`)
	}))
	t.Cleanup(handler.Close)
	f := newFixture(t, withParts(t))
	f.do("PUT /v1/tasks/flaky", fmt.Sprintf(`{"url":%q,"retries":1}`, handler.URL)).is(201)
	f.do("PUT /v1/workflows/same", `{"source":"export default (input) => input"}`).is(201)
	f.do("PUT /v1/workflows/keyed", `{"source":"export default (key, {tasks}) => tasks.flaky(key, {key})"}`).is(201)
	return f
}

func TestAStartIsMadeOnceForItsKeyHoweverThatIsSent(t *testing.T) {
	t.Parallel()
	f := newRunFixture(t)
	first := f.do("POST /v1/runs?wait=30.5", `{"workflow":"same"}`, `Idempotency-Key: "a,\"b%41"`).is(201)
	require.Contains(t, first.body, `"status":"completed"`)
	require.Contains(t, first.body, `"result":null`)
	for _, again := range []response{
		f.do("POST /v1/runs", `{"workflow":"same","input":null}`, `Idempotency-Key: a,"b%41`),
		f.do("POST /v1/runs", `{"workflow":"same","idempotency_key":"a,\"b%41"}`),
	} {
		require.Equal(t, first.body, again.is(200).body)
		require.Equal(t, first.header.Get("Location"), again.header.Get("Location"))
	}
	require.Equal(t, first.body, f.do("GET "+first.header.Get("Location"), "").is(200).body)
}

func TestACallIsFoundByAnyKeyAndShownRedacted(t *testing.T) {
	t.Parallel()
	f := newRunFixture(t)
	for i, key := range []string{"a/b", "100%", "%2F", "a b+c?d#e", "日本/%"} {
		run := fmt.Sprintf("/v1/runs/r:%d", i)
		f.do("POST /v1/runs", fmt.Sprintf(`{"workflow":"keyed","run_id":"r:%d","input":%q}`, i, key)).is(201)
		f.do("GET "+run+"/result", "").is(202)
		f.do("POST "+run+"/settle", "").is(200)

		var call Call
		detail := run + "/tasks/" + url.PathEscape("flaky:key:"+key)
		f.do("GET "+detail, "").is(200).into(&call)
		require.Equal(t, key, *call.Key)
		require.Len(t, call.Attempts, 2)
		for _, path := range []string{detail, run + "/result", run + "/events", run + "/timeline"} {
			require.NotContains(t, f.do("GET "+path, "").is(200).body, marked)
		}
		f.do("GET "+run+"/tasks/hunter2:0", "").isProblem(404, codeUnknownCall)
	}
	f.do("GET /v1/runs/hunter2/tasks/flaky:0", "").isProblem(404, journal.UnknownRunError)
}

func TestEventsComeInPages(t *testing.T) {
	t.Parallel()
	f := newRunFixture(t)
	f.do("POST /v1/runs?wait=30", `{"workflow":"same","run_id":"r","input":{"z":135.0, "a":"<\udc59>"}}`).is(201)
	var page EventPage
	f.do("GET /v1/runs/r/events?limit=1", "").is(200).into(&page)
	require.Contains(t, string(page.Events[0].Payload), `"input_ref":{"z":135.0,"a":"<\udc59>"}`)
	f.do(fmt.Sprintf("GET /v1/runs/r/events?after=%d", *page.NextAfter), "").is(200).into(&page)
	require.Equal(t, EventTypeWorkflowCompleted, page.Events[0].Type)
	require.Nil(t, page.NextAfter)
}

func TestRunsAreListedByEveryFilterGiven(t *testing.T) {
	t.Parallel()
	f := newRunFixture(t)
	f.do("POST /v1/runs?wait=30", `{"workflow":"same","run_id":"done","labels":{"a":"x:y,z","b":"1"}}`).is(201)
	f.do("POST /v1/clock/advance", `{"seconds":60}`).is(200)
	f.do("POST /v1/runs", `{"workflow":"keyed","run_id":"stopped","input":"k","labels":{"b":"1"}}`).is(201)
	f.do("POST /v1/runs/stopped/cancel", "").is(200)
	for query, want := range map[string][]string{
		"label=b:1&retried=false": {"stopped", "done"},
		"label=b:1&label=a:x:y,z": {"done"},
		"workflow=same":           {"done"},
		"status=cancelled":        {"stopped"},
		"limit=1":                 {"stopped"},
		"finished_after=2026-01-01T08:00:30%2B08:00":  {"stopped"},
		"finished_before=2026-01-01T08:00:30%2B08:00": {"done"},
		"error_type=Nothing":                          {},
		"retried=true":                                {},
	} {
		var page RunPage
		got := f.do("GET /v1/runs?"+query, "").is(200)
		got.into(&page)
		require.Equal(t, want, convert(page.Runs, func(run *RunSummary) string { return run.RunID }), query)
		require.NotContains(t, got.body, `"result"`)
	}
}
