package script

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// firstUses has, for each web library, code that loads it.
var firstUses = map[string]string{
	"base64":      `atob("aGk=")`,
	"clone":       `structuredClone({a: [1]})`,
	"console":     `console.time()`,
	"encoding":    `new TextEncoder().encode("é")`,
	"events":      `new AbortController()`,
	"exception":   `new DOMException()`,
	"from-async":  `Array.fromAsync([])`,
	"idna":        `new URL("https://bücher.example")`,
	"multibyte":   `new TextDecoder("gbk").decode(new Uint8Array([0xb0, 0xa4]))`,
	"performance": `performance.now()`,
	"random":      `crypto.getRandomValues(new Uint8Array(0))`,
	"url":         `new URL("https://example.com/a?b=c")`,
}

func TestWebAPIsGiveWhatNodeGives(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this test needs node on PATH")
	}
	source, err := os.ReadFile("testdata/web-cases.js")
	require.NoError(t, err)
	node := exec.CommandContext(t.Context(), "node", "--input-type=module", "--eval",
		`import run from "./testdata/web-cases.js"; console.log(JSON.stringify(await run()))`)
	node.Stderr = os.Stderr
	fromNode, err := node.Output()
	require.NoError(t, err)

	var want, got map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(fromNode, &want))
	require.NoError(t, json.Unmarshal([]byte(result(t, echo(t, newSandbox(t, testLimits), string(source), "null"))), &got))
	require.NotEmpty(t, want)
	for name := range want {
		assert.JSONEq(t, string(want[name]), string(got[name]), name)
	}
}

func TestArrayFromAsyncAwaitsEachItemInTurn(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	require.Equal(t, `[[10,21],[1,2],[1,null],"TypeError"]`, result(t, echo(t, s, workflow(`return [
		await Array.fromAsync((async function* () { yield* [1, 2] })(), (n, i) => tasks.a(n * 10 + i)),
		await Array.fromAsync(new Set([tasks.a(1), 2])), await Array.fromAsync({length: 2, 0: tasks.a(1)}),
		await Array.fromAsync(null).catch((error) => error.name)]`), "null")))
}

func TestLoadingAWebLibraryLeavesNoTrace(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	observe := func(code string) string {
		return result(t, echo(t, s, workflow(`
			const builtIns = [Object, Array, Map, Set, Promise, Error, Symbol, String, RegExp, Function, Uint8Array];
			const members = () => [Math, JSON, ...builtIns, ...builtIns.map((type) => type.prototype)].flatMap((object) =>
				Object.values(Object.getOwnPropertyDescriptors(object)).map(({value, get}) => get ?? value));
			const before = members();
			`+code+`;
			const changed = members().filter((member, i) => !Object.is(member, before[i]));
			return [changed.length, Reflect.ownKeys(globalThis).map(String), Math.random()]`), "null"))
	}
	untouched := observe("")
	for name, code := range firstUses {
		assert.Equal(t, untouched, observe(code), name)
	}
}

func TestWebGlobalsCanBeReplacedWithoutHarmToTheOthers(t *testing.T) {
	t.Parallel()
	require.Equal(t, `[1,"a=%C3%A9","DataCloneError",true]`, result(t, echo(t, newSandbox(t, testLimits), workflow(`
		globalThis.TextEncoder = globalThis.TextDecoder = globalThis.DOMException = 1;
		const seen = [TextEncoder, String(new URLSearchParams("a=é"))];
		try { structuredClone(() => {}) } catch (error) { return [...seen, error.name, self === globalThis] }`), "null")))
}

func TestARunOfEngineVersionOneHasNoWebAPIs(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	p, err := s.Compile(workflow(`return [
		typeof URL, typeof TextEncoder, typeof atob, typeof structuredClone, typeof AbortController, typeof self,
		typeof eval, typeof performance, typeof Array.fromAsync, typeof Symbol.dispose, typeof crypto.getRandomValues,
		typeof console.time].filter((type) => type !== "undefined").length`))
	require.NoError(t, err)
	for version, want := range map[int]string{1: "0", 2: "12"} {
		_, turn := s.Start(p, nil, Env{EngineVersion: version})
		assert.Equal(t, want, result(t, turn), version)
	}
}

func TestAWebErrorNamesTheWorkflowsLine(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for code, want := range map[string]string{
		`atob("*")`: "InvalidCharacterError", `new URL("x")`: "TypeError", `new TextDecoder("x")`: "RangeError",
		`structuredClone(Symbol())`: "DataCloneError", `AbortSignal.abort().throwIfAborted()`: "AbortError",
	} {
		failed := failure(t, echo(t, s, workflow(code), "null"))
		assert.Equal(t, want, failed.Type, code)
		assert.Contains(t, failed.Stack, "workflow.js:2:", code)
	}
}

func TestATimeoutSignalThatNeverFiredIsDroppedWithoutAWarning(t *testing.T) {
	t.Parallel()
	r, _ := start(t, newSandbox(t, testLimits), workflow(`AbortSignal.timeout(9); setTimeout(() => {}, 9)`), "null")
	dropped, done := r.ClassifyLeftovers()
	require.True(t, done)
	require.Equal(t, []Leftover{{ID: 1}, {ID: 2, Awaited: true}}, dropped)
}

func TestPerformanceConsoleAndRandomBytesFollowTheJournal(t *testing.T) {
	t.Parallel()
	r, _ := start(t, newSandbox(t, testLimits), workflow(`
		const began = performance.now(), bytes = [...crypto.getRandomValues(new Uint8Array(5))];
		console.time("t");
		await tasks.a();
		console.timeEnd("t"); console.count(); console.count(); console.assert(true); console.assert(false, "m", 1);
		console.group("g"); console.groupEnd();
		return [performance.now() - began, performance.timeOrigin + performance.now() - Date.now(), bytes]`), "null")
	later := testEnv
	later.Now = later.Now.Add(1500 * time.Millisecond)
	turn := r.Deliver(Outcome{ID: 1}, later)
	// Stored runs replay against these bytes, so they must never change.
	require.Equal(t, `[1500,0,[163,3,193,130,36]]`, result(t, turn))
	var logs []string
	for _, log := range turn.Logs {
		logs = append(logs, fmt.Sprintf("%s %s", log.Level, log.Args))
	}
	require.Equal(t, []string{
		`info ["t: 1500ms"]`, `info ["default: 1"]`, `info ["default: 2"]`, `warn ["Assertion failed: m" 1]`, `info ["g"]`,
	}, logs)
}

// Runs replay on these files. Put a change in a new edition, as tools/web-libraries/build.js says.
func TestWebLibrariesNeverChange(t *testing.T) {
	t.Parallel()
	paths, err := fs.Glob(libraryFiles, "libraries/web*/*.gz")
	require.NoError(t, err)
	var sums strings.Builder
	for _, path := range paths {
		path = strings.TrimPrefix(path, "libraries/")
		source, err := readLibraryFile(path)
		require.NoError(t, err)
		fmt.Fprintf(&sums, "%x %s\n", sha256.Sum256(source), strings.TrimSuffix(path, ".gz"))
	}
	pinned, err := os.ReadFile("testdata/web-libraries.sha256")
	require.NoError(t, err)
	require.Equal(t, string(pinned), sums.String())
}

// BenchmarkWebFirstUse measures whole runs that each load a library.
func BenchmarkWebFirstUse(b *testing.B) {
	measure := func(name, code string) {
		b.Run(name, func(b *testing.B) {
			s := newSandbox(b, testLimits)
			p, err := s.Compile(workflow(code + "; await tasks.a()"))
			require.NoError(b, err)
			run := func() int {
				r, turn := s.Start(p, nil, testEnv)
				defer r.Close()
				require.Nil(b, turn.End)
				return r.Size()
			}
			size := run() // The process compiles each library once.
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(size)/1024, "KiB/script")
		})
	}
	measure("none", "")
	for name, code := range firstUses {
		measure(name, code)
	}
}
