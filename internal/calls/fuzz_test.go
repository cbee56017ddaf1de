package calls

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzCallbackToken checks that a token gives back the call that it was made for, and names none under another key.
func FuzzCallbackToken(f *testing.F) {
	ours, theirs := &Service{CallbackKey: []byte("ours")}, &Service{CallbackKey: []byte("theirs")}
	f.Add("charge:0", "")
	f.Add("charge:key:é/\x00", "3w5e")
	f.Fuzz(func(t *testing.T, text, nonce string) {
		nonce = strings.ReplaceAll(nonce, "\x00", "")
		token := strings.TrimPrefix(ours.callbackURL("run", nonce, text), CallbackPath)
		runID, gotNonce, call, err := ours.readToken(token)
		require.NoError(t, err)
		require.Equal(t, []string{"run", nonce, text}, []string{runID, gotNonce, call})

		for _, wrong := range []string{text, token} {
			_, _, _, err = theirs.readToken(wrong)
			require.Error(t, err)
		}
	})
}
