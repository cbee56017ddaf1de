package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// countdown continues as many times as its input says, and then returns the payload of an event.
const countdown = `return input > 0 ? ctx.continueAsNew(input - 1) : ctx.waitForEvent("go");`

// resultAlone waits for a run's end, and not for those that continue it.
func resultAlone(c *harness.Client, runID string) harness.Run {
	return c.Get("/v1/runs/" + runID + "/result" + harness.Wait + "&follow=false").Expect(http.StatusOK).Run()
}

// awaitLast waits until a countdown is at its last run, and returns that.
func awaitLast(t *testing.T, c *harness.Client, runID string) (last harness.Run) {
	t.Helper()
	harness.Until(t, "the chain waits", func() bool {
		last = c.Get("/v1/runs/" + runID + "/result").Expect(http.StatusAccepted).Run()
		return last.Status == "waiting"
	})
	return last
}

func TestEveryWaitAnswersWithTheLastRunAndLocatesTheFirst(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("pay", harness.NewHandler(t, harness.Fail("Down", "no"), harness.OK("1")).URL, `"retries":0`)
	s.PutWorkflow("flow", script(`await tasks.pay(); return input.n < 3 ? ctx.continueAsNew({ n: input.n + 1 }) : "end";`))
	failed := s.Execute("flow", `{"n":0}`)
	requireFailure(t, "Down", failed)
	keyed := harness.StartBody("flow", `{"n":0}`, `"idempotency_key":"once"`)
	large := harness.StartBody("flow", `{"n":0,"pad":"`+strings.Repeat("x", 1<<20)+`"}`)

	for _, request := range []struct {
		name, path, body string
		status           int
	}{
		{"start", "/v1/runs", keyed, http.StatusCreated},
		{"repeated start", "/v1/runs", keyed, http.StatusOK},
		{"large start", "/v1/runs", large, http.StatusCreated},
		{"fork", "/v1/runs/" + failed.ID + "/fork", "", http.StatusCreated},
		{"retry", "/v1/runs/" + failed.ID + "/retry", "", http.StatusCreated},
		{"repeated retry", "/v1/runs/" + failed.ID + "/retry", "", http.StatusOK},
	} {
		response := s.Post(request.path+harness.Wait, request.body).Expect(request.status)
		requireResult(t, `"end"`, response.Run())
		first := s.Get(response.Header.Get("Location")).Run()
		require.NotEmpty(t, first.ContinuedAs, request.name)
		require.Empty(t, s.Events(first.ID)[0].Payload.ContinuedFrom, request.name)
		require.Equal(t, response.Run(), s.Result(first.ID), request.name)
		require.Equal(t, first, resultAlone(s.Client, first.ID), request.name)
	}

	first := s.Post("/v1/runs", keyed).Run()
	require.NotEmpty(t, first.ContinuedAs, "a start that does not wait answers with the run that it made")
	require.Equal(t, first, s.Post("/v1/runs"+harness.Wait+"&follow=false", keyed).Run())
	for _, path := range []string{"/fork", "/retry"} {
		require.NotEmpty(t, s.Post("/v1/runs/"+failed.ID+path+harness.Wait+"&follow=false", "").Run().ContinuedAs, path)
	}
}

func TestAWaitEndsOnTimeWithTheLiveRunOfAChainWithoutEnd(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("spin", script(`return ctx.continueAsNew();`))
	run := s.Post("/v1/runs?wait=0.05", harness.StartBody("spin", "null", `"run_id":"first"`)).Run()
	require.Equal(t, "running", run.Status)
	s.Get("/v1/runs/first/result?wait=0.05").Expect(http.StatusAccepted)
}

func TestACancelReachesTheLastRunUnlessItIsForOneAlone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("count", script(`try { `+strings.Replace(countdown, "ctx.wait", "await ctx.wait", 1)+` }
		finally { await ctx.waitForEvent("tidy", { shield: true }); }`))
	first := s.StartRun("count", "2").ID
	last := awaitLast(t, s.Client, first)

	require.Equal(t, s.Run(first), s.Post("/v1/runs/"+first+"/cancel?follow=false", "").Run())
	require.Equal(t, "waiting", s.Run(last.ID).Status)

	cleaning := s.Post("/v1/runs/"+first+"/cancel", `{"graceful":true}`).Run()
	require.Equal(t, last.ID, cleaning.ID)
	require.Len(t, s.Events(last.ID).Of("WorkflowCancelRequested"), 1)
	s.Kill()
	s.Restart()
	require.Equal(t, "waiting", s.Run(last.ID).Status)
	s.Send(first, "tidy", "null")
	require.Equal(t, "cancelled", s.Result(first).Status)
	require.Equal(t, last.ID, s.Cancel(first).ID)
}

// cancelFastChains cancels, in both ways, chains that continue as fast as they can. It calls then after each answer.
func cancelFastChains(t *testing.T, c *harness.Client, then func()) {
	t.Helper()
	c.PutTask("tick", harness.NewHandler(t).URL)
	c.PutWorkflow("parent", script(`return ctx.workflows[input]();`))
	for name, body := range map[string]string{"spins": ``, "calls": `await tasks.tick();`} {
		c.PutWorkflow(name, script(body+`return ctx.continueAsNew();`))
		for _, graceful := range []bool{false, true} {
			firsts := []string{c.StartRun(name, "null").ID, c.StartRun(name, "null").ID}
			firsts = append(firsts, c.StartRun("parent", harness.Quote(name)).ID)
			harness.Until(t, "the chains are under way", func() bool {
				return c.Run(firsts[1]).ContinuedAs != "" && c.Run(c.AwaitChildren(firsts[2], 1)[0]).ContinuedAs != ""
			})
			for _, id := range firsts {
				run := c.Post("/v1/runs/"+id+"/cancel", fmt.Sprintf(`{"graceful":%t}`, graceful)).Run()
				require.Empty(t, run.ContinuedAs)
				require.True(t, graceful || run.Status == "cancelled", "%+v", run)
			}
			then()
			for _, id := range append(firsts, c.AwaitChildren(firsts[2], 1)[0]) {
				require.Equal(t, "cancelled", c.Result(id).Status, "%s, graceful %t", name, graceful)
			}
			require.Empty(t, append(c.Runs("status=running"), c.Runs("status=waiting")...))
		}
	}
}

func TestNoChainOutrunsACancelEvenAcrossAKill(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Lease(shortLease))
	cancelFastChains(t, s.Client, func() {
		s.Kill()
		s.Restart()
	})
}

func TestAChainIsFollowedAndCancelledAcrossNodes(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 2).start()
	c.PutWorkflow("count", script(`return input < 20 ? ctx.continueAsNew(input + 1) : "end";`))
	requireResult(t, `"end"`, c.Execute("count", "0"))
	cancelFastChains(t, c.Client, func() {})
}

func TestAChainIsFollowedPastDeletedRunsButHasNoResultWithoutItsLast(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("count", script(countdown))
	start := harness.StartBody("count", "2", `"run_id":"first"`)
	second := s.Post("/v1/runs", start).Run().ContinuedAs
	last := awaitLast(t, s.Client, "first")

	s.Delete("/v1/runs/" + second).Expect(http.StatusNoContent)
	s.Send("first", "go", "7")
	requireResult(t, "7", s.Result("first"))

	s.Delete("/v1/runs/" + last.ID).Expect(http.StatusNoContent)
	for _, response := range []*harness.Response{
		s.Get("/v1/runs/first/result"), s.Post("/v1/runs/first/cancel", ""), s.Post("/v1/runs"+harness.Wait, start),
	} {
		require.Contains(t, response.Problem(http.StatusNotFound).Detail, "has been deleted")
	}
	require.Equal(t, second, resultAlone(s.Client, "first").ContinuedAs)
}

func TestACronSkipsItsChainUntilThatIsCancelledEvenIfTheFirstRunIsDeleted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("count", script(countdown))
	putCron(s.Client, "count", "* * * * *", `"input":2`)
	s.Advance(60)
	first := getCron(s.Client, "count").LastRunID
	last := awaitLast(t, s.Client, first)

	s.Delete("/v1/runs/" + first).Expect(http.StatusNoContent)
	s.Advance(60)
	require.Len(t, s.Runs("workflow=count"), 2)

	require.Equal(t, last.ID, s.Cancel(getCron(s.Client, "count").LastRunID).ID)
	s.Advance(60)
	require.NotEqual(t, last.ID, awaitLast(t, s.Client, getCron(s.Client, "count").LastRunID).ID)
}
