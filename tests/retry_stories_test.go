package tests

import (
	"strings"
	"testing"
)

// dunning charges on days 1, 3 and 7, and writes on day 14. Task a is the charge, and b the mail.
const dunning = `for (const [day, wait] of [[1, 2], [3, 4], [7, 7]]) {
		try { return await tasks.a(day) } catch {}
		if (await ctx.waitForEvent("paid", { timeout: wait * 86400 })) return "paid";
	}
	return tasks.b("last notice")`

const threeDeclines = "fail a 1; tick 172800; fail a 3; tick 345600; fail a 7; "

func TestARetryLeavesWhatTheRunGotPast(t *testing.T) {
	t.Parallel()
	mended := strings.Replace(dunning, "last notice", "final notice", 1)
	const toDay13, newest = threeDeclines + "tick 518400; ", `retry {"code_version":"newest"}; `
	const oneDayLeft = "tick 86399; open; tick 1; ok"
	tell(t, []story{{
		name: "declined charges", body: dunning,
		moves: threeDeclines + `tick 604800; fail b "last notice"; retry; ok`,
		sent:  `b "last notice"`, outcome: `completed "last notice"`,
	}, {
		name: "cancelled with a day left", body: dunning, mended: mended,
		moves: toDay13 + "kill; tick 999999; " + newest + oneDayLeft,
		sent:  `b "final notice"`, outcome: `completed "final notice"`,
	}, {
		name: "cancelled gracefully with a day left", body: dunning, mended: mended,
		moves: toDay13 + "cancel; tick 999999; " + newest + oneDayLeft,
		sent:  `b "final notice"`, outcome: `completed "final notice"`,
	}, {
		name: "cancelled twice", body: dunning,
		moves: threeDeclines + "tick 259200; kill; tick 5; retry; tick 259200; kill; tick 5; retry; " + oneDayLeft,
		sent:  `b "last notice"`, outcome: `completed "last notice"`,
	}, {
		name: "a wait that the mended code makes longer", body: dunning, mended: strings.Replace(dunning, "7, 7", "7, 8", 1),
		moves: toDay13 + "kill; " + newest + "tick 86400; " + oneDayLeft,
		sent:  `b "last notice"`, outcome: `completed "last notice"`,
	}, {
		name: "unless it is told to go back", body: dunning,
		moves: threeDeclines + `kill; refused {"from":"first_failure"}; retry {"from":"last_failure"}; ok`,
		sent:  "a 7", outcome: "completed 7",
	}, {
		name: "a tolerated failure and an approval",
		body: `await tasks.a(1).catch(() => {});
			return tasks.b(await ctx.waitForEvent("approved"))`,
		moves: "fail a 1; send approved 5; fail b 5; retry; ok", sent: "b 5", outcome: "completed 5",
	}, {
		name:   "a bug after the last failure",
		body:   `await tasks.a(1).catch(() => ctx.sleep(1)); null.x`,
		mended: `await tasks.a(1).catch(() => ctx.sleep(1)); return "mended"`,
		moves:  "fail a 1; tick 1; refused; " + newest, outcome: `completed "mended"`,
	}, {
		name:  "an item that fell back",
		body:  `return ctx.map((n) => n === 1 ? tasks.a(n).catch(() => tasks.b(n)) : tasks.a(n), [1, 2], { key: String })`,
		moves: "fail a 1; fail a 2; ok b 1; retry; ok", sent: "a 2", outcome: "completed [1,2]",
	}, {
		name: "a failure in a child", child: `await tasks.a(1).catch(() => {}); return tasks.b(2)`,
		body:  `return ctx.workflows.child()`,
		moves: "fail a 1; fail b 2; retry; ok", sent: "b 2", outcome: "completed 2",
	}, {
		name: "a call that lost its race",
		body: `if (!await Promise.race([tasks.a(1), ctx.sleep(60)])) await tasks.b("refund");
			return tasks.c(1)`,
		moves: `tick 60; ok b "refund"; fail c 1; retry; ok`, sent: "c 1", outcome: "completed 1", warning: "abandoned_call",
	}, {
		name: "unless the code awaits it again",
		body: `const a = tasks.a(1);
			if (!await Promise.race([a, ctx.sleep(60)])) await tasks.b("slow");
			return a`,
		moves: `tick 60; fail b "slow"; retry; open b "slow"; ok b "slow"; ok a 1`, sent: `a 1, b "slow"`,
		outcome: "completed 1",
	}})
}

func TestARetryHasItsSourcesEvents(t *testing.T) {
	t.Parallel()
	tell(t, []story{{
		name:  "one that was never read",
		body:  `await tasks.a(1); return ctx.waitForEvent("approved")`,
		moves: "send approved 5; fail a 1; retry; ok", sent: "a 1", outcome: "completed 5",
	}, {
		name: "one that was read after the cut",
		body: `const [a, e] = await Promise.allSettled([tasks.a(1), ctx.waitForEvent("e")]);
			if (a.reason) throw a.reason;
			return e.value`,
		moves: "fail a 1; send e 5; retry; fail a 1; retry; ok", sent: "a 1", outcome: "completed 5",
	}, {
		name: "one that the retry reads elsewhere, in its successor",
		body: `if (input) return ctx.waitForEvent("e");
			try { await tasks.a(1) } catch (error) { await ctx.waitForEvent("e"); throw error }
			ctx.continueAsNew(true)`,
		moves: "fail a 1; send e 5; retry; ok", sent: "a 1", outcome: "completed 5",
	}})
}

func TestARetryKeepsTimeAndChance(t *testing.T) {
	t.Parallel()
	mails := func(concurrency string) string {
		return `const mail = (n, options) => tasks.a({ n, at: new Date(), id: crypto.randomUUID() }, options);
			const all = await ctx.map(mail, [1, 2, 3, 4, 5], { key: String, collect: true, concurrency: ` + concurrency + ` });
			return all.map((one) => one.n)`
	}
	const secondFails = "ok a 1; tick 1; fail a 2; tick 1; ok; tick 90000; retry; tick 1; ok"
	tell(t, []story{
		{name: "five mails at once", body: mails("5"), moves: secondFails, sent: "a 2", outcome: "completed [1,2,3,4,5]"},
		{name: "five mails in a row", body: mails("1"), moves: secondFails, sent: "a 2", outcome: "completed [1,2,3,4,5]"},
		{
			name: "a later item is sent again with its first bytes", body: mails("1"),
			moves: "fail a 1; tick 1; ok a 2; tick 1; fail a 3; ok; tick 90000; retry; fail a 1; tick 7; fail a 3; retry; ok",
			sent:  "a 1, a 3", outcome: "completed [1,2,3,4,5]",
		},
		{
			name: "an item keeps its random numbers",
			body: `const ids = await ctx.map(async (n) => {
					const id = crypto.randomUUID();
					await ctx.sleep(n);
					const made = await tasks.a({ n, at: Math.random(), id });
					return made.id === id;
				}, [1, 2, 3], { key: String, collect: true, concurrency: 2 });
				return ids`,
			moves: "tick 1; fail a 1; tick 1; tick 2; ok; retry; ok", sent: "a 1", outcome: "completed [true,true,true]",
		},
		{
			name:  "a completed call after a failure that is undone by force",
			body:  `await tasks.a(1).catch(() => {}); await tasks.b({ n: 2, at: Date.now() / 1000, by: Math.random() })`,
			moves: `fail a 1; ok; tick 5; refused; retry {"force":true}; tick 5; ok`, sent: "a 1", outcome: "completed null",
		},
		{
			name:  "but not one whose input has really changed",
			body:  `const n = await tasks.a(1).catch(() => 0); await tasks.b({ n, at: Date.now() })`,
			moves: `fail a 1; ok; tick 5; retry {"force":true}; ok`, sent: "a 1, b 1", outcome: "completed null",
		},
		{
			name:  "a sleep until a date",
			body:  `await Promise.all([tasks.a(1), ctx.sleep(new Date(Date.now() + 3 * 86400e3))]); return tasks.b(1)`,
			moves: "fail a 1; tick 172800; retry; ok; tick 86399; open; tick 1; ok", sent: "a 1, b 1", outcome: "completed 1",
		},
		{
			name:  "a timer beside the failure keeps what was left",
			body:  `await Promise.all([tasks.a(1), ctx.sleep(100)]); return tasks.b(1)`,
			moves: "tick 70; fail a 1; tick 500; retry; ok; tick 29; open; tick 1; ok", sent: "a 1, b 1", outcome: "completed 1",
		},
		{
			name:  "one that had fired stays fired",
			body:  `const [a] = await Promise.allSettled([tasks.a(1), ctx.sleep(100)]); if (a.reason) throw a.reason; return 1`,
			moves: "fail a 1; tick 100; retry; ok", sent: "a 1", outcome: "completed 1",
		},
		{
			name:  "one that races the call starts again",
			body:  `return (await Promise.race([tasks.a(1), ctx.sleep(100)])) ?? "late"`,
			moves: "tick 99; fail a 1; retry; tick 99; ok", sent: "a 1", outcome: "completed 1",
		},
		{
			name: "also if it had won",
			body: `return new Promise((resolve, reject) => {
					setTimeout(() => reject(new Error("late")), 100_000);
					tasks.a(1).then(resolve, reject);
				})`,
			moves: "tick 100; is failed; retry; tick 99; ok", sent: "a 1", outcome: "completed 1",
		},
	})
}

func TestARetryNeverShipsForFree(t *testing.T) {
	t.Parallel()
	const refunded = `ok a "charge"; fail b "ship"; ok c "refund"; refused; refused {"harmless":["a"]}`
	const all = `a "charge", b "ship", c "refund"`
	saga := func(thrown string) string {
		return `await tasks.a("charge");
			try { return await tasks.b("ship") } catch (e) { await tasks.c("refund"); throw ` + thrown + ` }`
	}
	tell(t, []story{
		{name: "rethrown", body: saga("e"), moves: refunded, sent: all, outcome: `failed Declined: b "ship"`},
		{name: "another error", body: saga(`new Error("no")`), moves: refunded, sent: all, outcome: "failed Error: no"},
		{
			name: "as a cause, under mended code", body: saga(`new Error("no", { cause: e })`), mended: saga("e"),
			moves: refunded + `; refused {"code_version":"newest"}`, sent: all, outcome: "failed Error: no",
		},
		{
			name: "after a lost race",
			body: `await tasks.a("charge");
				if (await Promise.race([tasks.b("ship"), ctx.sleep(60)])) return;
				await tasks.c("refund"); throw new Error("late")`,
			moves: `ok a "charge"; tick 60; ok c "refund"; refused; refused {"from":"first_failure"}`, sent: all,
			outcome: "failed Error: late", warning: "abandoned_call",
		},
		{
			name:  "after a cancel",
			body:  `await tasks.a("charge"); try { await ctx.sleep(60) } finally { await tasks.c("refund", { shield: true }) }`,
			moves: "ok; cancel; ok; refused", sent: `a "charge", c "refund"`, outcome: "cancelled",
		},
		{
			name: "in another branch",
			body: `const a = tasks.b("ship").catch(() => tasks.c("refund"));
				return Promise.all([a, tasks.a(1)])`,
			moves: `fail b "ship"; ok c "refund"; fail a 1; retry; ok`, sent: "a 1", outcome: `completed ["refund",1]`,
		},
		{
			name: "in a child", child: saga("e"), body: `return ctx.workflows.child()`,
			moves: refunded, sent: all, outcome: `failed Declined: b "ship"`,
		},
		{
			name:  "but a failure with nothing after it is redone",
			body:  `try { return await tasks.b("ship") } catch { throw new Error("no") }`,
			moves: `fail b "ship"; retry; ok`, sent: `b "ship"`, outcome: `completed "ship"`,
		},
		{
			name: "and so is one whose join went on",
			body: `const all = await Promise.allSettled([tasks.a(1), tasks.b(1).then(() => tasks.b(2))]);
				if (all[0].reason) throw all[0].reason;`,
			moves: "fail a 1; ok; retry; ok", sent: "a 1", outcome: "completed null",
		},
		{
			name: "and one that only raised an alert, whose key no other call gets",
			body: `try { await tasks.a(1) } catch (e) { await tasks.c("alert"); throw e }
				return tasks.c("receipt")`,
			moves: `fail a 1; ok; refused; retry {"harmless":["c"]}; ok`, sent: `a 1, c "receipt"`,
			outcome: `completed "receipt"`,
		},
	})
}

func TestARetryGivesEachCallItsOwnTwin(t *testing.T) {
	t.Parallel()
	inARow := func(body string) string {
		return `return ctx.map(async (n) => { await tasks.a(n); ` + body + ` }, [1, 2], ` +
			`{ key: String, concurrency: 1, collect: true })`
	}
	const firstFails = "fail a 1; ok; tick 5; retry; ok"
	tell(t, []story{{
		name:  "items whose calls differ only beside the time",
		body:  inARow("return (await tasks.b({ n: 0, at: `${n}: ready at ${new Date().toISOString()}` })).at[0]"),
		moves: firstFails, sent: "a 1, b 0", outcome: `completed ["1","2"]`,
	}, {
		name: "items whose calls are alike", body: inARow("await tasks.b(0); return n"),
		moves: "fail a 1; ok; retry; ok a 1; open b 0; ok", sent: "a 1, b 0", outcome: "completed [1,2]",
	}, {
		name: "an alert and a receipt that both hold the time",
		body: "const tell = async (what) => (await tasks.c({ n: 0, at: `${what} at ${Date.now()}` })).at.split(' ')[0];" +
			`try { await tasks.a(1) } catch (e) { await tell("failed"); throw e }
			return tell("shipped")`,
		moves: `fail a 1; ok; tick 5; retry {"harmless":["c"]}; ok`, sent: "a 1, c 0", outcome: `completed "shipped"`,
	}, {
		name: "a delay before the rethrow, and one after the success",
		body: `try { await tasks.a(1) } catch (e) { await ctx.sleep(60); throw e }
			await ctx.sleep(60); return tasks.b(1)`,
		moves: "fail a 1; tick 60; retry; ok a 1; tick 59; open; tick 1; ok", sent: "a 1, b 1", outcome: "completed 1",
	}, {
		name: "a decline that its item got past",
		body: `return ctx.map(async (n) => {
				try { await tasks.a(n) } catch { return "declined" }
				await ctx.sleep(864000);
				return tasks.b(n);
			}, [1, 2], { key: String })`,
		moves: "fail a 1; ok; tick 864000; fail b 2; retry; ok", sent: "b 2", outcome: `completed ["declined",2]`,
	}, {
		name: "failures that items collect by catching them",
		body: `const all = await ctx.map((n) => tasks.a(n).catch(() => null), [1, 2], { key: String });
			if (all.includes(null)) throw new Error("some failed");
			return all`,
		moves: "fail a 1; fail a 2; retry; ok", sent: "a 1, a 2", outcome: "completed [1,2]",
	}, {
		name:  "a child that starts over with another input",
		child: `await tasks.a(1).catch(() => tasks.c("refund")); return [input, await tasks.b(1)]`,
		body:  `return ctx.workflows.child("old")`, mended: `return ctx.workflows.child("new")`,
		moves: `fail a 1; ok c "refund"; fail b 1; retry {"code_version":"newest"}; ok`,
		sent:  "b 1", outcome: `completed ["new",1]`,
	}})
}

func TestARetrySeesTimeoutsThatAreMadeByHand(t *testing.T) {
	t.Parallel()
	const ship = `const ship = () => new Promise((resolve, reject) => {
			const timer = setTimeout(() => reject(new Error("late")), 60_000);
			tasks.a(1).then((value) => { clearTimeout(timer); resolve(value) }, reject);
		});`
	tell(t, []story{{
		name: "that ended the run", body: ship + `return ship()`,
		moves: "tick 60; is failed; retry; tick 59; ok", sent: "a 1", outcome: "completed 1",
	}, {
		name: "that had a second left", body: ship + `return ship()`,
		moves: "tick 59; fail a 1; retry; tick 59; ok", sent: "a 1", outcome: "completed 1",
	}, {
		name: "that the run got past", body: ship + `await ship().catch(() => tasks.c("refund")); return tasks.b(1)`,
		moves: `tick 60; ok c "refund"; fail b 1; retry; ok`, sent: "b 1", outcome: "completed 1", warning: "abandoned_call",
	}})
}

func TestARetryIsRefusedIfItWouldFinishWhatTheRunGaveUp(t *testing.T) {
	t.Parallel()
	const refund = ` catch { await tasks.c("refund") } await tasks.c("mail")`
	var stories []story
	for name, body := range map[string]string{
		"in a join":     `try { await Promise.all([tasks.a("ship"), tasks.b(1)]) }` + refund,
		"never awaited": `const shipped = tasks.a("ship"); try { await tasks.b(1); await shipped }` + refund,
	} {
		stories = append(stories, story{
			name: name, body: body, moves: `fail b 1; ok c "refund"; fail c "mail"; refused`,
			sent: `a "ship", b 1, c "mail", c "refund"`, outcome: `failed Declined: c "mail"`, warning: "abandoned_call",
		})
	}
	tell(t, stories)
}
