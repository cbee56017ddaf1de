package script

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const loopThatBreaks = `async function* pages() { try { yield 1 } finally { await tasks.close() } }
for await (const page of pages()) {
  if (input) throw new Error("no");
  break;
}`

// A run replays the lowered code, whose promises decide the order of its calls. If an upgrade of esbuild fails this
// test, keep the old form for the engine versions that have it.
func TestTheLoweredFormOfForAwaitStaysAsItIs(t *testing.T) {
	t.Parallel()
	lowered, err := lower(workflow(loopThatBreaks))
	require.NoError(t, err)
	code, _, _ := strings.Cut(lowered, "//# sourceMappingURL=")
	want, err := os.ReadFile("testdata/lowered.txt")
	require.NoError(t, err)
	require.Equal(t, string(want), code)
}

func TestAnErrorInALoweredLoopNamesTheAuthorsLine(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	require.Contains(t, failure(t, echo(t, s, workflow(loopThatBreaks), "true")).Stack, sourceFile+":4:")

	const fourthLine = `{"version":3,"sources":["src/pay.ts"],"mappings":";;;AASI"}`
	bundled := withMap(workflow(loopThatBreaks), fourthLine)
	require.Contains(t, failure(t, echo(t, s, bundled, "true")).Stack, "src/pay.ts:10:")
}

func TestALoweredLoopRemembersNothingOfItsLastTime(t *testing.T) {
	t.Parallel()
	const body = `const seen = [], more = 1, error = 2;
		const items = (n) => ({ [Symbol.asyncIterator]: () => ({
			async next() { if (n === 2) throw new Error("next"); return { done: n === 3 }; },
			async return() { seen.push("closed " + n); return {}; },
		}) });
		for (const n of [0, 1, 2, 3]) {
			try {
				for await (const _ of items(n)) { if (n === 0) throw new Error("body"); break; }
				seen.push("ended " + n);
			} catch (e) { seen.push(e.message); }
		}
		return seen.join()`
	require.Equal(t, `"closed 0,body,closed 1,ended 1,next,ended 3"`,
		result(t, echo(t, newSandbox(t, testLimits), workflow(body), "null")))
}
