package script

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// uncatchable wraps code in a workflow that would carry on if it could.
func uncatchable(code string) string {
	return workflow("try {\n" + code + "\n} catch {} finally { await tasks.carryOn() }")
}

func requireLimit(t *testing.T, s *Sandbox, source, flag string) *Error {
	t.Helper()
	turn := echo(t, s, source, "null")
	e := failure(t, turn)
	require.Equal(t, "LimitExceededError", e.Type, "%s: %s", source, e.Message)
	require.Contains(t, e.Message, flag, source)
	require.Empty(t, turn.Commands, source)
	require.Equal(t, "1", result(t, echo(t, s, threeCalls, "1")), "the sandbox must go on")
	return e
}

func TestEndlessCodeIsStopped(t *testing.T) {
	t.Parallel()
	limits := testLimits
	limits.Time = 500 * time.Millisecond
	for name, code := range map[string]string{
		"loop":               `tasks.a(); for (;;) {}`,
		"loop that catches":  `for (;;) try { for (;;) {} } catch {}`,
		"promise chain":      `for (;;) await null`,
		"regular expression": `/(a+)+$/.test("a".repeat(60) + "b")`,
		"native array loop":  `Array(2 ** 32 - 1).join("")`,
		"native string loop": `"a".repeat(2e6).indexOf("a".repeat(1e6) + "b")`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requireLimit(t, newSandbox(t, limits), uncatchable(code), "--script-timeout")
		})
	}
}

func TestRunningOutOfMemoryOrStack(t *testing.T) {
	t.Parallel()
	heavy(t)
	limits := testLimits
	limits.MemoryBytes = 4 << 20
	s := newSandbox(t, limits)
	for code, message := range map[string]string{
		`const a = []; for (;;) a.push({})`:              "--max-script-memory",
		`let list; for (;;) list = {list}`:               "--max-script-memory",
		`const m = new Map(); for (;;) m.set(m.size, 1)`: "--max-script-memory",
		`let s = "x"; for (;;) s += s`:                   "--max-script-memory",
		`new ArrayBuffer(1e9)`:                           "--max-script-memory",
		`const f = () => f() + 1; f()`:                   "call stack",
		`const f = async () => await f(); await f()`:     "call stack",
		`JSON.parse("[".repeat(1e5))`:                    "stack",
	} {
		requireLimit(t, s, workflow(code), message)
		require.Equal(t, "1", result(t, echo(t, s, workflow("try {"+code+"} catch { return tasks.a(1) }"), "0")), code)
	}
	for _, code := range []string{
		`const s = "x".repeat(1e5); for (;;) tasks.a(s)`,
		`for (;;) tasks.a()`,
		`globalThis.list = null; for (;;) { list = {list}; await null }`,
		`const f = async () => { await null; await f() }; await f()`,
	} {
		requireLimit(t, s, workflow(code), "--max-script-memory")
	}
}

func TestPassingAValueLimitCannotBeCaught(t *testing.T) {
	t.Parallel()
	limits := testLimits
	limits.ValueBytes, limits.ValueDepth, limits.KeyBytes, limits.MapItems = 100, 3, 6, 2
	s := newSandbox(t, limits)
	for code, flag := range map[string]string{
		`tasks.a("é".repeat(50))`:                                            "--max-value-size",
		`continueAsNew("x".repeat(99))`:                                      "--max-value-size",
		`tasks.a([{toJSON: () => tasks.b("x".repeat(99))}])`:                 "--max-value-size",
		`tasks.a(Array(2 ** 32 - 1))`:                                        "--max-value-size",
		`workflows.a([[[[]]]])`:                                              "--max-value-depth",
		`let a; for (let i = 0; i < 1e4; i++) a = [a]; tasks.a(a)`:           "--max-value-depth",
		`tasks.a(1, {key: "日本語"})`:                                           "--max-key-size",
		`waitForEvent("approved")`:                                           "--max-key-size",
		`map(tasks.a, ["a", "1234567"], {key: String})`:                      "--max-key-size",
		`map(tasks.a, [1, 2, 3], {key: String})`:                             "--max-map-items",
		`map(tasks.a, (function* () { for (;;) yield 1 })(), {key: String})`: "--max-map-items",
	} {
		require.Contains(t, requireLimit(t, s, uncatchable(code), flag).Stack, "workflow.js:3:", code)
	}
	requireLimit(t, s, workflow(`return "x".repeat(99)`), "--max-value-size")
	require.Equal(t, `[[["[["]]]`, result(t, echo(t, s, workflow(`
		await map(tasks.a, ["x".repeat(98), 1], {key: (x, i) => "12345" + i}); return [[["[["]]]`), "null")))
}

func TestOrdinaryRecursionFits(t *testing.T) {
	t.Parallel()
	source := workflow(`const depth = (n) => n && 1 + depth(n - 1); return depth(input)`)
	require.Equal(t, "1000", result(t, echo(t, newSandbox(t, testLimits), source, "1000")))
}

// brokenHost panics from within the engine.
type brokenHost struct{ quickjs.Host }

func (brokenHost) Poll() { panic("broken") }

func TestAnEnginePanicIsAFaultAndHarmsNoOtherRun(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	r, _ := start(t, s, uncatchable(`await tasks.a(); for (;;) {}`), "1")
	r.vm.Host = brokenHost{r.vm}
	require.PanicsWithError(t, "the JavaScript engine broke: broken", func() {
		r.Deliver(Outcome{ID: 1, Value: []byte("{}")}, testEnv)
	})
	require.Zero(t, r.Size())
	require.Equal(t, "1", result(t, echo(t, s, threeCalls, "1")))
}

// Wherever an allocation is refused, in the workflow, the prelude or the engine, the run ends with the limit's error.
func TestEveryMemoryLimitGivesTheResultOrTheLimitsError(t *testing.T) {
	t.Parallel()
	heavy(t)
	p, err := newSandbox(t, testLimits).Compile(workflow(`
		const items = Array.from({length: 150}, (_, id) => ({id, text: "é".repeat(id * 5), big: 2n ** 70n, none: null}));
		const out = await map(async (x, o) => [await tasks.a(x, o), await tasks.a(/é+/.test(x.text))], items,
			{key: (x) => x.id, concurrency: 40});
		return out.length`))
	require.NoError(t, err)
	seen := map[string]bool{}
	for limits, memory := testLimits, 1; !seen["150"]; memory += 1500 {
		limits.MemoryBytes = memory
		s := newSandbox(t, limits)
		r, turn := s.Start(p, nil, testEnv)
		for queue := turn.Commands; turn.End == nil; queue = append(queue[1:], turn.Commands...) {
			require.NotEmpty(t, queue, "deadlocked with %d bytes", memory)
			turn = r.Deliver(Outcome{ID: queue[0].ID, Value: queue[0].Input}, testEnv)
		}
		if e := turn.End.Error; e != nil {
			require.Contains(t, e.Message, "--max-script-memory", "with %d bytes", memory)
		} else {
			require.Equal(t, "150", string(turn.End.Value))
		}
		seen[string(turn.End.Value)] = true
		s.Close()
	}
	require.Len(t, seen, 2)
}
