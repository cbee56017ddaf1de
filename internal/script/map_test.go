package script

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// brief gives each command as "name key map item".
func brief(commands []Command) (lines []string) {
	for _, c := range commands {
		ordinal := "-"
		if c.Map != nil {
			ordinal = fmt.Sprint(*c.Map)
		}
		lines = append(lines, fmt.Sprintf("%s key=%s map=%s item=%s", c.Name, c.Key, ordinal, c.Item))
	}
	return lines
}

func TestMapResults(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for call, want := range map[string]string{
		`map(tasks.a, [], {key: String})`:                               `[]`,
		`map(tasks.a, [5], {key: String})`:                              `[5]`,
		`map(workflows.a, new Set([1, 2]), {key: String})`:              `[1,2]`,
		`map((x, options) => options, [1], {key: (x) => x})`:            `[{"key":1}]`,
		`map((x, options) => sleep(x, options), [1], {key: String})`:    `[null]`,
		`map((x) => { throw x }, [1, 2], {key: String, collect: true})`: `[1,2]`,
		`map((x, o) => tasks[x](1, o), ["bad", "a"], {key: String, collect: true})`: `[{"name":"TaskFailedError",` +
			`"message":"no funds","errorType":"Declined","taskName":"bad","key":"bad"},1]`,
	} {
		require.Equal(t, want, result(t, echo(t, s, workflow("return "+call), "null")), call)
	}
}

func TestMapOfManyItemsThatNeverWaitUsesNoStack(t *testing.T) {
	t.Parallel()
	heavy(t)
	source := workflow(`return (await map((x) => x, [...Array(input).keys()], {key: String, concurrency: 1})).length`)
	require.Equal(t, "20000", result(t, echo(t, newSandbox(t, testLimits), source, "20000")))
}

func TestMapRefusesBeforeAnyItemStarts(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for call, want := range map[string]string{
		`map(tasks.a, null, {key: String})`:                  "an array of items, and was given null",
		`map(tasks.a, "ab", {key: String})`:                  "an array of items",
		`map([1], tasks.a, {key: String})`:                   "first argument",
		`map(tasks.a, [1])`:                                  "needs the option key",
		`map(tasks.a, [1, 2, "1"], {key: (x) => x})`:         `item 2 repeats the key "1"`,
		`map(tasks.a, [{id: 1}, {}], {key: (x) => x.id})`:    "the key of map item 1",
		`map(tasks.a, [1], {key: String, concurrency: 0})`:   "at least 1",
		`map(tasks.a, [1], {key: String, concurrency: "2"})`: "at least 1",
		`map(tasks.a, [1], {key: String, limit: 2})`:         "has no option",
	} {
		turn := echo(t, s, workflow("await "+call), "null")
		require.Contains(t, failure(t, turn).Message, want, call)
		require.Empty(t, turn.Commands, call)
	}
}

func TestMapKeepsToItsConcurrencyAndInputOrder(t *testing.T) {
	t.Parallel()
	r, turn := start(t, newSandbox(t, testLimits), workflow(`return map(tasks.a, input, {key: String})`),
		"[1,2,3,4,5,6,7,8,9]")
	require.Len(t, turn.Commands, 8)
	require.Len(t, r.Deliver(Outcome{ID: 8, Value: []byte("8")}, testEnv).Commands, 1)
	for _, id := range []int{9, 7, 6, 5, 4, 3, 2, 1} {
		turn = r.Deliver(Outcome{ID: id, Value: fmt.Append(nil, id)}, testEnv)
	}
	require.Equal(t, "[1,2,3,4,5,6,7,8,9]", result(t, turn))
}

func TestMapLetsItemsSettleAfterAFailureAndStartsNoMore(t *testing.T) {
	t.Parallel()
	r, _ := start(t, newSandbox(t, testLimits),
		workflow(`return map(tasks.a, [1, 2, 3, 4], {key: String, concurrency: 3})`), "null")
	require.Zero(t, r.Deliver(Outcome{ID: 2, Failure: &Failure{Type: "First"}}, testEnv))
	require.Zero(t, r.Deliver(Outcome{ID: 3, Value: []byte("3")}, testEnv))
	turn := r.Deliver(Outcome{ID: 1, Failure: &Failure{Type: "Second"}}, testEnv)
	require.Empty(t, turn.Commands)
	require.Equal(t, "First", failure(t, turn).Type)
}

func TestCommandsCarryTheirMapAndItem(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for body, want := range map[string][]string{
		`await map(async (x, o) => { await tasks.a(); await tasks.b(); await tasks.c(x, {...o, shield: true}) },
			["k"], {key: String}); await tasks.after()`: {
			"a key= map=0 item=0:k", "b key= map=- item=0:k", "c key=k map=0 item=0:k", "after key= map=- item=",
		},
		`const p = map(async () => { await null; await null; await tasks.a() }, [1, 2], {key: String});
			tasks.beside(); await null; tasks.beside(); await p`: {
			"beside key= map=- item=", "beside key= map=- item=", "a key= map=- item=0:1", "a key= map=- item=0:2",
		},
		`await map(async () => { await map(tasks.a, ["in"], {key: String}); await tasks.b() }, ["out"], {key: String})`: {
			"a key=in map=1 item=0:out/in", "b key= map=- item=0:out",
		},
		`try { await map(tasks.bad, [1], {key: String}) } catch { await tasks.undo() }`: {
			"bad key=1 map=0 item=0:1", "undo key= map=- item=",
		},
	} {
		require.Equal(t, want, brief(echo(t, s, workflow(body), "null").Commands), body)
	}
}

func TestAnUnkeyedCallKeepsItsItemWhateverFinishesFirst(t *testing.T) {
	t.Parallel()
	r, _ := start(t, newSandbox(t, testLimits),
		workflow(`return map(async (x) => tasks.load(await tasks.transform(x)), [1, 2, 3], {key: String})`), "null")
	for _, id := range []int{3, 1, 2} {
		turn := r.Deliver(Outcome{ID: id, Value: []byte("0")}, testEnv)
		require.Equal(t, []string{fmt.Sprint("load key= map=- item=0:", id)}, brief(turn.Commands))
	}
}

func TestAShieldedMapShieldsItsCalls(t *testing.T) {
	t.Parallel()
	turn := echo(t, newSandbox(t, testLimits), workflow(`await map(tasks.a, [1], {key: String, shield: true})`), "null")
	require.True(t, turn.Commands[0].Shield)
}
