package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzInput checks that a file of input gives JSON or an error, and that clean JSON is never refused.
func FuzzInput(f *testing.F) {
	for _, seed := range []string{`{"a":[1,]}`, "\xef\xbb\xbf 1\r\n", "\xff\xfe1\x00", `{"a":`, "“a”", `1 2`, ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		clean := json.Valid(saved) && utf8.Valid(saved)
		value, err := parseValue(saved)
		if clean || err == nil {
			require.NoError(t, err)
			require.True(t, json.Valid(value) && utf8.Valid(value), "%q", value)
		}
	})
}

// FuzzFlag checks that a label is split at its first "=" and loses nothing, that a time ago is in the past, and
// that an error about a command line keeps nothing of a URL's password.
func FuzzFlag(f *testing.F) {
	for _, seed := range []string{"a=b:c", "a:b=c", "=a", "2026-01-31T09:00:00+08:00", "1w2d3.5h", "-1s", `a"b\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var l label
		if l.UnmarshalText([]byte(text)) == nil {
			require.True(t, l.name != "" && !strings.Contains(l.name, "="))
			require.Contains(t, []string{l.name + "=" + l.value, l.name + ":" + l.value}, text)
		}

		var m moment
		err := m.UnmarshalText([]byte(text))
		if at, notATime := time.Parse(time.RFC3339, text); notATime == nil {
			require.True(t, err == nil && at.Equal(time.Time(m)))
		} else if err == nil {
			require.False(t, time.Time(m).After(time.Now()))
		}

		message := fmt.Sprintf("--url: %q is not a URL", "postgres://me:"+text+"@host")
		require.Equal(t, `--url: "postgres://…" is not a URL`, afterScheme.ReplaceAllString(message, "://…$1"))
	})
}
