package tests

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// A node sends the first attempt of a run that it starts, and so owns the run.

func TestADeadNodesCallsResumeWithinTheLeasePlusTwoSeconds(t *testing.T) {
	clusterTest(t)
	const runs = 10
	a, b, _ := startPair(t, harness.Lease(shortLease))
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(a.Client, "work", h.URL, `"retries":0`)
	for range runs {
		a.StartRun("work", "1")
	}
	h.Await(runs)

	a.Kill()
	died := time.Now()

	took := h.Await(2 * runs)[2*runs-1].Time.Sub(died)
	t.Logf("with a lease of %s, the last call resumed after %s", shortLease, took)
	require.Less(t, took, shortLease+2*time.Second)
	gate.Open()
	for _, run := range b.Runs("") {
		requireResult(t, "1", b.Result(run.ID))
		require.Len(t, b.Events(run.ID).Of("WorkflowResumed"), 1)
	}
}

func TestAStopThatRunsOutOfGraceHandsOverAtOnce(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t, harness.Flags("--shutdown-grace", "50ms"))
	h := harness.NewHandler(t, harness.Hang, harness.Echo)
	putCall(a.Client, "work", h.URL, `"retries":0`)
	run := a.StartRun("work", "1")
	h.Await(1)

	a.Stop()

	requireResult(t, "1", b.Result(run.ID))
	require.Equal(t, []int{1, 2}, attemptsOf(h.Requests()))
	require.Len(t, b.Events(run.ID).Of("WorkflowResumed"), 1)
}

func TestAHandlerThatTakesThreeLeasesGetsOneRequest(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t, harness.Lease(shortLease))
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(3 * shortLease)
		harness.Echo(w, r)
	})
	putCall(a.Client, "slow", h.URL)

	run := b.Result(a.StartRun("slow", "1").ID)

	requireResult(t, "1", run)
	require.Equal(t, 1, h.Count())
	require.Equal(t,
		[]string{"WorkflowCreated", "TaskScheduled", "TaskAttemptStarted", "TaskCompleted", "WorkflowCompleted"},
		b.Events(run.ID).Types())
}

func TestANodeThatWakesAfterATakeOverWritesAndSendsNothingForThatRun(t *testing.T) {
	clusterTest(t)
	a, b, c := startPair(t, harness.Lease(shortLease))
	forA, forB := harness.NewGate(), harness.NewGate()
	first := harness.NewHandler(t, forA.Then(harness.OK(`"from a"`)), forB.Then(harness.OK(`"from b"`)))
	second := harness.NewHandler(t)
	a.PutTask("first", first.URL)
	a.PutTask("second", second.URL)
	a.PutSteps("flow", "first", "second")
	run := a.StartRun("flow", "null")
	first.Await(1)

	thaw := c.Freeze(a)
	forA.Open()
	first.Await(2)
	thaw()
	a.AwaitLog("joined again")
	a.Stop() // It waits until the node has dealt with the answer that it holds.

	require.Zero(t, second.Count())
	require.Empty(t, b.Events(run.ID).Of("TaskCompleted"))
	forB.Open()
	requireResult(t, `"from b"`, b.Result(run.ID))
	require.Equal(t, []string{`"from b"`}, bodies(second))
	require.Equal(t, []int{1, 2}, attemptsOf(first.Requests()))
}

func TestATimeoutThatPassesWhileANodeIsFrozenUsesNoRetryBudget(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 1, harness.Lease(shortLease)).start()
	h := harness.NewHandler(t, harness.Hang, harness.Echo)
	putCall(c.Client, "work", h.URL, `"retries":0,"timeout":2`)
	run := c.StartRun("work", "1")
	h.Await(1)

	thaw := c.Freeze(c.nodes[0])
	time.Sleep(shortLease + shortLease/10)
	thaw()

	c.nodes[0].AwaitLog("joined again")
	requireResult(t, "1", c.Result(run.ID))
}
