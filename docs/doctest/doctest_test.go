package doctest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMatch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format, shown, got string
		matches            bool
	}{
		{"json", `{"a": 1}`, `{"b":2,"a":1}`, true},
		{"json", `{"a": 1}`, `{"a":2}`, false},
		{"json", `{"a": null}`, `{}`, false},
		{"json", `{"a": null}`, `{"a":{}}`, false},
		{"json", `[1]`, `[1,1]`, false},
		{"json", `9007199254740993`, `9007199254740992`, false},
		{"json", `"a…z" 2`, `"abcz" 2`, true},
		{"json", `"a…z" 2`, `"abcz"`, false},
		{"json", `"1"`, `1`, false},
		{"json", `{}`, `oops`, false},
		{"text", "a … c", "a b c\n", true},
		{"text", "a … c", "a b\nb c", false},
		{"text", "a\n…\nd", "a\nb\nc\nd", true},
		{"text", "a.c", "abc", false},
		{"text", "a", "a\nb", false},
	} {
		err := Match(c.format, c.shown, c.got)
		require.Equal(t, c.matches, err == nil, "%+v: %v", c, err)
	}
}

func TestOnlyAnAdjacentBlockIsOutput(t *testing.T) {
	t.Parallel()
	steps, err := parse("```sh\na\n```\n\n```json\n1\n```\n\n```sh\nb\n```\n\nProse.\n\n```text\n2\n```\n")
	require.NoError(t, err)
	require.Equal(t, []step{{1, "a\n", "json", "1\n"}, {9, "b\n", "", ""}}, steps)

	_, err = parse("```bash\na\n```\n")
	require.ErrorContains(t, err, "mark the block as sh")
}
