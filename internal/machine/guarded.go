package machine

import (
	"fmt"
	"runtime/debug"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// Guarded calls f, which may use a machine or a rehearsal. It turns a panic into the error of the read that failed, or
// else into a journal.NodeFault.
func Guarded(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // Some of a script's memory is read outside its turns.
	defer func() {
		switch panicked := recover().(type) {
		case nil:
		case values.ReadFailure:
			err = panicked.Err
		case *Fault:
			err = journal.NodeFault(panicked)
		default:
			err = journal.NodeFault(fmt.Errorf("%v\n%s", panicked, debug.Stack()))
		}
	}()
	return f()
}
