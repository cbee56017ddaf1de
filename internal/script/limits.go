package script

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

const (
	limitExceededError = "LimitExceededError"

	// These bound what is copied out of the sandbox. A run's error is cut to size later, once secrets are out of it.
	maxErrorBytes     = 16 << 10 // of an uncaught error's message, and of its stack
	maxErrorTypeBytes = 255

	// replayFactor lengthens the time limit of a replayed turn, so that a slower machine does not fail a healthy run.
	replayFactor = 10
)

func (r *Script) timeLimit() time.Duration {
	if r.env.Replaying || r.history != nil && r.history.repeating {
		return min(r.sandbox.limits.Time, math.MaxInt64/replayFactor) * replayFactor
	}
	return r.sandbox.limits.Time
}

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

func integerTooLong(stack string) *End {
	return limitExceeded(stack, "an integer is over the engine's limit of about 300,000 digits; pass it as a string")
}

// Poll is a part of quickjs.Host. It is where a long turn waits for others, and where an overdue one is stopped.
func (v *vm) Poll() {
	if v.mustYield.CompareAndSwap(true, false) && v.script.sandbox.workers.yieldSlot(v.worker) {
		panic(v.script.outOfTime(v.script.where()))
	}
}

// encode gives the JSON of a value that is leaving, or false with an exception pending. It halts the script if the
// value is past a limit. what names it.
func (r *Script) encode(x value, what func() string) ([]byte, bool) {
	limits := &r.sandbox.limits
	e := encoder{vm: r.vm, maxBytes: limits.ValueBytes, maxDepth: limits.ValueDepth}
	json, err := e.encode(x)
	switch refused, isRefused := errors.AsType[*notJSON](err); {
	case isRefused:
		whole := what()
		if r.env.EngineVersion == 1 {
			whole = "" // Code can catch the error, and must be given the same message at every replay.
		}
		r.vm.Throw(r.enter(entryTypeError, r.vm.NewString(refused.message(whole))))
	case errors.Is(err, errTooLarge):
		panic(limitExceeded(r.where(),
			"%s is over the limit of %d bytes (--max-value-size); pass a reference to the data instead",
			what(), limits.ValueBytes))
	case errors.Is(err, errTooDeep):
		panic(limitExceeded(r.where(),
			"%s is nested deeper than the limit of %d (--max-value-depth); flatten it", what(), limits.ValueDepth))
	}
	return json, err == nil
}

// cleanText makes text from workflow code valid UTF-8 of a bounded length.
func cleanText(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
