package recovery

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// bulkWorkers is how many runs a bulk retry works on at once: enough for their commits to be shared.
const bulkWorkers = 32

// BulkRetry is a request to retry the runs that RunIDs names or, if that is nil, the newest Limit that match Filter.
type BulkRetry struct {
	RunIDs []string
	Filter store.RunFilter
	Limit  int
	RetryOptions
	// DryRun only reports what would be retried.
	DryRun bool
}

// Retried is what a bulk retry did with one run.
type Retried struct {
	RunID string
	// RetriedAs is the new run. It is "" if the run was refused, and in a dry run unless it was retried before.
	RetriedAs string
	Refusal   *journal.Refusal
	// Plan is nil if the run was retried before, or was refused before it had one.
	Plan *Plan
}

// RetryAll reports on each run, and on whether more match the filter. If it fails half way, asking again does no harm.
func (s *Service) RetryAll(ctx context.Context, b *BulkRetry) (results []Retried, more bool, err error) {
	var (
		matches []journal.Run
		cursor  string
	)
	if b.RunIDs == nil {
		if matches, cursor, err = s.Store.ListRuns(ctx, b.Filter, "", b.Limit); err != nil {
			return nil, false, err
		}
	}
	for _, runID := range b.RunIDs {
		matches = append(matches, journal.Run{ID: runID})
	}
	results = make([]Retried, len(matches))
	// A caller that hangs up cancels nothing.
	group, ctx := errgroup.WithContext(context.WithoutCancel(ctx))
	group.SetLimit(bulkWorkers)
	for i := 0; i < len(matches) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			result := &results[i]
			result.RunID = matches[i].ID
			err := s.retryOne(ctx, matches[i], b, result)
			if refusal, ok := errors.AsType[*PlanRefusal](err); ok {
				result.Plan = refusal.Plan
			}
			if refusal, ok := errors.AsType[*journal.Refusal](err); ok && refusal.Class != journal.Unavailable {
				result.Refusal, err = refusal, nil
			}
			return err
		})
	}
	return results, cursor != "", group.Wait()
}

func (s *Service) retryOne(ctx context.Context, run journal.Run, b *BulkRetry, result *Retried) (err error) {
	if b.RunIDs != nil {
		if run, err = s.Store.Run(ctx, run.ID); err != nil {
			return err
		}
	}
	if result.RetriedAs = run.RetriedAs; run.RetriedAs != "" {
		return nil
	}
	if err := s.refuseAwaitedChild(ctx, &run); err != nil {
		return err
	}
	if b.DryRun {
		_, result.Plan, err = s.PlanRetry(ctx, run.ID, &b.RetryOptions)
		return err
	}
	retry, _, err := s.retry(ctx, run, &b.RetryOptions, 0, func(plan *Plan) { result.Plan = plan })
	result.RetriedAs = retry.ID
	return err
}

// refuseAwaitedChild keeps a bulk retry from running a child twice: by itself, and again under its parent's retry.
func (s *Service) refuseAwaitedChild(ctx context.Context, run *journal.Run) error {
	for run.ParentRunID == "" { // A child's own retry has no parent, but counts as that child.
		if run.ForkedFrom == "" {
			return nil
		}
		source, err := s.Store.Run(ctx, run.ForkedFrom)
		if journal.Refused(err, journal.NotFound) || err == nil && source.RetriedAs != run.ID {
			return nil
		} else if err != nil {
			return err
		}
		run = &source
	}
	created, found, err := s.Store.Created(ctx, run.ID)
	if err != nil || !found || created.Parent.Detached {
		return err
	}
	return journal.Refuse(journal.Conflict, "ChildRunError",
		"the run is a child of %s, whose retry runs it again; to retry it alone, ask for that one run",
		run.ParentRunID)
}
