package cli

import (
	"encoding/json"
	"testing"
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
