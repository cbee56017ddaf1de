package runs

import (
	"context"
	"errors"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// birth is the input that creates a run. Its step sets run or err.
type birth struct {
	opening *journal.Opening
	code    machine.Code
	basis   basis

	run journal.Run
	err error
}

// create stores a new run together with its first step, and waits for its end for up to wait. It returns
// store.ErrStale if the run's id or start key is taken, if its source has been retried already, or if the definitions
// have changed.
func (e *Engine) create(ctx context.Context, b *birth, wait time.Duration) (journal.Run, error) {
	w := e.watch(b.opening.Run.ID, true)
	defer w.Close()
	if err := e.deliver(b); err != nil {
		return journal.Run{}, err
	}
	return e.await(ctx, w, &b.run, wait), nil
}

// deliver has the run take its first step, once it is its turn.
func (e *Engine) deliver(b *birth) error {
	workflow := b.opening.Run.Workflow
	if err := e.admission.enter(workflow); err != nil {
		return err
	}
	defer e.admission.leave(workflow)
	done := make(chan struct{})
	switch r, ok := e.post(b.opening.Run.ID, input{birth: b, done: func() { close(done) }}); {
	case !ok:
		return journal.Stopping()
	case r != nil:
		e.driveOnce(r)
	}
	<-done
	return b.err
}

func (e *Engine) bear(r *run, b *birth) {
	if r.machine != nil || len(r.requests) > 0 {
		r.forget() // In case that run has ended elsewhere and been deleted: the next try then gets through.
		b.err = store.ErrStale
		return
	}
	b.err = Guarded(func() error {
		now := e.opts.Clock.Now()
		m := machine.Begin(&e.opts.Machine, &r.world, b.code, b.opening, now)
		r.machine, r.version, r.resumed = m, store.FirstVersion(), true
		r.loadedAt, r.basis = r.version, b.basis
		step := m.Flush()
		b.run = m.Run()
		return e.commit(r, &step, b.opening, nil, now)
	})
	if b.err == nil {
		return
	}
	if r.forget(); isFault(b.err) {
		e.opts.Metrics.StepFaulted()
	}
	if !errors.Is(b.err, store.ErrStale) {
		// The commit may have happened all the same, with an attempt on the journal that nobody has sent.
		e.post(r.id, input{})
	}
}

// Once is a request that makes a run unless an earlier one already has.
type Once struct {
	// Find returns the run that an earlier request made, or nil.
	Find func() (*journal.Run, error)
	Open func() (*journal.Opening, machine.Code, error)
	Wait time.Duration
}

// maxRaces bounds how often a request may lose: to a change of the definitions, or to another request whose run is
// then gone before it can be read.
const maxRaces = 20

// CreateOnce resolves a request to its run, and reports whether it made it.
func (e *Engine) CreateOnce(ctx context.Context, o Once) (run journal.Run, created bool, err error) {
	for range maxRaces {
		earlier, err := o.Find()
		switch {
		case err != nil:
			return run, false, err
		case earlier != nil && (o.Wait <= 0 || earlier.Status.Terminal()):
			return *earlier, false, nil
		case earlier != nil:
			run, err = e.Await(ctx, earlier.ID, o.Wait)
			return run, false, err
		}
		b := &birth{basis: e.basis()}
		err = Guarded(func() (err error) {
			b.opening, b.code, err = o.Open()
			return err
		})
		if err != nil {
			return run, false, err
		}
		if run, err = e.create(ctx, b, o.Wait); !errors.Is(err, store.ErrStale) {
			return run, err == nil, err
		}
		if err := e.Refresh(ctx); err != nil {
			return run, false, err
		}
	}
	return run, false, journal.Refuse(journal.Unavailable, "ContendedError",
		"other requests keep changing what this one depends on; send this one again")
}
