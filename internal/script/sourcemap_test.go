package script

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"
)

// secondLine maps all of a source's second line to line 10, column 5 of pay.ts.
const secondLine = `{"version":3,"sources":["src/pay.ts"],"mappings":";AASI"}`

func withMap(source, sourceMap string) string {
	return source + "\r\n//# sourceMappingURL=data:application/json;base64," +
		base64.StdEncoding.EncodeToString([]byte(sourceMap)) + "\r\n"
}

func TestASourceMapLeadsErrorsToTheAuthorsFile(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for _, body := range []string{`throw new Error("no")`, `await tasks.bad()`, `(function f() { f() })()`} {
		stack := failure(t, echo(t, s, withMap(workflow(body), secondLine), "")).Stack
		require.Contains(t, stack, "(src/pay.ts:10:5)", body)
		require.NotContains(t, stack, sourceFile, body)
	}
	_, err := s.Compile(withMap("\nnull.x;\nexport default () => 1", secondLine))
	require.ErrorContains(t, err, "src/pay.ts:10:5: top-level code failed")
}

func TestABrokenSourceMapLeavesTheStackAsItIs(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for _, broken := range []string{
		`nonsense`, `{"version":3,"sections":[{}]}`, `{"version":3,"sources":[],"mappings":";AASI"}`,
		`{"version":3,"sources":["a.ts"],"mappings":";;;;AASI"}`,
	} {
		stack := failure(t, echo(t, s, withMap(workflow(`throw new Error("no")`), broken), "")).Stack
		require.Contains(t, stack, sourceFile+":2:", broken)
	}
}
