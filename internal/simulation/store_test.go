package simulation

import (
	"context"
	"errors"
	"slices"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/store"
)

const commitTime = 50 * time.Microsecond

var errUnavailable = journal.Refuse(journal.Unavailable, "StoreUnavailableError", "a simulated fault")

// await blocks one of the node's goroutines until a job has called do, and that or a later job has called answer.
func (n *node) await(key string, do func(answer func(error))) error {
	answered := make(chan error, 1)
	n.arrive(key, func() {
		n.later(n, func() {
			do(func(err error) {
				n.pausing = n.pausing || err != nil
				answered <- err
			})
		})
	})
	select {
	case err := <-answered:
		return err
	case <-n.gone:
		return errUnavailable
	}
}

// faultyStore is the way from a driver to the real store, with all that can go wrong on it.
type faultyStore struct {
	runs.Store
	node *node
}

func read[T any](n *node, key string, from func() (T, error)) (value T, err error) {
	err = n.await("read "+key, func(answer func(error)) {
		if n.inject(readFails, 40) {
			answer(errUnavailable)
			return
		}
		var err error
		value, err = from()
		answer(err)
	})
	return value, err
}

func (f faultyStore) Load(ctx context.Context, runID string) (*store.State, error) {
	return read(f.node, runID, func() (*store.State, error) { return f.Store.Load(ctx, runID) })
}

func (f faultyStore) NextMessage(
	ctx context.Context, runID string, w *journal.Wait, taken map[int64]bool,
) (*journal.Message, error) {
	return read(f.node, runID, func() (*journal.Message, error) { return f.Store.NextMessage(ctx, runID, w, taken) })
}

func (f faultyStore) Latest(ctx context.Context, runID string) (journal.Run, error) {
	return read(f.node, "child "+runID, func() (journal.Run, error) { return f.Store.Latest(ctx, runID) })
}

func (f faultyStore) Undelivered(ctx context.Context, runID, item string) (bool, error) {
	return read(f.node, runID, func() (bool, error) { return f.Store.Undelivered(ctx, runID, item) })
}

func (f faultyStore) InputsUntil(
	ctx context.Context, runID string, until time.Time, limit int,
) ([]store.DueWork, error) {
	return read(f.node, runID, func() ([]store.DueWork, error) { return f.Store.InputsUntil(ctx, runID, until, limit) })
}

func (f faultyStore) UsedIDs(ctx context.Context, runIDs ...string) ([]string, error) {
	return read(f.node, "ids "+runIDs[0], func() ([]string, error) { return f.Store.UsedIDs(ctx, runIDs...) })
}

// PutOff follows a panic or damage, and nothing here should cause either.
func (f faultyStore) PutOff(p *store.PutOff) (time.Duration, error) {
	f.node.arrive("put off "+p.RunID, func() { require.Fail(f.node.t, "a step met a fault", "run %s", p.RunID) })
	return 0, nil // The driver then logs the cause.
}

func (f faultyStore) Commit(step *store.Step) error {
	n := f.node
	return n.await("commit "+step.RunID, func(answer func(error)) {
		if n.inject(freezeBeforeCommit, 25) {
			n.freeze()
		}
		n.raceWaits(step)
		n.later(n, func() {
			err := f.commit(step)
			n.later(n, func() { answer(err) })
		})
	})
}

func (f faultyStore) commit(step *store.Step) error {
	n := f.node
	if n.inject(crashBeforeCommit, 80) {
		n.crash()
	}
	if n.dead || n.inject(commitFails, 15) {
		return errUnavailable
	}
	// Places in a queue go by real time, which must pass for those of different processes to be in order.
	time.Sleep(commitTime)
	synctest.Wait()
	if err := f.Store.Commit(step); err != nil {
		n.noteRefusal(step, err)
		return err
	}
	stored := n.recordStep(step)
	switch {
	case n.inject(crashAfterCommit, 60):
		n.crash()
	case n.inject(freezeAfterCommit, 25):
		n.freeze()
	case n.inject(commitReplyLost, 12):
		for _, a := range stored.attempts {
			a.unacknowledged = true
		}
		return errUnavailable
	}
	return nil
}

// raceWaits sends an event for a wait that a step is about to give up.
func (n *node) raceWaits(step *store.Step) {
	for _, w := range step.Waits {
		if w.Closed && w.Consumed == 0 && w.Types[0] == "x" {
			if to := n.workingNode(); to != nil && n.inject(lastMomentEvent, 2) {
				to.sendEvent(nil, "x", w.Key)
			}
		}
	}
}

// noteRefusal counts which guard has refused a step. Any other error is a fault of the product.
func (n *node) noteRefusal(step *store.Step, err error) {
	r := n.runs[step.RunID]
	usesInbox := slices.ContainsFunc(step.Waits, func(w journal.WaitChange) bool { return w.Consumed != 0 || w.TimedOut })
	_, undeliverable := errors.AsType[*store.UndeliverableError](err)
	switch _, misplaced := errors.AsType[*store.MisplacedError](err); {
	case misplaced:
		n.note(refusedForChild)
	case undeliverable:
		n.note(refusedForAddressee)
	case errors.Is(err, store.ErrNoRoom):
		n.note(refusedForSlot)
	case !errors.Is(err, store.ErrStale):
		require.True(n.t, n.lease.lost, "a step of %s is refused: %v", step.RunID, errors.Unwrap(err))
		n.note(refusedForLease)
	case step.NewRun == nil && step.Version < r.version:
		n.note(refusedForVersion)
	case usesInbox && !n.db.shared(): // With one node it can be nothing else.
		n.note(refusedForInbox)
	default:
		n.note(refusedOtherwise)
	}
}
