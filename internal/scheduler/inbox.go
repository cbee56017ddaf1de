package scheduler

import (
	"context"
	"time"
)

// dropPause is the time between two looks for messages whose ttl has passed. No run or reader sees them meanwhile.
const dropPause = 30 * time.Second

func (s *Scheduler) dropExpiredMessages(ctx context.Context) error {
	for ctx.Err() == nil {
		dropped, err := s.opts.Store.DropExpired(ctx, s.opts.Clock.Now())
		if err != nil || dropped == 0 {
			return err
		}
		s.opts.Metrics.EventsExpired(dropped)
	}
	return nil
}
