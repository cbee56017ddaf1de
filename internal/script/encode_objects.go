package script

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/script/quickjs"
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

// instance writes an object that is not an array.
func (e *encoder) instance(x value) error {
	switch class := x.Object().Class(); {
	case class == quickjs.ClassObject, class == quickjs.ClassError, class == quickjs.ClassProxy,
		class == quickjs.ClassNamespace, e.script.env.EngineVersion == 1:
	case class == quickjs.ClassSet, class == quickjs.ClassMap:
		return e.collection(x)
	case !e.strict():
	case class == quickjs.ClassRegExp:
		return e.refuse("a RegExp", "use its source instead")
	default:
		name, _ := e.hiddenClass(x)
		return e.refuse(name, "turn it into an array or a string first")
	}
	return e.object(x)
}

func (e *encoder) collection(x value) error {
	plain := e.Call(e.script.prelude.entry(e.vm, entryPlain), e.Dup(x))
	err := e.plainCollection(x, plain)
	e.Free(plain)
	return err
}

// plainCollection writes a Map or Set, given what the prelude made of it.
func (e *encoder) plainCollection(x, plain value) error {
	switch {
	case plain.IsException():
		return errThrown
	case !plain.IsUndefined() && e.hasStrayMembers(x) && e.countMembers(plain, quickjs.EnumerableNames) == 0:
		return e.refuse("an empty Map or Set with named members", "fill it with set(key, value) or add(value)")
	case plain.Object().Class() == quickjs.ClassArray:
		return e.array(plain)
	case !plain.IsUndefined():
		return e.object(plain)
	case !e.strict():
		return e.object(x)
	}
	return e.refuse("a Map with a key that is not a string", "use [...map] for a list of its pairs")
}

// hiddenClass names an object's class, and reports whether the object may hold data that is in no enumerable member.
func (e *encoder) hiddenClass(x value) (name string, hidden bool) {
	privateFields := e.countMembers(x, quickjs.PrivateNames)
	class := e.script.enter(entryHiddenClass, e.Dup(x), quickjs.Boolean(privateFields > 0))
	if class.IsUndefined() {
		return "an object of this class", false
	}
	name = cleanText(e.Text(class), maxPathStepBytes)
	e.Free(class)
	return "an object of class " + name, true
}

// hasStrayMembers reports whether a collection was filled as an object is, by x[name] = value, and must be refused.
func (e *encoder) hasStrayMembers(x value) bool {
	return e.strict() && e.countMembers(x, quickjs.EnumerableNames) > 0
}

func (e *encoder) countMembers(x value, kinds quickjs.NameKinds) int {
	names, ok := e.OwnNames(x, kinds)
	if !ok {
		e.script.failWithException()
	}
	e.FreeNames(names)
	return names.Len()
}
