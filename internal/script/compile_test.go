package script

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCompileRefusesWithAPosition(t *testing.T) {
	t.Parallel()
	const export = "\nexport default function () {}"
	for name, c := range map[string]struct {
		source       string
		line, column int
		message      string
	}{
		"syntax":           {"export default function () {\n  let x = ;\n}", 2, 11, "SyntaxError"},
		"syntax with CRLF": {"// a\r\n// b\r\nlet x = ;\r\n", 3, 9, "SyntaxError"},
		"byte-order mark":  {"\uFEFFlet x = ;", 1, 9, "SyntaxError"},
		"import":           {"// 'fs'\n  import {\n a } from 'fs';" + export, 2, 3, "cannot import"},
		"bare import":      {"\nimport \"./x.js\";" + export, 2, 1, "cannot import"},
		"prelude import":   {"\nimport { host } from 'host.js';" + export, 2, 1, "cannot import"},
		"own import":       {"\nimport f from 'workflow.js';" + export, 2, 1, "cannot import"},
		"re-export":        {"\n\nexport { default } from 'x';", 3, 1, "cannot import"},
		"empty":            {"", 1, 1, "no default export"},
		"named export":     {"export function run() {}", 1, 1, "no default export"},
		"not a function":   {"const a = 1;\n export default a;", 2, 2, "not a function"},
		"throws":           {"\n\nthrow new RangeError('no');" + export, 3, 21, "RangeError: no"},
		"throws later":     {"await null;\nnull.x;" + export, 2, 5, "TypeError"},
		"recurses":         {"\nconst f = () => f() + 1; f();" + export, 2, 18, "call stack"},
		"awaits for ever": {
			"async function f() {\n  await 1;\n}\nconst x = await new Promise(() => {});" + export, 4, 11, "never settles",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := newSandbox(t, testLimits).Compile(c.source)
			var refusal *SourceError
			require.ErrorAs(t, err, &refusal)
			require.Contains(t, refusal.Message, c.message)
			require.Equal(t, [2]int{c.line, c.column}, [2]int{refusal.Line, refusal.Column})
		})
	}
}

func TestCompileRefusesEndlessTopLevelCode(t *testing.T) {
	t.Parallel()
	limits := testLimits
	limits.Time = 500 * time.Millisecond
	_, err := newSandbox(t, limits).Compile("export default () => 1;\n\nwhile (Date.now() < 1) {}")
	var refusal *SourceError
	require.ErrorAs(t, err, &refusal)
	require.Contains(t, refusal.Message, "--script-timeout")
	require.Equal(t, 3, refusal.Line)
}

func TestModulesOfEveryUsualForm(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"export default (x) => x + 1":                                    "2",
		"function f(x) { return [x] }\nexport { f as default }":          "[1]",
		"const n = await Promise.resolve(5); export default () => n":     "5",
		"const at = Date.now(); export default () => at":                 "1767323045006",
		"export default () => `a\r\nb`\r\n":                              `"a\nb"`,
		"export default () => import('host.js').catch((e) => e.message)": `"` + noImports + `"`,
	} {
		require.Equal(t, want, result(t, echo(t, newSandbox(t, testLimits), source, "1")), source)
	}
}
