package server

import (
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/api"
)

func TestATokenFileGivesItsTokenOrSaysWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	kept := func(text string) (string, error) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, tokenFile), []byte(text), 0o600))
		return KeptToken(dir)
	}
	for _, text := range []string{"hunter2=", "hunter2=\n", "hunter2=\r\n", "hunter2=\r", "\n\t hunter2=\u00A0\n\n"} {
		token, err := kept(text)
		require.NoError(t, err)
		require.Equal(t, "hunter2=", token)
	}
	for text, cause := range map[string]string{
		"\uFEFFhunter2\r\n":      "begins with a byte-order mark",
		"\xFF\xFEh\x00u\x00":     "is UTF-16",
		"h\x00u\x00":             "as UTF-16 does",
		"# the admin's\nhunter2": "line break",
		"Bearer hunter2":         "has a space",
		"hunter2\u200B":          "not printable ASCII",
		"hunter2\x1A":            "not printable ASCII",
		`"hunter2"`:              "in quotes",
		"SATAY_TOKEN=hunter2":    "begins with SATAY_TOKEN=",
	} {
		_, err := kept(text)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestATokenThatTheServiceMakesIsKnownByItsForm(t *testing.T) {
	require.Regexp(t, madeToken, rand.Text())
}

func TestAListOfTokensIsCheckedWithItsSecretsFilledIn(t *testing.T) {
	secret := func(name string) (string, bool) {
		return map[string]string{"TWO": "hunter2, b\r\n#c\r\n", "SPACED": "Bearer hunter2"}[name], true
	}
	for read, cause := range map[string]string{
		"x,hunter2":        "--token and --read-token must differ",
		"${secret:NONE}":   "the secret NONE holds no token",
		"${secret:SPACED}": "a token in the secret SPACED has a space",
	} {
		p := parts{Options: api.Options{Log: slog.New(slog.DiscardHandler)}}
		err := p.admitTokens(&Config{Token: "a,${secret:TWO}", ReadToken: read}, "", secret)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAPieceOfATokenThatHoldsACommaIsNoToken(t *testing.T) {
	t.Parallel()
	require.ErrorContains(t, (&Config{RunToken: "ab,cdefghijklmnopqrstuvwxyz"}).checkTokens(), "short enough to guess")
	require.NoError(t, (&Config{RunToken: "abcdefghijklmnop,${secret:A}"}).checkTokens())
}

func TestEachTokenOfAListNeeds16Characters(t *testing.T) {
	t.Parallel()
	const token = "0123456789abcdef"
	require.NoError(t, (&Config{Token: token + "," + token}).checkTokens())
	require.ErrorContains(t, (&Config{Token: token + "," + token[1:]}).checkTokens(), "at least 16")
}
