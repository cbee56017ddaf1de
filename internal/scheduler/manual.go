package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

const (
	// recheck is how often Settle looks at the work of a run's descendants, which it does not watch.
	recheck = 5 * time.Millisecond
	// maxNamed bounds the outstanding work that a refusal names.
	maxNamed = 10
)

// horizon is as far as the manual clock goes, which leaves room for any timer before the year 10000.
var horizon = time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC)

func (s *Scheduler) requireManual() error {
	if s.opts.Clock.IsManual() {
		return nil
	}
	return journal.Refuse(journal.Conflict, journal.RealClockError,
		"the service is on the real clock; start it with --clock manual to move time")
}

// Advance moves the manual clock, and returns once the steps for what came due have been committed.
func (s *Scheduler) Advance(ctx context.Context, by time.Duration) (time.Time, error) {
	if err := s.requireManual(); err != nil {
		return time.Time{}, err
	}
	if by < 0 || s.opts.Clock.Now().Add(by).After(horizon) {
		return time.Time{}, journal.Refuse(journal.Invalid, journal.ValidationError,
			"the clock only moves forward, and not past the year %d", horizon.Year())
	}
	// What is due already goes first, so that its events carry the time at which it was due.
	if err := s.catchUp(ctx); err != nil {
		return time.Time{}, err
	}
	now, err := s.opts.Store.AdvanceManualTime(ctx, clock.Origin, by)
	if err != nil {
		return time.Time{}, err
	}
	s.opts.Clock.MoveTo(now)
	if err := s.opts.Cluster.Refresh(ctx); err != nil {
		return now, err
	}
	s.opts.Cluster.WorkIsDue()
	if err := s.catchUp(ctx); err != nil {
		return now, err
	}
	return now, errors.Join(s.dropExpiredMessages(ctx), s.sweepAll(ctx))
}

// catchUp does all that is due. Timers go before crons, so that a run that they end causes no overlap.
func (s *Scheduler) catchUp(ctx context.Context) error {
	for {
		if err := s.flush(ctx); err != nil {
			return err
		}
		if due, err := s.fire(ctx); err != nil || due == 0 {
			return err
		}
	}
}

// flush returns once no row is left that is due and has room.
func (s *Scheduler) flush(ctx context.Context) error {
	for {
		outstanding, err := s.Pass(ctx)
		if err != nil {
			return err
		}
		if len(outstanding) == 0 {
			if due, err := s.dueElsewhere(ctx); err != nil || !due {
				return err
			}
			pause := make(chan struct{})
			time.AfterFunc(recheck, func() { close(pause) })
			outstanding = append(outstanding, pause)
		}
		for _, done := range outstanding {
			select {
			case <-done:
			case <-ctx.Done():
				return fmt.Errorf("wait for what is due: %w", ctx.Err())
			}
		}
	}
}

// dueElsewhere reports whether a row that a pass did not offer is due all the same, because another node has its run.
func (s *Scheduler) dueElsewhere(ctx context.Context) (bool, error) {
	if !s.opts.Store.Shared() {
		return false, nil
	}
	heads, err := s.opts.Store.Queues(ctx, s.opts.Clock.Now())
	for q, head := range heads {
		if head.After(s.opts.Clock.Now()) {
			continue
		}
		if may, err := s.hasRoom(ctx, q); err != nil || may {
			return may, err
		}
	}
	return false, err
}

func (s *Scheduler) hasRoom(ctx context.Context, q store.Queue) (bool, error) {
	if !q.InLanes() {
		return true, nil
	}
	return s.laneHasRoom(ctx, q)
}

// moving reports whether any of the work will get on without the clock, a callback or a task's resumption.
func (s *Scheduler) moving(ctx context.Context, work []journal.Work) (bool, error) {
	now, due := s.opts.Clock.Now(), map[store.Queue]bool{}
	for _, w := range work {
		if w.State == journal.WorkInFlight {
			return true, nil
		}
		if !w.DueAt.IsZero() && !w.DueAt.After(now) {
			due[store.Queue{State: w.State, Task: w.Task}] = true
		}
	}
	for q := range due {
		// Another run's request that holds the slot will end. It is counted on both sides of the look for room, in case
		// it ends, or this run's own begins, in between.
		before, errBefore := s.requestsOpen(ctx, q.Task)
		may, errRoom := s.hasRoom(ctx, q)
		after, errAfter := s.requestsOpen(ctx, q.Task)
		if err := cmp.Or(errBefore, errRoom, errAfter); err != nil || may || before+after > 0 {
			return true, err
		}
	}
	return false, nil
}

// requestsOpen counts a task's requests on this node, or those on all nodes that have rows if they are more.
func (s *Scheduler) requestsOpen(ctx context.Context, task string) (int, error) {
	open, err := s.opts.Store.RequestsOpen(ctx, task)
	taken, _ := s.opts.Gate.Slots(task, &flow.Limits{})
	return max(open, taken), err
}

// queuedBehindOthers reports whether some of the work is a run that waits for a slot, and none of it is a call or a
// queued run that the clock can help.
func (s *Scheduler) queuedBehindOthers(ctx context.Context, work []journal.Work) (behind bool, err error) {
	for _, w := range work {
		switch w.State {
		case journal.WorkDue:
			return false, nil
		case journal.WorkQueued:
			lanes, err := s.opts.Store.Lanes(ctx, journal.RunLane(w.Task, w.Lane))
			if err != nil || !lanes.HoldOf(w.DueAt, s.opts.Clock.Now()).Until.IsZero() {
				return false, err
			}
			behind = true
		}
	}
	return behind, nil
}

func awaitsCallback(work []journal.Work) bool {
	return slices.ContainsFunc(work, func(w journal.Work) bool { return w.State == journal.WorkCallback })
}

// Settle moves the manual clock, step by step, until a run has ended, is waiting or paused, awaits a callback or is
// queued behind others. It cancels a run that needs more than maxSteps.
func (s *Scheduler) Settle(ctx context.Context, runID string, step time.Duration, maxSteps int) (journal.Run, error) {
	if err := s.requireManual(); err != nil {
		return journal.Run{}, err
	}
	for steps := 0; ; steps++ {
		work, err := s.quiet(ctx, runID)
		if err != nil {
			return journal.Run{}, err
		}
		run, err := s.opts.Store.Run(ctx, runID)
		if err != nil || run.Status.Terminal() || run.Status == journal.Waiting || run.Pause != nil || awaitsCallback(work) {
			return run, err
		}
		if behind, err := s.queuedBehindOthers(ctx, work); err != nil || behind {
			return run, err
		}
		if steps == maxSteps {
			return run, s.giveUp(ctx, runID, maxSteps, work)
		}
		if _, err := s.Advance(ctx, step); err != nil {
			return run, err
		}
	}
}

// quiet waits until a run and its descendants have no input, due row or open request, and returns the work they have.
func (s *Scheduler) quiet(ctx context.Context, runID string) ([]journal.Work, error) {
	if _, err := s.opts.Store.Run(ctx, runID); err != nil {
		return nil, err
	}
	watch := s.opts.Watchers.Watch(runID)
	defer watch.Close()
	for {
		work, err := s.opts.Store.Outstanding(ctx, runID)
		if err != nil {
			return nil, err
		}
		if moving, err := s.moving(ctx, work); err != nil || !moving {
			return work, err
		}
		select {
		case <-watch.Changed:
		case <-time.After(recheck):
		case <-watch.Stopping:
			return nil, journal.Stopping()
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for attempts in flight: %w", ctx.Err())
		}
	}
}

func (s *Scheduler) giveUp(ctx context.Context, runID string, steps int, work []journal.Work) error {
	var names []string
	for _, w := range work[:min(len(work), maxNamed)] {
		if names = append(names, w.Item); !w.DueAt.IsZero() {
			names[len(names)-1] += " (due " + w.DueAt.Format(time.RFC3339) + ")"
		}
	}
	if len(work) > maxNamed {
		names = append(names, fmt.Sprintf("%d more", len(work)-maxNamed))
	}
	cancel := journal.Cancel{Reason: fmt.Sprintf("it did not settle in %d steps", steps)}
	if _, err := s.opts.Signals.Cancel(ctx, runID, cancel, true); err != nil {
		return err
	}
	return journal.Refuse(journal.Conflict, "NeverSettledError",
		"the run was still running after %d steps and has been cancelled; outstanding: %s. Raise step or max_steps if "+
			"it needs longer", steps, strings.Join(names, ", "))
}
