package script

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/satay-go/satay/internal/script/quickjs"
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
	err := e.element(e.Dup(x), func() value { return e.NewString("") })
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
	if x.Object().IsInvalidDate() && e.strict() {
		e.Free(x)
		return e.refuse("an invalid Date", "check the text that it was made from")
	}
	if x.Type() == quickjs.TypeObject {
		x = e.simplify(x, key)
	}
	err := e.simpleValue(x)
	e.Free(x)
	return err
}

func (e *encoder) simpleValue(x value) error {
	switch x.Type() {
	case quickjs.TypeException:
		return errThrown
	case quickjs.TypeNull:
		e.out = append(e.out, "null"...)
	case quickjs.TypeBool:
		e.out = strconv.AppendBool(e.out, x.Bool())
	case quickjs.TypeInt:
		e.out = strconv.AppendInt(e.out, int64(x.Int()), 10)
	case quickjs.TypeFloat:
		if f := x.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return e.nonFinite(x)
		}
		e.out = append(e.out, e.Text(x)...)
	case quickjs.TypeBigInt:
		e.out = append(e.out, e.Text(x)...)
	case quickjs.TypeString:
		e.quote(x)
	case quickjs.TypeSymbol:
		if e.strict() {
			return e.refuse("a Symbol", "use a string instead")
		}
	case quickjs.TypeObject:
		return e.container(x)
	}
	return nil
}

// simplify takes an object over and gives what stands for it: the result of its toJSON, or the primitive in its box.
func (e *encoder) simplify(x value, key func() value) value {
	method := e.Get(x, quickjs.AtomToJSON)
	if method.IsException() {
		e.Free(x)
		return method
	}
	if e.IsFunction(method) {
		object := x
		x = e.CallMethod(method, object, key())
		e.Free(object)
	}
	e.Free(method)
	switch x.Object().Class() {
	case quickjs.ClassNumber, quickjs.ClassString, quickjs.ClassBoolean, quickjs.ClassBigInt:
		box := x
		x = e.ValueOf(box)
		e.Free(box)
	}
	return x
}

func (e *encoder) nonFinite(x value) error {
	if e.forLog {
		e.quote(x)
		return nil
	}
	return e.refuse(e.Text(x), "use null or a string instead")
}

func (e *encoder) container(x value) error {
	switch {
	case e.IsFunction(x):
		return nil
	case x.Object().Class() == quickjs.ClassRawJSON:
		text := e.GetNamed(x, "rawJSON")
		e.out = append(e.out, cleanText(e.Text(text), math.MaxInt)...)
		e.Free(text)
		return nil
	case x.Object().Class() == quickjs.ClassPromise:
		return e.refuse("a Promise", "await it, or use Promise.all for many")
	case slices.Contains(e.path, x):
		return &notJSON{what: "a circular structure", advice: "break the cycle"}
	case len(e.path) == e.maxDepth:
		return errTooDeep
	}
	e.path = append(e.path, x)
	defer func() { e.path = e.path[:len(e.path)-1] }()
	switch isArray, ok := e.IsArray(x); {
	case !ok:
		return errThrown
	case isArray:
		return e.array(x)
	}
	return e.instance(x)
}

func (e *encoder) array(x value) error {
	length := e.Get(x, quickjs.AtomLength)
	if length.IsException() {
		return errThrown
	}
	if length.Int() == 0 && e.hasStrayMembers(x) {
		return e.refuse("an array with named members and no items", "make it with {} instead of []")
	}
	e.out = append(e.out, '[')
	for i := range length.Int() {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		key := func() value { return e.NewString(strconv.Itoa(i)) }
		if err := e.element(e.GetIndex(x, uint32(i)), key); err != nil {
			return within(err, "["+strconv.Itoa(i)+"]")
		}
	}
	e.out = append(e.out, ']')
	return nil
}

func (e *encoder) object(x value) error {
	names, ok := e.OwnNames(x, quickjs.EnumerableNames)
	if !ok {
		return errThrown
	}
	err := e.members(x, names)
	e.FreeNames(names)
	return err
}

func (e *encoder) members(x value, names quickjs.Names) error {
	var first []quickjs.Atom
	if x.Object().Class() == quickjs.ClassError {
		first = []quickjs.Atom{quickjs.AtomName, quickjs.AtomMessage}
		e.inError++
		defer func() { e.inError-- }()
	} else if names.Len() == 0 && e.strict() {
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
	for i := range names.Len() {
		if slices.Contains(first, names.At(i)) {
			continue
		}
		if err := e.member(x, names.At(i)); err != nil {
			return err
		}
	}
	e.out = append(e.out, '}')
	return nil
}

func (e *encoder) member(object value, atom quickjs.Atom) error {
	name := e.AtomString(atom)
	if name.IsException() {
		return errThrown
	}
	err := e.namedMember(object, atom, name)
	e.Free(name)
	return err
}

func (e *encoder) namedMember(object value, atom quickjs.Atom, name value) error {
	start := len(e.out)
	if e.out[start-1] != '{' {
		e.out = append(e.out, ',')
	}
	e.quote(name)
	e.out = append(e.out, ':')
	before := len(e.out)
	if err := e.value(e.Get(object, atom), func() value { return e.Dup(name) }); err != nil {
		return within(err, memberStep(e.Text(name)))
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

// plain says which bytes need no escape, and begin no surrogate.
var plain = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= ' ' && c != '"' && c != '\\' && c != 0xed
	}
	return table
}()

// plainPrefix is how many of the first bytes of text are plain.
func plainPrefix(text []byte) int {
	for i, c := range text {
		if !plain[c] {
			return i
		}
	}
	return len(text)
}

// quote writes a string. Go's JSON libraries cannot, as they replace lone surrogates. It leaves off past the limit.
func (e *encoder) quote(s value) {
	text := e.BorrowText(s)
	e.out = append(slices.Grow(e.out, min(len(text), e.maxBytes)+closingBytes), '"')
	for i := 0; i < len(text) && len(e.out) <= e.maxBytes; i++ {
		switch c := text[i]; {
		case plain[c]:
			n := plainPrefix(text[i:min(len(text), i+1+e.maxBytes-len(e.out))])
			e.out = append(e.out, text[i:i+n]...)
			i += n - 1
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
	e.ReleaseText(text)
}
