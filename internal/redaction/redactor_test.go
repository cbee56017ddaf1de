package redaction_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/redaction"
)

var standard = redaction.New(redaction.DefaultPatterns, []string{"next_page_token"})

func TestNamesMatchWhateverTheirCaseAndSeparators(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"password", "X-Api-Key", "privateKey", "ACCESS.KEY", "a pass_wd", "next_page_token2"} {
		require.True(t, standard.Matches(name), name)
	}
	for _, name := range []string{"", "key", "pass", "api/key", "next_page_token", "nextPageToken"} {
		require.False(t, standard.Matches(name), name)
	}
}

func TestPatternsReplaceTheDefaults(t *testing.T) {
	t.Parallel()
	r := redaction.New([]string{"Card-Number", "пароль", "", "_"}, nil)
	require.True(t, r.Matches("cardNumber"))
	require.True(t, r.Matches("ПАРОЛЬ"))
	require.False(t, r.Matches("password"))
}

func TestLabels(t *testing.T) {
	t.Parallel()
	labels := map[string]string{"team": "a", "token": "1", "max_tokens": "100", "refresh_tokens": "x"}
	require.Equal(t,
		map[string]string{"team": "a", "token": redaction.Mask, "max_tokens": "100", "refresh_tokens": redaction.Mask},
		standard.Labels(labels))
	require.Equal(t, "1", labels["token"], "the caller's map stays")
	require.Nil(t, standard.Labels(nil))
}

func TestURL(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"https://h/a@b?x=a%20b+c&y#z":          "https://h/a@b?x=a%20b+c&y#z",
		"https://h?to=a@b&token=&max_tokens=5": "https://h?to=a@b&token=&max_tokens=5",
		"https://me:p@ss@h:1/p":                "https://***REDACTED***@h:1/p",
		"https://sk_live@h":                    "https://***REDACTED***@h",
		"http://h/?a=1&api%5Fkey=k==&b=2":      "http://h/?a=1&api%5Fkey=***REDACTED***&b=2",
		"http://h/?token%=k#access_token=t":    "http://h/?token%=***REDACTED***#access_token=***REDACTED***",
	} {
		got, changed := standard.URL(given)
		require.Equal(t, want, got)
		require.Equal(t, want != given, changed, given)
	}
}
