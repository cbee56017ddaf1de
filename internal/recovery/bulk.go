package recovery

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// bulkWorkers is how many runs a bulk request works on at once: enough for their commits to be shared.
const bulkWorkers = 32

// Bulk chooses the runs that RunIDs names or, if that is nil, the newest Limit that match Filter.
type Bulk struct {
	RunIDs []string
	Filter store.RunFilter
	Limit  int
	// DryRun only reports what would be done.
	DryRun bool

	// inOrder has the runs of each lane that has limits dealt with one after another, oldest first.
	inOrder bool
}

// choose lists the runs, and reports whether more match. Those of RunIDs have only their ids.
func (s *Service) choose(ctx context.Context, b *Bulk) (chosen []journal.Run, more bool, err error) {
	if b.RunIDs == nil {
		chosen, cursor, err := s.Store.ListRuns(ctx, b.Filter, "", b.Limit)
		return chosen, cursor != "", err
	}
	for _, runID := range b.RunIDs {
		chosen = append(chosen, journal.Run{ID: runID})
	}
	return chosen, false, nil
}

// lineUp divides the indexes of the chosen runs into lines, which may be dealt with side by side.
func (s *Service) lineUp(ctx context.Context, b *Bulk, chosen []journal.Run) (lines [][]int) {
	byLane := map[journal.Lane]int{}
	for i := range chosen {
		run := &chosen[i]
		if b.inOrder && b.RunIDs != nil {
			if stored, err := s.Store.Run(ctx, run.ID); err == nil { // If not, its own turn reports why.
				*run = stored
			}
		}
		lane := journal.RunLane(run.Workflow, run.Lane)
		if line, known := byLane[lane]; known {
			lines[line] = append(lines[line], i)
			continue
		}
		if b.inOrder && s.Catalog.Settings(run.Workflow).Any() {
			byLane[lane] = len(lines)
		}
		lines = append(lines, []int{i})
	}
	for _, line := range byLane {
		slices.SortFunc(lines[line], func(i, j int) int {
			return cmp.Or(chosen[i].CreatedAt.Compare(chosen[j].CreatedAt), cmp.Compare(chosen[i].ID, chosen[j].ID))
		})
	}
	return lines
}

// Handled is what every bulk request says of a run.
type Handled struct {
	RunID   string
	Refusal *journal.Refusal
}

func (h *Handled) handled() *Handled { return h }

// forEach is the one loop of all bulk requests. A refusal is part of its run's result, and any other error stops the
// rest. Each action does nothing to a run that has had it, so asking again after that does no harm.
func forEach[R any, P interface {
	*R
	handled() *Handled
}](
	ctx context.Context, s *Service, b *Bulk, workers int, act func(context.Context, *journal.Run, P) error,
) (results []R, more bool, err error) {
	chosen, more, err := s.choose(ctx, b)
	if err != nil {
		return nil, false, err
	}
	if results = make([]R, len(chosen)); !b.DryRun {
		ctx = context.WithoutCancel(ctx) // A caller that hangs up cancels nothing.
	}
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	handle := func(run journal.Run, result P) (err error) {
		if result.handled().RunID = run.ID; b.RunIDs != nil {
			run, err = s.Store.Run(working, run.ID)
		}
		if err == nil {
			err = act(working, &run, result)
		}
		if refusal, ok := errors.AsType[*journal.Refusal](err); ok && refusal.Class != journal.Unavailable {
			result.handled().Refusal, err = refusal, nil
		}
		return err
	}
	for _, line := range s.lineUp(working, b, chosen) {
		group.Go(func() (err error) {
			for i := 0; i < len(line) && err == nil && working.Err() == nil; i++ {
				err = handle(chosen[line[i]], &results[line[i]])
			}
			return err
		})
	}
	return results, more, cmp.Or(group.Wait(), ctx.Err())
}

// BulkRetry is a request to retry many runs.
type BulkRetry struct {
	Bulk
	RetryOptions
}

// Retried is what a bulk retry did with one run.
type Retried struct {
	Handled
	// RetriedAs is the new run. It is "" if the run was refused, and in a dry run unless it was retried before.
	RetriedAs string
	// Plan is nil if the run was retried before, or was refused before it had one.
	Plan *Plan
}

// RetryAll reports on each run, and on whether more match the filter.
func (s *Service) RetryAll(ctx context.Context, b *BulkRetry) (results []Retried, more bool, err error) {
	b.inOrder = !b.DryRun
	return forEach(ctx, s, &b.Bulk, bulkWorkers, func(ctx context.Context, run *journal.Run, result *Retried) error {
		err := s.retryOne(ctx, *run, b, result)
		if refusal, ok := errors.AsType[*PlanRefusal](err); ok {
			result.Plan = refusal.Plan
		}
		return err
	})
}

func (s *Service) retryOne(ctx context.Context, run journal.Run, b *BulkRetry, result *Retried) (err error) {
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
