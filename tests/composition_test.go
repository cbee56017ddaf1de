package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestValuesSurviveEventsChildrenSuccessorsAndFailures(t *testing.T) {
	t.Parallel()
	const value = `{"z":18446744073709551617,"a":["a\u0000b","\\u0000","\udc59","<&>","日本語🙂"],` +
		`"__proto__":{"n":1}}`
	s := harness.Start(t)
	s.PutTask("fail", harness.NewHandler(t, harness.Reply(409, value)).URL)
	s.PutWorkflow("child", script(`return input.last ?? ctx.continueAsNew({ last: input });`))
	id := park(s.Client, "flow", `
		return [await ctx.workflows.child(await ctx.waitForEvent("go")), await tasks.fail().catch((e) => e.body)];`)

	s.Send(id, "go", value)

	requireResult(t, "["+value+","+value+"]", s.Result(id))
}

func TestAnArgumentLeavesByJavaScriptsRules(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("echo", h.URL)

	run := execute(s.Client, "flow", `
		for (const value of [undefined, 135.0, [undefined], 2n ** 64n + 1n]) await tasks.echo(value);
		const refused = [];
		for (const value of [NaN, [Infinity], { n: -Infinity }]) {
			try { await tasks.echo(value); } catch (e) { refused.push(e.name); }
		}
		return refused;`)

	requireResult(t, `["TypeError","TypeError","TypeError"]`, run)
	require.Equal(t, []string{"null", "135", "[null]", "18446744073709551617"}, bodies(h))
}

func TestMapGivesItsFunctionTheKeyWhichASecondMapOfThatTaskCannotUseAgain(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("echo", h.URL)

	run := execute(s.Client, "flow", `
		const options = { key: (item) => item.id, concurrency: 1 }, items = [{ id: "a" }, { id: 0 }];
		const given = await ctx.map(async (item, second) => second, items, options);
		await ctx.map(tasks.echo, items, options);
		return [given, await ctx.map(tasks.echo, items, options).catch((e) => e.name)];`)

	requireResult(t, `[[{"key":"a"},{"key":0}],"DuplicateKeyError"]`, run)
	require.Equal(t, []string{"echo:key:a", "echo:key:0"}, collect(h.Requests(), harness.Request.Identity))
}

func TestCollectKeepsTheErrorsOfChildrenAndOfFunctions(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("child", script(`if (input === 0) throw new RangeError("zero"); return input;`))

	run := execute(s.Client, "flow", `
		const options = { key: String, collect: true, concurrency: 1 };
		const own = async (n) => { if (n === 0) throw new SyntaxError("own"); return n; };
		const slots = [...await ctx.map(ctx.workflows.child, [0, 1], options), ...await ctx.map(own, [0, 1], options)];
		return slots.map((slot) => (slot instanceof Error ? [slot.name, slot.message] : slot));`)

	requireResult(t, `[["WorkflowFailedError","zero"],1,["SyntaxError","own"],1]`, run)
}

func TestADetachedChildInheritsEffectSafetyAndItsFailureLeavesItsParentAlone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	putCall(s.Client, "charge", h.URL, unguarded)
	id := park(s.Client, "parent", `
		const child = await ctx.workflows.charge(1, { detach: true });
		await ctx.waitForEvent("go");
		return child;`, `"effect_safety":"strict"`)
	child := s.AwaitChildren(id, 1)[0]

	requireFailure(t, "EffectSafetyError", s.Result(child))
	s.Send(id, "go", "1")

	requireResult(t, harness.Quote(child), s.Result(id))
	require.Zero(t, h.Count())
}

func TestEachTaskOfARunGetsItsOwnWarning(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("a", h.URL, unguarded)
	s.PutTask("b", h.URL, unguarded)
	s.PutTask("c", h.URL, `"side_effect":true,"idempotent":true`)
	s.PutSteps("flow", "a", "b", "c", "a", "b", "c")

	run := s.Execute("flow", "1")

	require.Equal(t, []string{"a unguarded_side_effect", "b unguarded_side_effect", "c unkeyed_trigger"},
		collect(run.Warnings, func(w harness.Warning) string { return w.TaskName + " " + w.Code }))
}

func TestWaitForAnyEventMatchesItsKeyAndAnEventAfterItsTimeoutIsKept(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	id := park(s.Client, "flow", `
		const any = () => ctx.waitForAnyEvent(["a", "b"], { key: "k", timeout: 60 });
		const first = await any();
		await ctx.sleep(60);
		return [first, await any()];`)
	s.Send(id, "a", "1")
	s.Send(id, "b", "2", `"key":"other"`)
	s.Advance(60)
	s.AwaitEvents(id, "TimerCreated", 1)

	s.Send(id, "b", "null", `"key":"k"`)
	s.Advance(60)

	requireResult(t, `[null,{"event_type":"b","payload":{}}]`, s.Result(id))
}
