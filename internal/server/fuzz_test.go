package server

import (
	"strings"
	"testing"

	"github.com/satay-go/satay/internal/journal"

	"github.com/stretchr/testify/require"
)

// FuzzFlagValue checks that what a flag accepts is within its range.
func FuzzFlagValue(f *testing.F) {
	for _, seed := range []string{"16MiB", "1e3", "-0", "NaN", "1h30m", "30d", "9223372036854775807"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var (
			size      Size
			count     Count
			duration  Duration
			retention Retention
		)
		require.Equal(t, size.UnmarshalText(text) == nil, size > 0)
		require.Equal(t, count.UnmarshalText(text) == nil, count > 0)
		require.True(t, duration.UnmarshalText(text) != nil || duration >= 0)
		require.True(t, retention.UnmarshalText(text) != nil || retention == 0 || retention >= Retention(minRetention))
	})
}

// FuzzOrigin checks that an origin is taken only in a form that a browser could send, and that only * means all.
func FuzzOrigin(f *testing.F) {
	for _, seed := range []string{
		" HTTPS://Bücher.example:443/", "http://[::1]:80", "*", "null", "https://*.a.example", "http://:3000", "http://a:",
		"a://::0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		origins, err := (&Config{CORSOrigins: []string{given}}).origins()
		if err != nil || strings.TrimSpace(given) == "*" {
			return
		}
		require.Regexp(t, `^[a-z][a-z0-9+.-]*://([!-~]+)$`, origins[0])
		require.NotRegexp(t, `^http://.*:80$|^https://.*:443$|[A-Z*]|://.*/|:$|://:`, origins[0])
	})
}

// FuzzTokenList checks that a flag and a secret admit no token that is empty or that no request could carry, and that a
// mistyped reference is no token.
func FuzzTokenList(f *testing.F) {
	f.Add("0123456789abcdef, ${secret:A}", "# note\none,two\r\n\n'three'")
	f.Add("${secret:A", "")
	f.Fuzz(func(t *testing.T, flag, file string) {
		c := &Config{Token: flag}
		if c.checkTokens() != nil {
			return
		}
		tokens, _ := c.tokenLists()[0].current(func(string) (string, bool) { return file, true })
		for _, token := range tokens {
			require.Regexp(t, `^[!-~]+$`, token)
			require.True(t, strings.Contains(file, token) || strings.Contains(flag, token) && !journal.MentionsSecret(token))
		}
	})
}
