package scheduler

import (
	"cmp"
	"context"
	"time"

	"github.com/satay-go/satay/internal/clock"
)

const (
	// sweepPause is short so that, under load, runs go in a trickle and not in bursts.
	sweepPause = 250 * time.Millisecond
	// pausePerKept adds to the pause for each run that a sweep had to pass over, as the next will read it again.
	pausePerKept = time.Millisecond
	maxKeptPause = time.Minute
)

// keepSweeping deletes what has expired, until ctx ends. Every node does: they need no leader, since a run that one has
// deleted is passed over by the others.
func (s *Scheduler) keepSweeping(ctx context.Context) {
	if s.opts.Retention == 0 {
		return
	}
	s.opts.Log.Info("runs are deleted after they end", "retention", s.opts.Retention.String())
	clock.Repeat(ctx, s.opts.Log, "delete what has expired", sweepPause, func(ctx context.Context) error {
		_, kept, err := s.sweep(ctx)
		clock.Rest(ctx, min(time.Duration(kept)*pausePerKept, maxKeptPause))
		return err
	})
}

// sweepAll returns once nothing is left to delete, be it freed only by the deletion of something else.
func (s *Scheduler) sweepAll(ctx context.Context) error {
	if s.opts.Retention == 0 {
		return nil
	}
	for before := -1; ; {
		// What is kept is compared too, because a sweep beside this one may have done the freeing.
		deleted, kept, err := s.sweep(ctx)
		if err != nil || kept == 0 || deleted == 0 && kept == before {
			return err
		}
		before = kept
	}
}

// sweep goes once over all that has expired, and counts the runs that it deleted and those that others still need. It
// takes no rest between batches: each waits its turn with the steps, which is what lets it keep up with any load.
func (s *Scheduler) sweep(ctx context.Context) (deleted, kept int, err error) {
	now, err := s.opts.Store.NoLaterThanNow(ctx, s.opts.Clock.Now())
	if err != nil {
		return 0, 0, err
	}
	cutoff := now.Add(-s.opts.Retention)
	walk := s.opts.Store.Sweep(cutoff)
	for more := true; more && err == nil; err = cmp.Or(err, ctx.Err()) {
		var batch int
		batch, more, err = walk.Next(ctx)
		s.opts.Metrics.RunsExpired(batch)
		deleted += batch
	}
	for more := true; more && err == nil; err = cmp.Or(err, ctx.Err()) {
		more, err = s.opts.Store.ExpireMessages(ctx, cutoff)
	}
	if err == nil {
		err = s.opts.Store.SweepBlobs(ctx, time.Now())
	}
	return deleted, walk.Kept, err
}
