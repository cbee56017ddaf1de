package tests

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func throughSeq(event harness.Event) string { return fmt.Sprint(`"fork_point_seq":`, event.Seq) }

func TestACutThatLeavesNothingToRunIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putCall(s.Client, "work", harness.NewHandler(t).URL)
	source := s.Execute("work", "1").ID

	refused := s.Post("/v1/runs/"+source+"/fork", harness.Object(throughSeq(s.Events(source).Of("TaskCompleted")[0])))

	require.Contains(t, refused.Problem(http.StatusUnprocessableEntity).Detail, "nothing")
	require.Len(t, s.Runs(""), 1)
}

func TestACallThatWasRetryingAtTheCutGetsAFreshBudget(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Fail("Down", "no"))
	putCall(s.Client, "work", h.URL, `"retries":2`, quickBackoff)
	source := s.Execute("work", "1").ID

	fork := s.Fork(source, throughSeq(s.Events(source).Of("TaskAttemptFailed")[1]))

	requireFailure(t, "Down", fork)
	require.Len(t, sentBy(h, fork.ID), 3)
}

func TestACallThatWasInFlightAtTheCutTakesItsTwinsResultOrKeyOnlyIfAsked(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.OK(`"first"`), harness.OK(`"again"`))
	putCall(s.Client, "work", h.URL)
	source := s.Execute("work", "1").ID
	cut := throughSeq(s.Events(source).Of("TaskAttemptStarted")[0])

	reused := s.Fork(source, cut, `"reuse_results":true`)
	changed := s.Fork(source, cut, `"reuse_results":true`, `"workflow_input":2`)
	keyed := s.Fork(source, cut, `"reuse_keys":true`)

	requireResult(t, `"first"`, reused)
	require.Empty(t, sentBy(h, reused.ID))
	require.True(t, s.Events(reused.ID).Of("TaskCompleted")[0].Payload.Reused)
	requireResult(t, `"again"`, changed)
	require.Equal(t, map[string]string{"2": digest(changed.ID, "work", "0")}, keysByBody(sentBy(h, changed.ID)))
	requireResult(t, `"again"`, keyed)
	require.Equal(t, []string{digest(source, "work", "0")}, keysSentBy(h, keyed.ID))
}

func TestOfSeveralTwinsWithOneInputTheEarliestNotYetTakenIsUsed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.OK("1"), harness.OK("2"), harness.OK("3"), harness.OK("4"))
	s.PutTask("draw", h.URL)
	s.PutWorkflow("flow", script(`
		const drawn = [];
		for (const item of input) drawn.push(await tasks.draw(item));
		return drawn;`))
	source := s.Execute("flow", `["x","y","x"]`).ID

	fork := s.Fork(source, `"fork_point_seq":1`, `"workflow_input":["y","x","x","x"]`, `"reuse_results":true`)

	requireResult(t, "[2,1,3,4]", fork)
}

func TestLaterItemsOfAFailedCallsMapAreNoCompensationButACallAfterTheMapIs(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("load", harness.NewHandler(t, failFor("0")).URL)
	const fanOut = `await ctx.map(tasks.load, [0, 1, 2], { key: String, collect: true, concurrency: 1 });`
	within, after := execute(s.Client, "flow", fanOut), execute(s.Client, "flow", fanOut+`await tasks.load("undo");`)

	s.Post("/v1/runs/"+within.ID+"/retry", "").Expect(http.StatusCreated)
	refused := s.Post("/v1/runs/"+after.ID+"/retry", "").Problem(http.StatusConflict)

	require.Equal(t, "MayHaveCompensatedError", refused.Code)
}

func TestACallAfterARequestToCancelCountsAsCompensation(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("refund", harness.NewHandler(t).URL)
	id := park(s.Client, "flow", `
		try { return await ctx.waitForEvent("go"); } catch { await tasks.refund(1, { shield: true }); }`)
	s.Post("/v1/runs/"+id+"/cancel", `{"graceful":true}`).Run()
	require.Equal(t, "cancelled", s.Result(id).Status)

	refused := s.Post("/v1/runs/"+id+"/retry", "").Problem(http.StatusConflict)
	retry := s.Post("/v1/runs/"+id+"/retry", `{"force":true}`).Expect(http.StatusCreated).Run()

	require.Equal(t, "MayHaveCompensatedError", refused.Code)
	s.Send(retry.ID, "go", "2")
	requireResult(t, "2", s.Result(retry.ID))
}

func TestABulkRetryTakesEachFilterOfTheList(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("a", script(`throw new RangeError("no");`))
	s.PutWorkflow("b", script(`throw new TypeError("no");`))
	s.Execute("a", "null", `"run_id":"early"`)
	s.Advance(60)
	s.Execute("b", "null", `"run_id":"late"`)

	for filter, want := range map[string]string{
		`{"workflow":"a"}`:                           "early",
		`{"error_type":"TypeError"}`:                 "late",
		`{"finished_before":"2026-01-01T00:00:30Z"}`: "early",
		`{"finished_after":"2026-01-01T00:00:30Z"}`:  "late",
	} {
		report := s.RetryAll(filter, `"dry_run":true`)
		require.Len(t, report.Runs, 1, filter)
		require.Equal(t, want, report.Runs[0].ID, filter)
	}
}
