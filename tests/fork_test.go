package tests

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// putChain defines the tasks a, b and c on one echoing handler, and the workflow "chain", which calls a, b, b again,
// b with the key "k", and c.
func putChain(t *testing.T, c *harness.Client, replies ...http.HandlerFunc) *harness.Handler {
	h := harness.NewHandler(t, replies...)
	for _, name := range []string{"a", "b", "c"} {
		c.PutTask(name, h.URL)
	}
	c.PutWorkflow("chain", script(`return [
		await tasks.a(input), await tasks.b(1), await tasks.b(input), await tasks.b(3, { key: "k" }), await tasks.c(4)];`))
	return h
}

// sentBy are the requests that a run sent.
func sentBy(h *harness.Handler, runID string) []harness.Request {
	return slices.DeleteFunc(h.Requests(), func(r harness.Request) bool { return r.RunID() != runID })
}

func identitiesSentBy(h *harness.Handler, runID string) []string {
	return collect(sentBy(h, runID), harness.Request.Identity)
}

func keysSentBy(h *harness.Handler, runID string) []string {
	return collect(sentBy(h, runID), harness.Request.Key)
}

func TestAForkCopiesUpToItsCutAndSendsTheRestUnderNewKeys(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := putChain(t, s.Client)
	source := s.Execute("chain", "0", `"labels":{"team":"a"}`)
	journal := s.Events(source.ID)
	for cut, want := range map[string]struct {
		kept int
		sent []string
	}{
		`"before_task":"a"`:                    {1, []string{"a:0", "b:0", "b:1", "b:key:k", "c:0"}},
		`"before_task":"b"`:                    {4, []string{"b:0", "b:1", "b:key:k", "c:0"}},
		`"before_task":"b","before_ordinal":1`: {7, []string{"b:1", "b:key:k", "c:0"}},
		`"before_task":"b","before_key":"k"`:   {10, []string{"b:key:k", "c:0"}},
		`"fork_point_seq":13`:                  {13, []string{"c:0"}},
		`"fork_point_seq":15`:                  {15, []string{"c:0"}},
	} {
		fork := s.Fork(source.ID, cut)

		requireResult(t, "[0,1,0,3,4]", fork)
		require.Equal(t, source.ID, fork.ForkedFrom)
		require.Equal(t, source.Labels, fork.Labels)
		require.Equal(t, want.sent, identitiesSentBy(h, fork.ID), cut)
		require.Contains(t, keysSentBy(h, fork.ID), digest(fork.ID, "c", "0"), cut)
		copied := s.Events(fork.ID)
		require.Equal(t, append(journal[:want.kept].Types(), "RunForked"), copied[:want.kept+1].Types(), cut)
		forked := copied[want.kept].Payload
		require.Equal(t, []any{source.ID, want.kept, false}, []any{forked.SourceID, forked.ForkPoint, forked.InputOverridden})
	}
	require.Equal(t, journal, s.Events(source.ID))
	require.Equal(t, source, s.Run(source.ID))
}

func TestABadForkSaysWhatToDoAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putChain(t, s.Client)
	s.Execute("chain", "0", `"run_id":"source"`)
	other := s.PutWorkflow("chain", script(`return tasks.c(await tasks.b());`))
	const fork = "POST /v1/runs/source/fork"

	requireRefused(t, s, map[string]badRequest{
		"live source":       {"POST /v1/runs/bystander/fork", `{"fork_point_seq":1}`, 409, "cancel"},
		"live retry":        {"POST /v1/runs/bystander/retry", ``, 409, "cancel"},
		"unknown source":    {"POST /v1/runs/nobody/fork", `{"fork_point_seq":1}`, 404, "/v1/runs"},
		"nothing to retry":  {"POST /v1/runs/source/retry", ``, 409, "fork"},
		"no cut":            {fork, ``, 422, "before_task"},
		"never ran":         {fork, `{"before_task":"z","workflow_input":{"password":"` + secret + `"}}`, 422, "a, b, c"},
		"no such ordinal":   {fork, `{"before_task":"b","before_ordinal":2}`, 422, "b:0, b:1"},
		"no such key":       {fork, `{"before_task":"b","before_key":"x"}`, 422, "b:key:k"},
		"ordinal and key":   {fork, `{"before_task":"b","before_ordinal":0,"before_key":"k"}`, 422, "before_key"},
		"ordinal alone":     {fork, `{"before_ordinal":0}`, 422, "before_task"},
		"two cuts":          {fork, `{"before_task":"b","fork_point_seq":1}`, 422, "fork_point_seq"},
		"before the start":  {fork, `{"fork_point_seq":0}`, 422, "fork_point_seq"},
		"through the end":   {fork, `{"fork_point_seq":17}`, 422, "fork_point_seq"},
		"past the end":      {fork, `{"fork_point_seq":99}`, 422, "fork_point_seq"},
		"unknown version":   {fork, `{"before_task":"a","code_version":"src:0000000000000000"}`, 422, "version"},
		"other calls":       {fork, `{"before_task":"c","code_version":"` + other.CodeVersion + `"}`, 422, "a:0"},
		"deep input":        {fork, `{"before_task":"a","workflow_input":` + nested(201) + `}`, 422, "--max-value-depth"},
		"misspelt":          {fork, `{"before":"a"}`, 422, "before"},
		"no filter":         {"POST /v1/retries", `{"filter":{}}`, 422, "filter"},
		"a misspelt filter": {"POST /v1/retries", `{"filter":{"state":"failed"}}`, 422, "state"},
	})
}

func TestAForksInputReplacesTheSourcesAndEarlierCallsKeepTheirResults(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putChain(t, s.Client)
	source := s.Execute("chain", "7")
	for _, input := range []string{"9007199254740993", "null"} {
		fork := s.Fork(source.ID, `"before_task":"b"`, `"workflow_input":`+input)

		requireResult(t, "[7,1,"+input+",3,4]", fork)
		journal := s.Events(fork.ID)
		require.Equal(t, input, string(journal[0].Payload.Input))
		require.True(t, journal[4].Payload.InputOverridden)
		require.Equal(t, "7", string(journal[4].Payload.SourceInput))
	}

	s.PutWorkflow("branch", script(`await tasks[input](); return tasks.c();`))
	refused := s.Post("/v1/runs/"+s.Execute("branch", `"a"`).ID+"/fork", `{"before_task":"c","workflow_input":"b"}`)
	require.Equal(t, "NondeterminismError", refused.Problem(422).Code)
	require.Len(t, s.Runs("workflow=branch"), 1)
}

func TestAForkTakesTheNewestVersionAndARetryItsSourcesUnlessTold(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := putChain(t, s.Client)
	source := execute(s.Client, "flow", `await tasks.a(1); throw new Error("bug");`)
	mended := s.PutWorkflow("flow", script(`return tasks.a(1);`))

	requireResult(t, "1", s.Fork(source.ID))
	requireFailure(t, "Error", s.Fork(source.ID, `"code_version":"`+source.CodeVersion+`"`), "bug")
	retry := s.Retry(source.ID, `"force":true`)
	requireFailure(t, "Error", retry, "bug")
	requireResult(t, "1", s.Retry(retry.ID, `"code_version":"`+mended.CodeVersion+`"`))

	require.Equal(t, 1, h.Count())
}

func TestWithNoCutAForkRedoesWhatEndedTheRunWithAFreshBudget(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	down := harness.Fail("Down", "no")
	h := putChain(t, s.Client, harness.Echo, down, down, down, harness.Echo)
	s.PutTask("b", h.URL, `"retries":1`, quickBackoff)
	source := execute(s.Client, "flow", `return tasks.b(await tasks.a(1));`)
	requireFailure(t, "Down", source)

	fork := s.Fork(source.ID)

	requireResult(t, "1", fork)
	require.Equal(t, []string{"b:0", "b:0"}, identitiesSentBy(h, fork.ID))
}

func TestReuseResultsSendsOnlyTheNamedCallAndThoseWhoseInputChanged(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := putChain(t, s.Client)
	source := s.Execute("chain", "7")

	fork := s.Fork(source.ID, `"before_task":"b"`, `"workflow_input":8`, `"reuse_results":true`)

	requireResult(t, "[7,1,8,3,4]", fork)
	require.Equal(t, []string{"b:0", "b:1"}, identitiesSentBy(h, fork.ID))
	require.Equal(t, []bool{false, false, true, true},
		collect(s.Events(fork.ID).Of("TaskCompleted")[1:], func(e harness.Event) bool { return e.Payload.Reused }))
}

func TestReuseResultsTakesNothingWhoseInputRedactionHid(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, writeRedaction)
	h := putChain(t, s.Client)
	s.PutWorkflow("flow", script(`await tasks.a({ password: "of " + input }); await tasks.b(1);`))

	fork := s.Fork(s.Execute("flow", "1").ID, `"fork_point_seq":1`, `"workflow_input":2`, `"reuse_results":true`)

	require.Equal(t, []string{"a:0"}, identitiesSentBy(h, fork.ID))
	require.JSONEq(t, `{"password":"of 2"}`, sentBy(h, fork.ID)[0].Body)
}

func TestReuseKeysFollowsTwinsThroughForksOfForks(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := putChain(t, s.Client)
	s.PutWorkflow("flow", script(`await tasks.b(input, { key: "k" }); for (const item of input) await tasks.a(item);`))
	source := s.Execute("flow", `["x","y","z"]`)
	first := keysSentBy(h, source.ID)

	fork := s.Fork(source.ID, `"before_task":"b"`, `"workflow_input":["y","x","changed","new"]`, `"reuse_keys":true`)
	s.Delete("/v1/runs/" + source.ID).Expect(http.StatusNoContent)
	again := s.Fork(fork.ID, `"before_task":"b"`, `"reuse_keys":true`)

	keys := keysSentBy(h, fork.ID)
	require.Equal(t, []string{first[0], first[2], first[1], first[3]}, keys[:4])
	require.NotContains(t, first, keys[4])
	require.Equal(t, keys, keysSentBy(h, again.ID))
}

func TestPastTheCutAForkSeesTheSourcesIDAndRandomnessOnlyWithReuseKeys(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putChain(t, s.Client)
	s.PutWorkflow("flow", script(`
		const look = () => [ctx.runId, String(Math.random()), crypto.randomUUID()];
		const before = look();
		await tasks.a();
		await tasks.b();
		return [before, look()];`))
	seen := func(run harness.Run) (views [2][3]string) {
		require.NoError(t, json.Unmarshal(run.Result, &views))
		return views
	}
	source := s.Execute("flow", "null")

	fork := s.Fork(source.ID, `"before_task":"b"`)

	require.Equal(t, seen(source)[0], seen(fork)[0])
	require.Equal(t, fork.ID, seen(fork)[1][0])
	require.NotEqual(t, seen(source)[1][1], seen(fork)[1][1])
	require.NotEqual(t, seen(source)[1][2], seen(fork)[1][2])
	require.Equal(t, seen(source), seen(s.Fork(source.ID, `"before_task":"b"`, `"reuse_keys":true`)))
}

func TestAForkHasTheEventsConsumedBeforeItsCutAndNoOthers(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putChain(t, s.Client)
	source := park(s.Client, "flow", `
		await tasks.a();
		const event = await ctx.waitForEvent("go");
		await tasks.b();
		return [event, await ctx.waitForEvent("spare", { timeout: 0 }), await ctx.waitForEvent("go", { timeout: 0 })];`)
	s.Send(source, "spare", "1")
	s.Send(source, "spare", "2")
	s.Send(source, "go", `"source's"`)
	requireResult(t, `["source's",1,null]`, s.Result(source))

	requireResult(t, `["source's",null,null]`, s.Fork(source, `"before_task":"b"`, `"reuse_results":true`))

	before := s.StartFork(source, `"before_task":"a"`, `"reuse_results":true`).ID
	s.AwaitStatus(before, "waiting")
	s.Send(before, "go", `"own"`)
	requireResult(t, `["own",null,null]`, s.Result(before))
}

func TestWhatWasUnfinishedAtTheCutStartsAnewAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("child", script(`await ctx.sleep(100); return Date.now();`))
	source := park(s.Client, "flow", `
		const began = Date.now(), now = () => Date.now();
		const ends = [ctx.sleep(100).then(now), ctx.waitForEvent("go", { timeout: 100 }).then(now), ctx.workflows.child()];
		return (await Promise.all(ends)).map((end) => (end - began) / 1000);`)
	s.Advance(90)
	s.Cancel(source)

	fork := s.StartFork(source).ID

	s.AwaitStatus(fork, "waiting")
	s.Restart()
	s.Advance(99)
	require.Equal(t, "waiting", s.Settle(fork).Status)
	s.Advance(1)
	requireResult(t, "[190,190,190]", s.Result(fork))
	require.Equal(t, []string{"completed", "cancelled"},
		collect(s.Runs("workflow=child"), func(run harness.Run) string { return run.Status }))
}

func TestAForkRequestWithAKeyMakesOneFork(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := putChain(t, s.Client)
	path := "/v1/runs/" + s.Execute("chain", "0").ID + "/fork" + harness.Wait
	forks := make([]harness.Run, 20)

	concurrently(t, len(forks), func(i int) error {
		return s.TryInto(&forks[i], http.MethodPost, path, `{"before_task":"c"}`, "Idempotency-Key: k")
	})

	require.Len(t, slices.Compact(runIDs(forks)), 1)
	require.Equal(t, 6, h.Count())
	s.Post(path, `{"before_task":"c"}`, "Idempotency-Key: k").Expect(http.StatusOK)
	s.Post(path, `{"before_task":"b"}`, "Idempotency-Key: k").Problem(422)
}

func TestLargeValuesPassWholeThroughEveryPrimitiveAndOutliveAForksSource(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := putChain(t, s.Client)
	large := sized(300 << 10)
	s.PutWorkflow("child", script(`return input.last ?? ctx.continueAsNew({ last: input });`))
	source := park(s.Client, "flow", `
		const value = await tasks.a(await ctx.workflows.child(await ctx.waitForEvent("go")));
		await tasks.b();
		await ctx.waitForEvent("end", { timeout: input ?? 0 });
		return tasks.c(value);`)
	s.Send(source, "go", large)
	requireResult(t, large, s.Result(source))
	fork := s.StartFork(source, `"before_task":"b"`, `"workflow_input":3600`, `"reuse_results":true`).ID
	s.AwaitStatus(fork, "waiting")

	for _, run := range s.Runs("status=completed") {
		s.Delete("/v1/runs/" + run.ID).Expect(http.StatusNoContent)
	}
	s.Restart()

	s.Send(fork, "end", "1")
	requireResult(t, large, s.Result(fork))
	require.Equal(t, []string{"b:0"}, identitiesSentBy(h, fork), "the source's result is reused after it is gone")
	require.Equal(t, large, string(s.Events(fork).Of("ExternalEventReceived")[0].Payload.Event))
	require.Equal(t, large, string(s.Events(fork).Of("TaskCompleted")[0].Payload.Output))
}
