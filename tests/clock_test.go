package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestTheManualClockMovesOnlyOnRequestAndIsKept(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--clock", "manual"))
	require.JSONEq(t, `{"now":"2026-01-01T00:00:00Z","mode":"manual"}`, s.Get("/v1/clock").Body)
	const later = `{"now":"2026-01-02T00:00:01.5Z","mode":"manual"}`

	require.JSONEq(t, later, s.Post("/v1/clock/advance", `{"seconds":86401.5}`).Body)

	s.Restart()
	require.JSONEq(t, later, s.Get("/v1/clock").Body)
}

func TestTheManualClockIsRefusedOnAStoreWithRunsOnTheRealOne(t *testing.T) {
	t.Parallel()
	manual, actual := harness.Env("SATAY_CLOCK=manual"), harness.Env("SATAY_CLOCK=real")
	s := harness.Start(t)
	s.PutWorkflow("nap", script(`await ctx.sleep(1e9);`))
	s.Stop()
	s.Restart(manual) // It has no run yet.
	s.StartRun("nap", "null")
	s.Restart()
	s.Restart(actual)
	run := s.StartRun("nap", "null")
	s.Stop()

	require.Contains(t, refusedRestart(t, s, manual), "--clock manual is refused")

	s.Restart(actual)
	require.Equal(t, "waiting", s.Run(run.ID).Status)
}

func TestTheRealClockCannotBeMoved(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	run := execute(s.Client, "flow", `return 1;`)

	require.Contains(t, s.Get("/v1/clock").Body, `"mode":"real"`)
	require.Contains(t, s.Post("/v1/clock/advance", `{"seconds":1}`).Problem(http.StatusConflict).Detail, "--clock")
	require.Contains(t, s.Post("/v1/runs/"+run.ID+"/settle", "").Problem(http.StatusConflict).Detail, "--clock")
}

func TestASeedRepeatsJitterAndRandomnessOnAFreshStore(t *testing.T) {
	t.Parallel()
	url := harness.DeadURL(t)
	history := func(seed string) (random string, delays []*float64) {
		s := harness.Start(t, harness.Flags("--clock", "manual", "--seed", seed))
		s.PutTask("dead", url, `"retries":3`)
		s.PutWorkflow("flow", script(`await tasks.dead().catch(() => {}); return [Math.random(), crypto.randomUUID()];`))
		run := s.Settle(s.StartRun("flow", "null").ID)
		failures := s.Events(run.ID).Of("TaskAttemptFailed")
		return string(run.Result), collect(failures, func(e harness.Event) *float64 { return e.Payload.NextDelay })
	}

	random, delays := history("1")
	sameRandom, sameDelays := history("1")
	otherRandom, otherDelays := history("2")

	require.Equal(t, random, sameRandom)
	require.Equal(t, delays, sameDelays)
	require.NotEqual(t, random, otherRandom)
	require.NotEqual(t, delays, otherDelays)
}

func TestASeedGivesNoRunIDTwiceOnOneStore(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	first := execute(s.Client, "flow", `return input;`)

	s.Restart()

	second := s.Post("/v1/runs"+harness.Wait, harness.StartBody("flow", "null")).Expect(http.StatusCreated).Run()
	require.NotEqual(t, first.ID, second.ID)
}

func TestSettleGivesUpOnARunThatNeverSettles(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h := harness.NewHandler(t, harness.Fail("Busy", "later"))
	putCall(s.Client, "work", h.URL, `"retries":1000`)
	run := s.StartRun("work", "1")

	problem := s.Post("/v1/runs/"+run.ID+"/settle", `{"step":100,"max_steps":3}`).Problem(http.StatusConflict)

	require.Equal(t, "NeverSettledError", problem.Code)
	require.Contains(t, problem.Detail, "work:0")
	require.Equal(t, "cancelled", s.Run(run.ID).Status)
	require.Contains(t, s.Get("/v1/clock").Body, "2026-01-01T00:05:00Z")
	require.Equal(t, 4, h.Count())
}
