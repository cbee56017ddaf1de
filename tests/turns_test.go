package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAWorkflowWhoseStepsNeverEndHoldsUpNoOthersTimersOrInputs(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(), harness.Flags("--script-timeout", "1h"))
	s.PutWorkflow("loop", script(`await ctx.waitForEvent("go"); for (;;);`))
	s.PutWorkflow("loop-at-once", script(`for (;;);`))
	s.PutWorkflow("child", script(`return ctx.sleep(0).then(() => input);`))
	woken := park(s.Client, "parent", `return ctx.workflows.child(await ctx.waitForEvent("go"));`)
	cancelled := s.StartRun("parent", "null").ID
	var sleepers []string
	for range 140 {
		sleepers = append(sleepers, s.StartRun("loop", "null").ID)
	}

	execute(s.Client, "spawn", `for (let i = 0; i < 140; i++) await ctx.workflows["loop-at-once"](i, { detach: true });`)
	for _, id := range sleepers {
		s.Send(id, "go", "null")
	}

	s.Send(woken, "go", "7")
	requireResult(t, "7", s.Result(woken))
	require.Equal(t, "cancelled", s.Cancel(cancelled).Status)
	s.Kill()
}
