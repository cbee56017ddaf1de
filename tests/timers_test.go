package tests

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// park defines a workflow by the body of its function, and returns the id of a run of it that has come to wait.
func park(c *harness.Client, name, body string, members ...string) string {
	c.PutWorkflow(name, script(body))
	id := c.StartRun(name, "null", members...).ID
	c.AwaitStatus(id, "waiting")
	return id
}

func TestASleepEndsOnTimeAcrossARestartAndWakingIsNoResume(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	id := park(s.Client, "flow", `await ctx.sleep(8 * 3600); return new Date();`)
	s.Advance(8*3600 - 1)

	s.Restart()

	require.Equal(t, "waiting", s.Settle(id).Status)
	s.Advance(1)
	requireResult(t, `"2026-01-01T08:00:00.000Z"`, s.Run(id))
	journal := s.Events(id)
	require.Equal(t, []string{"WorkflowCreated", "TimerCreated", "WorkflowWaiting", "TimerFired", "WorkflowCompleted"},
		journal.Types())
	require.Equal(t, epoch.Add(8*time.Hour), journal[1].Payload.FireAt.UTC())
	require.Equal(t, epoch.Add(8*time.Hour), journal[3].Payload.FireAt.UTC())
}

func TestTimersTakeADateAndFireInTheOrderThatTheyAreDue(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	id := park(s.Client, "flow", `
		const order = [];
		await ctx.sleep(new Date(0));
		await ctx.sleep(0);
		await Promise.all([30, new Date("2026-01-01T00:00:20Z"), 10].map((t, i) => ctx.sleep(t).then(() => order.push(i))));
		return order;`)
	s.AwaitEvents(id, "TimerCreated", 5)

	s.Advance(100)

	requireResult(t, "[2,1,0]", s.Run(id))
}

func TestASleepIsNeverShortOnTheRealClock(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)

	run := execute(s.Client, "flow", `const began = Date.now(); await ctx.sleep(0.2); return Date.now() - began >= 200;`)

	requireResult(t, "true", run)
	require.GreaterOrEqual(t, run.FinishedAt.Sub(run.CreatedAt), 200*time.Millisecond)
}

func TestMistakesInATimerOrWaitThrowAndStoreNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for _, call := range []string{
		`sleep()`, `sleep("soon")`, `sleep(NaN)`, `sleep(new Date(NaN))`, `sleep(1, { shild: true })`,
		`waitForEvent()`, `waitForEvent("")`, `waitForEvent("a", { timeot: 1 })`, `waitForEvent("a", { key: {} })`,
		`waitForEvent("a", { timeout: "1h" })`, `waitForAnyEvent([])`, `waitForAnyEvent("a")`,
	} {
		run := execute(s.Client, "flow", `await ctx.`+call+`;`)

		require.Contains(t, []string{"TypeError", "RangeError"}, run.Error.Type, call)
		require.Equal(t, []string{"WorkflowCreated", "WorkflowFailed"}, s.Events(run.ID).Types(), call)
	}
}

func TestARaceOfTwoTasksHasTheSameWinnerAfterARestart(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	gate := harness.NewGate()
	s.PutTask("slow", harness.NewHandler(t, gate.Then(harness.Echo)).URL)
	s.PutTask("quick", harness.NewHandler(t).URL)
	s.PutWorkflow("flow", script(`
		const winner = await Promise.race([tasks.slow("slow"), tasks.quick("quick")]);
		await ctx.waitForEvent("go");
		return winner;`))
	id := s.StartRun("flow", "null").ID
	s.AwaitEvents(id, "EventWaitStarted", 1)
	require.Equal(t, "running", s.Run(id).Status, "the loser is still in flight")
	gate.Open()
	s.AwaitStatus(id, "waiting")

	s.Restart()

	s.Send(id, "go", "1")
	requireResult(t, `"quick"`, s.Result(id))
}

func TestAWaitingRunHoldsNoGoroutine(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	count := regexp.MustCompile(`(?m)^go_goroutines (\d+)$`)
	goroutines := func() int {
		n, err := strconv.Atoi(count.FindStringSubmatch(s.Get("/metrics").Body)[1])
		require.NoError(t, err)
		return n
	}
	park(s.Client, "flow", `await Promise.all([ctx.sleep(3600), ctx.waitForEvent("go")]);`)
	before := goroutines()

	const runs = 100
	for range runs {
		s.AwaitStatus(s.StartRun("flow", "null").ID, "waiting")
	}

	harness.Until(t, "the goroutines have ended", func() bool { return goroutines() < before+runs/2 })
}
