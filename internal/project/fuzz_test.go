package project

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	esbuild "github.com/evanw/esbuild/pkg/api"
	"github.com/stretchr/testify/require"

	satay "github.com/satay-go/satay/clients/go"
)

// FuzzRefusal checks that whatever the service says of a definition is put at one of its lines, or in its source.
func FuzzRefusal(f *testing.F) {
	f.Add("ValidationError", `field "backoff.cap.x" is wrong`)
	f.Add("InvalidSourceError", "source, line 1, column 2: no")
	f.Add("InvalidSourceError", "a.ts:3:4: no\n")
	f.Add("UnknownTaskError", "there is no task pay; put it")
	const text = "tasks:\n  pay:\n    url: http://a\n    backoff:\n      cap: 1\nworkflows:\n  w:\n    steps: [pay]\n"
	_, definitions, found := parse("f", []byte(text), Options{LookupEnv: lookupEnv})
	require.Empty(f, found)
	p := &Project{file: "f", definitions: definitions}
	f.Fuzz(func(t *testing.T, code, detail string) {
		for i, lines := range [][]int{{2, 3, 4, 5}, {7, 8}} {
			m := p.place(definitions[i], &satay.Problem{Code: code, Detail: detail})

			require.False(t, strings.ContainsFunc(m.String(), unicode.IsControl), m)
			if code == "InvalidSourceError" {
				require.True(t, strings.HasSuffix(detail, m.Message) || strings.HasSuffix(m.Message, detail), m)
			} else {
				require.Contains(t, lines, m.Line)
			}
		}
	})
}

// FuzzImportError checks that esbuild's error about any import is reworded at its place, and still names the import.
func FuzzImportError(f *testing.F) {
	for _, name := range []string{"fs", "node:none", "left-pad", "./gone.js", "é\"\n\x1b[2J"} {
		f.Add("a.ts", name)
		f.Add("node_modules/a/node_modules/@b/c/index.js", name)
	}
	p := &Project{file: "satay.yaml"}
	f.Fuzz(func(t *testing.T, file, name string) {
		const before = "/* é */ import "
		// With no folder to resolve from, esbuild looks for no file.
		result := esbuild.Build(esbuild.BuildOptions{
			Stdin:  &esbuild.StdinOptions{Contents: "\n" + before + string(appendString(nil, name)), Sourcefile: file},
			Bundle: true, Platform: esbuild.PlatformBrowser,
		})
		for _, message := range result.Errors {
			quoted, unresolved := strings.CutPrefix(message.Text, "Could not resolve ")
			if !unresolved {
				require.Equal(t, message.Text, explainImport(message))
				continue
			}
			m := p.bundlerMistake(nil, message)

			require.Equal(t, []int{2, utf8.RuneCountInString(before) + 1}, []int{m.Line, m.Column}, m)
			require.False(t, strings.ContainsFunc(m.String(), unicode.IsControl), m)
			require.Contains(t, m.Message, quoted[1:len(quoted)-1])
			require.Equal(t, strings.HasPrefix(name, "."), strings.HasSuffix(m.Message, message.Text), "advice: %s", m)
			if name == "fs" || strings.HasPrefix(name, "node:") {
				require.Contains(t, m.Message, "a workflow cannot import")
			}
			if !strings.Contains(message.Location.File, "node_modules") {
				require.False(t, strings.HasPrefix(m.Message, "in the package"), m)
			}
		}
	})
}
