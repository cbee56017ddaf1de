package values

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"

	"github.com/satay-go/satay/internal/journal"
)

const (
	// InlineBytes is the largest value that is stored wherever it is mentioned. A larger one is a blob.
	InlineBytes = 8 << 10
	// PieceBytes is how much of a blob one row holds. It is part of the stored form.
	PieceBytes = 256 << 10
)

// Hash identifies the blob that has these bytes. It is stored under Door.Name of that.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// NewRef gives the reference to the blob that has these bytes.
func NewRef(data []byte) *journal.Ref { return &journal.Ref{Hash: Hash(data), Size: len(data)} }

// IsBlob reports whether a value is known to be stored as a blob.
func IsBlob(v journal.Value) bool { return v.Ref != nil && v.Ref.Hash != "" }

// Holds reports whether a value, which is loaded or a blob, has exactly these bytes.
func Holds(v journal.Value, data []byte) bool {
	if v.Data == nil && IsBlob(v) {
		return v.Ref.Size == len(data) && v.Ref.Hash == Hash(data)
	}
	return bytes.Equal(v.Data, data)
}

// Pieces is how many pieces a blob of this size has.
func Pieces(size int) int { return (size + PieceBytes - 1) / PieceBytes }

// PiecePlace is the place of a piece, counted from 0, of the blob that is stored under a name.
func PiecePlace(name string, number int) Place {
	return Place{"blob_pieces", "data", name, int64(number)}
}

// SealPiece gives the stored form of one piece of a blob.
func (d Door) SealPiece(name string, data []byte, number int) []byte {
	return d.Seal(PiecePlace(name, number), data[number*PieceBytes:min((number+1)*PieceBytes, len(data))])
}

// AppendPiece adds the next stored piece to what has been read of a blob. Check the whole against its hash.
func (d Door) AppendPiece(name string, data, sealed []byte) ([]byte, error) {
	piece, err := d.Open(PiecePlace(name, Pieces(len(data))), sealed)
	return append(data, piece...), err
}
