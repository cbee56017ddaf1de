package script

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// transcript is all that a caller can learn of a run.
type transcript struct {
	Turns                 []Turn
	Places                []string
	UsedBytes             []int // what counts against the memory limit, after each turn but the last
	CommandContexts       map[int]CommandContext
	ReadClock, DrewRandom bool
}

// transcribe runs a module to its end, from an image or without. Commands are answered as echo answers them.
func transcribe(s *Sandbox, m *module, img *codeImage, input string, env Env) transcript {
	env.Observe = true
	return transcribeWith(s, m, img, input, env, func(*Script) {})
}

// transcribeWith calls between after each turn but the last. Only a run that is not observed gets a shared heap.
func transcribeWith(
	s *Sandbox, m *module, img *codeImage, input string, env Env, between func(*Script),
) (t transcript) {
	r, turn := s.start(m, img, []byte(input), env)
	defer r.Close()
	for queue := turn.Commands; turn.End == nil; queue = append(queue, turn.Commands...) {
		between(r)
		used := inspect(r, func() int { return r.vm.UsedBytes() })
		t.Turns, t.UsedBytes = append(t.Turns, turn), append(t.UsedBytes, used)
		if len(queue) == 0 {
			turn = r.Conclude()
			continue
		}
		c := queue[0]
		queue, t.Places = queue[1:], append(t.Places, r.Where(c.ID))
		o := Outcome{ID: c.ID, Value: c.Input}
		if c.Name == "bad" {
			o = Outcome{ID: c.ID, Failure: &Failure{Type: "Declined", Message: "no funds"}}
		}
		turn = r.Deliver(o, env)
	}
	if t.Turns = append(t.Turns, turn); env.Observe {
		t.CommandContexts = r.CommandContexts()
	}
	t.ReadClock, t.DrewRandom = r.UsedClockOrRandom()
	return t
}

func (t transcript) end() Turn { return t.Turns[len(t.Turns)-1] }

func testEnvOf(engineVersion int) Env {
	return Env{EngineVersion: engineVersion, Seed: testEnv.Seed, Now: testEnv.Now}
}

func parseModule(t testing.TB, s *Sandbox, source string, engineVersion int) *module {
	t.Helper()
	p, err := s.Parse(source)
	require.NoError(t, err)
	return p.module(engineVersion)
}

func TestARunCannotTellWhetherItStartedFromAnImage(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for name, c := range map[string]struct {
		top, body string
		want      string // the result, or the error's message
		since     int    // the first engine version that has what the code uses
	}{
		"nothing at the top": {body: `return tasks.a(1)`, want: `1`},
		"variables and built-ins": {
			top:  `let runs = 0; const seen = []; Array.prototype.last = function () { return this.at(-1) };`,
			body: `seen.push(await tasks.a(++runs)); globalThis.mark ??= runs; return [seen.last(), seen.length, mark]`,
			want: `[1,1,1]`,
		},
		"keys filed by address": {
			top: `const keys = Array.from({length: 300}, (_, i) => [{}, Symbol(), () => i, "k" + i, i][i % 5]);
				const weakKeys = keys.filter((_, i) => i % 5 < 3);
				const all = [new Map(keys.map((k, i) => [k, i])), new Set(keys),
					new WeakMap(weakKeys.map((k) => [k, k])), new WeakSet(weakKeys)];
				for (let i = 0; i < 50; i++) all[2].set({}, i);
				const halfRead = all[0].values(); halfRead.next();
				for (const c of all) c.delete(keys[0]);`,
			body: `const count = () => all.map((c) => keys.filter((k) => c.has(k)).length);
				const before = count();
				await tasks.a();
				for (let i = 0; i < 1e4; i++) { const cycle = {}; cycle.self = cycle; all[2].set(cycle, i) }
				for (const c of all) c.delete(keys[1]);
				all[1].add(keys[2]);
				return [before, count(), halfRead.next().value, all[1].size]`,
			want: `[[299,299,179,179],[298,298,178,178],2,298]`,
		},
		"classes, proxies and patterns": {
			top: `class Purse { static #made = 0; #cents = 2n ** 70n; id = ++Purse.#made; get cents() { return this.#cents } }
				const purse = new Purse(), word = /(?<w>\p{L}+)/gu, echo = new Proxy({}, {get: (_, key) => key});
				word.exec("één twee");`,
			body: `return [String(purse.cents), new Purse().id, word.exec("één twee").groups.w, echo.hi, String(() => 1)]`,
			want: `["1180591620717411303424",2,"twee","hi","() => 1"]`,
		},
		"a suspended generator": {
			top: `function* count() { let n = 0; const next = () => ++n; for (;;) yield next() }
				const ids = count(); ids.next();`,
			body: `return [ids.next().value, await tasks.a(ids.next().value)]`,
			want: `[2,3]`,
		},
		"large blocks": {
			top: `let bytes = new Uint8Array(1 << 20).fill(7); new ArrayBuffer(1 << 19);
				const text = "ab".repeat(2e5), view = new DataView(new ArrayBuffer(8));`,
			body: `const last = bytes.at(-1); bytes[0]++; bytes = null; await tasks.a();
				return [last, text.at(-1), view.getInt8(0), new Uint8Array(1 << 20).at(-1)]`,
			want: `[7,"b",0,0]`,
		},
		"queued jobs": {
			top: `const order = []; Promise.resolve().then(() => order.push("job", Math.random() < 1));
				(async () => { await null; await null; order.push("later"); console.log(Date.now()) })();`,
			body: `order.push("function"); await tasks.a(); return order`,
			want: `["function","job",true,"later"]`,
		},
		"an await": {
			top:  `const before = 1; await null; const after = [Date.now(), Math.random()]; console.log(after);`,
			body: `return tasks.a(before + after.length)`,
			want: `3`,
		},
		"an error after an await": {top: `await null; throw new Error("late");`, want: "late"},
		"an error made early":     {top: `const early = new RangeError("early");`, body: `throw early`, want: "early"},
		"promises": {
			top: `let open; const gate = new Promise((resolve) => { open = resolve });
				const caught = Promise.reject(1).catch((n) => n + 1);`,
			body: `tasks.a(5).then(open); void Promise.reject(new Error("unheard"));
				await Promise.all([Promise.race([gate, sleep(9)]), caught, map(tasks.a, [1, 2], {key: String})])`,
			want: "unheard",
		},
		"a failed call": {
			top: `const pay = (tasks) => tasks.bad();`, body: `await pay(tasks)`, want: "no funds",
		},
		"a lowered loop": {
			top:  `async function* items() { yield 1; yield 2 } const source = items();`,
			body: `for await (const n of source) return tasks.a(n)`,
			want: `1`,
		},
		"libraries": {
			since: 2,
			top: `const base = new URL("https://example.com/a/"), money = new Intl.NumberFormat("en-US");
				const sorted = JSON.parse("[3, 1, 2]").sort((a, b) => a - b);`,
			body: `return [new URL("b", base).href, money.format(1234.5), sorted, btoa("hi")]`,
			want: `["https://example.com/a/b","1,234.5",[1,2,3],"aGk="]`,
		},
	} {
		for version := max(1, c.since); version <= EngineVersion; version++ {
			t.Run(fmt.Sprint(name, " in version ", version), func(t *testing.T) {
				t.Parallel()
				m := parseModule(t, s, c.top+"\n"+workflow(c.body), version)
				img := s.buildCodeImage(m, version)
				require.NotNil(t, img)
				t.Cleanup(img.heaps.Close)
				for seed := range uint64(2) {
					env := Env{EngineVersion: version, Seed: seed, Now: time.Unix(int64(seed)+1, 0)}
					want := transcribe(s, m, nil, "null", env)
					require.Equal(t, want, transcribe(s, m, img, "null", env))
					want.CommandContexts = nil
					require.Equal(t, want, transcribeWith(s, m, img, "null", env, func(*Script) {
						transcribeWith(s, m, img, "null", testEnvOf(version), func(*Script) {})
					}), "in a shared heap, with other runs between its turns")
					if end := want.end().End; end.Error != nil {
						require.Contains(t, end.Error.Message, c.want)
					} else {
						require.Equal(t, c.want, string(end.Value))
					}
				}
			})
		}
	}
}

func TestTopLevelCodeThatNeedsItsRunGetsNoImage(t *testing.T) {
	t.Parallel()
	limits := testLimits
	limits.MemoryBytes = 2 * maxImageBytes
	s := newSandbox(t, limits)
	for top, since := range map[string]int{
		`Date.now()`:                               1,
		`new Date()`:                               1,
		`try { Math.random() } catch {}`:           1,
		`crypto.randomUUID()`:                      1,
		`console.log("loaded")`:                    1,
		`Promise.race([new Promise(() => {})])`:    1,
		`[1].forEach(async () => await null)`:      1,
		`Promise.reject(1)`:                        1,
		`throw new Error("broken")`:                1,
		`try { new ArrayBuffer(1e9) } catch {}`:    1,
		`new ArrayBuffer(17 << 20)`:                1,
		`setTimeout(() => {}, 1)`:                  2,
		`performance.now()`:                        2,
		`crypto.getRandomValues(new Int8Array(1))`: 2,
		`[2, 1].sort(() => Math.random() - 0.5)`:   2,
	} {
		for version := since; version <= EngineVersion; version++ {
			require.Nil(t, s.buildCodeImage(parseModule(t, s, top+";"+threeCalls, version), version), top)
		}
	}
}

func TestTopLevelCodeCountsAgainstTheMemoryLimitInAnImageToo(t *testing.T) {
	t.Parallel()
	limits := testLimits
	limits.MemoryBytes = 2 << 20
	s := newSandbox(t, limits)
	m := parseModule(t, s, `const held = [new ArrayBuffer(1 << 20)];`+workflow(`
		try { for (;;) held.push(new ArrayBuffer(1e4)) } catch { await tasks.a(held.splice(1).length) }
		held.push(new ArrayBuffer(1.2e6))`), EngineVersion)
	img := s.buildCodeImage(m, EngineVersion)
	require.NotNil(t, img)

	got := transcribe(s, m, img, "null", testEnv)

	require.Equal(t, transcribe(s, m, nil, "null", testEnv), got)
	require.Len(t, got.Turns[0].Commands, 1)
	require.Contains(t, failure(t, got.end()).Message, "--max-script-memory")
}

func TestTopLevelCodeCountsAgainstTheTimeOfTheFirstTurnOnly(t *testing.T) {
	t.Parallel()
	limits := testLimits
	limits.Time = 24 * time.Hour
	s := newSandbox(t, limits)
	m := parseModule(t, s, workflow(`if (input) await tasks.a(); for (;;);`), EngineVersion)
	img := s.buildCodeImage(m, EngineVersion)
	img.timeSpent = limits.Time - 5*tick

	require.Contains(t, failure(t, transcribe(s, m, img, "false", testEnv).end()).Message, "--script-timeout")

	img.timeSpent = time.Hour
	r, _ := s.start(m, img, []byte("true"), testEnv)
	defer r.Close()
	require.Zero(t, r.timeSpent)
}

func TestEndlessTopLevelCodeGetsNoImage(t *testing.T) {
	t.Parallel()
	limits := testLimits
	limits.Time = 50 * time.Millisecond
	s, parser := newSandbox(t, limits), newSandbox(t, testLimits)
	for _, top := range []string{`for (;;);`, `Array(2 ** 32 - 1).join("");`} {
		require.Nil(t, s.buildCodeImage(parseModule(t, parser, top+threeCalls, EngineVersion), EngineVersion), top)
	}
}

func TestImagesAreBuiltForCodeInUseAndKeptWithinTheirBudget(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	startsUntilImage := func(m *module) (starts int) {
		for starts = 1; s.imageOf(m, EngineVersion) == nil; starts++ {
			require.Less(t, starts, startsAfterFailure)
		}
		return starts
	}
	var modules [3]*module
	for i := range modules {
		modules[i] = parseModule(t, s, threeCalls, EngineVersion)
	}
	require.Equal(t, startsBeforeImage, startsUntilImage(modules[0]))
	s.images.budget = s.images.bytes * 5 / 2

	require.Equal(t, startsBeforeImage, startsUntilImage(modules[1]))
	require.Equal(t, 1, startsUntilImage(modules[0]))
	require.Equal(t, startsBeforeImage, startsUntilImage(modules[2]))
	require.Equal(t, 1, startsUntilImage(modules[0]))
	require.Equal(t, startsAfterEviction, startsUntilImage(modules[1]))
	require.Len(t, s.images.entries, 2)
	require.Nil(t, s.imageOf(modules[0], 1), "each engine version has an image of its own")

	s.images.dropUnused()
	require.Equal(t, 1, startsUntilImage(modules[0]))
	s.images.dropUnused()
	require.Equal(t, 1, startsUntilImage(modules[0]))
	require.Equal(t, startsBeforeImage, startsUntilImage(modules[1]))
}

func TestRunsThatStartWhileAnImageIsBuiltShareNothing(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	p, err := s.Compile(`const seen = new Set([Object]), pad = "x".repeat(2e6);` +
		workflow(`return [...seen.add(input).add(Object)].slice(1)`))
	require.NoError(t, err)
	var group sync.WaitGroup
	turns := make([]Turn, 32)
	for i := range turns {
		group.Go(func() { _, turns[i] = s.Start(p, fmt.Append(nil, i), testEnv) })
	}
	group.Wait()
	for i, turn := range turns {
		require.Equal(t, fmt.Sprintf("[%d]", i), result(t, turn))
	}
	require.Len(t, s.images.entries, 1)
}
