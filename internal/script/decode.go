package script

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/script/quickjs"
)

const (
	maxSafeInteger = 1<<53 - 1
	unsafeDigits   = 16 // the length of the shortest integer past that
)

// decode parses JSON, with a BigInt for each integer that is not safe as a number.
func (r *Script) decode(text []byte) (x value) {
	// Parsing makes no cycles, so looking for them as the value grows would be wasted.
	r.vm.WithoutCollection(func() {
		if hasLongInteger(text) {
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

// hasLongInteger is false if every integer in the JSON is sure to be safe as a number.
func hasLongInteger(json []byte) bool {
	digits, fraction, quoted := 0, false, false
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c < '0' || c > '9':
			digits, fraction = 0, c == '.'
		case !fraction:
			if digits++; digits == unsafeDigits {
				return true
			}
		}
	}
	return false
}
