package journal

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func depthOf(value []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	for depth := 0; ; {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('[') || token == json.Delim('{'):
			depth++
			deepest = max(deepest, depth)
		case token == json.Delim(']') || token == json.Delim('}'):
			depth--
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{`[{"a":"[\"["},[]]`, `"\\"`, `{"b":1,"a":"\udc59"}`, `[[`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		nestedDeeper(value, 1)
		var spaced bytes.Buffer
		if json.Indent(&spaced, value, "", " ") != nil {
			return
		}
		depth := depthOf(value)
		require.False(t, nestedDeeper(value, depth))
		require.True(t, depth == 0 || nestedDeeper(value, depth-1))
		require.Equal(t, Fingerprint(value), Fingerprint(spaced.Bytes()))
	})
}

func FuzzSecretReferences(f *testing.F) {
	f.Add("a ${secret:A_1}${secret:${secret:b}} $")
	f.Fuzz(func(t *testing.T, text string) {
		require.Equal(t, text, ExpandSecrets(text, func(name string) string {
			require.False(t, strings.ContainsAny(name, "${}:"))
			return "${secret:" + name + "}"
		}))
	})
}
