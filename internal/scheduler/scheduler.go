// Package scheduler offers the rows of the scheduler table to their runs as they come due, fires crons, deletes what
// has expired, and moves the manual clock.
//
// It sleeps until the earliest due time, and commits wake it. It only offers: an attempt or a queued run is started by
// a step, which the store refuses if it would pass a limit or overtake queued work.
package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

const (
	// poll is the longest time between two looks at the table. Whatever is known to come due sooner sets the alarm.
	poll = time.Second
	// window bounds the rows that are offered and not yet dealt with: of one task's queue, of timers, and of inputs.
	window = 256
	// lateAfter is how long a workflow's backlog may have been due before its starts are slowed.
	lateAfter = time.Second
	// afterLostClaim is how soon to look again for rows behind those that another node took.
	afterLostClaim = 10 * time.Millisecond
)

// Driver is what the scheduler needs of a *runs.Driver.
type Driver interface {
	Offer(work *store.DueWork, done func())
}

// Options are a Scheduler's parts.
type Options struct {
	Store     *store.Store
	Driver    Driver
	Watchers  *runs.Watchers
	Cluster   runs.Cluster
	Starts    *starts.Service
	Signals   *signals.Service
	Admission *flow.Admission
	Gate      *flow.Gate
	Clock     *clock.Clock
	Alarm     *clock.Alarm
	Log       *slog.Logger
	Metrics   *telemetry.Metrics
	// Retention is how long a run is kept after its end, or 0 for ever.
	Retention time.Duration
}

// Scheduler is safe for concurrent use.
type Scheduler struct {
	opts Options
	// passing is held during a pass, so that no row is offered twice.
	passing sync.Mutex
	// timers and inputs belong to whoever holds passing.
	timers, inputs turns

	mu sync.Mutex
	// offered holds each queue's rows that runs have not dealt with yet, each with a channel that closes when they have.
	offered offers
}

type offers map[store.Queue]map[row]chan struct{}

type row struct{ runID, item, lane string }

func rowOf(w *store.DueWork) row { return row{w.RunID, w.Item, w.Lane} }

// New returns a scheduler that does nothing until Run.
func New(o *Options) *Scheduler {
	return &Scheduler{
		opts: *o, offered: offers{},
		timers: turns{state: journal.WorkTimer}, inputs: turns{state: journal.WorkInput},
	}
}

// Run offers rows, fires crons and deletes what has expired, until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	var duties sync.WaitGroup
	defer duties.Wait()
	duties.Go(func() { s.keepFiring(ctx) })
	duties.Go(func() { s.keepSweeping(ctx) })
	duties.Go(func() { s.keepTallying(ctx) })
	duties.Go(func() { clock.Repeat(ctx, s.opts.Log, "forget idle lanes", forgetPause, s.forgetIdleLanes) })
	duties.Go(func() { clock.Repeat(ctx, s.opts.Log, "drop expired events", dropPause, s.dropExpiredMessages) })
	failing := false
	for ctx.Err() == nil {
		_, err := s.Pass(ctx)
		if err != nil && !failing {
			s.opts.Log.Error("the scheduler table cannot be read, and will be tried again", "error", err)
		}
		failing = err != nil
		s.opts.Alarm.Wait(ctx, poll)
	}
}

// Pass offers what is due and has room, and sets the alarm for what comes next. It returns a channel for each offer
// that was outstanding at any time during the pass.
func (s *Scheduler) Pass(ctx context.Context) (outstanding []chan struct{}, err error) {
	s.passing.Lock()
	defer s.passing.Unlock()
	// The offers are noted before the table is read. A row that is dealt with in between is then passed over, where
	// it would otherwise be offered again.
	offered := s.snapshot()
	for _, rows := range offered {
		for _, done := range rows {
			outstanding = append(outstanding, done)
		}
	}
	heads, err := s.opts.Store.Queues(ctx, s.opts.Clock.Now().Add(2*poll)) // A later pass is in time for later timers.
	if err != nil {
		return nil, err
	}
	now, backlog, late := s.opts.Clock.Now(), map[journal.Lane]bool{}, map[string]bool{}
	for q, head := range heads {
		if head.After(now) {
			s.opts.Alarm.Set(head)
			delete(heads, q)
		}
	}
	for _, t := range []*turns{&s.inputs, &s.timers} {
		err := t.take(heads, offered, func(q store.Queue, room int) (int, error) {
			made, more, err := s.offer(ctx, q, room, offered[q], now)
			if outstanding = append(outstanding, made...); more && now.Sub(heads[q]) > lateAfter {
				late[q.Task] = true
			}
			return len(made), err
		})
		if err != nil {
			return nil, err
		}
	}
	s.opts.Admission.SetLate(late)
	for _, q := range slices.SortedFunc(maps.Keys(heads), byName) {
		var (
			made []chan struct{}
			more bool
		)
		switch {
		case q.InLanes():
			if made, more, err = s.offerLanes(ctx, q, offered[q], now); more {
				backlog[journal.Lane{State: q.State, Name: q.Task}.Whole()] = true
			}
		case !q.OfWorkflow():
			made, _, err = s.offer(ctx, q, window-len(offered[q]), offered[q], now)
		}
		if outstanding = append(outstanding, made...); err != nil {
			return nil, err
		}
	}
	s.opts.Gate.SetBacklog(backlog)
	return outstanding, nil
}

func byName(a, b store.Queue) int {
	return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare(a.Task, b.Task))
}

func (s *Scheduler) snapshot() offers {
	s.mu.Lock()
	defer s.mu.Unlock()
	offered := make(offers, len(s.offered))
	for q, rows := range s.offered {
		offered[q] = maps.Clone(rows)
	}
	return offered
}

// offer offers up to room due rows of a queue, passing over those in skip, and reports whether more may be due.
func (s *Scheduler) offer(
	ctx context.Context, q store.Queue, room int, skip map[row]chan struct{}, now time.Time,
) (made []chan struct{}, more bool, err error) {
	// Reading past the outstanding rows for the sake of a few new ones would cost more than it brings. Each of those
	// rings the alarm when it is done.
	if room <= 0 || len(skip) > window/2 {
		return nil, true, nil
	}
	front, err := s.opts.Store.Front(ctx, q, len(skip)+room+1)
	if err != nil {
		return nil, false, err
	}
	var chosen []*store.DueWork
	for i := 0; i < len(front) && !more; i++ {
		switch offer := &front[i]; {
		case offer.DueAt.After(now):
			s.opts.Alarm.Set(offer.DueAt)
			i = len(front)
		case skip[rowOf(offer)] != nil:
		case len(chosen) == room:
			more = true
		default:
			chosen = append(chosen, offer)
		}
	}
	made, err = s.handAll(ctx, q, chosen, now)
	return made, more, err
}

// handAll gives their runs those of the rows that no other node has got to first.
func (s *Scheduler) handAll(
	ctx context.Context, q store.Queue, chosen []*store.DueWork, now time.Time,
) (made []chan struct{}, err error) {
	if chosen, err = s.claim(ctx, chosen, now); err != nil {
		return nil, err
	}
	for _, offer := range chosen {
		made = append(made, s.hand(q, offer))
	}
	return made, nil
}

// claim drops the offers that another node has got to first.
func (s *Scheduler) claim(ctx context.Context, chosen []*store.DueWork, now time.Time) ([]*store.DueWork, error) {
	var runIDs []string
	for _, offer := range chosen {
		if !offer.Owned {
			runIDs = append(runIDs, offer.RunID)
		}
	}
	if len(runIDs) == 0 {
		return chosen, nil
	}
	lost, err := s.opts.Store.Claim(ctx, runIDs)
	if len(lost) > 0 {
		s.opts.Alarm.Set(now.Add(afterLostClaim))
	}
	return slices.DeleteFunc(chosen, func(o *store.DueWork) bool { return slices.Contains(lost, o.RunID) }), err
}

// hand gives one row to its run.
func (s *Scheduler) hand(q store.Queue, offer *store.DueWork) chan struct{} {
	key, done := rowOf(offer), make(chan struct{})
	s.mu.Lock()
	if s.offered[q] == nil {
		s.offered[q] = map[row]chan struct{}{}
	}
	s.offered[q][key] = done
	s.mu.Unlock()
	s.opts.Driver.Offer(offer, func() {
		s.mu.Lock()
		if delete(s.offered[q], key); len(s.offered[q]) == 0 {
			delete(s.offered, q)
		}
		s.mu.Unlock()
		close(done)
		s.opts.Alarm.Ring()
	})
	return done
}
