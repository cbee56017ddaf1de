package webhook

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// member is a member of a JSON object, in the bytes that it came in.
type member struct {
	name       string
	quotedName []byte
	value      jsontext.Value
}

func newDecoder(value []byte) *jsontext.Decoder {
	// From a bytes.Buffer the decoder reads in place.
	return jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// children lists the members of an object or, without names, the items of an array. Other values have none. It
// copies no value, and expects valid JSON.
func children(value jsontext.Value) []member {
	kind := value.Kind()
	if kind != '{' && kind != '[' {
		return nil
	}
	decoder := newDecoder(value)
	next := func() ([]byte, error) {
		read, err := decoder.ReadValue()
		end := int(decoder.InputOffset())
		return value[end-len(read) : end : end], err
	}
	var members []member
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; {
		var m member
		if kind == '{' {
			m.quotedName, _ = next() // If this fails, so does the next read.
			m.name = scalarText(m.quotedName)
		}
		if m.value, err = next(); err == nil {
			members = append(members, m)
		}
	}
	return members
}

// lookUp finds the last member of that name, as JavaScript would. It returns nil if there is none.
func lookUp(members []member, name string) (value jsontext.Value) {
	for _, m := range members {
		if m.name == name {
			value = m.value
		}
	}
	return value
}

// scalarText is the text of a string, or a number or boolean as it is written.
func scalarText(value jsontext.Value) string {
	if value.Kind() != '"' {
		return string(value)
	}
	text, _ := jsontext.AppendUnquote(nil, value) // A lone surrogate is reported, and also replaced as browsers do.
	return string(text)
}

func objectOf(members []member) []byte {
	object := []byte{'{'}
	for i, m := range members {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(append(object, m.quotedName...), ':'), m.value...)
	}
	return append(object, '}')
}
