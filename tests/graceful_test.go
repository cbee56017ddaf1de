package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func cancelGracefully(c *harness.Client, runID string) harness.Run {
	return c.Post("/v1/runs/"+runID+"/cancel", `{"graceful":true,"reason":"withdrawn"}`).Run()
}

// checkout is the handlers of the workflow "order", which charges, ships, and refunds if that goes wrong. The first two
// answer once their gates are open.
type checkout struct {
	charge, refund, ship *harness.Handler
	charged, refunded    *harness.Gate
}

func putCheckout(t *testing.T, c *harness.Client) *checkout {
	k := &checkout{ship: harness.NewHandler(t), charged: harness.NewGate(), refunded: harness.NewGate()}
	k.charge = harness.NewHandler(t, k.charged.Then(harness.OK(`"ch_1"`)))
	k.refund = harness.NewHandler(t, k.refunded.Then(harness.Echo))
	for name, h := range map[string]*harness.Handler{"charge": k.charge, "refund": k.refund, "ship": k.ship} {
		c.PutTask(name, h.URL, `"timeout":600`)
	}
	c.PutWorkflow("order", script(`const id = await tasks.charge();
		try { return await tasks.ship(id); }
		catch (error) { await tasks.refund([id, error.name], { shield: true }); throw error; }`))
	return k
}

// requireRefunded requires that a run of "order" ended cancelled, having completed its charge and one refund of it.
func (k *checkout) requireRefunded(t *testing.T, c *harness.Client, runID string) {
	t.Helper()
	run := c.Result(runID)
	require.Equal(t, "cancelled", run.Status)
	require.Zero(t, run.Error)
	events := c.Events(runID)
	require.Len(t, events.Of("WorkflowCancelRequested"), 1)
	require.Equal(t, []string{"charge:0", "refund:0"}, collect(events.Of("TaskCompleted"), harness.Event.Identity))
	require.Equal(t, `["ch_1","CancelledError"]`, string(events.Of("TaskCompleted")[1].Payload.Output))
	require.Zero(t, k.ship.Count())
}

func TestAGracefulCancelDuringTheChargeAndAgainDuringTheRefundRefundsOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	k := putCheckout(t, s.Client)
	id := s.StartRun("order", "null").ID
	k.charge.Await(1)

	require.Equal(t, "running", cancelGracefully(s.Client, id).Status)
	require.Len(t, s.Events(id).Of("WorkflowCancelRequested"), 1)
	k.charged.Open()
	k.refund.Await(1)
	require.Equal(t, "running", cancelGracefully(s.Client, id).Status)
	k.refunded.Open()

	k.requireRefunded(t, s.Client, id)
	require.Equal(t, []int{1, 1}, []int{k.charge.Count(), k.refund.Count()})
	require.Equal(t, "withdrawn", s.Events(id).Of("WorkflowCancelled")[0].Payload.Reason)
}

func TestAGracefulCancelOutlivesKillsDuringTheChargeAndTheRefund(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	k := putCheckout(t, s.Client)
	id := s.StartRun("order", "null").ID
	k.charge.Await(1)
	cancelGracefully(s.Client, id)

	s.Restart()
	k.charge.Await(2)
	k.charged.Open()
	k.refund.Await(1)
	s.Restart()
	k.refunded.Open()

	k.requireRefunded(t, s.Client, id)
	for _, h := range []*harness.Handler{k.charge, k.refund} {
		require.Equal(t, h.Requests()[0].Key(), h.Requests()[1].Key())
	}
}

func TestAGracefulCancelThroughAnotherNodeReachesTheCharge(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t)
	k := putCheckout(t, a.Client)
	id := a.StartRun("order", "null").ID
	k.charge.Await(1)

	cancelGracefully(b.Client, id)
	require.Len(t, b.Events(id).Of("WorkflowCancelRequested"), 1)
	k.charged.Open()
	k.refunded.Open()

	k.requireRefunded(t, b.Client, id)
}

func TestAGracefulCancelOfADeadNodesRunIsAnsweredOnceItIsOnTheJournal(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 2)
	a, b := c.nodes[0], c.nodes[1]
	a.Restart(harness.Lease(shortLease))
	k := putCheckout(t, a.Client)
	id := a.StartRun("order", "null").ID
	k.charge.Await(1)
	b.Restart()
	a.Kill()

	cancelGracefully(b.Client, id)

	require.Len(t, b.Events(id).Of("WorkflowCancelRequested"), 1)
	k.charged.Open()
	k.refunded.Open()
	k.requireRefunded(t, b.Client, id)
}

func TestAGracefulCancelLetsEveryDescendantCleanUpBeforeTheParentEnds(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	k := putCheckout(t, s.Client)
	s.PutSteps("spared", "charge")
	s.PutWorkflow("middle", script(`await ctx.workflows.order();`))
	s.PutWorkflow("parent", script(`const { workflows } = ctx;
		await Promise.all([workflows.order(), workflows.middle(), workflows.spared(0, { shield: true }), ctx.sleep(600)]);`))
	id := s.StartRun("parent", "null").ID
	k.charge.Await(3)
	children := s.AwaitChildren(id, 3)
	orders := []string{children[0], s.AwaitChildren(children[1], 1)[0]}

	cancelGracefully(s.Client, id)
	for _, order := range orders {
		s.AwaitEvents(order, "WorkflowCancelRequested", 1)
	}
	k.charged.Open()
	k.refund.Await(2)
	require.Equal(t, "running", s.Run(id).Status)
	k.refunded.Open()

	require.Equal(t, "cancelled", s.Result(id).Status)
	require.Empty(t, s.Runs("status=running"))
	for _, order := range orders {
		k.requireRefunded(t, s.Client, order)
	}
	requireResult(t, `"ch_1"`, s.Run(children[2]))
}

func TestAGracefulCancelRejectsAllThatIsNeitherUnderWayNorShielded(t *testing.T) {
	t.Parallel()
	s, report, long := harness.Start(t, harness.ManualClock()), harness.NewHandler(t), harness.NewHandler(t, accept)
	s.PutTask("report", report.URL)
	s.PutTask("paused", report.URL, `"paused":true`)
	s.PutTask("down", harness.DeadURL(t), `"retries":5`)
	s.PutTask("long", long.URL, callbackMode)
	s.PutWorkflow("all", script(`const name = (promise) => promise.catch((error) => error.name);
		const now = await Promise.all([
			ctx.sleep(9), ctx.waitForEvent("never"), tasks.paused(), tasks.down(),
			tasks.long(), ctx.waitForEvent("go", { shield: true }),
		].map(name));
		const later = await Promise.all([
			tasks.report(), ctx.workflows.all(), ctx.map(tasks.report, [1], { key: String }), ctx.sleep(0),
		].map(name));
		await tasks.report([...now, ...later].join().replaceAll("CancelledError", "x"), { shield: true });`))
	id := s.StartRun("all", "null").ID
	s.AwaitEvents(id, "TaskAttemptFailed", 1)
	s.AwaitEvents(id, "TaskAttemptAccepted", 1)

	cancelGracefully(s.Client, id)
	s.Post(callbackPath(long.Requests()[0]), `{"result":"called back"}`).Expect(http.StatusOK)
	s.Send(id, "go", `"sent"`)

	require.Equal(t, "cancelled", s.Result(id).Status)
	bodies := collect(report.Requests(), func(r harness.Request) string { return r.Body })
	require.Equal(t, []string{`"x,x,x,x,called back,sent,x,x,x,x"`}, bodies)
}

func TestAPlainCancelCutsTheCleanUpShortAndAFailedCleanUpLeavesItsError(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t, harness.Hang, harness.Fail("Down", "no"))
	s.PutTask("refund", h.URL, `"timeout":600`)
	s.PutWorkflow("nap", script(`try { await ctx.sleep(600); } finally { await tasks.refund(0, { shield: true }); }`))
	cut, broken := s.StartRun("nap", "null").ID, s.StartRun("nap", "null").ID

	cancelGracefully(s.Client, cut)
	h.Await(1)
	require.Equal(t, "cancelled", s.Cancel(cut).Status)

	cancelGracefully(s.Client, broken)
	require.Equal(t, "Down", s.Result(broken).Error.Type)
	require.Equal(t, []string{broken}, runIDs(s.Runs("status=cancelled&error_type=Down")))
	awaitMetrics(t, s, `satay_runs_cancelled_with_error_total{workflow="nap"} 1`)
	s.AwaitLog("clean-up may be unfinished", "run_id="+broken)
}
