package webhook

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/journal"
)

// emptyBrackets, escaped, end the name of a list in PHP and Rails.
const emptyBrackets = "%5B%5D"

// form writes JSON members as a form or a query, in order, with nesting in brackets: items[0][price]=100.
type form struct {
	// limit bounds the text, which repeats a name for every value under it and so can be far longer than the JSON.
	limit    int
	tooLong  func() *journal.Error
	skipNull bool
	repeat   bool // as ArraysRepeat says
	text     []byte
}

func (f *form) addAll(members []member) *journal.Error {
	for _, m := range members {
		if failure := f.add([]byte(url.QueryEscape(m.name)), newDecoder(m.value)); failure != nil {
			return failure
		}
	}
	return nil
}

// add writes the decoder's next value under an escaped name.
func (f *form) add(name []byte, decoder *jsontext.Decoder) *journal.Error {
	kind := decoder.PeekKind()
	if kind == '{' || kind == '[' {
		return f.addNested(name, decoder)
	}
	value, err := decoder.ReadValue()
	switch {
	case err != nil:
		return journal.Errorf(InvalidInputError, "the input is not JSON")
	case kind == 'n' && f.skipNull:
		return nil
	case kind == 'n':
		value = nil
	}
	if len(f.text) > 0 {
		f.text = append(f.text, '&')
	}
	f.text = append(append(append(f.text, name...), '='), url.QueryEscape(scalarText(value))...)
	if len(f.text) > f.limit {
		return f.tooLong()
	}
	return nil
}

func (f *form) addNested(name []byte, decoder *jsontext.Decoder) *journal.Error {
	isObject := decoder.PeekKind() == '{'
	listed := bytes.HasSuffix(name, []byte(emptyBrackets))
	_, _ = decoder.ReadToken() // The bracket has been seen.
	for i := 0; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; i++ {
		key, suffix := strconv.Itoa(i), ""
		// Without its index, an object or an array could not be told from the next.
		if kind := decoder.PeekKind(); !isObject && (listed || f.repeat && kind != '{' && kind != '[') {
			if failure := f.add(name, decoder); failure != nil {
				return failure
			}
			continue
		}
		if isObject {
			quoted, _ := decoder.ReadValue() // A failure leaves no name.
			if key = scalarText(quoted); strings.HasSuffix(key, "[]") {
				key, suffix = strings.TrimSuffix(key, "[]"), emptyBrackets
			}
			// Servers look for brackets after unescaping, so such a name would change the nesting.
			if key == "" || strings.ContainsAny(key, "[]") {
				return journal.Errorf(InvalidInputError,
					"the input has a nested member whose name is empty or holds [ or ], which a form or query cannot carry")
			}
		}
		// Growing name itself lets siblings share one buffer.
		nested := append(append(append(name, "%5B"...), url.QueryEscape(key)...), "%5D"...)
		nested = append(nested, suffix...)
		if name = nested[:len(name)]; len(nested) > f.limit {
			return f.tooLong()
		}
		if failure := f.add(nested, decoder); failure != nil {
			return failure
		}
	}
	_, _ = decoder.ReadToken()
	return nil
}
