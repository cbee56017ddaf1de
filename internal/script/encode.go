package script

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unsafe"

	qjs "modernc.org/libquickjs"
)

// Why a value could not be encoded.
var (
	errTooLarge = errors.New("too large")
	errTooDeep  = errors.New("too deep")
	errThrown   = errors.New("an exception is pending")
)

// encoder writes a value as JSON.stringify would, except that a BigInt is its digits, an Error keeps its name and
// message, a Set is an array, a Map is an object, and what would be emptied or mangled is refused. JSON.stringify can
// do that only with a replacer, which is too slow for a large value, and it cannot stop at a limit.
type encoder struct {
	*vm
	maxBytes, maxDepth int
	forLog             bool // write as a string what would be refused

	out     []byte
	path    []value // the arrays and objects that are open
	inError int     // how many of them are errors, whose members are written as well as they can be
}

func (e *encoder) encode(x value) ([]byte, error) {
	e.out = make([]byte, 0, 64)
	err := e.element(e.keep(x), func() value { return newString(e.vm, "") })
	return e.out, err
}

// element takes x over and writes it, or null if it has no JSON form.
func (e *encoder) element(x value, key func() value) error {
	before := len(e.out)
	if err := e.value(x, key); err != nil {
		return err
	}
	if len(e.out) == before {
		e.out = append(e.out, "null"...)
	}
	if len(e.out) > e.maxBytes {
		return errTooLarge
	}
	return nil
}

// value takes x over and writes it, or nothing if it has no JSON form. key is called only to give toJSON its argument.
func (e *encoder) value(x value, key func() value) error {
	if isInvalidDate(x) && e.strict() {
		e.free(x)
		return e.refuse("an invalid Date", "check the text that it was made from")
	}
	if x.Ftag == qjs.EJS_TAG_OBJECT {
		x = e.simplify(x, key)
	}
	err := e.simpleValue(x)
	e.free(x)
	return err
}

func (e *encoder) simpleValue(x value) error {
	switch x.Ftag {
	case qjs.EJS_TAG_EXCEPTION:
		return errThrown
	case qjs.EJS_TAG_NULL:
		e.out = append(e.out, "null"...)
	case qjs.EJS_TAG_BOOL:
		e.out = strconv.AppendBool(e.out, toBool(x))
	case qjs.EJS_TAG_INT:
		e.out = strconv.AppendInt(e.out, int64(toInt(x)), 10)
	case qjs.EJS_TAG_FLOAT64:
		if f := toNumber(x); math.IsNaN(f) || math.IsInf(f, 0) {
			return e.nonFinite(x)
		}
		e.out = append(e.out, read(e.vm, x)...)
	case qjs.EJS_TAG_BIG_INT, qjs.EJS_TAG_SHORT_BIG_INT:
		e.out = append(e.out, read(e.vm, x)...)
	case qjs.EJS_TAG_STRING, qjs.EJS_TAG_STRING_ROPE:
		e.quote(x)
	case qjs.EJS_TAG_SYMBOL:
		if e.strict() {
			return e.refuse("a Symbol", "use a string instead")
		}
	case qjs.EJS_TAG_OBJECT:
		return e.container(x)
	}
	return nil
}

// simplify takes an object over and gives what stands for it: the result of its toJSON, or the primitive in its box.
func (e *encoder) simplify(x value, key func() value) value {
	method := qjs.XGetProperty(e.tls, e.ctx, x, qjs.EJS_ATOM_toJSON)
	if isException(method) {
		e.free(x)
		return method
	}
	if qjs.XJS_IsFunction(e.tls, e.ctx, method) != 0 {
		object := x
		x = e.callMethod(method, object, key())
		e.free(object)
	}
	e.free(method)
	switch qjs.XJS_GetClassID(e.tls, x) {
	case qjs.EJS_CLASS_NUMBER, qjs.EJS_CLASS_STRING, qjs.EJS_CLASS_BOOLEAN, qjs.EJS_CLASS_BIG_INT:
		box := x
		x = qjs.XJS_Invoke(e.tls, e.ctx, box, qjs.EJS_ATOM_valueOf, 0, 0)
		e.free(box)
	}
	return x
}

func (e *encoder) nonFinite(x value) error {
	if e.forLog {
		e.quote(x)
		return nil
	}
	return e.refuse(read(e.vm, x), "use null or a string instead")
}

func (e *encoder) container(x value) error {
	switch {
	case qjs.XJS_IsFunction(e.tls, e.ctx, x) != 0:
		return nil
	case qjs.XJS_GetClassID(e.tls, x) == qjs.EJS_CLASS_RAWJSON:
		text := e.property(x, "rawJSON")
		e.out = append(e.out, cleanText(read(e.vm, text), math.MaxInt)...)
		e.free(text)
		return nil
	case qjs.XJS_GetClassID(e.tls, x) == qjs.EJS_CLASS_PROMISE:
		return e.refuse("a Promise", "await it, or use Promise.all for many")
	case slices.Contains(e.path, x):
		return &notJSON{what: "a circular structure", advice: "break the cycle"}
	case len(e.path) == e.maxDepth:
		return errTooDeep
	}
	e.path = append(e.path, x)
	defer func() { e.path = e.path[:len(e.path)-1] }()
	switch isArray := qjs.XJS_IsArray(e.tls, e.ctx, x); {
	case isArray < 0:
		return errThrown
	case isArray > 0:
		return e.array(x)
	}
	return e.instance(x)
}

func (e *encoder) array(x value) error {
	length := qjs.XGetProperty(e.tls, e.ctx, x, qjs.EJS_ATOM_length)
	if isException(length) {
		return errThrown
	}
	if toInt(length) == 0 && e.hasStrayMembers(x) {
		return e.refuse("an array with named members and no items", "make it with {} instead of []")
	}
	e.out = append(e.out, '[')
	for i := range toInt(length) {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		key := func() value { return newString(e.vm, strconv.Itoa(i)) }
		if err := e.element(qjs.XJS_GetPropertyUint32(e.tls, e.ctx, x, uint32(i)), key); err != nil {
			return within(err, "["+strconv.Itoa(i)+"]")
		}
	}
	e.out = append(e.out, ']')
	return nil
}

func (e *encoder) object(x value) error {
	results := e.tls.Alloc(16)
	defer e.tls.Free(16)
	if qjs.XJS_GetOwnPropertyNames(e.tls, e.ctx, results, results+8, x, enumerableNames) < 0 {
		return errThrown
	}
	table, count := *at[uintptr](results), *at[uint32](results + 8)
	err := e.members(x, unsafe.Slice(at[qjs.TJSPropertyEnum](table), count))
	qjs.XJS_FreePropertyEnum(e.tls, e.ctx, table, count)
	return err
}

func (e *encoder) members(x value, names []qjs.TJSPropertyEnum) error {
	var first []qjs.TJSAtom
	if qjs.XJS_IsError(e.tls, e.ctx, x) != 0 {
		first = []qjs.TJSAtom{qjs.EJS_ATOM_name, qjs.EJS_ATOM_message}
		e.inError++
		defer func() { e.inError-- }()
	} else if len(names) == 0 && e.strict() {
		if class, hidden := e.hiddenClass(x); hidden {
			return e.refuse(class, "give its class a toJSON method, or copy its data into a plain object")
		}
	}
	e.out = append(e.out, '{')
	for _, name := range first {
		if err := e.member(x, name); err != nil {
			return err
		}
	}
	for _, own := range names {
		if slices.Contains(first, own.Fatom) {
			continue
		}
		if err := e.member(x, own.Fatom); err != nil {
			return err
		}
	}
	e.out = append(e.out, '}')
	return nil
}

func (e *encoder) member(object value, atom qjs.TJSAtom) error {
	name := qjs.XJS_AtomToString(e.tls, e.ctx, atom)
	if isException(name) {
		return errThrown
	}
	err := e.namedMember(object, atom, name)
	e.free(name)
	return err
}

func (e *encoder) namedMember(object value, atom qjs.TJSAtom, name value) error {
	start := len(e.out)
	if e.out[start-1] != '{' {
		e.out = append(e.out, ',')
	}
	e.quote(name)
	e.out = append(e.out, ':')
	before := len(e.out)
	if err := e.value(qjs.XGetProperty(e.tls, e.ctx, object, atom), func() value { return e.keep(name) }); err != nil {
		return within(err, memberStep(read(e.vm, name)))
	}
	if len(e.out) == before {
		e.out = e.out[:start]
	}
	if len(e.out) > e.maxBytes {
		return errTooLarge
	}
	return nil
}

var shortEscapes = [...]byte{'\b': 'b', '\t': 't', '\n': 'n', '\f': 'f', '\r': 'r', '"': '"', '\\': '\\'}

// closingBytes is room for the quotes and brackets after a string, so that they do not have a long one copied.
const closingBytes = 32

// plain reports whether a byte needs no escape, and begins no surrogate.
func plain(c byte) bool { return c >= ' ' && c != '"' && c != '\\' && c != 0xed }

// quote writes a string. Go's JSON libraries cannot, as they replace lone surrogates. It leaves off past the limit.
func (e *encoder) quote(s value) {
	text := e.borrow(s)
	e.out = append(slices.Grow(e.out, min(len(text), e.maxBytes)+closingBytes), '"')
	for i := 0; i < len(text) && len(e.out) <= e.maxBytes; i++ {
		switch c := text[i]; {
		case plain(c):
			start, end := i, min(len(text), i+1+e.maxBytes-len(e.out))
			for i+1 < end && plain(text[i+1]) {
				i++
			}
			e.out = append(e.out, text[start:i+1]...)
		case c == 0xed && text[i+1] >= 0xa0:
			e.out = fmt.Appendf(e.out, `\u%04x`, 0xd000|int(text[i+1]&0x3f)<<6|int(text[i+2]&0x3f))
			i += 2
		case c == 0xed:
			e.out = append(e.out, c)
		case shortEscapes[c] != 0:
			e.out = append(e.out, '\\', shortEscapes[c])
		default:
			e.out = fmt.Appendf(e.out, `\u%04x`, c)
		}
	}
	e.out = append(e.out, '"')
	e.giveBack(text)
}
