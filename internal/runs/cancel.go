package runs

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

const (
	maxReasonBytes = 4096
	// cancelWait bounds the wait for a cancel to take effect. The request is stored by then, and still will.
	cancelWait = 30 * time.Second
)

// Cancel stops a run and returns it as it then stands. A run that ended first is left as it is.
func (e *Engine) Cancel(ctx context.Context, runID, reason string) (journal.Run, error) {
	if len(reason) > maxReasonBytes {
		return journal.Run{}, journal.Refuse(journal.Invalid, journal.LimitExceededError,
			"reason is %d bytes, over the limit of %d; shorten it", len(reason), maxReasonBytes)
	}
	w := e.watch(runID, true)
	defer w.Close()
	run, err := e.opts.Store.Run(ctx, runID)
	if err != nil || run.Status.Terminal() {
		return run, err
	}
	signal := journal.Signal{To: runID, Cancel: &journal.Cancel{Reason: reason}}
	if err := e.opts.Store.Signal(signal, e.opts.Clock.Now()); err != nil {
		return journal.Run{}, err
	}
	e.WorkIsDue()
	return e.await(ctx, w, &run, cancelWait), nil
}
