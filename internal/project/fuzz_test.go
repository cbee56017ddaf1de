package project

import (
	"strings"
	"testing"
	"unicode"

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
