package tests

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestSettleTakesAThousandStepsOf61SecondsUnlessTold(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	// A call of a paused task keeps its run running, and gives a step nothing to do.
	putCall(s.Client, "held", harness.DeadURL(t), `"paused":true`)
	id := s.StartRun("held", "null").ID

	problem := s.Post("/v1/runs/"+id+"/settle", "").Problem(http.StatusConflict)

	require.Equal(t, "NeverSettledError", problem.Code)
	require.Contains(t, problem.Detail, "held:0")
	run := s.Run(id)
	require.Equal(t, "cancelled", run.Status)
	require.Equal(t, 1000*61*time.Second, run.FinishedAt.Sub(run.CreatedAt))
}

func TestATimeoutAndAWaitRunOutWhileTheManualClockStandsStill(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putCall(s.Client, "hung", harness.NewHandler(t, harness.Hang).URL, `"timeout":0.05`)
	parked := park(s.Client, "parked", `await ctx.waitForEvent("never");`)

	requireFailure(t, "TimeoutError", s.Execute("hung", "null"))
	s.Get("/v1/runs/" + parked + "/result?wait=0.05").Expect(http.StatusAccepted)

	require.Contains(t, s.Get("/v1/clock").Body, `"2026-01-01T00:00:00Z"`)
}

func TestAdvancingTheManualClockDoesNotTimeOutAnOpenRequest(t *testing.T) {
	t.Parallel()
	s, gate := harness.Start(t, harness.ManualClock()), harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(s.Client, "slow", h.URL, `"timeout":600`)
	id := s.StartRun("slow", "1").ID
	h.Await(1)

	s.Advance(day)
	gate.Open()

	requireResult(t, "1", s.Result(id))
}

func TestWithoutASeedEachFreshStoreHasItsOwnRandomness(t *testing.T) {
	t.Parallel()
	draw := func() string {
		s := harness.Start(t, harness.Flags("--clock", "manual"))
		s.PutWorkflow("flow", script(`return [Math.random(), crypto.randomUUID()];`))
		return string(s.Execute("flow", "null", `"run_id":"same"`).Result)
	}

	require.NotEqual(t, draw(), draw())
}
