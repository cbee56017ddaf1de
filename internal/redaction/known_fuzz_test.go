package redaction_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/redaction"
)

// maskedBySearch searches for the secret itself at every place, where Conceal has only its digest.
func maskedBySearch(text, secret string) string {
	out, copied := "", 0
	for start := range len(text) {
		end := start + len(secret)
		if !strings.HasPrefix(text[start:], secret) ||
			len(secret) < 8 && (redaction.InWord(text, start-1) || redaction.InWord(text, end)) {
			continue
		}
		if start >= copied {
			out += text[copied:start] + redaction.Mask
		}
		copied = end
	}
	return out + text[copied:]
}

// FuzzLearn has any text learned as a digest, beside that of a secret. A refusal leaves both unlearned, and a damaged
// digest that is taken does not keep the secret from being masked.
func FuzzLearn(f *testing.F) {
	const secret = "acct_1234"
	_, hashes, _ := strings.Cut(redaction.Digest(secret), ":")
	for _, length := range []int{-1, 5, 6, 10, math.MaxInt} {
		f.Add(fmt.Sprint(length, ":", hashes), secret, "a "+secret+secret+" acct_123")
	}
	f.Add("9:10000:00", "aaaaaaaa", "aaaaaaaaaaa")
	f.Add("", "hunter2", "hunter22 (hunter2)")
	f.Add("9:"+hashes[:20], "\x00\x00\x00\x00\x00\xff", "\xff\x00\x00\x00\x00\x00\xff")
	f.Fuzz(func(t *testing.T, digest, secret, text string) {
		if len(secret) < redaction.MinSecretBytes {
			return
		}
		text += " " + secret
		require.Equal(t, maskedBySearch(text, secret), knowing(t, secret).Conceal(text))

		r := knowing(t)
		if err := r.Learn([]string{redaction.Digest(secret), digest}); err != nil {
			require.Equal(t, text, r.Conceal(text))
		} else {
			require.True(t, strings.HasSuffix(r.Conceal(text), redaction.Mask), "%q", r.Conceal(text))
		}
	})
}
