package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/internal/clock"
)

const (
	// cronTick is the time between two looks at the crons. Instants are whole seconds, and the looks keep in step.
	cronTick = time.Second
	// cronWorkers is how many crons are fired at once: enough for their commits to be shared.
	cronWorkers = 16
)

// keepFiring fires crons as they come due, until ctx ends. Every node does, and the store lets one win each instant.
// On the manual clock it is left to Advance, which puts them in order with the timers.
func (s *Scheduler) keepFiring(ctx context.Context) {
	if s.opts.Clock.IsManual() {
		return
	}
	clock.Repeat(ctx, s.opts.Log, "fire the crons that are due", 0, func(ctx context.Context) error {
		_, err := s.fire(ctx)
		now := s.opts.Clock.Now()
		clock.Rest(ctx, now.Truncate(cronTick).Add(cronTick).Sub(now))
		return err
	})
}

// fire deals with the crons that are due, and counts them. One that fails holds up no other, and stays due.
func (s *Scheduler) fire(ctx context.Context) (due int, err error) {
	names, err := s.opts.Store.DueCrons(ctx, s.opts.Clock.Now())
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	group.SetLimit(cronWorkers)
	for i := 0; i < len(names) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if err := s.opts.Starts.FireCron(ctx, names[i]); err != nil {
				return fmt.Errorf("cron %s: %w", names[i], err)
			}
			return nil
		})
	}
	return len(names), cmp.Or(group.Wait(), ctx.Err())
}
