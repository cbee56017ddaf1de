package script

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	qjs "modernc.org/libquickjs"
)

// This file is the part of the encoder that deals with the objects which JSON.stringify would empty or mangle.

const maxPathStepBytes = 64

// notJSON is a value that cannot leave the workflow.
type notJSON struct {
	what, advice string
	path         []string // to it, innermost step first
}

func (n *notJSON) Error() string { return n.message("") }

// message says what is wrong, and where if it is given the name of the whole value.
func (n *notJSON) message(whole string) string {
	place := whole
	if len(n.path) > 0 && whole != "" {
		steps := slices.Clone(n.path)
		slices.Reverse(steps)
		place = "at " + strings.TrimPrefix(strings.Join(steps, ""), ".") + " in " + whole
	}
	if place != "" {
		place = " (" + place + ")"
	}
	return n.what + " is not a JSON value and cannot leave the workflow" + place + "; " + n.advice
}

// within adds a step to the path of a value that was refused.
func within(err error, step string) error {
	if refused, ok := errors.AsType[*notJSON](err); ok {
		refused.path = append(refused.path, step)
	}
	return err
}

var identifier = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)

func memberStep(name string) string {
	if name = cleanText(name, maxPathStepBytes); identifier.MatchString(name) {
		return "." + name
	}
	return "[" + strconv.Quote(name) + "]"
}

func (e *encoder) refuse(what, advice string) error {
	if !e.forLog {
		return &notJSON{what: what, advice: advice}
	}
	e.out, _ = jsontext.AppendQuote(e.out, "("+what+"; "+advice+")") // Invalid UTF-8 is mended as well as reported.
	return nil
}

// strict reports whether a value that would be emptied is refused. Engine version 1 left it to JSON's rules.
func (e *encoder) strict() bool { return e.script.env.EngineVersion > 1 && e.inError == 0 }

func isInvalidDate(x value) bool {
	date := objectOf(x)
	return date.class() == qjs.EJS_CLASS_DATE &&
		math.IsNaN(toNumber(*at[value](uintptr(date) + unsafe.Offsetof(qjs.TJSObject{}.Fu))))
}

// instance writes an object that is not an array.
func (e *encoder) instance(x value) error {
	switch class := objectOf(x).class(); {
	case class == qjs.EJS_CLASS_OBJECT, class == qjs.EJS_CLASS_ERROR, class == qjs.EJS_CLASS_PROXY,
		class == qjs.EJS_CLASS_MODULE_NS, e.script.env.EngineVersion == 1:
	case class == qjs.EJS_CLASS_SET, class == qjs.EJS_CLASS_MAP:
		return e.collection(x)
	case !e.strict():
	case class == qjs.EJS_CLASS_REGEXP:
		return e.refuse("a RegExp", "use its source instead")
	default:
		name, _ := e.hiddenClass(x)
		return e.refuse(name, "turn it into an array or a string first")
	}
	return e.object(x)
}

func (e *encoder) collection(x value) error {
	plain := e.call(e.script.prelude.entry(e.vm, entryPlain), e.keep(x))
	err := e.plainCollection(x, plain)
	e.free(plain)
	return err
}

// plainCollection writes a Map or Set, given what the prelude made of it.
func (e *encoder) plainCollection(x, plain value) error {
	switch {
	case isException(plain):
		return errThrown
	case !isUndefined(plain) && e.hasStrayMembers(x) && e.countMembers(plain, enumerableNames) == 0:
		return e.refuse("an empty Map or Set with named members", "fill it with set(key, value) or add(value)")
	case objectOf(plain).class() == qjs.EJS_CLASS_ARRAY:
		return e.array(plain)
	case !isUndefined(plain):
		return e.object(plain)
	case !e.strict():
		return e.object(x)
	}
	return e.refuse("a Map with a key that is not a string", "use [...map] for a list of its pairs")
}

// hiddenClass names an object's class, and reports whether the object may hold data that is in no enumerable member.
func (e *encoder) hiddenClass(x value) (name string, hidden bool) {
	privateFields := e.countMembers(x, qjs.MJS_GPN_PRIVATE_MASK)
	class := e.script.enter(entryHiddenClass, e.keep(x), boolean(privateFields > 0))
	if isUndefined(class) {
		return "an object of this class", false
	}
	name = cleanText(read(e.vm, class), maxPathStepBytes)
	e.free(class)
	return "an object of class " + name, true
}

const enumerableNames = qjs.MJS_GPN_STRING_MASK | qjs.MJS_GPN_ENUM_ONLY

// hasStrayMembers reports whether a collection was filled as an object is, by x[name] = value, and must be refused.
func (e *encoder) hasStrayMembers(x value) bool {
	return e.strict() && e.countMembers(x, enumerableNames) > 0
}

func (e *encoder) countMembers(x value, kinds int32) uint32 {
	results := e.tls.Alloc(16)
	defer e.tls.Free(16)
	if qjs.XJS_GetOwnPropertyNames(e.tls, e.ctx, results, results+8, x, kinds) < 0 {
		e.script.failWithException()
	}
	count := *at[uint32](results + 8)
	qjs.XJS_FreePropertyEnum(e.tls, e.ctx, *at[uintptr](results), count)
	return count
}
