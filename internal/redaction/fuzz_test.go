package redaction_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/redaction"
)

// FuzzUnmask checks that an edited value is filled in to JSON or refused, and is left alone if it has no mask.
func FuzzUnmask(f *testing.F) {
	f.Add([]byte(masks(`{"token":{"a":§},"env":[{"name":"A_SECRET","value":§}]}`)),
		[]byte(`{"token":{"a":1},"env":[{"name":"A_SECRET","value":"a"}]}`))
	f.Add([]byte(masks(` [§,{§:"\u002a**REDACTED***"}]`)), []byte(`[]`))
	r := redaction.New(redaction.DefaultPatterns, nil)
	f.Fuzz(func(t *testing.T, edited, source []byte) {
		if !json.Valid(edited) || !json.Valid(source) {
			return
		}
		filled, err := r.Unmask(edited, source)
		if !redaction.Holds(edited, redaction.Mask) {
			_, found := redaction.FindMask(edited)
			require.False(t, found)
			require.Equal(t, string(bytes.TrimSpace(edited)), string(filled))
		}
		require.True(t, err != nil || json.Valid(filled), "%s", filled)
	})
}

// FuzzEchoes checks that an echo is found and masked in any text around it, as it is and as a URL has it.
func FuzzEchoes(f *testing.F) {
	f.Add("card ", "4242 4242/é", ".")
	f.Add("aaaa", "aaaaaaaa", `"\`)
	r := redaction.New(nil, nil)
	f.Fuzz(func(t *testing.T, before, echo, after string) {
		if len(echo) < redaction.MinInsideEchoBytes || !utf8.ValidString(before) || !utf8.ValidString(echo) {
			return
		}
		echoes := redaction.NewEchoes([]string{echo})
		for _, form := range []string{echo, url.QueryEscape(echo)} {
			value, _ := json.Marshal([]string{before + form + after})
			require.Equal(t, []string{echo}, echoes.In(value))
			var shown []string
			require.NoError(t, json.Unmarshal(r.WithoutEchoes(value, echoes), &shown))
			for part := range strings.SplitSeq(shown[0], redaction.Mask) {
				require.NotContains(t, part, form)
			}
		}
	})
}

// FuzzPatterns checks that only "none" turns redaction off, and that each pattern of a list matches its own name.
func FuzzPatterns(f *testing.F) {
	for _, seed := range []string{"password, IBAN,api-key", "none", "none,", "_", "contraseña;b", " "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		patterns, err := redaction.ParsePatterns(list)
		require.Equal(t, err != nil || list == "none", len(patterns) == 0)
		r := redaction.New(patterns, nil)
		for _, pattern := range patterns {
			require.True(t, r.Matches("my_"+pattern), pattern)
		}
	})
}
