package runs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzCallbackToken checks that a token gives back the call that it was made for, and names none under another key.
func FuzzCallbackToken(f *testing.F) {
	ours, theirs := &Engine{callbackKey: []byte("ours")}, &Engine{callbackKey: []byte("theirs")}
	f.Add("charge:0")
	f.Add("charge:key:é/\x00")
	f.Fuzz(func(t *testing.T, text string) {
		token := strings.TrimPrefix(ours.callbackURL("run", text), CallbackPath)
		runID, call, err := ours.readToken(token)
		require.NoError(t, err)
		require.Equal(t, []string{"run", text}, []string{runID, call})

		for _, wrong := range []string{text, token} {
			_, _, err = theirs.readToken(wrong)
			require.Error(t, err)
		}
	})
}
