package script

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"modernc.org/libc"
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

// trackRejection is told by the engine of each promise that is rejected with no handler, and if it later gets one.
func trackRejection(_ *libc.TLS, ctx uintptr, promise, reason value, handled int32, _ uintptr) {
	v := vmOfContext(ctx)
	r := v.script
	switch _, known := r.unhandled[objectOf(promise)]; {
	case known && handled != 0:
		delete(r.unhandled, objectOf(promise))
		v.free(promise)
	case handled == 0 && !r.isStop(reason):
		if r.unhandled == nil {
			r.unhandled = map[object]rejection{}
		}
		r.rejections++
		r.unhandled[objectOf(promise)] = rejection{v.keep(promise), r.rejections}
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
		r.enter(entryUncaught, r.vm.keep(objectOf(u.promise).promise().Fpromise_result))
	}
}

func (r *Script) hostFail(args []value) value {
	e := &Error{
		Type:    read(r.vm, args[0]),
		Message: read(r.vm, args[1]),
		Stack:   cleanText(read(r.vm, args[2]), maxErrorBytes),
		Command: toInt(args[3]),
	}
	if end := r.exhausted(e); end != nil {
		r.turn.End = end
		return undefined
	}
	// The prelude wrote this. It has the members Data and Cause.
	_ = json.Unmarshal([]byte(read(r.vm, args[4])), e)
	for part := e; part != nil; part = part.Cause {
		part.Type = strings.Map(spaceForControl, cleanText(part.Type, maxErrorTypeBytes))
		part.Message = cleanText(part.Message, maxErrorBytes)
	}
	if !r.env.Cancelling {
		r.turn.End = &End{Error: e}
		return undefined
	}
	// The other branches go on cleaning up.
	if r.endFunction(undefined, false); r.ending.err == nil || r.ending.err.Type == cancelledError {
		r.ending.err = e
	}
	return undefined
}

// exhausted gives the end of a run whose error says that it ran out of something, or nil. The engine marks that by
// nothing but the error's name and text. With no memory left for an error, it throws null.
func (r *Script) exhausted(e *Error) *End {
	switch internal := e.Type == "InternalError"; {
	case e.Command != 0:
	case (internal || e.Type == "SyntaxError") && e.Message == "stack overflow":
		return outOfStack(e.Stack)
	case internal && (strings.HasPrefix(e.Message, "out of memory") || e.Message == "string too long"),
		r.vm.refused && (e.Message == "null" || strings.HasPrefix(e.Message, unreadableError)):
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
