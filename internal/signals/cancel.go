package signals

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

const maxReasonBytes = 4096

// Cancel stops a run, or with Graceful has it begin to clean up, and returns it as it then stands. A run that ended
// first is left as it is. With follow, all this goes for its last successor or retry.
func (s *Service) Cancel(ctx context.Context, runID string, c journal.Cancel, follow bool) (journal.Run, error) {
	if len(c.Reason) > maxReasonBytes {
		return journal.Run{}, journal.Refuse(journal.Invalid, journal.LimitExceededError,
			"reason is %d bytes, over the limit of %d; shorten it", len(c.Reason), maxReasonBytes)
	}
	if follow {
		return s.cancelChain(ctx, runID, c)
	}
	run, err := s.Store.Run(ctx, runID)
	if err != nil || run.Status.Terminal() {
		return run, err
	}
	posted, err := s.Post(runID, c)
	if err != nil {
		return journal.Run{}, err
	}
	s.AwaitDelivery(ctx, runID, posted.Item)
	return s.Store.Run(ctx, runID)
}

func (s *Service) cancelChain(ctx context.Context, runID string, c journal.Cancel) (journal.Run, error) {
	run, err := s.lastRun(ctx, runID)
	if err == nil && run.RetriedAs != "" {
		run, err = s.Store.Furthest(ctx, run.ID)
		runID = run.ID
	}
	if err != nil || run.Status.Terminal() {
		return run, err
	}
	holder, item, err := s.Store.CancelChain(runID, c, s.Clock.Now())
	if s.Cluster.WorkIsDue(); err != nil {
		return journal.Run{}, err
	}
	waiting, stop := context.WithTimeout(ctx, deliveryWait)
	defer stop()
	for {
		left := s.AwaitDelivery(waiting, holder, item)
		// If the holder was continued, the cancel has not been dealt with, but has gone on to the successor.
		if run, err = s.lastRun(ctx, runID); err != nil || !left || run.ID == holder || run.Status.Terminal() {
			return run, err
		}
		holder = run.ID
	}
}

// lastRun returns a run or, if it was continued, the last of its chain, as it stands.
func (s *Service) lastRun(ctx context.Context, runID string) (journal.Run, error) {
	run, err := s.Store.Run(ctx, runID)
	if err != nil {
		return run, err
	}
	return s.Watchers.Follow(ctx, &run, time.Time{})
}
