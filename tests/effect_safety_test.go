package tests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const (
	unguarded = `"side_effect":true,"retries":1`
	guarded   = `"side_effect":true,"retries":1,"idempotent":true`
)

func TestEffectSafetyWarnsOncePerTaskAndRun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutSteps("twice", "charge", "charge")
	for name, test := range map[string]struct{ task, start, warning string }{
		"unguarded by default": {unguarded, `"labels":{}`, "unguarded_side_effect"},
		"unguarded, keyed":     {unguarded, `"idempotency_key":"a"`, "unguarded_side_effect"},
		"unguarded, off":       {unguarded, `"effect_safety":"off"`, ""},
		"no retries, strict":   {`"side_effect":true`, `"effect_safety":"strict"`, ""},
		"no effect, strict":    {`"retries":3`, `"effect_safety":"strict"`, ""},
		"unkeyed, warn":        {guarded, `"effect_safety":"warn"`, "unkeyed_trigger"},
		"unkeyed, strict":      {guarded, `"effect_safety":"strict"`, "unkeyed_trigger"},
		"unkeyed, off":         {guarded, `"effect_safety":"off"`, ""},
		"keyed":                {guarded, `"idempotency_key":"b"`, ""},
		"own run id":           {guarded, `"run_id":"mine"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := s.In(t)
			c.PutTask("charge", h.URL, test.task)

			run := c.Execute("twice", "1", test.start)

			requireResult(t, "1", run)
			require.Len(t, c.Events(run.ID), 8, "a warning is not an event")
			if test.warning == "" {
				require.Empty(t, run.Warnings)
				return
			}
			require.Equal(t, []string{test.warning}, warningCodes(run))
			require.Equal(t, "charge", run.Warnings[0].TaskName)
			requireBothHalvesOfTheFix(t, run.Warnings[0].Message)
			harness.Until(t, "the warning is logged", func() bool { return len(s.LogLines(run.ID, test.warning)) == 1 })
		})
	}
}

func requireBothHalvesOfTheFix(t *testing.T, message string) {
	t.Helper()
	for _, word := range []string{"key", "effect", "start"} {
		require.Contains(t, strings.ToLower(message), word)
	}
}

func TestAWarningIsNotRepeatedByAReplay(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Hang, harness.Echo)
	s.PutTask("charge", h.URL, unguarded)
	s.PutSteps("twice", "charge", "charge")
	run := s.StartRun("twice", "1")
	h.Await(1)
	s.AwaitLog("unguarded_side_effect")

	s.Restart()

	require.Equal(t, []string{"unguarded_side_effect"}, warningCodes(s.Result(run.ID)))
	s.Stop()
	require.Len(t, s.LogLines("unguarded_side_effect"), 1)
}

func TestStrictSchedulesNothingAndTheStartsFieldOverridesTheSetting(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("SATAY_EFFECT_SAFETY=strict"))
	h := harness.NewHandler(t)
	putCall(s.Client, "charge", h.URL, unguarded)

	run := s.Execute("charge", "1")

	requireFailure(t, "EffectSafetyError", run, "charge")
	requireBothHalvesOfTheFix(t, run.Error.Message)
	require.Equal(t, []string{"WorkflowCreated", "WorkflowFailed"}, s.Events(run.ID).Types())
	require.Zero(t, h.Count())
	requireResult(t, "1", s.Execute("charge", "1", `"effect_safety":"warn"`))
}
