package tally_test

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/tally"
)

func sumOf(stored tally.Stored) tally.Tally {
	sums := tally.Tally{}
	for name, own := range stored {
		sums.Add(name, &own)
	}
	return sums
}

// FuzzStored puts a valid checksum before any bytes. What is read adds up to a tally that storing does not change, and
// with one bit flipped nothing is read.
func FuzzStored(f *testing.F) {
	seed := tally.Tally{}
	for i, status := range []journal.Status{journal.Completed, journal.Failed, journal.Cancelled, journal.Completed} {
		seed.Count(&tally.Run{Position: int64(i), Workflow: "w", Status: status, ErrorType: "E", FinishedAt: 7 << (9 * i)})
	}
	require.Equal(f, seed, sumOf(tally.Decode(seed.Encode())))
	f.Add(seed.Encode()[crc32.Size:], uint16(0))
	for _, bins := range []string{
		"\x43\x02\x01\x02", "\x44\x02\x02\x02\x80", "\x4b\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
		"\x5a\xff\xff\xff\xff",
	} { // A negative duration, a bin that is cut off, a number that overflows, and more bytes than there are.
		f.Add([]byte("\xa1\x61w\x83\x83\x01\x00\x00\xf6"+bins), uint16(40))
	}
	f.Fuzz(func(t *testing.T, data []byte, bit uint16) {
		encoded := append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)), data...)

		stored := tally.Decode(encoded)
		sums := sumOf(stored)

		for name, own := range stored {
			require.Equal(t, own.Outcomes, sums[name].Outcomes)
			require.Len(t, sums[name].Failures, len(own.Failures))
		}
		require.Equal(t, sums, sumOf(tally.Decode(sums.Encode())))
		require.Nil(t, tally.Decode(encoded[:bit%crc32.Size]))
		encoded[int(bit/8)%len(encoded)] ^= 1 << (bit % 8)
		require.Nil(t, tally.Decode(encoded))
	})
}
