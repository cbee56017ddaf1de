package tests

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAChildHasItsOwnJournalAndGivesItsResultOrItsError(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Echo, harness.Fail("Declined", "no funds"))
	putCall(s.Client, "pay", h.URL)

	run := execute(s.Client, "parent", `
		const paid = await ctx.workflows.pay(5);
		return [paid, await ctx.workflows.pay(6, { key: "k" }).catch((e) => [e.name, e.errorType, e.message])];`)

	requireResult(t, `[5,["WorkflowFailedError","Declined","no funds"]]`, run)
	children, journal := s.AwaitChildren(run.ID, 2), s.Events(run.ID)
	require.Equal(t, children, collect(h.Requests(), harness.Request.RunID))
	require.Empty(t, journal.Of("TaskScheduled"))
	for i, eventType := range []string{"ChildWorkflowCompleted", "ChildWorkflowFailed"} {
		ended := journal.Of(eventType)[0].Payload
		require.Equal(t, []string{"pay", children[i]}, []string{ended.Workflow, ended.ChildID})
		require.Equal(t, run.ID, s.Run(children[i]).ParentID)
	}
	requireFailure(t, "Declined", execute(s.Client, "parent", `await ctx.workflows.pay(7);`), "no funds")
	requireFailure(t, "UnknownWorkflowError", execute(s.Client, "parent", `try { await ctx.workflows.nil(); } catch {}`))
	requireFailure(t, "DuplicateKeyError", execute(s.Client, "parent", `
		await Promise.all([1, 2].map((i) => ctx.workflows.pay(i, { key: "k" })));`))
}

func TestAChildEndsWithItsParentUnlessDetached(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("child", script(`return ctx.waitForEvent("go");`))
	for _, end := range []string{`return 1;`, `throw new Error("no");`, `return ctx.continueAsNew({ last: true });`} {
		id := park(s.Client, "parent", `
			if (input) return 0;
			ctx.workflows.child();
			await ctx.waitForEvent("end", { key: await ctx.workflows.child(null, { detach: true }) });`+end)
		children := s.AwaitChildren(id, 2)

		s.Send(id, "end", "1", `"key":"`+children[1]+`"`)

		require.Equal(t, "cancelled", s.Result(children[0]).Status, end)
		s.Send(children[1], "go", "2")
		requireResult(t, "2", s.Result(children[1]))
	}
}

func TestAParentIsWaitingJustWhileAllItsDescendantsAre(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	s.PutTask("work", h.URL)
	s.PutWorkflow("leaf", script(`await tasks.work(await ctx.waitForEvent("go")); return ctx.waitForEvent("go");`))
	s.PutWorkflow("idle", script(`return ctx.waitForEvent("end");`))
	s.PutWorkflow("middle", script(`return Promise.race([ctx.workflows.leaf(), ctx.workflows.idle()]);`))
	top := park(s.Client, "top", `return ctx.workflows.middle();`)
	leaf := s.AwaitChildren(s.AwaitChildren(top, 1)[0], 2)[0]
	require.Len(t, s.Runs("status=waiting"), 4)

	s.Send(leaf, "go", "1")
	s.AwaitStatus(top, "running")
	s.Restart()
	require.Len(t, s.Runs("status=running"), 3)
	gate.Open()
	s.AwaitStatus(top, "waiting")

	s.Send(leaf, "go", "2")
	requireResult(t, "2", s.Result(top))
}

func TestAKillAroundTheCreationOfAChildMakesOneChild(t *testing.T) {
	t.Parallel()
	random := harness.Random(t)
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("mark", h.URL)
	s.PutWorkflow("child", script(`return input;`))
	s.PutWorkflow("parent", script(`
		await tasks.mark();
		await ctx.workflows.child(0, { detach: true });
		return ctx.workflows.child(input);`))
	const kills = 6

	for i := range kills {
		before := h.Count()
		id := s.StartRun("parent", fmt.Sprint(i)).ID
		h.Await(before + 1)
		pause(random, 3*time.Millisecond)
		s.Restart()
		requireResult(t, fmt.Sprint(i), s.Result(id))
	}

	require.Len(t, s.Runs("workflow=child"), 2*kills)
}

func TestChildrenPastTheDepthLimitFailAndTheLimitIsNamed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--max-child-depth", "3"))
	s.PutWorkflow("dive", script(`return input === 0 ? "bottom" : ctx.workflows.dive(input - 1);`))

	requireResult(t, `"bottom"`, s.Execute("dive", "3"))
	requireFailure(t, "LimitExceededError", s.Execute("dive", "-1"), "--max-child-depth")

	require.Len(t, s.Runs("status=failed"), 4)
}

func TestTimersWaitsAndChildrenCountTowardsTheLimitOfEvents(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--max-events", "20"))
	s.PutWorkflow("child", script(`return 1;`))
	for _, step := range []string{`sleep(0.001)`, `waitForEvent("a", { timeout: 0.001 })`, `workflows.child()`} {
		run := execute(s.Client, "flow", `for (;;) try { await ctx.`+step+`; } catch {}`)

		requireFailure(t, "LimitExceededError", run, "--max-events")
		require.LessOrEqual(t, len(s.Events(run.ID)), 20, step)
	}
}

func TestContinueAsNewTakesTheNewestVersionAndTheUnconsumedEvents(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	first := park(s.Client, "flow", `return ctx.continueAsNew(await ctx.waitForEvent("go"));`, `"labels":{"team":"a"}`)
	newest := s.PutWorkflow("flow", script(`
		return [input, await ctx.waitForEvent("item"), await ctx.waitForEvent("item")];`))
	early := func() {
		s.Post(harness.EventsPath(first), harness.EventBody("item", "1"), "Idempotency-Key: k").Expect(http.StatusAccepted)
	}
	early()

	s.Send(first, "go", "0")

	run := resultAlone(s.Client, first)
	require.Equal(t, "completed", run.Status)
	s.Restart()
	early()
	s.Send(first, "item", "2")
	next := s.Result(run.ContinuedAs)
	requireResult(t, "[0,1,2]", next)
	require.Equal(t, newest.CodeVersion, next.CodeVersion)
	require.Equal(t, run.Labels, next.Labels)
	s.Post(harness.EventsPath(first), harness.EventBody("item", "3")).Problem(http.StatusConflict)
}

func TestAParentFollowsItsChildsSuccessorsForTheResultAndToCancel(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--max-child-depth", "1"))
	s.PutWorkflow("count", script(`return input < 3 ? ctx.continueAsNew(input + 1) : ctx.waitForEvent("go");`))
	const body = `return ctx.workflows.count(0);`
	served, cancelled := park(s.Client, "parent", body), park(s.Client, "parent", body)

	s.Send(s.AwaitChildren(served, 1)[0], "go", "7")
	s.Cancel(cancelled)

	requireResult(t, "7", s.Result(served))
	require.Equal(t, "cancelled", s.Result(s.AwaitChildren(cancelled, 1)[0]).Status)
}

func TestChildrenSuccessorsAndForksInheritEffectSafetyAndBeingKeyed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("charge", h.URL, unguarded)
	s.PutWorkflow("child", script(`return input ? tasks.charge(1) : ctx.continueAsNew(true);`))
	s.PutWorkflow("parent", script(`return ctx.workflows.child(false);`))

	strict := s.Execute("parent", "null", `"effect_safety":"strict"`)

	requireFailure(t, "EffectSafetyError", strict)
	requireFailure(t, "EffectSafetyError", s.Fork(strict.ID, `"fork_point_seq":1`))
	require.Zero(t, h.Count())
	s.PutTask("charge", h.URL, guarded)
	for start, want := range map[string][]string{
		`"labels":{}`: {"unkeyed_trigger"}, `"idempotency_key":"k"`: nil, `"effect_safety":"off"`: nil,
	} {
		source := s.Execute("parent", "null", start)
		requireResult(t, "1", s.Fork(source.ID, `"fork_point_seq":1`))
		requests := h.Requests()
		for _, request := range requests[len(requests)-2:] {
			require.Equal(t, want, warningCodes(s.Run(request.RunID())), start)
		}
	}
}
