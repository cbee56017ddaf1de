package script

import (
	"fmt"
	"sync"
)

// Fault is a failure of the node, and not of the workflow: the system refused memory, or the engine broke. It is raised
// as a panic, out of whichever method ran workflow code, so that no layer in between can take it for the code's own
// doing and record it. The same turn may be tried again on a new script.
type Fault struct{ message string }

// Faultf makes a Fault.
func Faultf(format string, args ...any) *Fault { return &Fault{fmt.Sprintf(format, args...)} }

func (f *Fault) Error() string { return f.message }

func memoryRefused(err error) *Fault {
	return Faultf("the system refused memory for workflow code: %v", err)
}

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

// raiseIfFault takes what a job panicked with. Unless that comes from the code's end or from one of its limits, it
// closes the script and panics with a Fault.
func (r *Script) raiseIfFault(panicked any) {
	fault, isFault := panicked.(*Fault)
	if !isFault {
		// The engine does not survive every allocation that the memory limit refuses.
		_, halted := panicked.(*End)
		if panicked == nil || halted || panicked == (noMemory{}) || r.vm.heap.revoked || r.vm.refused {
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
