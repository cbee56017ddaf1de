package script

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCommandsComeInProgramOrderWithTheirIdentities(t *testing.T) {
	t.Parallel()
	_, turn := start(t, newSandbox(t, testLimits), workflow(`
		tasks.a(1); tasks.b(); tasks.a({x: [1]}, {key: "0"}); tasks.a(2, {shield: true, key: undefined});
		tasks.a(3, {key: 7}); tasks.a(4, {key: 2n ** 64n}); tasks.constructor(5); tasks.__proto__(6);
		workflows.a(7, {detach: true}); workflows.a(8, {key: "0", shield: true});
		sleep(1.5); sleep(-3, {shield: true}); sleep(new Date("2027-01-01T00:00:00Z"));
		waitForEvent("paid"); waitForEvent("paid", {key: 9, timeout: 0});
		await waitForAnyEvent(["a,b", "c", "c"], {timeout: 60, shield: true});`), "null")
	want := []Command{
		{Kind: Call, Name: "a", Input: []byte("1")},
		{Kind: Call, Name: "b", Input: []byte("null")},
		{Kind: Call, Name: "a", Key: "0", Input: []byte(`{"x":[1]}`)},
		{Kind: Call, Name: "a", Ordinal: 1, Input: []byte("2"), Shield: true},
		{Kind: Call, Name: "a", Key: "7", Input: []byte("3")},
		{Kind: Call, Name: "a", Key: "18446744073709551616", Input: []byte("4")},
		{Kind: Call, Name: "constructor", Input: []byte("5")},
		{Kind: Call, Name: "__proto__", Input: []byte("6")},
		{Kind: Child, Name: "a", Input: []byte("7"), Detach: true},
		{Kind: Child, Name: "a", Key: "0", Input: []byte("8"), Shield: true},
		{Kind: Timer, Seconds: new(1.5)},
		{Kind: Timer, Ordinal: 1, Seconds: new(0.0), Shield: true},
		{Kind: Timer, Ordinal: 2, Until: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)},
		{Kind: Wait, Name: "paid", EventTypes: []string{"paid"}},
		{Kind: Wait, Name: "paid", Ordinal: 1, EventTypes: []string{"paid"}, EventKey: "9", Seconds: new(0.0)},
		{Kind: Wait, Name: "a,b,c", EventTypes: []string{"a,b", "c"}, Seconds: new(60.0), Shield: true},
	}
	for i := range want {
		want[i].ID = i + 1
	}
	require.Equal(t, Turn{Commands: want}, turn)
}

func TestBadArgumentsThrowAndUseNoIdentity(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for call, want := range map[string]string{
		`tasks.a(1, 2)`:                          "TypeError: the options of tasks.a must be an object",
		`tasks.a(1, null)`:                       "must be an object",
		`tasks.a(1, [])`:                         "must be an object",
		`tasks.a(1, {rate: 2})`:                  `TypeError: tasks.a has no option \"rate\"`,
		`tasks.a(1, {detach: true})`:             "has no option",
		`tasks.a(1, {shield: 1})`:                "true or false",
		`tasks.a(NaN, {key: "k"})`:               "TypeError: NaN",
		`tasks.a({x: [-Infinity]})`:              "TypeError: -Infinity",
		`const o = {}; o.o = o; tasks.a(o)`:      "TypeError: a circular",
		`const e = Error(); e.e = e; tasks.a(e)`: "TypeError: a circular",
		`tasks.a(1, {key: ""})`:                  "non-empty string",
		`tasks.a(1, {key: null})`:                "non-empty string",
		`tasks.a(1, {key: 1.5})`:                 "an integer",
		`tasks.a(1, {key: 2 ** 60})`:             "an integer",
		`tasks.a(1, {key: "a\0b"})`:              "control characters",
		`tasks.a(1, {key: "a\x85"})`:             "control characters",
		`tasks.a(1, {key: "\udc59"})`:            "lone surrogates",
		`sleep("5")`:                             "finite number",
		`sleep(Infinity)`:                        "finite number",
		`sleep(4e9)`:                             "100 years",
		`sleep(new Date(8e15))`:                  "100 years",
		`sleep(new Date("soon"))`:                "invalid Date",
		`sleep(1, {key: "k"})`:                   "has no option",
		`waitForEvent()`:                         "event type",
		`waitForEvent("a", 5)`:                   "must be an object",
		`waitForEvent("a", {timeout: "1h"})`:     "finite number",
		`waitForAnyEvent([])`:                    "one or more",
		`waitForAnyEvent("a")`:                   "an array",
		`continueAsNew(NaN)`:                     "TypeError: NaN",
	} {
		turn := echo(t, s, workflow(`try {`+call+`} catch (e) {
			await tasks.a(); await tasks.a(0, {key: "k"}); await sleep(0); return String(e) }`), "null")
		require.Contains(t, result(t, turn), want, call)
		require.Len(t, turn.Commands, 3, call)
		for i, c := range turn.Commands {
			require.Equal(t, [2]int{i + 1, 0}, [2]int{c.ID, c.Ordinal}, call)
		}
	}
}

func TestOutcomesResolveByKind(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		call    string
		outcome Outcome
		want    string
	}{
		{`workflows.a(1, {detach: true})`, Outcome{Value: []byte(`"run-2"`)}, `"run-2"`},
		{`typeof await sleep(1)`, Outcome{}, `"undefined"`},
		{`waitForEvent("a")`, Outcome{Value: []byte(`{}`), EventType: "a"}, `{}`},
		{`await waitForEvent("a") === null`, Outcome{}, `true`},
		{`await waitForAnyEvent(["a"]) === null`, Outcome{}, `true`},
		{
			`waitForAnyEvent(["a", 'b"'])`, Outcome{Value: []byte(`[9007199254740993]`), EventType: `b"`},
			`{"event_type":"b\"","payload":[9007199254740993]}`,
		},
		{
			`tasks.a().catch((e) => [e instanceof Error, e])`,
			Outcome{Failure: &Failure{Type: "T", Message: "m", Status: 422, Body: []byte(`{"id":9007199254740993}`)}},
			`[true,{"name":"TaskFailedError","message":"m","errorType":"T","taskName":"a","ordinal":0,"status":422,` +
				`"body":{"id":9007199254740993}}]`,
		},
		{
			`workflows.w(1, {key: "k"}).catch((e) => e)`,
			Outcome{Failure: &Failure{Type: "T", Message: "m", ChildRunID: "c"}},
			`{"name":"WorkflowFailedError","message":"m","errorType":"T","workflowName":"w","key":"k","childRunId":"c"}`,
		},
	} {
		r, _ := start(t, newSandbox(t, testLimits), workflow("return "+c.call), "null")
		c.outcome.ID = 1
		require.Equal(t, c.want, result(t, r.Deliver(c.outcome, testEnv)), c.call)
	}
}

func TestOrdinaryAsyncCode(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for body, want := range map[string]string{
		`return Promise.all([tasks.a(1), tasks.b(2)])`:                                     `[1,2]`,
		`return Promise.any([tasks.bad(1), tasks.b(2)])`:                                   `2`,
		`return (await Promise.allSettled([tasks.bad(), tasks.a()])).map(r => r.status)`:   `["rejected","fulfilled"]`,
		`try { await tasks.bad() } finally { return tasks.undo(3) }`:                       `3`,
		`const p = tasks.bad(); await tasks.a(); return p.catch(() => 4)`:                  `4`,
		`const t = await tasks; return [t === tasks, tasks[Symbol.iterator], tasks]`:       `[true,null,{}]`,
		`tasks.a(1, {key: 1}); try { tasks.a(2, {key: "1"}) } catch (e) { return e.name }`: `"DuplicateKeyError"`,
		`return tasks.a(5, {key: "日本語🙂"})`:                                                 `5`,
	} {
		require.Equal(t, want, result(t, echo(t, s, workflow(body), "null")), body)
	}
}

func TestTheFirstOutcomeDeliveredWinsARace(t *testing.T) {
	t.Parallel()
	r, _ := start(t, newSandbox(t, testLimits), workflow(`return Promise.race([tasks.a(), tasks.b()])`), "null")
	require.Zero(t, r.Deliver(Outcome{ID: 9, Value: []byte("9")}, testEnv))
	require.Zero(t, r.Deliver(Outcome{ID: 2, Value: []byte("2")}, testEnv))
	leftovers, done := r.ClassifyLeftovers()
	require.True(t, done)
	require.Equal(t, []Leftover{{ID: 1}}, leftovers)
	require.Equal(t, "2", result(t, r.Conclude()))
	require.Zero(t, r.Deliver(Outcome{ID: 1, Value: []byte("1")}, testEnv))
	require.Zero(t, r.Size())
}

func TestAwaitingNothingGivesAnEmptyTurn(t *testing.T) {
	t.Parallel()
	_, turn := start(t, newSandbox(t, testLimits), workflow(`await new Promise(() => {})`), "null")
	require.Zero(t, turn)
}

func TestContinueAsNewStopsItsCallerAlone(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for _, stop := range []string{
		`continueAsNew(state)`,
		`await (async () => continueAsNew(state))()`,
		`(async () => continueAsNew(state))()`,
		`await Promise.resolve().then(() => continueAsNew(state)).catch(() => tasks.caught())`,
		`await new Promise(() => continueAsNew(state))`,
		`await map(async () => continueAsNew(state), [1, 2], {key: String, collect: true})`,
		`for (const _ of (function* () { try { yield } finally { tasks.closed() } })()) continueAsNew(state)`,
	} {
		turn := echo(t, s, workflow(`
			const state = {n: 1};
			tasks.before().then(() => tasks.following()).then(() => state.n++);
			try { `+stop+`; tasks.after() } catch { tasks.caught() } finally { console.log("finally") }`), "0")
		require.Equal(t, Turn{
			Commands: []Command{
				{ID: 1, Kind: Call, Name: "before", Input: []byte("null")},
				{ID: 2, Kind: Call, Name: "following", Input: []byte("null")},
			},
			End: &End{Value: []byte(`{"n":2}`), Continue: true},
		}, turn, stop)
	}
}

func TestUncaughtErrors(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	stack := func(line, column int) string { return fmt.Sprintf("    at default (workflow.js:%d:%d)", line, column) }
	type summary struct {
		name, message, stack string
		command              int
	}
	for body, want := range map[string]summary{
		"\r\n\r\nthrow new RangeError('no')":      {"RangeError", "no", stack(4, 21), 0},
		"await tasks.a();\nawait tasks.bad();\n;": {"Declined", "no funds", stack(3, 16), 2},
		"await workflows.bad()":                   {"Declined", "no funds", stack(2, 20), 1},
		"\nawait tasks.a(NaN)": {
			"TypeError", "NaN is not a JSON value and cannot leave the workflow (the input of a); use null or a string instead",
			stack(3, 14), 0,
		},
		"await map(tasks.bad, [1], {key: String})": {"Declined", "no funds", stack(2, 10), 1},
		"const p = tasks.bad();\ntry { await p } catch (e) { e.message += '!'; throw e }": {
			"Declined", "no funds!", stack(2, 20), 1,
		},
		"const p = map(workflows.bad, [1, 2], {key: String, concurrency: 1, collect: true});\nthrow (await p)[1]": {
			"Declined", "no funds", stack(2, 14), 2,
		},
		`throw "text"`:                           {"Error", "text", "", 0},
		`throw null`:                             {"Error", "null", "", 0},
		`throw {name: "A\0", message: "\udc59"}`: {"A ", "\uFFFD", "", 0},
		`throw {password: "hunter2"}`: {
			"Error", "the workflow threw an object with no message; throw an Error", "", 0,
		},
		`throw {get name() { throw new Error() }}`: {
			"Error", "the workflow threw a value that cannot be read; throw an Error", "", 0,
		},
	} {
		e := failure(t, echo(t, s, workflow(body), "null"))
		require.Equal(t, want, summary{e.Type, e.Message, e.Stack, e.Command}, body)
	}
}
