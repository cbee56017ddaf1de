package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// stubPause is how long NextDue leaves attempts, which no network slows, before it looks again.
const stubPause = 100 * time.Microsecond

// NextDue waits until no run can get on without the manual clock, and gives the first time at which one can, or zero if
// there is none. It reads all outstanding work, so it is for the store of one test.
func (s *Scheduler) NextDue(ctx context.Context) (time.Time, error) {
	var last []journal.Work
	for still := false; ; {
		work, err := s.opts.Store.AllOutstanding(ctx)
		if err != nil {
			return time.Time{}, err
		}
		// Work that was judged to stand still may have moved on while it was judged, so it is read once more.
		if still && slices.Equal(work, last) {
			return s.earliest(ctx, work)
		}
		moving, err := s.moving(ctx, work)
		if err != nil {
			return time.Time{}, err
		}
		if still, last = !moving, work; moving {
			if err := s.flush(ctx); err != nil {
				return time.Time{}, err
			}
			time.Sleep(stubPause)
		}
	}
}

func (s *Scheduler) earliest(ctx context.Context, work []journal.Work) (next time.Time, _ error) {
	now, asked := s.opts.Clock.Now(), map[journal.Lane]bool{}
	for _, w := range work {
		at, lane := w.DueAt, journal.Lane{State: w.State, Name: w.Task, Key: w.Lane}
		if (store.Queue{State: w.State, Task: w.Task}).InLanes() && !at.After(now) && !asked[lane] {
			lanes, err := s.opts.Store.Lanes(ctx, lane)
			if err != nil {
				return next, err
			}
			at, asked[lane] = lanes.HoldOf(w.DueAt, now).Until, true
		}
		if at.After(now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next, nil
}
