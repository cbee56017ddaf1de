package script

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	qjs "modernc.org/libquickjs"
)

const (
	maxSafeInteger = 1<<53 - 1
	unsafeDigits   = 16 // the length of the shortest integer past that
)

// decode parses JSON, with a BigInt for each integer that is not safe as a number.
func (r *Script) decode(text []byte) value {
	// Parsing makes no cycles, so looking for them as the value grows would be wasted.
	rt := r.vm.runtime()
	threshold := rt.Fmalloc_gc_threshold
	rt.Fmalloc_gc_threshold = ^qjs.Tsize_t(0)
	var x value
	if hasLongInteger(text) {
		x = r.build(jsontext.NewDecoder(bytes.NewBuffer(text),
			jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
	} else {
		x = r.parse(text)
	}
	rt.Fmalloc_gc_threshold = threshold
	return x
}

// parse is the engine's own parser, which rounds long integers.
func (r *Script) parse(text []byte) value {
	v := r.vm
	p := cString(v, text)
	x := r.must(qjs.XJS_ParseJSON(v.tls, v.ctx, p, qjs.Tsize_t(len(text)), p+uintptr(len(text))))
	v.freeBytes(p)
	return x
}

// build makes the next value piece by piece, which is several times faster than JSON.parse with a reviver.
func (r *Script) build(d *jsontext.Decoder) value {
	v, kind := r.vm, d.PeekKind()
	if kind != '[' && kind != '{' {
		text, err := d.ReadValue()
		r.mustParse(err)
		if kind == '0' && isUnsafeInteger(text) {
			return r.enter(entryBigInt, newString(v, []byte(text)))
		}
		return r.parse(text)
	}

	_, err := d.ReadToken()
	r.mustParse(err)
	newContainer := qjs.XJS_NewObject
	if kind == '[' {
		newContainer = qjs.XJS_NewArray
	}
	container := r.must(newContainer(v.tls, v.ctx))
	for i := 0; d.PeekKind() != ']' && d.PeekKind() != '}'; i++ {
		key := integer(i)
		if kind == '{' {
			key = r.build(d)
		}
		if qjs.XJS_DefinePropertyValueValue(v.tls, v.ctx, container, key, r.build(d), qjs.MJS_PROP_C_W_E) < 0 {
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
