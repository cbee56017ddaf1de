package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const sixCalls = "a 1, a 2, a 3, b 1, b 2, b 3"

// withTimeout gives a promise five seconds, without Promise.race.
const withTimeout = `const withTimeout = (promise) => new Promise((resolve, reject) => {
	const timer = setTimeout(() => reject(new Error("too slow")), 5000);
	promise.then((value) => { clearTimeout(timer); resolve(value) }, reject);
});`

func TestWorkThatNobodyAwaitedIsFinishedBeforeTheRunEnds(t *testing.T) {
	t.Parallel()
	const reminders = `(async () => { for (;;) { await ctx.sleep(86400); await tasks.a("reminder") } })();
		if (input > 100) await ctx.waitForEvent("approved");
		return "paid"`
	tell(t, []story{{
		name:  "forEach",
		body:  `[1, 2, 3].forEach(async (n) => { await tasks.a(n); await tasks.b(n) }); return "sent"`,
		moves: "open a 1, a 2, a 3; ok", sent: sixCalls, outcome: `completed "sent"`,
	}, {
		name:  "forEach with a sleep",
		body:  `[1, 2, 3].forEach(async (n) => { await tasks.a(n); await ctx.sleep(1); await tasks.b(n) }); return "sent"`,
		moves: "ok; open; tick 1; ok", sent: sixCalls, outcome: `completed "sent"`,
	}, {
		name:  "forEach with a child",
		body:  `[1, 2, 3].forEach(async (n) => { await tasks.a(n); await ctx.workflows.child(n) }); return "sent"`,
		child: `return tasks.b(input)`,
		moves: "ok", sent: sixCalls, outcome: `completed "sent"`,
	}, {
		name: "forEach and continueAsNew",
		body: `if (input) return input;
			const done = [];
			[1, 2, 3].forEach(async (n) => { await tasks.a(n); done.push(await tasks.b(n)) });
			return ctx.continueAsNew(done)`,
		moves: "ok", sent: sixCalls, outcome: "completed [1,2,3]",
	}, {
		name:  "the result is read afterwards",
		body:  `const got = []; tasks.a(1).then((n) => got.push(n)); return got`,
		moves: "ok", sent: "a 1", outcome: "completed [1]",
	}, {
		name: "a background reminder and an approval", body: reminders, input: "500",
		moves: "tick 86400; ok; send approved 1; tick 86400", sent: `a "reminder"`, outcome: `completed "paid"`,
		warning: "dropped_work: the workflow ended while code awaited the timer at workflow.js:2",
	}, {
		name: "a background reminder and a small amount", body: reminders, input: "5",
		moves: "tick 86400", outcome: `completed "paid"`, warning: "dropped_work",
	}, {
		name:  "a failing call that nobody awaits",
		body:  `tasks.a(1); await tasks.b(1); return "done"`,
		moves: "fail a 1; ok", sent: "a 1, b 1", outcome: "failed Declined: a 1",
	}, {
		name:  "an async function that throws and that nobody awaits",
		body:  `(async () => { throw new RangeError("no stock") })(); await tasks.b(1); return "done"`,
		moves: "ok", sent: "b 1", outcome: "failed RangeError: no stock",
	}, {
		name:  "a rejection that is awaited later",
		body:  `const a = tasks.a(1); await tasks.b(1); try { await a } catch (e) { return e.errorType }`,
		moves: "fail a 1; ok", sent: "a 1, b 1", outcome: `completed "Declined"`,
	}, {
		name: "the loser of a race goes no further",
		body: `const flow = async () => { await tasks.a(1); await tasks.b(1); await tasks.c(1) };
			return (await Promise.race([flow(), ctx.sleep(60)])) ?? "late"`,
		moves: "ok a 1; tick 60", sent: "a 1, b 1", outcome: `completed "late"`, warning: "abandoned_call",
	}, {
		name: "nor does one behind a promise made by hand",
		body: `const flow = new Promise((resolve) => { tasks.a(1).then(() => tasks.b(1)).then(() => resolve("done")) });
			return (await Promise.race([flow, ctx.sleep(60)])) ?? "late"`,
		moves: "tick 60", sent: "a 1", outcome: `completed "late"`, warning: "a:0 at workflow.js:2",
	}, {
		name: "a break out of for await",
		body: `async function* pages() { try { for (let n = 1; ; n++) yield await tasks.a(n) } finally { await tasks.b(1) } }
			for await (const page of pages()) if (page === 2) break;
			return tasks.c(1)`,
		moves: "ok a 1; ok a 2; open b 1; ok b 1; ok c 1", sent: "a 1, a 2, b 1, c 1", outcome: "completed 1",
	}})
}

func TestAWaitThatLostItsRaceTakesNoEvent(t *testing.T) {
	t.Parallel()
	loop := func(wait string) string {
		return `for (let turn = 1; ; turn++) {
			const message = await Promise.race([` + wait + `, ctx.sleep(60)]);
			if (message) return [turn, message];
			await tasks.a(turn);
		}`
	}
	plain, chained := loop(`ctx.waitForEvent("m")`), loop(`ctx.waitForEvent("m").then((m) => m + 1)`)
	const inSecondTurn, betweenTurns = "tick 60; ok; send m 7", "tick 60; send m 7; ok"
	tell(t, []story{
		{name: "in the second turn", body: plain, moves: inSecondTurn, sent: "a 1", outcome: "completed [2,7]"},
		{name: "between turns", body: plain, moves: betweenTurns, sent: "a 1", outcome: "completed [2,7]"},
		{name: "with then, in the second turn", body: chained, moves: inSecondTurn, sent: "a 1", outcome: "completed [2,8]"},
		{name: "with then, between turns", body: chained, moves: betweenTurns, sent: "a 1", outcome: "completed [2,8]"},
		{
			name: "raced again", body: `const stop = ctx.waitForEvent("m");` + loop("stop"),
			moves: "tick 60; ok; tick 60; send m 7; ok", sent: "a 1, a 2", outcome: "completed [3,7]",
		},
		{
			name: "with another listener",
			body: `let off = false;
				const c = ctx.waitForEvent("cancel"); c.then(() => off = true);
				await Promise.race([c, ctx.sleep(60)]);
				await tasks.a(1);
				return off`,
			moves: "tick 60; send cancel 1; ok", sent: "a 1", outcome: "completed true",
		},
		{
			name:  "behind a promise made by hand",
			body:  loop(`new Promise((resolve) => ctx.waitForEvent("m").then((m) => resolve(m)))`),
			moves: inSecondTurn, sent: "a 1", outcome: "completed [2,7]", warning: "dropped_work",
		},
	})
}

func TestAGracefulCancelLetsEveryBranchCleanUp(t *testing.T) {
	t.Parallel()
	tell(t, []story{{
		name: "a saga in a race",
		body: `const saga = async () => {
				await tasks.a("charge");
				try { await ctx.waitForEvent("shipped") } catch (e) { await tasks.b("refund", { shield: true }); throw e }
			};
			await Promise.race([saga(), ctx.sleep(3600)])`,
		moves: `ok; cancel; ok b "refund"`, sent: `a "charge", b "refund"`, outcome: "cancelled",
	}, {
		name: "branches of Promise.all",
		body: `const branch = async (task, calls) => {
				try { await ctx.sleep(60) } finally { for (let n = 1; n <= calls; n++) await task(n, { shield: true }) }
			};
			await Promise.all([branch(tasks.a, 1), branch(tasks.b, 3)])`,
		moves: "cancel; ok a 1; ok b 1; ok b 2; ok b 3", sent: "a 1, b 1, b 2, b 3", outcome: "cancelled",
	}, {
		name:  "a loop that catches everything",
		body:  `for (;;) try { await tasks.a(1); await ctx.sleep(3600) } catch { console.log("x") }`,
		moves: "ok; cancel", sent: "a 1", outcome: "cancelled", warning: "so it was stopped at workflow.js:2",
	}, {
		name: "a sleep made of setTimeout",
		body: `try { await new Promise((resolve) => setTimeout(resolve, 60_000)) }
			finally { await tasks.b(1, { shield: true }) }`,
		moves: "cancel; ok b 1", sent: "b 1", outcome: "cancelled",
	}, {
		name:  "an awaited Promise.any",
		body:  `try { await Promise.any([ctx.sleep(60), ctx.sleep(90)]) } finally { await tasks.b(1, { shield: true }) }`,
		moves: "cancel; ok b 1", sent: "b 1", outcome: "cancelled",
	}, {
		name: "a poll made of setTimeout",
		body: `try {
				await new Promise((resolve) => {
					const poll = async () => (await tasks.a(0)) ? resolve() : setTimeout(poll, 60_000);
					poll();
				});
			} finally { await tasks.b(1, { shield: true }) }`,
		moves: "ok; cancel; ok b 1", sent: "a 0, b 1", outcome: "cancelled",
	}, {
		name: "a promise made by hand that only resolves",
		body: `try { await new Promise((resolve) => ctx.waitForEvent("shipped").then((e) => resolve(e))) }
			finally { await tasks.b(1, { shield: true }) }`,
		moves: "cancel; ok b 1", sent: "b 1", outcome: "cancelled",
	}, {
		name: "one that the cancel cannot reach",
		body: `try { await new Promise(async (resolve) => { await ctx.sleep(60); resolve() }) }
			finally { await tasks.b(1, { shield: true }) }`,
		moves:   "cancel",
		outcome: "cancelled DeadlockError: the workflow awaits a promise that no task, timer, event or child can settle",
	}, {
		name: "a refund that backs off by setTimeout",
		body: `try { await ctx.sleep(60) } finally {
				for (let n = 1; !await tasks.b(n, { shield: true }).catch(() => false); n++) {
					await new Promise((resolve) => setTimeout(resolve, 1000));
				}
			}`,
		moves: "cancel; fail b 1; open; tick 1; ok b 2", sent: "b 1, b 2", outcome: "cancelled",
	}, {
		name: "refunds with time limits",
		body: withTimeout + `const late = () => new Promise((_, reject) => setTimeout(() => reject(Error("late")), 5000));
			try { await ctx.sleep(60) } finally {
				await Promise.race([late(), tasks.b(1, { shield: true })]);
				await withTimeout(tasks.b(2, { shield: true }));
				await tasks.b(3, { shield: true });
			}`,
		moves: "cancel; ok b 1; ok b 2; ok b 3", sent: "b 1, b 2, b 3", outcome: "cancelled",
	}, {
		name: "a long setTimeout beside a shielded call",
		body: `await tasks.a(1);
			tasks.b(1, { shield: true });
			await new Promise((resolve) => setTimeout(resolve, 60_000));
			await tasks.c(1, { shield: true })`,
		moves: "cancel; ok", sent: "a 1, b 1", outcome: "cancelled",
	}})
}

func TestALoopThatCatchesItsCancelLogsLittle(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.PutWorkflow("loop", script(`for (;;) try { await ctx.sleep(3600) } catch { console.log("once more") }`))
	s.begin("loop", "null")
	s.play("cancel")
	s.Stop()
	require.InDelta(t, 100, len(s.LogLines("once more")), 2)
}

func TestSetTimeoutIsADurableTimer(t *testing.T) {
	t.Parallel()
	tell(t, []story{{
		name: "in the order of their times, unless cleared",
		body: `const order = [];
			const never = setTimeout(() => order.push("never"), 1000);
			setTimeout((...args) => order.push(args), 2000, "b", "c");
			for (const name of ["first", "second"]) setTimeout(() => order.push(name), 1000);
			clearTimeout(never);
			await new Promise((resolve) => setTimeout(resolve, 3000));
			return order`,
		moves: "tick 1; tick 1; tick 1", outcome: `completed ["first","second",["b","c"]]`,
	}, {
		name: "as the timeout of a call",
		body: `const timeout = new Promise((_, reject) => setTimeout(() => reject(new Error("too slow")), 5000));
			return Promise.race([tasks.a(1), timeout])`,
		moves: "tick 4; ok", sent: "a 1", outcome: "completed 1",
	}, {
		name:  "as the timeout of a call that nobody awaited",
		body:  withTimeout + `for (const n of [1, 2]) withTimeout(tasks.a(n)).catch(() => tasks.b(n)); return "sent"`,
		moves: "ok a 1; tick 5; ok", sent: "a 1, a 2, b 2", outcome: `completed "sent"`,
	}})
}

func TestValuesLeaveWorkflowCodeWhole(t *testing.T) {
	t.Parallel()
	const value, json = `{ ids: new Set([1, 2]), by: new Map([["a", 1]]) }`, `{"ids":[1,2],"by":{"a":1}}`
	tell(t, []story{{
		name:  "Set and Map",
		body:  `await tasks.a(` + value + `); await ctx.workflows.child(` + value + `); return ` + value,
		child: `return tasks.b(input)`,
		moves: "ok", sent: "a " + json + ", b " + json, outcome: "completed " + json,
	}, {
		name: "what JSON would empty",
		body: `return { rules: [{ match: /a/ }] }`,
		outcome: "failed TypeError: a RegExp is not a JSON value and cannot leave the workflow " +
			"(at rules[0].match in the workflow's result); use its source instead",
	}, {
		name:  "long integers through JSON",
		body:  `const text = JSON.stringify(await tasks.a(input)); return [text, JSON.parse(text)]`,
		input: `{"id":1234567890123456789}`, moves: "ok", sent: `a {"id":1234567890123456789}`,
		outcome: `completed ["{\"id\":1234567890123456789}",{"id":1234567890123456789}]`,
	}, {
		name: "errors among results",
		body: `const mapped = await ctx.map(tasks.a, [1], { key: String, collect: true });
			const all = [...mapped, ...await Promise.allSettled([tasks.b(1)])];
			await tasks.c(all.length);
			return all`,
		moves: "fail a 1; fail b 1; ok", sent: "a 1, b 1, c 2",
		outcome: `completed [{"name":"TaskFailedError","message":"a 1","errorType":"Declined","taskName":"a","key":"1"},` +
			`{"status":"rejected","reason":{"name":"TaskFailedError","message":"b 1","errorType":"Declined",` +
			`"taskName":"b","ordinal":0}}]`,
	}})
}

func TestErrorsKeepWhatTheCodePutInThem(t *testing.T) {
	t.Parallel()
	const child = `class OutOfStock extends Error { name = "OutOfStock"; sku = "tea" }
		await tasks.a(1);
		throw new OutOfStock("none left", { cause: new RangeError("below zero") })`
	tell(t, []story{{
		name: "for the parent", child: child,
		body: `try { await ctx.workflows.child() }
			catch (e) { await tasks.b(1); return [e.errorType, e.message, e.data, e.cause.name, e.cause.message] }`,
		moves: "ok", sent: "a 1, b 1",
		outcome: `completed ["OutOfStock","none left",{"sku":"tea"},"RangeError","below zero"]`,
	}, {
		name:  "of a task that does not exist",
		body:  `try { await tasks["made up"](1) } catch (e) { await tasks.a(1); return [e.name, e.errorType] }`,
		moves: "ok", sent: "a 1", outcome: `completed ["TaskFailedError","UnknownTaskError"]`,
	}})

	s := newStage(t, "a")
	s.PutWorkflow("child", script(child))
	s.begin("child", "null")
	s.play("ok")
	var shown struct {
		Error struct {
			Data  map[string]string
			Cause harness.Error
		}
	}
	s.Get("/v1/runs/" + s.runID).Decode(&shown)
	require.Equal(t, map[string]string{"sku": "tea"}, shown.Error.Data)
	require.Equal(t, harness.Error{Type: "RangeError", Message: "below zero"}, shown.Error.Cause)
}

func TestASuccessorKeepsScheduledAt(t *testing.T) {
	t.Parallel()
	s := newStage(t, "a")
	s.PutWorkflow("nightly", script(`if (!input) { await ctx.sleep(5); return ctx.continueAsNew(true) }
		await tasks.a(ctx.scheduledAt.getUTCMinutes() + ":" + ctx.scheduledAt.getUTCSeconds())`))
	s.Put("/v1/crons/nightly", `{"workflow":"nightly","cron":"1 * * * *"}`).Expect(201)
	s.Advance(60)
	s.Advance(5)
	require.Equal(t, `a "1:0"`, callName(s.handler.Await(1)[0]))
}
