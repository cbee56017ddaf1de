package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// putOrder defines a workflow that waits, and then calls, runs a child and continues. The child's key is random.
func putOrder(c *harness.Client, url string) {
	c.PutTask("pay", url)
	c.PutWorkflow("ship", script(`return tasks.pay("child", {key: crypto.randomUUID()});`))
	c.PutWorkflow("order", script(`
		if (input) return tasks.pay("successor");
		await ctx.waitForEvent("go");
		await tasks.pay("parent");
		await ctx.workflows.ship(null);
		return ctx.continueAsNew(true);`))
}

// finishOrder sends order-1 its event, and waits for the end of its successor, whose id it returns.
func finishOrder(t *testing.T, c *harness.Client) (successor string) {
	t.Helper()
	c.Send("order-1", "go", "null")
	harness.Until(t, "the order has continued", func() bool {
		successor = c.Run("order-1").ContinuedAs
		return successor != ""
	})
	requireResult(t, `"successor"`, c.Result(successor))
	return successor
}

func TestAfterARestoreChildrenAndSuccessorsSendTheSameKeys(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, onSQLite), harness.NewHandler(t)
	putOrder(s.Client, h.URL)
	s.StartRun("order", "null", `"run_id":"order-1"`)
	backup, output, err := backUp(t, s)
	require.NoError(t, err, output)
	finishOrder(t, s.Client)

	s.Restart(harness.DataDir(backup))
	finishOrder(t, s.Client)

	keys := collect(h.Requests(), harness.Request.Key)
	require.Len(t, keys, 6)
	require.Equal(t, keys[:3], keys[3:])
}

func TestAfterARestoreACronsInstantSendsTheSameKeyAndAnotherStoresDoesNot(t *testing.T) {
	t.Parallel()
	h := harness.NewHandler(t)
	withCron := func() *harness.Server {
		s := harness.Start(t, onSQLite, harness.Env("SATAY_CLOCK=manual"))
		putCall(s.Client, "pay", h.URL)
		s.Put("/v1/crons/pay", `{"cron":"1 * * * *","workflow":"pay"}`).Expect(http.StatusCreated)
		return s
	}
	s := withCron()
	backup, output, err := backUp(t, s)
	require.NoError(t, err, output)
	s.Advance(60)
	h.Await(1)

	s.Restart(harness.DataDir(backup))
	s.Advance(60)
	h.Await(2)
	withCron().Advance(60)

	keys := collect(h.Await(3), harness.Request.Key)
	require.Equal(t, keys[0], keys[1])
	require.NotEqual(t, keys[0], keys[2])
}

func TestARunWithADeletedRunsIDGetsChildrenOfItsOwn(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t)
	putOrder(s.Client, h.URL)
	s.StartRun("order", "null", `"run_id":"order-1"`)
	old := finishOrder(t, s.Client)
	s.Delete("/v1/runs/order-1").Expect(http.StatusNoContent)

	s.StartRun("order", "null", `"run_id":"order-1"`)

	require.NotEqual(t, old, finishOrder(t, s.Client))
	require.Len(t, s.Runs("workflow=ship"), 2)
	require.Equal(t, 6, h.Count())
}
