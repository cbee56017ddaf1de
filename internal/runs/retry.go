package runs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// bulkWorkers is how many runs a bulk retry works on at once: enough for their commits to be shared.
const bulkWorkers = 16

// cancelSpread is how long a retry waits for the children of a run that has just ended to end too.
const cancelSpread = 5 * time.Second

// Retry is a request to retry a run.
type Retry struct {
	RunID string
	// CodeVersion is "" for the source's own.
	CodeVersion string
	// Force retries a run that may have compensated for its failure.
	Force bool
	Wait  time.Duration
}

// Retry forks a run from before its first call that never succeeded, reusing the results and keys of all its calls.
// A run is retried once: asking again gives the same new run, with created false.
func (e *Engine) Retry(ctx context.Context, r Retry) (run journal.Run, created bool, err error) {
	var failed journal.Run
	return e.createOnce(ctx, once{
		wait: r.Wait,
		find: func() (*journal.Run, error) {
			var err error
			if failed, err = e.opts.Store.Run(ctx, r.RunID); err != nil || failed.RetriedAs == "" {
				return nil, err
			}
			earlier, err := e.opts.Store.Run(ctx, failed.RetriedAs)
			if journal.Refused(err, journal.NotFound) {
				err = journal.Refuse(journal.Conflict, "AlreadyRetriedError",
					"the run was retried as %s, which has been deleted; to run it once more, fork it", failed.RetriedAs)
			}
			return &earlier, err
		},
		open: func() (*journal.Opening, machine.Code, error) {
			keep, err := e.vetRetry(ctx, &failed, r.Force)
			if err != nil {
				return nil, machine.Code{}, err
			}
			source, err := e.source(ctx, &failed)
			if err != nil {
				return nil, machine.Code{}, err
			}
			plan := &machine.Fork{Keep: keep, ReuseResults: true, ReuseKeys: true, Retry: true}
			return e.openPlan(ctx, plan, source, cmp.Or(r.CodeVersion, failed.CodeVersion))
		},
	})
}

// vetRetry refuses a run that cannot or should not be retried, and says how many of its events a retry keeps.
func (e *Engine) vetRetry(ctx context.Context, run *journal.Run, force bool) (keep int, err error) {
	if err := requireEnded(run); err != nil {
		return 0, err
	}
	outline, err := e.opts.Store.Outline(ctx, run.ID)
	if err != nil {
		return 0, err
	}
	recovery := machine.Recover(outline)
	if run.Status == journal.Completed && !recovery.Failures {
		return 0, journal.Refuse(journal.Conflict, "NothingToRetryError",
			"the run completed and none of its calls failed; to run part of it again, fork it")
	}
	return recovery.Keep, e.vetRecovery(ctx, run, &recovery, force)
}

// vetRecovery refuses a retry that would repeat or undo work: of this run, or of a child that it would retry too.
func (e *Engine) vetRecovery(ctx context.Context, run *journal.Run, recovery *machine.Recovery, force bool) error {
	if !force && (recovery.Compensation != "" || run.ContinuedAs != "") {
		return journal.Refuse(journal.Conflict, "MayHaveCompensatedError",
			"run %s went on to %s after a failure or a request to cancel, so it may have undone work that a retry "+
				"would count as done; check that, then send force: true",
			run.ID, cmp.Or(recovery.Compensation, "continue as a new run"))
	}
	for _, childRunID := range recovery.UnfinishedChildren {
		if err := e.vetChild(ctx, childRunID, force); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) vetChild(ctx context.Context, childRunID string, force bool) error {
	child, err := e.furthest(ctx, childRunID)
	if err == nil && !child.Status.Terminal() && child.ParentRunID != "" {
		child, err = e.Await(ctx, child.ID, cancelSpread) // Its parent's end may be just about to cancel it.
	}
	if err == nil {
		_, _, err = e.opts.Store.Events(ctx, child.ID, 0, 1) // One that is partly deleted is as good as gone.
	}
	switch gone := journal.Refused(err, journal.NotFound); {
	case (gone || err == nil && child.RetriedAs != "") && !force:
		return journal.Refuse(journal.Conflict, "ChildDeletedError",
			"child run %s, or its retry, has been deleted, so a retry would run it anew, under new keys; "+
				"check what it did, then send force: true", childRunID)
	case gone:
		return nil
	case err != nil:
		return err
	case !child.Status.Terminal():
		return journal.Refuse(journal.Conflict, journal.ChildBusyError, "%s", machine.BusyDetail(child.ID))
	case child.Status == journal.Completed:
		return nil
	}
	outline, err := e.opts.Store.Outline(ctx, child.ID)
	if err != nil {
		return err
	}
	recovery := machine.Recover(outline)
	return e.vetRecovery(ctx, &child, &recovery, force)
}

// BulkRetry is a request to retry the runs that match a filter.
type BulkRetry struct {
	Filter store.RunFilter
	Limit  int
	Force  bool
	// DryRun only reports what would be retried.
	DryRun bool
}

// Retried is what a bulk retry did with one run.
type Retried struct {
	RunID string
	// RetriedAs is the new run. It is "" if the run was refused, and in a dry run unless it was retried before.
	RetriedAs string
	Refusal   *journal.Refusal
}

// RetryAll retries the newest runs that match a filter, and reports on each, and on whether more match. If it fails
// half way, asking again does no harm.
func (e *Engine) RetryAll(ctx context.Context, b *BulkRetry) (results []Retried, more bool, err error) {
	matches, cursor, err := e.opts.Store.ListRuns(ctx, b.Filter, "", b.Limit)
	if err != nil {
		return nil, false, err
	}
	results = make([]Retried, len(matches))
	// A caller that hangs up cancels nothing.
	group, ctx := errgroup.WithContext(context.WithoutCancel(ctx))
	group.SetLimit(bulkWorkers)
	for i := 0; i < len(matches) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			retriedAs, err := e.retryOne(ctx, &matches[i], b)
			results[i] = Retried{RunID: matches[i].ID, RetriedAs: retriedAs}
			if refusal, ok := errors.AsType[*journal.Refusal](err); ok && refusal.Class != journal.Unavailable {
				results[i].Refusal, err = refusal, nil
			}
			return err
		})
	}
	return results, cursor != "", group.Wait()
}

func (e *Engine) retryOne(ctx context.Context, run *journal.Run, b *BulkRetry) (retriedAs string, err error) {
	if run.RetriedAs != "" {
		return run.RetriedAs, nil
	}
	if err := e.refuseAwaitedChild(ctx, run); err != nil {
		return "", err
	}
	if b.DryRun {
		_, err := e.vetRetry(ctx, run, b.Force)
		return "", err
	}
	retry, _, err := e.Retry(ctx, Retry{RunID: run.ID, Force: b.Force})
	return retry.ID, err
}

// refuseAwaitedChild keeps a bulk retry from running a child twice: by itself, and again under its parent's retry.
func (e *Engine) refuseAwaitedChild(ctx context.Context, run *journal.Run) error {
	for run.ParentRunID == "" { // A child's own retry has no parent, but stands for that child.
		source, err := e.opts.Store.Run(ctx, run.ForkedFrom)
		if journal.Refused(err, journal.NotFound) || err == nil && source.RetriedAs != run.ID {
			return nil
		} else if err != nil {
			return err
		}
		run = &source
	}
	first, _, err := e.opts.Store.Events(ctx, run.ID, 0, 1)
	if err != nil || len(first) == 0 || first[0].Payload.Parent.Detached {
		return err
	}
	return journal.Refuse(journal.Conflict, "ChildRunError",
		"the run is a child of %s, whose retry runs it again; to retry it alone, ask for that one run",
		run.ParentRunID)
}
