package script

import (
	"fmt"
	"sync"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// Fault is a failure of the node, and not of the workflow: the system refused memory, or the engine broke. It is raised
// as a panic, out of whichever method ran workflow code, so that no layer in between can take it for the code's own
// doing and record it. The same turn may be tried again on a new script.
type Fault = quickjs.Fault

// Faultf makes a Fault.
func Faultf(format string, args ...any) *Fault { return &Fault{Message: fmt.Sprintf(format, args...)} }

// catchFault, when deferred, turns a Fault into an error.
func catchFault(err *error) {
	switch panicked := recover().(type) {
	case nil:
	case *Fault:
		*err = panicked
	default:
		panic(panicked)
	}
}

// raiseIfFault takes what a turn panicked with. Unless that comes from the code's end or from one of its limits, it
// closes the script and panics with a Fault.
func (r *Script) raiseIfFault(panicked any) {
	fault, isFault := panicked.(*Fault)
	if !isFault {
		// The engine does not survive every allocation that the memory limit refuses.
		_, halted := panicked.(*End)
		if panicked == nil || halted || panicked == (quickjs.NoMemory{}) || r.vm.Revoked() || r.vm.Refused() {
			return
		}
		fault = Faultf("the JavaScript engine broke: %v", panicked)
	}
	r.Close()
	panic(fault)
}

// onceItSucceeds is sync.OnceValue, but calls f again after it has panicked, as it does when memory is refused.
func onceItSucceeds[T any](f func() T) func() T {
	var (
		mu     sync.Mutex
		done   bool
		result T
	)
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		if !done {
			result = f()
			done = true
		}
		return result
	}
}
