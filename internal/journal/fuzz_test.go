package journal

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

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

// FuzzVolatile checks that noting, blanking and restoring what differs between two values keeps them JSON.
func FuzzVolatile(f *testing.F) {
	f.Add([]byte(`{"at":"sent at 10:01.","n":[1,{"a/b":2}]}`), []byte(`{"at":"sent at 11:02.","n":[2,{"a/b":null}]}`))
	f.Add([]byte(`{"a":1,"a":"x y"}`), []byte(`{"a":"x z"}`))
	f.Fuzz(func(t *testing.T, first, later []byte) {
		if !json.Valid(first) || !json.Valid(later) {
			return
		}
		v := Volatile{}
		v.Add(first, later)
		for _, value := range [][]byte{first, later} {
			require.True(t, json.Valid(v.Blank(value)), "%s", v.Blank(value))
			require.True(t, json.Valid(v.Restore(value)), "%s", v.Restore(value))
		}
		if jsontext.Value(first).IsValid() { // No name is repeated.
			require.Equal(t, string(first), string(v.Restore(first)))
		}
	})
}

// FuzzBody checks that the public form of an event, as a release has stored it, is written and read back the same.
func FuzzBody(f *testing.F) {
	for i := range Kinds {
		f.Add(uint8(i), []byte(`{"identity":"a:0","attempt":1,"error":{"type":"E"},"labels":{"a":"b"},"reason":"c"}`))
	}
	f.Fuzz(func(t *testing.T, kind uint8, payload []byte) {
		name := TypeName(Kinds[int(kind)%len(Kinds)])
		body, err := ParseBody(name, payload)
		if err != nil {
			return
		}
		written, err := Marshal(body)
		require.NoError(t, err)
		body, err = ParseBody(name, written)
		require.NoError(t, err)
		again, err := Marshal(body)
		require.NoError(t, err)
		require.Equal(t, string(written), string(again))
	})
}
