package script

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// cancelledError is the name of what a graceful cancel rejects commands with.
const cancelledError = "CancelledError"

// unreadableError begins what prelude/errors.js says when describing an error throws, as it does if memory is short.
const unreadableError = "the workflow threw a value that cannot be read"

// rejection is a rejected promise that nothing has handled yet. It owns its value.
type rejection struct {
	promise value
	order   int
}

// TrackRejection is a part of quickjs.Host.
func (v *vm) TrackRejection(promise, reason value, handled bool) {
	r := v.script
	switch _, known := r.unhandled[promise.Object()]; {
	case known && handled:
		delete(r.unhandled, promise.Object())
		v.Free(promise)
	case !handled && reason.Object() != r.stopSignal():
		if r.unhandled == nil {
			r.unhandled = map[object]rejection{}
		}
		r.rejections++
		r.unhandled[promise.Object()] = rejection{v.Dup(promise), r.rejections}
	}
}

// failOnUnhandled treats the rejections that nothing has handled as uncaught errors, the oldest first.
func (r *Script) failOnUnhandled() {
	if len(r.unhandled) == 0 {
		return
	}
	oldestFirst := func(a, b rejection) int { return cmp.Compare(a.order, b.order) }
	for _, u := range slices.SortedFunc(maps.Values(r.unhandled), oldestFirst) {
		if r.turn.End != nil || r.ending != nil && r.ending.err != nil && r.ending.err.Type != cancelledError {
			return
		}
		r.enter(entryUncaught, r.vm.Dup(u.promise.Object().Result()))
	}
}

// thrown reads what report gives in prelude/errors.js. It gives nil, and ends the turn, if the code ran out of
// something.
func (r *Script) thrown(args []value) *Error {
	e := &Error{
		Type:    r.vm.Text(args[0]),
		Message: r.vm.Text(args[1]),
		Stack:   cleanText(r.vm.Text(args[2]), maxErrorBytes),
		Command: args[3].Int(),
	}
	if end := r.exhausted(e); end != nil {
		r.turn.End = end
		return nil
	}
	// The prelude wrote this. It has the members Data and Cause.
	_ = json.Unmarshal([]byte(r.vm.Text(args[4])), e)
	for part := e; part != nil; part = part.Cause {
		part.Type = strings.Map(spaceForControl, cleanText(part.Type, maxErrorTypeBytes))
		part.Message = cleanText(part.Message, maxErrorBytes)
	}
	return e
}

func (r *Script) hostFail(args []value) value {
	e := r.thrown(args)
	if e == nil {
		return quickjs.Undefined
	}
	if !r.env.Cancelling {
		r.turn.End = &End{Error: e}
		return quickjs.Undefined
	}
	// The other branches go on cleaning up.
	if r.endFunction(quickjs.Undefined, false); r.ending.err == nil || r.ending.err.Type == cancelledError {
		r.ending.err = e
	}
	return quickjs.Undefined
}

// exhausted gives the end of a run whose error says that it ran out of something, or nil. The engine marks that by
// nothing but the error's name and text. With no memory left for an error, it throws null.
func (r *Script) exhausted(e *Error) *End {
	switch internal := e.Type == "InternalError"; {
	case e.Command != 0:
	case (internal || e.Type == "SyntaxError") && e.Message == "stack overflow":
		return outOfStack(e.Stack)
	case internal && (strings.HasPrefix(e.Message, "out of memory") || e.Message == "string too long"),
		r.vm.Refused() && (e.Message == "null" || strings.HasPrefix(e.Message, unreadableError)):
		return r.outOfMemory(e.Stack)
	case e.Type == "RangeError" && strings.HasPrefix(e.Message, "BigInt is too large"):
		return integerTooLong(e.Stack)
	}
	return nil
}

func spaceForControl(c rune) rune {
	if unicode.IsControl(c) {
		return ' '
	}
	return c
}
