package runs

import (
	"errors"
	"time"

	"github.com/satay-go/satay/internal/machine"
)

// A step cannot know which children it will start before it is decided, and the machine reads no store. So it assumes
// that their ids are free, that their lanes take them, and that nothing else is doing their work. If that proves wrong,
// the run's env learns so, and the step is decided again.

// errLearned voids a step that was decided on such an assumption.
var errLearned = errors.New("the step must be decided again")

// BusyError says that the live run By is doing the work of the twin of a child that a retry would start.
type BusyError struct{ By string }

func (e *BusyError) Error() string { return machine.BusyDetail(e.By) }

// completeNewRuns checks the runs that a step starts, and gives them what only the store can.
func (d *Driver) completeNewRuns(r *run, ready *machine.Ready, now time.Time) error {
	if len(ready.NewRuns) == 0 {
		return nil
	}
	ids := make([]string, len(ready.NewRuns))
	for i := range ids {
		ids[i] = ready.NewRuns[i].Run.ID
	}
	used, err := d.opts.Store.UsedIDs(d.alive, ids...)
	if err != nil {
		return err
	}
	if len(used) > 0 {
		r.env.learnUsed(used)
		return errLearned
	}
	for i := range ready.ChildForks {
		fork := &ready.ChildForks[i]
		err := d.opts.ForkChild(d.alive, fork, &ready.NewRuns[fork.Index], now)
		if busy, ok := errors.AsType[*BusyError](err); ok {
			r.env.learnBusy(fork.Source, busy.By)
			return errLearned
		} else if err != nil {
			return err
		}
	}
	d.opts.Report.SetChildTraceparents(r.id, r.machine.Created(), ready.NewRuns)
	return nil
}
