package recovery

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/starts"
)

// childEndTimeout is how long a retry waits for the children of a run that has just ended to end too.
const childEndTimeout = 5 * time.Second

// RetryOptions say how to retry a run.
type RetryOptions struct {
	Retry
	// CodeVersion is "" for the source's own.
	CodeVersion string
	// Force retries a run that may have compensated for its failure, or that could only end the same way again.
	Force bool
}

// Retry makes the run that goes on from where another stopped. A run is retried once: asking again gives the same new
// run, with created false.
func (s *Service) Retry(
	ctx context.Context, runID string, options *RetryOptions, wait time.Duration,
) (run journal.Run, created bool, err error) {
	return s.retry(ctx, journal.Run{ID: runID}, options, wait, func(*Plan) {})
}

// retry takes a run that has just been read, or else only its ID.
func (s *Service) retry(
	ctx context.Context, failed journal.Run, options *RetryOptions, wait time.Duration, planned func(*Plan),
) (run journal.Run, created bool, err error) {
	runID, justRead := failed.ID, failed.Status == journal.Failed && failed.RetriedAs == ""
	return s.Starts.CreateOnce(ctx, starts.Once{
		Wait: wait,
		Find: func() (*journal.Run, error) {
			if justRead { // If it has been retried since, the store refuses the new run, and this is called again.
				justRead = false
				return nil, nil
			}
			var err error
			if failed, err = s.Store.Run(ctx, runID); err != nil || failed.RetriedAs == "" {
				return nil, err
			}
			earlier, err := s.Store.Run(ctx, failed.RetriedAs)
			if journal.Refused(err, journal.NotFound) {
				err = journal.Refuse(journal.Conflict, "AlreadyRetriedError",
					"the run was retried as %s, which has been deleted; to run it once more, fork it", failed.RetriedAs)
			}
			return &earlier, err
		},
		Make: func() (*journal.NewRun, machine.Code, error) {
			draft, plan, err := s.draftRetry(ctx, &failed, options, false)
			if err != nil {
				return nil, machine.Code{}, err
			}
			planned(plan)
			return draft.NewRun, draft.Code, nil
		},
	})
}

// PlanRetry says what Retry would do, and stores nothing. It also returns the source. The plan is nil if that has been
// retried already.
func (s *Service) PlanRetry(ctx context.Context, runID string, options *RetryOptions) (journal.Run, *Plan, error) {
	run, err := s.Store.Run(ctx, runID)
	if err != nil || run.RetriedAs != "" {
		return run, nil, err
	}
	var plan *Plan
	err = machine.Guarded(func() (err error) {
		_, plan, err = s.draftRetry(ctx, &run, options, true)
		return err
	})
	return run, plan, err
}

func (s *Service) draftRetry(ctx context.Context, run *journal.Run, o *RetryOptions, dry bool) (*Draft, *Plan, error) {
	if err := requireEnded(run); err != nil {
		return nil, nil, err
	}
	source, err := s.source(ctx, run)
	if err != nil {
		return nil, nil, err
	}
	if run.Status == journal.Completed && !slices.ContainsFunc(source.Events, func(e journal.Event) bool {
		return journal.Is[journal.Settling](e) && e.Failure() != nil
	}) {
		return nil, nil, journal.Refuse(journal.Conflict, "NothingToRetryError",
			"the run completed and none of its calls failed; to run part of it again, fork it")
	}
	fork, codeVersion := &Fork{Epoch: dryRun, Retry: &o.Retry}, cmp.Or(o.CodeVersion, run.CodeVersion)
	if !dry {
		fork.Epoch = s.Starts.Names.Next(ctx)
	}
	draft, err := s.draft(ctx, fork, source, codeVersion)
	if err != nil {
		return nil, nil, err
	}
	review, err := s.reviewRetry(ctx, draft, o, dry || !draft.unchanged())
	if err != nil {
		return nil, nil, err
	}
	if review.Risk == "" && review.Futile {
		review.Risk = draft.whyFutile(review)
	}
	if review.Risk != "" && !o.Force {
		refusal := journal.Refuse(journal.Conflict, "MayHaveCompensatedError", "%s", review.Risk)
		return nil, nil, &PlanRefusal{refusal, &review.Plan}
	}
	return draft, &review.Plan, nil
}

// reviewRetry reviews a retry together with those of the children that it would do again.
func (s *Service) reviewRetry(ctx context.Context, draft *Draft, o *RetryOptions, thorough bool) (*Review, error) {
	review := s.review(draft, thorough)
	futileChildren := 0
	for _, c := range review.Children {
		child, err := s.reviewChild(ctx, c, o, thorough)
		if err != nil {
			return nil, err
		}
		review.include(child)
		if child.Futile {
			futileChildren++
		}
		review.Risk = cmp.Or(review.Risk, child.Risk)
	}
	review.Futile = review.Futile || review.OnlyChildren && futileChildren > 0 && futileChildren == len(review.Children)
	return review, nil
}

func (s *Service) reviewChild(ctx context.Context, c Child, o *RetryOptions, thorough bool) (*Review, error) {
	child, err := s.Store.Furthest(ctx, c.RunID)
	if err == nil && !child.Status.Terminal() && child.ParentRunID != "" {
		// Its parent's end may be just about to cancel it.
		child, err = s.Starts.Watchers.Await(ctx, child.ID, childEndTimeout)
	}
	var source *Source
	if err == nil {
		source, err = s.source(ctx, &child)
	}
	switch gone := journal.Refused(err, journal.NotFound); {
	case (gone || err == nil && child.RetriedAs != "") && !o.Force:
		return nil, journal.Refuse(journal.Conflict, "ChildDeletedError",
			"child run %s, or its retry, has been deleted, so a retry would run it anew, under new keys; "+
				"check what it did, then send force: true", c.RunID)
	case gone:
		return &Review{}, nil
	case err != nil:
		return nil, err
	case !child.Status.Terminal():
		return nil, journal.Refuse(journal.Conflict, journal.ChildBusyError, "%s", machine.BusyDetail(child.ID))
	case child.Status == journal.Completed && c.Input == nil:
		return &Review{}, nil
	}
	fork := &Fork{Epoch: dryRun, Parent: &journal.Parent{}, Input: c.Input, Retry: childRetry(&child, o.Harmless)}
	codeVersion := child.CodeVersion
	if c.Input != nil {
		codeVersion = "" // It starts over.
	}
	draft, err := s.draft(ctx, fork, source, codeVersion)
	if journal.Refused(err, journal.Invalid) {
		return &Review{}, nil // Its code cannot even start, which the new run will report.
	} else if err != nil {
		return nil, err
	}
	return s.reviewRetry(ctx, draft, o, thorough)
}
