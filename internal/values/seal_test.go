package values

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

// noise does not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func withChecksum(data ...byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

var contents = [][]byte{
	{}, []byte("null"), noise(compressFrom - 1), noise(compressFrom), bytes.Repeat([]byte(`"again",`), 1000),
}

func TestWhatIsSealedOpens(t *testing.T) {
	t.Parallel()
	for _, content := range contents {
		opened, err := plain.Open(Place{}, Seal(content))
		require.NoError(t, err)
		require.Equal(t, content, opened)
	}
	require.Nil(t, Seal(nil))
	require.Less(t, len(Seal(contents[len(contents)-1])), 100)
}

func TestTheSealedFormStaysAsItIs(t *testing.T) {
	t.Parallel()
	require.Equal(t, withChecksum(1, '4', '2'), Seal([]byte("42")))
	// An S2 block is the length of the content, and here one literal of two bytes.
	opened, err := plain.Open(Place{}, withChecksum(2, 2, 1<<2, '4', '2'))
	require.NoError(t, err)
	require.Equal(t, "42", string(opened))
}

func TestEveryChangedByteAndEveryCutIsNoticed(t *testing.T) {
	t.Parallel()
	for _, content := range contents {
		sealed := Seal(content)
		for i := range sealed {
			_, err := plain.Open(Place{}, sealed[:i])
			require.ErrorIs(t, err, ErrDamaged, "cut at %d of %d", i, len(sealed))
			for _, bits := range []byte{0x01, 0x80, 0xff} {
				sealed[i] ^= bits
				_, err = plain.Open(Place{}, sealed)
				sealed[i] ^= bits
				require.ErrorIs(t, err, ErrDamaged, "byte %d of %d", i, len(sealed))
			}
		}
	}
	_, err := plain.Open(Place{}, withChecksum(formatCompressed, 9, 0xff))
	require.ErrorIs(t, err, ErrDamaged)
}

func TestAnUnknownFormatIsLeftToANewerNode(t *testing.T) {
	t.Parallel()
	_, err := plain.Open(Place{}, withChecksum(4, '1'))
	require.True(t, journal.Refused(err, journal.Unavailable))
	require.NotErrorIs(t, err, ErrDamaged)
}

func TestARecordKeepsItsBytesAndPassesOverUnknownFields(t *testing.T) {
	t.Parallel()
	type record struct {
		Text  string
		Value journal.Value
	}
	want := record{"not UTF-8: \xff", journal.JSON([]byte(`{ "a": 1.0, "a": "\udc59" }`))}
	sealed, err := plain.SealRecord(Place{}, struct {
		record
		Later int
	}{want, 1})
	require.NoError(t, err)
	var got record
	require.NoError(t, plain.OpenRecord(Place{}, sealed, &got))
	clear(sealed)
	require.Equal(t, want, got)

	require.ErrorIs(t, plain.OpenRecord(Place{}, sealed, &got), ErrDamaged)
	require.ErrorIs(t, plain.OpenRecord(Place{}, Seal([]byte{0xff}), &got), ErrDamaged)
}

func TestABlobComesBackFromItsPieces(t *testing.T) {
	t.Parallel()
	for size, pieces := range map[int]int{InlineBytes + 1: 1, PieceBytes: 1, PieceBytes + 1: 2, 3 * PieceBytes: 3} {
		blob := noise(size)
		require.Equal(t, pieces, Pieces(size))
		var read []byte
		for number := range pieces {
			sealed := plain.SealPiece("", blob, number)
			_, err := plain.AppendPiece("", nil, sealed[1:])
			require.ErrorIs(t, err, ErrDamaged)
			read, err = plain.AppendPiece("", read, sealed)
			require.NoError(t, err)
		}
		require.Equal(t, NewRef(blob), NewRef(read))
	}
}

func TestHoldsComparesAReferenceWithoutReadingIt(t *testing.T) {
	t.Parallel()
	data := []byte(`"one"`)
	for _, v := range []journal.Value{journal.JSON(data), {Ref: NewRef(data)}} {
		require.True(t, Holds(v, data))
		require.False(t, Holds(v, []byte(`"two"`)))
	}
	require.False(t, Holds(journal.Value{Ref: &journal.Ref{Size: len(data), RunID: "r", Seq: 1}}, data))
}
