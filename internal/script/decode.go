package script

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/script/quickjs"
)

const (
	maxSafeInteger = 1<<53 - 1
	unsafeDigits   = 16 // the length of the shortest integer past that

	// longStringBytes is the length from which a string is made faster by build than by the engine's parser.
	longStringBytes = 256
)

// decode parses JSON, with a BigInt for each integer that is not safe as a number.
func (r *Script) decode(text []byte) (x value) {
	// Parsing makes no cycles, so looking for them as the value grows would be wasted.
	r.vm.WithoutCollection(func() {
		// The engine's parser is the faster one for all but long strings, where it is several times slower.
		if longInteger, inLongStrings := survey(text); longInteger || inLongStrings > 9*(len(text)-inLongStrings) {
			x = r.build(jsontext.NewDecoder(bytes.NewBuffer(text),
				jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
		} else {
			x = r.must(r.vm.ParseJSON(text))
		}
	})
	return x
}

// build makes the next value piece by piece, which is several times faster than JSON.parse with a reviver.
func (r *Script) build(d *jsontext.Decoder) value {
	v, kind := r.vm, d.PeekKind()
	if kind != '[' && kind != '{' {
		text, err := d.ReadValue()
		r.mustParse(err)
		if kind == '0' && isUnsafeInteger(text) {
			return r.enter(entryBigInt, v.NewString(string(text)))
		}
		if kind == '"' && len(text) >= longStringBytes {
			if content, ok := unquote(text); ok {
				return v.NewStringOfBytes(content)
			}
		}
		return r.must(v.ParseJSON(text))
	}

	_, err := d.ReadToken()
	r.mustParse(err)
	newContainer := v.NewObject
	if kind == '[' {
		newContainer = v.NewArray
	}
	container := r.must(newContainer())
	for i := 0; d.PeekKind() != ']' && d.PeekKind() != '}'; i++ {
		key := quickjs.Integer(i)
		if kind == '{' {
			key = r.build(d)
		}
		if !v.Define(container, key, r.build(d)) {
			r.failWithException()
		}
	}
	_, err = d.ReadToken()
	r.mustParse(err)
	return container
}

func (r *Script) mustParse(err error) {
	if err != nil {
		// The library's message would quote the value.
		panic(&End{Error: &Error{Type: "SyntaxError", Message: "the workflow was given a value that is not JSON"}})
	}
}

func isUnsafeInteger(number []byte) bool {
	if len(number) < unsafeDigits || bytes.ContainsAny(number, ".eE") {
		return false
	}
	n, err := strconv.ParseInt(string(number), 10, 64)
	return err != nil || n > maxSafeInteger || n < -maxSafeInteger
}

// unquote gives the UTF-8 of a JSON string. One with a lone surrogate has none.
func unquote(quoted []byte) (content []byte, ok bool) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], utf8.Valid(quoted)
	}
	content, err := jsontext.AppendUnquote(nil, quoted)
	return content, err == nil
}

// survey says whether JSON may have an integer that is not safe as a number. If not, it counts the bytes of its long
// strings.
func survey(json []byte) (longInteger bool, inLongStrings int) {
	digits, fraction := 0, false
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			start := i
			if i = closingQuote(json, i); i-start >= longStringBytes {
				inLongStrings += i - start
			}
		case c < '0' || c > '9':
			digits, fraction = 0, c == '.'
		case !fraction:
			if digits++; digits == unsafeDigits {
				return true, 0
			}
		}
	}
	return false, inLongStrings
}

// closingQuote finds the end of the string that opens at i.
func closingQuote(json []byte, i int) int {
	for {
		n := bytes.IndexByte(json[i+1:], '"')
		if n < 0 {
			return len(json)
		}
		i += 1 + n
		backslashes := 0
		for json[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}

// hasLongInteger is false if every integer in the JSON is sure to be safe as a number.
func hasLongInteger(json []byte) bool {
	found, _ := survey(json)
	return found
}
