// Package signals takes what callers send to a live run: cancels, pauses, and messages for its waits. Each is stored
// before it is acknowledged, and reaches the run through the scheduler, on whichever node has it.
package signals

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/values"
)

const (
	// deliveryWait bounds the wait for a signal to take effect. It is stored by then, and still will.
	deliveryWait = 30 * time.Second
	// deliveryPoll is how soon a signal is seen to be dealt with if it added no event.
	deliveryPoll = 50 * time.Millisecond
)

// Service is safe for concurrent use.
type Service struct {
	Store    *store.Store
	Watchers *runs.Watchers
	Cluster  runs.Cluster
	Values   *values.Access
	Clock    *clock.Clock
	Limits   journal.Limits
}

// Post stores a signal for a run.
func (s *Service) Post(runID string, signal journal.Signal) (store.Posted, error) {
	defer s.Cluster.WorkIsDue()
	return s.Store.Signal(runID, signal, s.Clock.Now())
}

// AwaitDelivery waits until a run has dealt with the signal in the row item, and reports whether it has.
func (s *Service) AwaitDelivery(ctx context.Context, runID, item string) bool {
	w := s.Watchers.Watch(runID)
	defer w.Close()
	ctx, cancel := context.WithTimeout(ctx, deliveryWait)
	defer cancel()
	for {
		if undelivered, err := s.Store.Undelivered(ctx, runID, item); err == nil && !undelivered {
			return true
		}
		select {
		case <-w.Changed:
		case <-time.After(deliveryPoll):
		case <-w.Stopping:
			return false
		case <-ctx.Done():
			return false
		}
	}
}
