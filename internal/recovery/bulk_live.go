package recovery

import (
	"context"
	"errors"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/signals"
)

// Changed is what a bulk request did with one live run. Unless it was Done or refused, the run needed nothing: it had
// ended, or was as the request wants it.
type Changed struct {
	Handled
	Done bool
}

var (
	unpaused = []journal.Status{journal.Queued, journal.Running, journal.Waiting}
	live     = append([]journal.Status{journal.Paused}, unpaused...)
)

// within narrows a filter that names no status to the runs that a request can change, so that asking again goes on to
// those that are left.
func (b *Bulk) within(statuses ...journal.Status) *Bulk {
	narrowed := *b
	if len(b.Filter.Statuses) == 0 {
		narrowed.Filter.Statuses = statuses
	}
	return &narrowed
}

// meant gives a run or, if it was continued, its last successor. One that is named by its id also stands for its
// retries, as it does in a request for that run alone.
func (s *Service) meant(ctx context.Context, b *Bulk, run *journal.Run) (journal.Run, error) {
	switch {
	case b.RunIDs != nil && run.Status.Terminal():
		return s.Store.Furthest(ctx, run.ID)
	case run.ContinuedAs != "":
		return s.Store.Latest(ctx, run.ID)
	}
	return *run, nil
}

// CancelAll cancels many runs, and reports on each and on whether more match.
func (s *Service) CancelAll(ctx context.Context, b *Bulk, c journal.Cancel) ([]Changed, bool, error) {
	if err := signals.CheckReason(c.Reason); err != nil {
		return nil, false, err
	}
	return forEach(ctx, s, b.within(live...), bulkWorkers, func(ctx context.Context, run *journal.Run, r *Changed) error {
		last, err := s.meant(ctx, b, run)
		spared := func() bool { return c.UnlessCancelling && last.Cancelling }
		if r.Done = err == nil && !last.Status.Terminal() && !spared(); r.Done && !b.DryRun {
			last, err = s.Signals.Cancel(ctx, last.ID, c, true)
			r.Done = err == nil && (last.Status == journal.Cancelled || !last.Status.Terminal() && (c.Graceful || !spared()))
		}
		return err
	})
}

// SetPausedAll pauses or resumes many runs, and reports as CancelAll does.
func (s *Service) SetPausedAll(ctx context.Context, b *Bulk, p journal.SetPaused) ([]Changed, bool, error) {
	if err := signals.CheckReason(p.Reason); err != nil {
		return nil, false, err
	}
	from := []journal.Status{journal.Paused}
	if p.Paused {
		from = unpaused
	}
	return forEach(ctx, s, b.within(from...), bulkWorkers, func(ctx context.Context, run *journal.Run, r *Changed) error {
		last, err := s.meant(ctx, b, run)
		if r.Done = err == nil && !last.Status.Terminal() && p.Paused != (last.Pause != nil); r.Done && !b.DryRun {
			_, err = s.Signals.SetPaused(ctx, last.ID, p)
			r.Done = err == nil
		}
		return unlessEnded(err)
	})
}

// UpgradeAll upgrades many runs, and reports as CancelAll does. A filter passes over those that have the code already.
func (s *Service) UpgradeAll(ctx context.Context, b *Bulk, codeVersion string) ([]Changed, bool, error) {
	if err := s.Starts.Cluster.Refresh(ctx); err != nil {
		return nil, false, err
	}
	b, workers := b.within(live...), bulkWorkers
	if b.Filter.NotOnNewest = meansNewest(codeVersion); !b.Filter.NotOnNewest {
		b.Filter.NotOn = codeVersion
	}
	if b.DryRun {
		workers = replayWorkers()
	}
	return forEach(ctx, s, b, workers, func(ctx context.Context, run *journal.Run, r *Changed) (err error) {
		r.Done, err = s.upgrade(ctx, run, codeVersion, b.DryRun)
		return unlessEnded(err)
	})
}

// unlessEnded drops the refusal of a run that has ended, which any run of a bulk request may do at any moment.
func unlessEnded(err error) error {
	if refusal, ok := errors.AsType[*journal.Refusal](err); ok && refusal.Code == journal.RunEndedError {
		return nil
	}
	return err
}
