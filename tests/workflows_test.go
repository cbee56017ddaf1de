package tests

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestStepsFeedEachTaskTheOutputOfTheOneBefore(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.OK(`"a"`), harness.OK(`"b"`), harness.OK(`"c"`))
	s.PutTask("billing.fetch-rate", h.URL)
	s.PutTask("convert", h.URL)
	s.PutSteps("chain", "billing.fetch-rate", "convert", "billing.fetch-rate")

	requireResult(t, `"c"`, s.Execute("chain", "100"))

	require.Equal(t, []string{`100`, `"a"`, `"b"`}, bodies(h))
	require.Equal(t, []string{"billing.fetch-rate:0", "convert:0", "billing.fetch-rate:1"},
		collect(h.Requests(), harness.Request.Identity))
}

func bodies(h *harness.Handler) []string {
	return collect(h.Requests(), func(r harness.Request) string { return r.Body })
}

func TestOrdinaryJavaScriptWorksAndReplaysTheSameWay(t *testing.T) {
	t.Parallel()
	tests := map[string]struct{ body, want string }{
		"loop": {`let n = 0; for (let i = 1; i < 4; i++) n += await tasks.echo(i); return n;`, `6`},
		"finally": {`
			const seen = [];
			try { await tasks.fail(); } catch (e) { seen.push(e.errorType); } finally { seen.push(await tasks.echo(1)); }
			return seen;`, `["Declined",1]`},
		"all":       {`return Promise.all([1, 2, 3].map((n) => tasks.echo(n)));`, `[1,2,3]`},
		"all_fails": {`return Promise.all([tasks.echo(1), tasks.fail()]).catch((e) => e.name);`, `"TaskFailedError"`},
		"any":       {`return Promise.any([tasks.fail(), tasks.echo(2)]);`, `2`},
		"any_fails": {`return Promise.any([tasks.fail(), tasks.fail()]).catch((e) => e.errors.length);`, `2`},
		"race":      {`return Promise.race([tasks.gate("slow"), tasks.echo("quick")]);`, `"quick"`},
		"run_id":    {`return ctx.runId;`, `"run_id"`},
		"allSettled": {
			`return (await Promise.allSettled([tasks.fail(), tasks.echo(1)])).map((r) => r.status);`,
			`["rejected","fulfilled"]`,
		},
	}
	s := harness.Start(t)
	gate := harness.NewGate()
	report := harness.NewHandler(t, gate.Then(harness.OK("null")))
	s.PutTask("echo", harness.NewHandler(t).URL)
	s.PutTask("fail", harness.NewHandler(t, harness.Fail("Declined", "no")).URL)
	s.PutTask("gate", harness.NewHandler(t, gate.Then(harness.Echo)).URL)
	s.PutTask("report", report.URL)
	for name, test := range tests {
		s.PutWorkflow(name, script(`
			const value = await (async () => {`+test.body+`})();
			await tasks.report(value);
			return value;`))
		s.StartRun(name, "null", `"run_id":"`+name+`"`)
	}
	for _, request := range report.Await(len(tests)) {
		require.Equal(t, tests[request.RunID()].want, request.Body, "%s, the first time", request.RunID())
	}

	s.Restart()
	gate.Open()

	for name, test := range tests {
		t.Run(name, func(t *testing.T) { requireResult(t, test.want, s.In(t).Result(name)) })
	}
}

func TestConcurrentCallsAreInFlightTogetherAndReplayInTheOrderThatTheyEnded(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	gates, handlers := map[string]*harness.Gate{}, map[string]*harness.Handler{}
	for _, name := range []string{"a", "b", "c"} {
		gates[name] = harness.NewGate()
		handlers[name] = harness.NewHandler(t, gates[name].Then(harness.Echo))
		s.PutTask(name, handlers[name].URL)
	}
	s.PutWorkflow("flow", script(`
		const order = [];
		await Promise.all(["a", "b", "c"].map(async (name) => order.push(await tasks[name](name))));
		return order;`))
	run := s.StartRun("flow", "null")
	for _, h := range handlers {
		h.Await(1)
	}

	for i, name := range []string{"c", "a"} {
		gates[name].Open()
		s.AwaitEvents(run.ID, "TaskCompleted", i+1)
	}
	s.Restart()
	gates["b"].Open()

	requireResult(t, `["c","a","b"]`, s.Result(run.ID))
}

func TestAFailedCallRejectsWithWhatTheHandlerSaid(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const body = `{"error":{"type":"Declined","message":"no funds"},"code":51}`
	s.PutTask("charge", harness.NewHandler(t, harness.Reply(402, body)).URL)
	const members = `"name":"TaskFailedError","errorType":"Declined","message":"no funds","taskName":"charge",` +
		`"status":402,"body":` + body

	plain := execute(s.Client, "flow", `return tasks.charge().catch((e) => e instanceof Error && e);`)
	keyed := execute(s.Client, "flow", `return tasks.charge(1, { key: "k" }).catch((e) => e);`)

	require.JSONEq(t, harness.Object(members, `"ordinal":0`), string(plain.Result))
	require.JSONEq(t, harness.Object(members, `"key":"k"`), string(keyed.Result))
	require.Equal(t, body, string(s.Events(plain.ID).Of("TaskAttemptFailed")[0].Payload.Body))
}

func TestAnUncaughtErrorFailsTheRunWithAStackThatMatchesTheSource(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("echo", harness.NewHandler(t).URL)

	run := execute(s.Client, "flow", "await tasks.echo(1);\n\n\nthrow new RangeError('too far');")

	requireFailure(t, "RangeError", run)
	require.Equal(t, "too far", run.Error.Message)
	require.Regexp(t, `:5:\d+`, run.Error.Stack)
}

func TestMistakesInACallThrowAndSendNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--max-key-size", "20"))
	h := harness.NewHandler(t)
	s.PutTask("work", h.URL)
	for name, test := range map[string]struct{ body, mentions string }{
		"unknown_option":  {`await tasks.work(1, { retires: 3 });`, "retires"},
		"second_argument": {`await tasks.work(1, 2);`, "option"},
		"empty_key":       {`await tasks.work(1, { key: "" });`, "key"},
		"nul_in_key":      {`await tasks.work(1, { key: "a\0b" });`, "key"},
		"long_key":        {`await tasks.work(1, { key: "k".repeat(21) });`, "--max-key-size"},
		"nan":             {`await tasks.work({ n: NaN });`, "NaN"},
		"cycle":           {`const a = {}; a.a = a; await tasks.work(a);`, "circular"},
	} {
		t.Run(name, func(t *testing.T) {
			run := execute(s.In(t), name, test.body)
			require.Equal(t, "failed", run.Status)
			require.Contains(t, run.Error.Message, test.mentions)
		})
	}
	require.Zero(t, h.Count())
}

func TestAKeyedIdentityCanBeUsedOnlyOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("a", h.URL)
	s.PutTask("b", h.URL)

	run := execute(s.Client, "flow", `
		await tasks.a(1, { key: "0" });
		await tasks.b(1, { key: "0" });
		await tasks.a(1);
		try { await tasks.a(2, { key: "0" }); } catch (e) { return e.name; }`)

	requireResult(t, `"DuplicateKeyError"`, run)
	require.Equal(t, []string{"a:key:0", "b:key:0", "a:0"}, collect(h.Requests(), harness.Request.Identity))
	require.NotEqual(t, h.Requests()[0].Key(), h.Requests()[2].Key())
}

func TestSomeErrorsCannotBeCaught(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("SATAY_EFFECT_SAFETY=strict", "SATAY_MAX_VALUE_SIZE=1000"))
	h := harness.NewHandler(t)
	s.PutTask("work", h.URL)
	s.PutTask("unguarded", h.URL, `"side_effect":true,"retries":1`)
	for errorType, statement := range map[string]string{
		"UnknownWorkflowError": `await ctx.workflows.missing(1);`,
		"EffectSafetyError":    `await tasks.unguarded(1);`,
		"LimitExceededError":   `await tasks.work("x".repeat(2000));`,
		"DeadlockError":        `await new Promise(() => {});`,
	} {
		t.Run(errorType, func(t *testing.T) {
			body := `try {` + statement + `} catch { await tasks.work("catch"); } finally { await tasks.work("end"); }`
			requireFailure(t, errorType, execute(s.In(t), "flow", body))
		})
	}
	require.Zero(t, h.Count())
}

func TestCallsOutstandingAtTheEndAreAbandonedWithAWarning(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	gate := harness.NewGate()
	loser := harness.NewHandler(t, harness.Fail("Busy", "later"))
	s.PutTask("loser", loser.URL, `"retries":5`)
	s.PutTask("winner", harness.NewHandler(t, gate.Then(harness.Echo)).URL)
	s.PutWorkflow("flow", script(`return Promise.race([tasks.loser(1), tasks.winner(2)]);`))
	run := s.StartRun("flow", "null")
	s.AwaitEvents(run.ID, "TaskAttemptFailed", 1)

	gate.Open()

	run = s.Result(run.ID)
	requireResult(t, "2", run)
	require.Equal(t, []string{"abandoned_call"}, warningCodes(run))
	require.Equal(t, "loser", run.Warnings[0].TaskName)
	s.Advance(3600)
	journal := s.Events(run.ID)
	require.Equal(t, "WorkflowCompleted", journal[len(journal)-1].Type)
	require.Equal(t, 1, loser.Count())
}

func TestFilesSavedOnWindowsWork(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	source := script("const n = await tasks.echo(input);\nif (n < 0) throw new Error('negative');\nreturn n;")

	s.Put("/v1/tasks/echo", windows("{\n\"url\": \""+harness.NewHandler(t).URL+"\"\n}\n")).Expect(http.StatusCreated)
	s.Put("/v1/workflows/raw", windows(source), "Content-Type: text/javascript").Expect(http.StatusCreated)
	s.PutWorkflow("wrapped", windows(source))

	for _, name := range []string{"raw", "wrapped"} {
		start := windows("{\n\"workflow\": \"" + name + "\",\n\"input\": 7\n}\n")
		requireResult(t, "7", s.Post("/v1/runs"+harness.Wait, start).Run())
		require.Regexp(t, `:3:\d+`, s.Execute(name, "-1").Error.Stack)
	}
}
