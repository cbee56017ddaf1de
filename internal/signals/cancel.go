package signals

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

const maxReasonBytes = 4096

// CheckReason refuses the reason for a cancel or a pause if it is too long.
func CheckReason(reason string) error {
	if len(reason) <= maxReasonBytes {
		return nil
	}
	return journal.Refuse(journal.Invalid, journal.LimitExceededError,
		"reason is %d bytes, over the limit of %d; shorten it", len(reason), maxReasonBytes)
}

// SetPaused pauses or resumes a run, or its last successor or retry, and returns that as it then stands. A run that has
// ended cannot be paused, and needs no resuming.
func (s *Service) SetPaused(ctx context.Context, runID string, p journal.SetPaused) (journal.Run, error) {
	if err := CheckReason(p.Reason); err != nil {
		return journal.Run{}, err
	}
	run, err := s.signalChain(ctx, runID, p)
	if err == nil && p.Paused && run.Status.Terminal() {
		err = journal.RunEnded(&run, "paused")
	}
	return run, err
}

// Cancel stops a run, or with Graceful has it begin to clean up, and returns it as it then stands. A run that ended
// first is left as it is. With follow, all this goes for its last successor or retry.
func (s *Service) Cancel(ctx context.Context, runID string, c journal.Cancel, follow bool) (journal.Run, error) {
	if err := CheckReason(c.Reason); err != nil {
		return journal.Run{}, err
	}
	if follow {
		return s.signalChain(ctx, runID, c)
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

func (s *Service) signalChain(ctx context.Context, runID string, c journal.Signal) (journal.Run, error) {
	run, err := s.lastRun(ctx, runID)
	if err == nil && run.RetriedAs != "" {
		run, err = s.Store.Furthest(ctx, run.ID)
		runID = run.ID
	}
	if err != nil || run.Status.Terminal() {
		return run, err
	}
	holder, item, err := s.Store.SignalChain(runID, c, s.Clock.Now())
	if s.Cluster.WorkIsDue(); err != nil {
		return journal.Run{}, err
	}
	waiting, stop := context.WithTimeout(ctx, deliveryWait)
	defer stop()
	for {
		left := s.AwaitDelivery(waiting, holder, item)
		// If the holder was continued, the signal has not been dealt with, but has gone on to the successor.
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
