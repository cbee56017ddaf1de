package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"unicode"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Volatile is the parts of a JSON value that came from the clock or from random numbers, each under its JSON pointer.
type Volatile map[string]VolatilePart

// VolatilePart is a string, number or literal as it first was.
type VolatilePart struct {
	Text json.RawMessage `json:"text"`
	// Head and Tail are how many bytes at either end of a string's text do not vary, as in "sent at " before a time.
	Head int `json:"head,omitempty"`
	Tail int `json:"tail,omitempty"`
}

// fixedEnds gives what is left of a text without its varying middle.
func (p VolatilePart) fixedEnds(text []byte) string {
	if len(text) < p.Head+p.Tail {
		return string(text)
	}
	return string(text[:p.Head]) + string(text[len(text)-p.Tail:])
}

// Add notes the parts of value that differ in other.
func (v Volatile) Add(value, other []byte) {
	others := map[string][]byte{}
	for pointer, span := range leaves(other) {
		others[pointer] = other[span.start:span.end]
	}
	for pointer, span := range leaves(value) {
		text := value[span.start:span.end]
		if others[pointer] == nil || bytes.Equal(text, others[pointer]) {
			continue
		}
		part := VolatilePart{Text: bytes.Clone(text)}
		if text[0] == '"' {
			part.Head, part.Tail = commonEnds(text, others[pointer])
		}
		if known, ok := v[pointer]; ok {
			part.Head, part.Tail = min(part.Head, known.Head), min(part.Tail, known.Tail)
		}
		v[pointer] = part
	}
}

// commonEnds counts the bytes that two texts share at each end, in whole words: two times may begin alike by chance.
func commonEnds(a, b []byte) (head, tail int) {
	inWord := func(c byte) bool { return c >= 0x80 || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) }
	shorter := min(len(a), len(b))
	for i := 0; i < shorter && a[i] == b[i]; i++ {
		if !inWord(a[i]) {
			head = i + 1
		}
	}
	for i := 1; i <= shorter-head && a[len(a)-i] == b[len(b)-i]; i++ {
		if !inWord(a[len(a)-i]) {
			tail = i
		}
	}
	return head, tail
}

// Shape is the same for two sets of parts that Blank treats alike.
func (v Volatile) Shape() string {
	var shape []byte
	for _, pointer := range slices.Sorted(maps.Keys(v)) {
		shape = fmt.Appendf(shape, "%q %d %d ", pointer, v[pointer].Head, v[pointer].Tail)
	}
	return string(shape)
}

// Blank gives a value in which each part is replaced by a digest of what does not vary in it.
func (v Volatile) Blank(value []byte) []byte {
	return v.replace(value, func(p VolatilePart, text []byte) []byte {
		return strconv.AppendQuote(nil, Digest(p.fixedEnds(text)))
	})
}

// Restore gives a value with each part as it first was, unless more has changed in it than its varying middle.
func (v Volatile) Restore(value []byte) []byte {
	return v.replace(value, func(p VolatilePart, text []byte) []byte {
		if p.fixedEnds(text) != p.fixedEnds(p.Text) {
			return text
		}
		return p.Text
	})
}

func (v Volatile) replace(value []byte, with func(p VolatilePart, text []byte) []byte) []byte {
	if len(v) == 0 {
		return value
	}
	var out []byte
	copied := 0
	for pointer, span := range leaves(value) {
		if part, ok := v[pointer]; ok {
			out = append(append(out, value[copied:span.start]...), with(part, value[span.start:span.end])...)
			copied = span.end
		}
	}
	return append(out, value[copied:]...)
}

// asReceived admits all the JSON that users' values may be.
var asReceived = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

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
