package journal

import "encoding/json"

// Null is the JSON value that stands for "nothing".
var Null = json.RawMessage("null")

// Value is a user's value: raw JSON, which the engine never decodes. It is loaded if Data is set. One that has only a
// Ref was left in the store, and package values reads it from there. The zero Value is no value at all.
type Value struct {
	Data json.RawMessage `cbor:"1,keyasint,omitempty"`
	Ref  *Ref            `cbor:"2,keyasint,omitempty"`
}

// Ref says where a stored value is.
type Ref struct {
	// Hash is the hex SHA-256 of a blob: a large value that is stored once, for all who mention it. It is "" for a value
	// that is in the journal of the run RunID, at the event Seq.
	Hash string `cbor:"1,keyasint"`
	Size int    `cbor:"2,keyasint"`
	// RunID is the run in which the reference was found, if any.
	RunID string `cbor:"-"`
	Seq   int64  `cbor:"-"`
}

// JSON gives a loaded value, or none for nil.
func JSON(data []byte) Value { return Value{Data: data} }

// IsZero reports whether there is no value.
func (v Value) IsZero() bool { return v.Data == nil && v.Ref == nil }

// Size is the length of the value's JSON, whether or not it is loaded.
func (v Value) Size() int {
	if v.Ref != nil {
		return v.Ref.Size
	}
	return len(v.Data)
}
