package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestOnlyAnEndedRunCanBeDeletedAndItsIDAndKeyAreThenFree(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	start := []string{`"run_id":"mine"`, `"idempotency_key":"k"`, `"labels":{"team":"a"}`}
	s.PutWorkflow("child", script(`return 1;`))
	id := park(s.Client, "flow", `await ctx.workflows.child(); return ctx.waitForEvent("go");`, start...)
	child := s.Result(s.AwaitChildren(id, 1)[0])
	require.Contains(t, s.Delete("/v1/runs/mine").Problem(http.StatusConflict).Detail, "cancel")
	s.Send(id, "go", "1")
	requireResult(t, "1", s.Result(id))

	s.Delete("/v1/runs/mine").Expect(http.StatusNoContent)

	for _, view := range []string{"", "/result", "/events", "/events/stream", "/timeline", "/tree", "/maps", "/source"} {
		s.Get("/v1/runs/mine" + view).Problem(http.StatusNotFound)
	}
	s.Delete("/v1/runs/mine").Problem(http.StatusNotFound)
	require.Empty(t, s.Runs("label=team:a"))
	requireResult(t, "1", s.Run(child.ID))
	s.Post("/v1/runs", harness.StartBody("flow", "2", start...)).Expect(http.StatusCreated)
	s.Send(id, "go", "2")
	requireResult(t, "2", s.Result(id))
	require.NotEqual(t, child.ID, s.AwaitChildren(id, 1)[0], "the new run took the old one's child")
}

func TestDeletingTheFirstRunsOfAChainDoesNotCutAParentOffFromTheLast(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("count", script(`return input < 2 ? ctx.continueAsNew(input + 1) : ctx.waitForEvent("go");`))
	for _, cancel := range []bool{false, true} {
		parent := park(s.Client, "parent", `return ctx.workflows.count(0);`)
		first := resultAlone(s.Client, s.AwaitChildren(parent, 1)[0])
		last := resultAlone(s.Client, first.ContinuedAs).ContinuedAs

		s.Delete("/v1/runs/" + first.ID).Expect(http.StatusNoContent)
		s.Delete("/v1/runs/" + first.ContinuedAs).Expect(http.StatusNoContent)
		s.Restart()

		if cancel {
			s.Cancel(parent)
			require.Equal(t, "cancelled", s.Result(last).Status)
		} else {
			s.Send(last, "go", "1")
			requireResult(t, "1", s.Result(parent))
		}
	}
}

func TestAParentReplaysAfterItsFinishedChildIsDeleted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("child", script(`return 1;`))
	id := park(s.Client, "parent", `return [await ctx.workflows.child(), await ctx.waitForEvent("go")];`)

	s.Delete("/v1/runs/" + s.AwaitChildren(id, 1)[0]).Expect(http.StatusNoContent)
	s.Restart()

	s.Send(id, "go", "2")
	requireResult(t, "[1,2]", s.Result(id))
	require.Empty(t, s.Runs("workflow=child"))
}

func TestARunWhoseRetryWasDeletedIsNotRetriedAgain(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.HangUp, harness.Echo)
	putCall(s.Client, "pay", h.URL)
	source := s.Execute("pay", "1")

	s.Delete("/v1/runs/" + s.Retry(source.ID).ID).Expect(http.StatusNoContent)

	require.Contains(t, s.Post("/v1/runs/"+source.ID+"/retry", "").Problem(http.StatusConflict).Detail, "fork")
	require.Equal(t, 2, h.Count())
}

func TestARunThatTakesADeletedRunsIDHasNeitherItsEventsNorItsRetry(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const body = `await ctx.waitForEvent("go"); throw new Error(await ctx.waitForEvent("spare", { timeout: 0 }));`
	send := func(eventType, payload string) {
		s.Post(harness.EventsPath("mine"), harness.EventBody(eventType, payload), "Idempotency-Key: "+eventType+payload).
			Expect(http.StatusAccepted)
	}
	var made []string
	for _, spares := range [][]string{{`"a"`, `"left over"`}, {`"a"`}} {
		park(s.Client, "flow", body, `"run_id":"mine"`)
		for _, spare := range spares {
			send("spare", spare)
		}
		send("go", "1")

		require.Equal(t, "a", s.Result("mine").Error.Message)
		retry := s.Post("/v1/runs/mine/retry", `{"force":true}`).Expect(http.StatusCreated).Run()
		require.NotContains(t, made, retry.ID)
		made = append(made, retry.ID)
		s.Delete("/v1/runs/mine").Expect(http.StatusNoContent)
	}
}

func TestADeletedWorkflowHasNoSuccessorsOrPlainForksButItsRunsCanBeRetried(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("pay", harness.NewHandler(t, harness.Fail("Down", "no"), harness.Echo).URL)
	live := park(s.Client, "flow", `return input ? tasks.pay(input) : ctx.continueAsNew(await ctx.waitForEvent("go"));`)
	failed := s.Execute("flow", "1")
	requireFailure(t, "Down", failed)

	s.Delete("/v1/workflows/flow").Expect(http.StatusNoContent)

	s.Send(live, "go", "2")
	requireFailure(t, "UnknownWorkflowError", s.Result(live), "flow")
	require.Equal(t, "UnknownWorkflowError", s.Post("/v1/runs/"+failed.ID+"/fork", "").Problem(422).Code)
	require.Len(t, s.Runs(""), 2)
	requireResult(t, "1", s.Retry(failed.ID))
}
