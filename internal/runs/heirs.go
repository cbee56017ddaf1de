package runs

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// inherit makes each child or successor of a fork that has a twin a fork of that twin. One whose twin is gone stays a
// new run.
func (e *Engine) inherit(step *machine.Step, now time.Time) error {
	for i := range step.Heirs {
		heir := &step.Heirs[i]
		fresh := &step.Openings[heir.Opening]
		switch opening, err := e.openHeir(heir, fresh, now); {
		case err == nil:
			*fresh = *opening
		case !journal.Refused(err, journal.NotFound):
			return err
		}
	}
	return nil
}

func (e *Engine) openHeir(heir *machine.Heir, fresh *journal.Opening, now time.Time) (*journal.Opening, error) {
	var (
		twin journal.Run
		err  error
	)
	if heir.Retry && heir.SameInput {
		twin, err = e.furthest(e.alive, heir.Source)
	} else if twin, err = e.opts.Store.Run(e.alive, heir.Source); err == nil && heir.Retry {
		// Another input means starting over, and each successor then finds its own twin.
		twin, err = e.lastRetry(e.alive, &twin)
	}
	if err != nil {
		return nil, err
	}
	if heir.Retry && !twin.Status.Terminal() {
		return nil, store.ErrStale // It was retried since the machine asked.
	}
	source, err := e.source(e.alive, &twin)
	if err != nil {
		return nil, err
	}
	plan := heir.Plan(fresh, source)
	if plan.Code, err = e.code(e.alive, twin.Workflow, plan.CodeVersion); err != nil {
		return nil, err
	}
	opening, err := plan.Open(&e.opts.Machine, source, now)
	if journal.Refused(err, journal.Invalid) {
		return fresh, nil // Its code cannot even start, which the new run will find out and report.
	}
	return opening, err
}

// furthest returns the run that got furthest with a run's work, through all its successors and their retries. If its
// RetriedAs is set, that retry has been deleted.
func (e *Engine) furthest(ctx context.Context, runID string) (journal.Run, error) {
	run, err := e.opts.Store.Latest(ctx, runID)
	for err == nil {
		last := run.ID
		if run, err = e.lastRetry(ctx, &run); err != nil || run.ID == last {
			break
		}
		run, err = e.opts.Store.Latest(ctx, run.ID)
	}
	return run, err
}

func (e *Engine) lastRetry(ctx context.Context, first *journal.Run) (journal.Run, error) {
	run := *first
	for run.RetriedAs != "" {
		next, err := e.opts.Store.Run(ctx, run.RetriedAs)
		if journal.Refused(err, journal.NotFound) {
			break
		} else if err != nil {
			return run, err
		}
		run = next
	}
	return run, nil
}
