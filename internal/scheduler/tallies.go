package scheduler

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/clock"
)

const (
	tallyPause = 2 * time.Second
	// tallyDelay lets the steps that end runs be committed before their time is summed up. One that comes later only
	// costs a tally that must be made again.
	tallyDelay = 2 * time.Second
	mendPause  = time.Hour
)

// keepTallying sums up the runs that end, until ctx does. Statistics are right without it, and quick with it.
func (s *Scheduler) keepTallying(ctx context.Context) {
	var mendedAt time.Time
	clock.Rest(ctx, tallyPause) // The runs that a restart has delayed go first.
	clock.Repeat(ctx, s.opts.Log, "sum up the runs that have ended", tallyPause, func(ctx context.Context) error {
		if s.opts.Store.TalliesAmiss() || time.Since(mendedAt) > mendPause {
			if err := s.opts.Store.MendTallies(ctx); err != nil {
				return err
			}
			mendedAt = time.Now()
		}
		now, err := s.opts.Store.NoLaterThanNow(ctx, s.opts.Clock.Now())
		if err != nil {
			return err
		}
		return s.opts.Store.Tally(ctx, now.Add(-tallyDelay))
	})
}
