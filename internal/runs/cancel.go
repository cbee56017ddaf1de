package runs

import (
	"cmp"
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

const (
	maxReasonBytes = 4096
	// deliveryWait bounds the wait for a signal to take effect. It is stored by then, and still will.
	deliveryWait = 30 * time.Second
	// deliveryPoll is how soon a signal is seen to be dealt with if it added no event.
	deliveryPoll = 50 * time.Millisecond
)

// Cancel stops a run, or with Graceful has it begin to clean up, and returns it as it then stands. A run that ended
// first is left as it is. With follow, all this goes for its last successor or retry.
func (e *Engine) Cancel(ctx context.Context, runID string, c journal.Cancel, follow bool) (journal.Run, error) {
	if len(c.Reason) > maxReasonBytes {
		return journal.Run{}, journal.Refuse(journal.Invalid, journal.LimitExceededError,
			"reason is %d bytes, over the limit of %d; shorten it", len(c.Reason), maxReasonBytes)
	}
	if follow {
		return e.cancelChain(ctx, runID, c)
	}
	w := e.Watch(runID)
	defer w.Close()
	run, err := e.opts.Store.Run(ctx, runID)
	if err != nil || run.Status.Terminal() {
		return run, err
	}
	posted, err := e.signal(journal.Signal{To: runID, Cancel: &c})
	if err != nil {
		return journal.Run{}, err
	}
	e.awaitDelivery(ctx, w, posted.Item)
	return e.opts.Store.Run(ctx, runID)
}

func (e *Engine) cancelChain(ctx context.Context, runID string, c journal.Cancel) (journal.Run, error) {
	run, err := e.lastRun(ctx, runID)
	if err == nil && run.RetriedAs != "" {
		run, err = e.opts.Store.Furthest(ctx, run.ID)
		runID = run.ID
	}
	if err != nil || run.Status.Terminal() {
		return run, err
	}
	holder, item, err := e.opts.Store.CancelChain(runID, c, e.opts.Clock.Now())
	if e.WorkIsDue(); err != nil {
		return journal.Run{}, err
	}
	waiting, stop := context.WithTimeout(ctx, deliveryWait)
	defer stop()
	for {
		w := e.Watch(holder)
		left := e.awaitDelivery(waiting, w, item)
		w.Close()
		// If the holder was continued, the cancel has not been dealt with, but has gone on to the successor.
		if run, err = e.lastRun(ctx, runID); err != nil || !left || run.ID == holder || run.Status.Terminal() {
			return run, err
		}
		holder = run.ID
	}
}

// lastRun returns a run or, if it was continued, the last of its chain, as it stands.
func (e *Engine) lastRun(ctx context.Context, runID string) (journal.Run, error) {
	run, err := e.opts.Store.Run(ctx, runID)
	if err != nil {
		return run, err
	}
	return e.Follow(ctx, &run, time.Time{})
}

func (e *Engine) signal(s journal.Signal) (store.Posted, error) {
	defer e.WorkIsDue()
	return e.opts.Store.Signal(s, e.opts.Clock.Now())
}

// awaitDelivery waits until the watched run has dealt with an input, and reports whether it has.
func (e *Engine) awaitDelivery(ctx context.Context, w *Watch, item string) bool {
	ctx, cancel := context.WithTimeout(ctx, deliveryWait)
	defer cancel()
	for {
		if undelivered, err := e.opts.Store.Undelivered(ctx, w.runID, item); err == nil && !undelivered {
			return true
		}
		select {
		case <-w.Changed:
		case <-time.After(deliveryPoll):
		case <-w.Stopping:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// discardSignals drops the inputs that reached a run too late. A parent's cancel goes on to the run's successor.
func (e *Engine) discardSignals(r *run, state *store.State, inputs []input) error {
	step := &store.Step{
		Change: journal.Change{RunID: r.id}, Version: state.Version, Revision: r.basis.revision, LastSeq: state.LastSeq,
	}
	var err, unknown error
	for _, in := range inputs {
		if in.offer == nil || in.offer.State != journal.WorkInput {
			continue
		}
		if isUnknownSignal(in.offer) {
			unknown = errUnknownSignal // A newer node may have to pass it on, as this one does a cancel.
			continue
		}
		step.Drop = append(step.Drop, in.offer.Item)
		if cancel := in.offer.Signal.Cancel; cancel != nil && cancel.FromParent && state.Run.ContinuedAs != "" {
			step.Signals = append(step.Signals, journal.Signal{To: state.Chain, Cancel: cancel})
		}
	}
	if step.Now = e.opts.Clock.Now(); len(step.Drop) > 0 {
		err = e.opts.Store.Commit(step)
		e.setAlarm(&step.Change, step.Now)
	}
	return cmp.Or(err, unknown)
}
