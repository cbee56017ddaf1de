package journal

import (
	"bytes"
	"encoding/json"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// Volatile is the parts of a JSON value that came from the clock or from random numbers, each under its JSON pointer.
// A part is a string, number or literal, and is kept as its text.
type Volatile map[string]json.RawMessage

// Add notes the parts of value that differ in other.
func (v Volatile) Add(value, other []byte) {
	others := map[string][]byte{}
	for pointer, span := range leaves(other) {
		others[pointer] = other[span.start:span.end]
	}
	for pointer, span := range leaves(value) {
		if part := value[span.start:span.end]; others[pointer] != nil && !bytes.Equal(part, others[pointer]) {
			v[pointer] = part
		}
	}
}

// Blank gives a value with null in the place of each part.
func (v Volatile) Blank(value []byte) []byte {
	return v.replace(value, func(string) []byte { return Null })
}

// Restore gives a value with each part as it was noted.
func (v Volatile) Restore(value []byte) []byte {
	return v.replace(value, func(pointer string) []byte { return v[pointer] })
}

func (v Volatile) replace(value []byte, with func(pointer string) []byte) []byte {
	if len(v) == 0 {
		return value
	}
	var out []byte
	copied := 0
	for pointer, span := range leaves(value) {
		if v[pointer] != nil {
			out, copied = append(append(out, value[copied:span.start]...), with(pointer)...), span.end
		}
	}
	return append(out, value[copied:]...)
}

type span struct{ start, end int }

// leaves lists where a JSON text has values that are neither objects nor arrays.
func leaves(value []byte) iter.Seq2[string, span] {
	return func(yield func(string, span) bool) {
		d := jsontext.NewDecoder(bytes.NewReader(value), asReceived)
		for {
			container, members := d.StackIndex(d.StackDepth())
			kind := d.PeekKind()
			if kind == '{' || kind == '}' || kind == '[' || kind == ']' || container == '{' && members%2 == 0 {
				if _, err := d.ReadToken(); err != nil {
					return
				}
				continue
			}
			leaf, err := d.ReadValue()
			end := int(d.InputOffset())
			if err != nil || !yield(string(d.StackPointer()), span{end - len(leaf), end}) {
				return
			}
		}
	}
}
