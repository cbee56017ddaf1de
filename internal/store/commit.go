package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// maxBatch bounds the steps that share a transaction.
const maxBatch = 256

// ErrStale refuses a step that was decided on a state that no longer holds: the run has moved on or has another owner,
// a new run's id or start key is taken, or the inbox has changed. Nothing of the step was stored.
var ErrStale = errors.New("the step is stale")

// Step is a change to commit, with its guard.
type Step struct {
	journal.Change
	// Opening is set on the step that creates the run. The journal then starts with the opening's events.
	Opening *journal.Opening
	// Version is the run's version when the step was decided. Committing adds one.
	Version int64
	// LastSeq is the journal's length after the step.
	LastSeq int64
	// Crashes and Strikes are stored as given; see State.
	Crashes, Strikes int
	// Now is when the step's signals become due.
	Now time.Time
}

// pending is a write that waits for the shared transaction.
type pending struct {
	// apply may be called again in another transaction. If it returns a refusal it must have written nothing.
	apply func(*batch) (refusal, err error)
	done  chan error
}

// Commit stores the step and returns once it is on disk. It returns ErrStale if the step's guard fails. After any
// other error the step may or may not have been stored.
func (s *Store) Commit(step *Step) error {
	rows, err := prepare(step)
	if err != nil {
		return err
	}
	return s.share(func(b *batch) (error, error) { return b.step(step, rows) })
}

// share runs apply in a transaction with whatever else is ready.
func (s *Store) share(apply func(*batch) (refusal, err error)) error {
	p := &pending{apply: apply, done: make(chan error, 1)}
	select {
	case s.queue <- p:
	case <-s.closing:
	}
	select {
	case err := <-p.done:
		return err
	case <-s.closing:
		return unavailable(sql.ErrConnDone)
	}
}

func (s *Store) commitLoop() {
	var ready []*pending
	for {
		select {
		case <-s.closing:
			return
		case p := <-s.queue:
			ready = append(ready[:0], p)
		}
		for len(ready) < maxBatch && len(s.queue) > 0 {
			ready = append(ready, <-s.queue)
		}
		s.commitTogether(ready)
		clear(ready)
	}
}

func (s *Store) commitTogether(ready []*pending) {
	refusals := make([]error, len(ready))
	applied := false
	err := s.write(context.Background(), func(t tx) error {
		b := &batch{tx: t, node: s.node}
		for i, p := range ready {
			var err error
			if refusals[i], err = p.apply(b); err != nil {
				return err
			}
		}
		err := b.flush()
		applied = err == nil
		return err
	})
	if err != nil && !applied && len(ready) > 1 {
		// The fault may lie with one of them, which must not fail the others.
		for i := range ready {
			s.commitTogether(ready[i : i+1])
		}
		return
	}
	for i, p := range ready {
		if err != nil {
			p.done <- err
		} else {
			p.done <- refusals[i]
		}
	}
}
