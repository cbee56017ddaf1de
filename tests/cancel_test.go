package tests

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestCancelStopsTimersWaitsAndEveryDescendant(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	var stopped atomic.Bool
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		harness.Hang(w, r)
		stopped.Store(true)
	})
	putCall(s.Client, "hung", h.URL, `"timeout":600`)
	s.PutWorkflow("middle", script(`await Promise.all([ctx.workflows.hung(), ctx.sleep(60)]);`))
	s.PutWorkflow("free", script(`await ctx.sleep(60); return ctx.waitForEvent("go");`))
	s.PutWorkflow("top", script(`
		await ctx.workflows.free(null, { detach: true });
		await Promise.all([ctx.workflows.middle(), ctx.sleep(60), ctx.waitForEvent("go")]);`))
	top := s.StartRun("top", "null").ID
	leaf := h.Await(1)[0].RunID()
	children := s.AwaitChildren(top, 2)
	s.AwaitStatus(children[0], "waiting")

	require.Equal(t, "cancelled", s.Cancel(top).Status)

	harness.Until(t, "the request is broken off", stopped.Load)
	require.Equal(t, "cancelled", s.Result(children[1]).Status)
	require.Equal(t, "cancelled", s.Result(leaf).Status)
	journals := collect([]string{top, children[1], leaf}, s.Events)
	s.Send("", "go", "1")
	s.Advance(60)
	requireResult(t, "1", s.Result(children[0]))
	require.Equal(t, journals, collect([]string{top, children[1], leaf}, s.Events))
	require.Equal(t, []string{"child detached", "child cancelled", "timer cancelled", "wait cancelled"},
		collect(s.Tree(top).Nodes, kindAndStatus))
}

func TestACancelReachesTheChildrenThoughTheServiceIsKilledAtOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("child", script(`return input > 0 ? ctx.workflows.child(input - 1) : ctx.sleep(3600);`))
	id := park(s.Client, "parent", `return ctx.map(ctx.workflows.child, [0, 1, 2, 3], { key: String });`)

	s.Cancel(id)
	s.Restart()

	runs := s.Runs("workflow=child")
	require.Len(t, runs, 10)
	for _, run := range runs {
		require.Equal(t, "cancelled", s.Result(run.ID).Status)
	}
}

func TestAParentCanCatchTheCancellationOfItsChild(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("child", script(`await ctx.sleep(3600);`))
	id := park(s.Client, "parent", `return ctx.workflows.child().catch((e) => [e.name, e.errorType]);`)

	s.Cancel(s.AwaitChildren(id, 1)[0])

	requireResult(t, `["WorkflowFailedError","CancelledError"]`, s.Result(id))
}

func TestCancelRacingCompletionLeavesOneEndThatTheReplyAgreesWith(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	n := volume(1000)
	reached := map[string]chan struct{}{}
	for i := range n {
		reached[fmt.Sprint("run-", i)] = make(chan struct{})
	}
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		close(reached[r.Header.Get("Satay-Run-Id")])
		harness.Echo(w, r)
	})
	putCall(s.Client, "work", h.URL)
	replies := make([]harness.Run, n)

	concurrently(t, n, func(i int) error {
		id := fmt.Sprint("run-", i)
		start := harness.StartBody("work", "1", `"run_id":"`+id+`"`)
		if err := s.TryInto(nil, http.MethodPost, "/v1/runs", start); err != nil {
			return err
		}
		select {
		case <-reached[id]:
		case <-time.After(harness.Patience):
			return fmt.Errorf("%s never reached its handler", id)
		}
		return s.TryInto(&replies[i], http.MethodPost, "/v1/runs/"+id+"/cancel", "")
	})

	won := map[string]int{}
	for _, reply := range replies {
		ends := slices.DeleteFunc(s.Events(reply.ID), func(e harness.Event) bool { return !e.Ends() })
		want := map[string]string{"completed": "WorkflowCompleted", "cancelled": "WorkflowCancelled"}[reply.Status]
		require.Equal(t, []string{want}, ends.Types(), reply.ID)
		won[reply.Status]++
	}
	require.Len(t, s.Runs("limit=1000&status=cancelled"), won["cancelled"])
	t.Log(won)
}
