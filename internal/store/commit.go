package store

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

const (
	// maxBatch bounds the steps that share a transaction.
	maxBatch  = 256
	maxYields = 4
)

// ErrStale refuses a step that was decided on a state that no longer holds: the run has moved on or has another owner,
// a new run's id or start key is taken, or the inbox or the revision has changed. Nothing of the step was stored.
var ErrStale = errors.New("the step is stale")

// Step is a change to commit, with its guard.
type Step struct {
	journal.Change
	// Workflow, Lane and Shared are the run's. The first names the queues of the timers and inputs that the step puts.
	Workflow, Lane string
	Shared         bool
	// Renew must be set if Shared is. It brings a start that is made again up to date, and reads nothing.
	Renew func(*journal.NewRun)
	// NewRun is set on the step that creates the run. The journal then starts with its events.
	NewRun *journal.NewRun
	// Began says that the step has run that run's code, so that it is refused unless the run may begin at once.
	// Otherwise the step has no change, and the run is left to the scheduler.
	Began bool
	// Firing is set if a cron starts that run. The step is refused if the cron has changed.
	Firing *Firing
	// Version is the run's version when the step was decided. Committing adds one.
	Version int64
	// Revision is that of the definitions and the manual clock when the step was decided.
	Revision int64
	// Takes lists the slots that the step takes where there are limits, and Reports what it tells breakers.
	Takes   []Take
	Reports []flow.Report
	// Answers are the outcomes that a paused run keeps for later.
	Answers []Answer
	// LastSeq is the journal's length after the step.
	LastSeq int64
	// Crashes and Strikes are stored as given; see State.
	Crashes, Strikes int
	// Now is when the step's signals become due.
	Now time.Time

	// Commit sets these. Placed is where the NewRun went. StartedAgain is the run that the end of a shared one has made.
	Placed       flow.Placement
	StartedAgain string
}

func (step *Step) ends() bool { return step.Summary != nil && step.Summary.Status.Terminal() }

// pending is a write that waits for the shared transaction: a step, or else apply.
type pending struct {
	step *Step
	rows *stepRows
	// apply returns a refusal only if it has written nothing. It may be called again in another transaction.
	apply func(*batch) error
	locks []string
	blobs *blobSet // nil if it mentions none

	// guarded is 1 once the step's guard has held. result is the answer if the transaction commits.
	guarded int64
	result  error
	done    chan error
}

// Commit stores the step and returns once it is on disk. It returns ErrStale, ErrNoRoom, a *MisplacedError or an
// *UndeliverableError if a guard fails. After any other error the step may or may not have been stored.
func (s *Store) Commit(step *Step) error {
	defer s.keepKey()()
	rows, err := s.prepare(step)
	if err != nil {
		return err
	}
	return s.writeWithBlobs(&pending{step: step, rows: rows, locks: rows.locks}, &rows.blobs)
}

// enqueueWrite writes p in a transaction with whatever else is ready, and returns once that has ended.
func (s *Store) enqueueWrite(p *pending) error {
	p.done = make(chan error, 1)
	select {
	case s.writes <- p:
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
		case p := <-s.writes:
			ready = append(ready[:0], p)
		}
		s.letStepsGather()
		for len(ready) < maxBatch && len(s.writes) > 0 {
			ready = append(ready, <-s.writes)
		}
		// Nodes that lock runs in one order rarely deadlock. Writes that are not steps come first, in the order of their
		// arrival, so a message beats a timeout in the same transaction.
		slices.SortStableFunc(ready, func(a, b *pending) int { return strings.Compare(a.runID(), b.runID()) })
		s.commitTogether(ready)
		clear(ready)
	}
}

// letStepsGather lets the goroutines that can run go first, for as long as that brings more steps. On a busy machine it
// makes for fewer and fuller transactions, and on an idle one it returns at once.
func (s *Store) letStepsGather() {
	for range maxYields {
		before := len(s.writes)
		if runtime.Gosched(); len(s.writes) == before {
			return
		}
	}
}

func (p *pending) runID() string {
	if p.step == nil {
		return ""
	}
	return p.step.RunID
}

// errRevised rolls back a transaction that holds a step decided under an old revision.
var errRevised = errors.New("the revision has changed")

func (s *Store) commitTogether(ready []*pending) {
	var (
		revision int64
		again    bool
		err      error
	)
	for tries := 0; ; {
		again, err = s.tryTogether(ready, &revision)
		if errors.Is(err, errRevised) {
			continue // Now that the revision is known, the steps that missed it are refused.
		}
		if tries++; !again || tries == maxTries || len(ready) > 1 {
			break
		}
	}
	if again && len(ready) > 1 {
		// The fault may lie with one of them, which must not fail the others.
		s.commitTogether(ready[:len(ready)/2])
		s.commitTogether(ready[len(ready)/2:])
		return
	}
	for _, p := range ready {
		if err != nil {
			p.result = unavailable(err)
		}
		p.done <- p.result
	}
}

// tryTogether is one try of commitTogether, with the results of tryWrite.
func (s *Store) tryTogether(ready []*pending, revision *int64) (again bool, err error) {
	ctx, cancel := s.bound(context.Background())
	defer cancel()
	if err := s.awaitUncertainCommit(ctx); err != nil {
		return false, err
	}
	if !s.Shared() {
		*revision = s.LocalRevision()
	}
	lease := s.Lease()
	again, err = s.tryWrite(ctx, func(t *tx) error {
		return (&batch{tx: t, store: s, node: lease.node}).write(ready, lease, revision)
	})
	if err != nil && s.Shared() && !errors.Is(err, errRevised) {
		s.uncertain.open.Store(true)
	}
	return again, err
}
