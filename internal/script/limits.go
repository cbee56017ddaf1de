package script

import (
	"fmt"
	"strings"

	"modernc.org/libc"
)

const (
	limitExceededError = "LimitExceededError"

	maxErrorBytes     = 16 << 10 // of an uncaught error's message, and of its stack
	maxErrorTypeBytes = 255
)

func limitExceeded(stack, format string, args ...any) *End {
	return &End{Error: &Error{Type: limitExceededError, Message: fmt.Sprintf(format, args...), Stack: stack}}
}

func (r *Script) outOfTime(stack string) *End {
	return limitExceeded(stack, "workflow code ran for more than the limit of %s (--script-timeout) without awaiting "+
		"a call, timer or event; look for an endless loop, or move the work into a task", r.sandbox.limits.Time)
}

func (r *Script) outOfMemory(stack string) *End {
	return limitExceeded(stack, "workflow code needed more memory than the limit of %d bytes (--max-script-memory); "+
		"hold less data, or move the work into a task", r.sandbox.limits.MemoryBytes)
}

func outOfStack(stack string) *End {
	return limitExceeded(stack, "workflow code overflowed its call stack; look for endless recursion, or use a loop")
}

func (r *Script) tooDeep(what string) *End {
	return limitExceeded(r.where(), "%s is nested deeper than the limit of %d (--max-value-depth); flatten it",
		what, r.sandbox.limits.ValueDepth)
}

// interruptIfOverdue is polled by the engine while it runs bytecode or a regular expression.
func interruptIfOverdue(_ *libc.TLS, rt, _ uintptr) int32 {
	if v := vmOfRuntime(rt); v.overdue.CompareAndSwap(true, false) {
		panic(v.script.outOfTime(v.script.where()))
	}
	return 0
}

// readValue copies out the JSON of a value that is leaving, and halts the script if it is past a limit. It is named
// by what and name together.
func (r *Script) readValue(text value, what, name string) []byte {
	json, limits := read[[]byte](r.vm, text), &r.sandbox.limits
	if len(json) > limits.ValueBytes {
		panic(limitExceeded(r.where(),
			"%s is %d bytes, over the limit of %d (--max-value-size); pass a reference to the data instead",
			what+name, len(json), limits.ValueBytes))
	}
	if nestedDeeper(json, limits.ValueDepth) {
		panic(r.tooDeep(what + name))
	}
	return json
}

// cleanText makes text from workflow code valid UTF-8 of a bounded length.
func cleanText(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
