// Package values is the one way in and out of the store for users' values. Access applies write redaction and reads
// values that were left in the store. A Door gives all that holds such values its stored form, compressed and
// encrypted, and cuts a large one into pieces.
package values

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"

	"github.com/satay-go/satay/internal/journal"
)

// Sealed bytes are a format byte, the content, and the CRC-32C of both. Neither database would notice a changed byte.
const (
	formatPlain      = 1
	formatCompressed = 2 // as an S2 block
	formatEncrypted  = 3 // see door.go
	checksumBytes    = 4

	// compressFrom is the size below which compression would save less than it costs.
	compressFrom = 2 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrDamaged says that stored bytes are not those that were written.
var ErrDamaged = errors.New("stored bytes are damaged")

// Seal gives content the form in which it is stored without a key. It gives nil for nil.
func Seal(content []byte) []byte {
	if content == nil {
		return nil
	}
	return addChecksum(pack(content))
}

// Check finds damage in sealed bytes, and needs no key.
func Check(sealed []byte) error {
	_, err := dropChecksum(sealed)
	return err
}

// pack gives the format byte and the content, with room for a checksum.
func pack(content []byte) []byte {
	if len(content) < compressFrom {
		return append(append(make([]byte, 0, 1+len(content)+checksumBytes), formatPlain), content...)
	}
	packed := make([]byte, 1+s2.MaxEncodedLen(len(content))+checksumBytes)
	packed[0] = formatCompressed
	return packed[:1+len(s2.Encode(packed[1:], content))]
}

func unpack(packed []byte) ([]byte, error) {
	switch content := packed[1:]; packed[0] {
	case formatPlain:
		return content, nil
	case formatCompressed:
		content, err := s2.Decode(nil, content)
		if err != nil {
			return nil, ErrDamaged
		}
		return content, nil
	}
	return nil, journal.OnlyNewerNodeKnows(fmt.Sprint("the stored format ", packed[0]))
}

func addChecksum(packed []byte) []byte {
	return binary.BigEndian.AppendUint32(packed, crc32.Checksum(packed, castagnoli))
}

func dropChecksum(sealed []byte) ([]byte, error) {
	end := len(sealed) - checksumBytes
	if end < 1 || crc32.Checksum(sealed[:end], castagnoli) != binary.BigEndian.Uint32(sealed[end:]) {
		return nil, ErrDamaged
	}
	return sealed[:end:end], nil
}

// Records are encoded as CBOR, which keeps the bytes of users' JSON as they are, and is a third of the size of JSON.
// A decoder passes over fields that it does not know.
var (
	encoding = must(cbor.EncOptions{Time: cbor.TimeRFC3339Nano, OmitEmpty: cbor.OmitEmptyGoValue}.EncMode())
	decoding = must(cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, MaxNestedLevels: 1024, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecMode())
)

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err) // The options and the sizes of keys are constant.
	}
	return mode
}

// SealRecord encodes and seals a struct that holds users' values.
func (d Door) SealRecord(at Place, record any) ([]byte, error) {
	content, err := encoding.Marshal(record)
	if err != nil {
		return nil, fmt.Errorf("encode a %T: %w", record, err)
	}
	return d.Seal(at, content), nil
}

// OpenRecord undoes SealRecord, with the errors of Open. The record shares no memory with sealed.
func (d Door) OpenRecord(at Place, sealed []byte, record any) error {
	content, err := d.Open(at, sealed)
	if err != nil {
		return err
	}
	return Decode(content, record)
}

// Encoded is a part of a record that OpenRecord leaves to be decoded later.
type Encoded = cbor.RawMessage

// Decode decodes such a part.
func Decode(part Encoded, into any) error {
	if err := decoding.Unmarshal(part, into); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}
