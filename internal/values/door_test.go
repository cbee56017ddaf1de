package values

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func keyText(fill byte, size int) string {
	return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{fill}, size))
}

var (
	bothKeys  = must(ParseKeys(keyText('a', 32) + "," + keyText('b', 32)))
	doorA     = Door{Keys: bothKeys[:1], Writing: bothKeys[0]}
	doorB     = Door{Keys: bothKeys, Writing: bothKeys[1]}
	plain     Door
	somewhere = Place{"journal", "events", "r1", 7}
)

func TestAnyKeyOpensWhatItOrNoKeySealed(t *testing.T) {
	t.Parallel()
	for _, content := range contents {
		for _, door := range []Door{plain, doorA, doorB} {
			opened, err := doorB.Open(somewhere, door.Seal(somewhere, content))
			require.NoError(t, err)
			require.Equal(t, string(content), string(opened))
			text, err := doorB.OpenText(somewhere, door.SealText(somewhere, "{"+string(content)))
			require.NoError(t, err)
			require.Equal(t, "{"+string(content), text)
		}
	}
	require.NotEqual(t, doorA.Seal(somewhere, journal.Null), doorA.Seal(somewhere, journal.Null))
	require.True(t, strings.HasPrefix(doorA.SealText(somewhere, "1"), doorA.TextHeader()))

	_, err := doorA.Open(somewhere, doorB.Seal(somewhere, journal.Null))
	require.ErrorContains(t, err, bothKeys[1].ID())
	require.NotErrorIs(t, err, ErrDamaged)
}

func TestTheEncryptedFormStaysAsItIs(t *testing.T) {
	t.Parallel()
	opened, err := doorA.Open(somewhere,
		must(hex.DecodeString("03edc97347d1e07003039ac0d112906fa25382b6e771c502215f3f5276470ed1df96a96ca23de3508c71766466")))
	require.NoError(t, err)
	require.Equal(t, "42", string(opened))
	require.Equal(t, "edc97347d1-fe011e77e8f322be428b48aa0a3c07ba17a0a7fe623394fa47a7568054ca74a3", doorA.Name("hash"))
}

func TestACiphertextOpensOnlyAtItsPlaceAndUnchanged(t *testing.T) {
	t.Parallel()
	sealed := doorA.Seal(somewhere, []byte("42"))
	for _, other := range []Place{
		{"twins", "events", "r1", 7}, {"journal", "inline", "r1", 7}, {"journal", "events", "r2", 7},
		{"journal", "events", "r1", 8},
	} {
		_, err := doorA.Open(other, sealed)
		require.ErrorIs(t, err, ErrDamaged, other)
	}
	for i := headerBytes; i < len(sealed)-checksumBytes; i++ {
		forged := bytes.Clone(sealed[:len(sealed)-checksumBytes])
		forged[i] ^= 1
		_, err := doorA.Open(somewhere, addChecksum(forged))
		require.ErrorIs(t, err, ErrDamaged, "byte %d", i)
	}
}

func TestKeysAreReadAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	a, b := keyText('a', 32), keyText('b', 32)
	for _, list := range []string{a + ", " + b, a + "\r\n" + b + "\r\n", " " + a + "," + b + ","} {
		require.Equal(t, bothKeys, must(ParseKeys(list)))
	}
	for list, says := range map[string]string{
		keyText('a', 31): "key 1 has 31 bytes", a + "," + keyText('b', 33): "key 2 has 33 bytes",
		strings.Repeat("6f", 32): "has 48 bytes", `"` + a + `"`: "without quotes", a[:43]: "with its padding",
		" , ": "has no key",
	} {
		_, err := ParseKeys(list)
		require.ErrorContains(t, err, says)
		require.NotContains(t, err.Error(), a[:8])
	}
}

func FuzzParseKeys(f *testing.F) {
	f.Add(keyText('a', 32) + ", " + keyText('b', 32))
	f.Fuzz(func(t *testing.T, list string) {
		keys, _ := ParseKeys(list)
		for _, key := range keys {
			opened, err := Door{Keys: keys}.Open(somewhere, Door{Writing: key}.Seal(somewhere, journal.Null))
			require.NoError(t, err)
			require.Equal(t, "null", string(opened))
		}
	})
}

// FuzzEncrypted checks that nothing opens as encrypted but what the key sealed.
func FuzzEncrypted(f *testing.F) {
	sealed := doorA.Seal(somewhere, []byte("42"))
	f.Add(sealed[headerBytes : len(sealed)-checksumBytes])
	f.Fuzz(func(t *testing.T, rest []byte) {
		text, err := doorA.OpenText(somewhere, asText(addChecksum(append(doorA.Header(), rest...))))
		if err == nil {
			require.Equal(t, "42", text)
		}
	})
}
