package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// A task's calls and a workflow's queued runs wait in lanes. This file chooses those that go next. It only reads: the
// store checks the limits again in the step that takes a slot.

const (
	// runWindow bounds the queued runs of one workflow that are offered and have not begun yet.
	runWindow = 32
	// spareLanes is how many more lanes are read than there is room for, since all the work in one may be put off or
	// another node's. If that is not enough, more are read, up to maxLanes.
	spareLanes = 8
	maxLanes   = 4096
)

// choice is one look at the lanes of a task or a workflow.
type choice struct {
	*Scheduler
	whole  journal.Lane
	limits flow.Limits
	now    time.Time
	// everyNode counts other nodes' work against the room, so that nodes do not overtake one another.
	everyNode bool

	// room is how much may begin, and laneRoom the same for each lane that was looked at.
	room     int
	laneRoom map[string]int
	state    flow.State // of the whole
	// stale lists the lanes that are listed as ready and have no room.
	stale []journal.Lane
}

func (s *Scheduler) newChoice(q store.Queue, now time.Time) *choice {
	whole := journal.Lane{State: q.State, Name: q.Task}.Whole()
	limits := s.opts.Store.Limits(whole)
	return &choice{
		Scheduler: s, whole: whole, limits: limits, now: now, everyNode: limits.Any(), laneRoom: map[string]int{},
	}
}

// next gives the rows that have room, in the order in which they are to go. It sets the alarm for when more will.
func (c *choice) next(ctx context.Context) ([]*store.DueWork, error) {
	if err := c.findRoom(ctx); err != nil || c.room <= 0 {
		return nil, err
	}
	return c.fillRoom(ctx)
}

func (c *choice) fillRoom(ctx context.Context) (rows []*store.DueWork, err error) {
	var fronts [][]*store.DueWork
	for limit, more := c.room+spareLanes, true; more && len(fronts) == 0; limit *= 4 {
		if fronts, more, err = c.readFronts(ctx, min(limit, maxLanes)); err != nil {
			return nil, err
		}
		more = more && limit < maxLanes
	}
	if c.whole.State == journal.WorkDue {
		return flow.InTurns(fronts, c.room), nil
	}
	rows = slices.Concat(fronts...)
	if c.limits.OfWhole() {
		if c.room, err = c.roomAfter(ctx, c.whole, c.room, len(rows)); err != nil {
			return nil, err
		}
	}
	served, err := c.servedAfter(ctx, c.whole, rows)
	return flow.Order(rows, (*store.DueWork).Rank, served, c.room), err
}

// roomAfter reads a lane's room again, after several of its queued runs were read. One that began in between has left
// the queue, so the older room would offer a run too many, which could take the slot of one before it.
func (c *choice) roomAfter(ctx context.Context, lane journal.Lane, room, rows int) (int, error) {
	limit := c.limits.On(lane)
	if lane.State != journal.WorkQueued || rows < 2 || room < 2 || !c.limits.Any() {
		return room, nil
	}
	state, err := c.opts.Store.LaneState(ctx, lane)
	return min(room, limit.Room(&state, c.now)), err
}

// servedAfter gives a lane's Served if the order of some rows depends on it. It must be read after them: an older count
// would give the oldest row two turns, or none.
func (c *choice) servedAfter(ctx context.Context, lane journal.Lane, rows []*store.DueWork) (int, error) {
	if !slices.ContainsFunc(rows, func(w *store.DueWork) bool { return w.Priority != rows[0].Priority }) {
		return 0, nil
	}
	state, err := c.opts.Store.LaneState(ctx, lane)
	return state.Served, err
}

func (c *choice) findRoom(ctx context.Context) (err error) {
	taken := 0
	if c.room = runWindow; c.whole.State == journal.WorkDue {
		taken, c.room = c.opts.Gate.Slots(c.whole.Name, &c.limits)
		c.room = min(c.room, window)
	}
	if c.room <= 0 || !c.limits.OfWhole() {
		return nil
	}
	if c.state, err = c.opts.Store.LaneState(ctx, c.whole); err != nil {
		return err
	}
	// Attempts from before the task had a concurrency have no rows, so this node's own count may be the higher.
	c.state.Held = max(c.state.Held, taken)
	limit := c.limits.On(c.whole)
	if c.room = min(c.room, limit.Room(&c.state, c.now)); limit.ReadyAt(&c.state).After(c.now) {
		c.opts.Alarm.Set(limit.ReadyAt(&c.state))
	}
	return nil
}

// readFronts gives the rows that each of the first lanes has room for, and reports whether more lanes may be ready.
func (c *choice) readFronts(ctx context.Context, limit int) (fronts [][]*store.DueWork, more bool, err error) {
	listed, err := c.opts.Store.ListedLanes(ctx, c.whole, limit)
	ready := slices.DeleteFunc(listed, func(l store.ListedLane) bool {
		if l.Rank.DueAt.After(c.now) {
			c.opts.Alarm.Set(l.Rank.DueAt)
		}
		return l.Rank.DueAt.After(c.now)
	})
	ready = flow.Order(ready, func(l store.ListedLane) flow.Rank { return l.Rank }, c.state.Served, len(ready))
	c.stale = nil
	share := c.room
	if c.whole.State == journal.WorkDue && len(ready) > spareLanes {
		share = 1 + c.room/len(ready) // Those that use less leave the rest to the next pass.
	}
	for i := 0; i < len(ready) && len(fronts) < c.room && err == nil; i++ {
		var front []*store.DueWork
		if front, err = c.readFront(ctx, &ready[i], share); len(front) > 0 {
			fronts = append(fronts, front)
		}
	}
	return fronts, len(ready) >= limit, err
}

func (c *choice) readFront(ctx context.Context, l *store.ListedLane, share int) ([]*store.DueWork, error) {
	limit := c.limits.On(l.Lane)
	room := limit.Room(&l.State, c.now)
	if c.laneRoom[l.Key] = room; room == 0 {
		if l.Key != "" || limit.ReadyAt(&l.State).After(c.now) {
			c.stale = append(c.stale, l.Lane)
		}
		return nil, nil
	}
	due, err := c.opts.Store.LaneFront(ctx, l.Lane, min(room, share), c.everyNode, c.now)
	if err == nil {
		room, err = c.roomAfter(ctx, l.Lane, room, len(due))
	}
	if c.laneRoom[l.Key] = room; err != nil {
		return nil, err
	}
	front := make([]*store.DueWork, len(due))
	for i := range due {
		front[i] = &due[i]
	}
	served, err := c.servedAfter(ctx, l.Lane, front)
	if limit.Probing(&l.State) || c.limits.On(c.whole).Probing(&c.state) {
		served = flow.OldestEvery - 1 // Held calls take turns as the probe, whatever their priorities.
	}
	return flow.Order(front, (*store.DueWork).Rank, served, min(room, share)), err
}

// offerLanes offers the rows of a task's or workflow's lanes that have room, passing over those that are out already.
// It reports whether more may be due.
func (s *Scheduler) offerLanes(
	ctx context.Context, q store.Queue, out map[row]chan struct{}, now time.Time,
) (made []chan struct{}, more bool, err error) {
	// Reading past the rows that are out for the sake of a few new ones would cost more than it brings. Each of those
	// rings the alarm when it is done.
	if len(out) > window/2 || q.State == journal.WorkQueued && len(out) > runWindow/2 {
		return nil, true, nil
	}
	c := s.newChoice(q, now)
	rows, err := c.next(ctx)
	if err == nil && len(c.stale) > 0 {
		err = s.opts.Store.Relist(c.stale, now)
		s.opts.Alarm.Ring() // They may have hidden others.
	}
	if err != nil {
		return nil, false, err
	}
	more = c.limits.Any() || len(rows) >= c.room
	room := c.room - len(out)
	for key := range out {
		c.laneRoom[key.lane]--
	}
	chosen := slices.DeleteFunc(rows, func(w *store.DueWork) bool {
		if out[rowOf(w)] != nil || room <= 0 || c.laneRoom[w.Lane] <= 0 {
			return true
		}
		room, c.laneRoom[w.Lane] = room-1, c.laneRoom[w.Lane]-1
		return w.Foreign
	})
	made, err = s.handAll(ctx, q, chosen, now)
	return made, more, err
}

// laneHasRoom reports whether any node may begin some of a task's or workflow's queued work.
func (s *Scheduler) laneHasRoom(ctx context.Context, q store.Queue) (bool, error) {
	c := s.newChoice(q, s.opts.Clock.Now())
	c.everyNode = true
	rows, err := c.next(ctx)
	return len(rows) > 0, err
}

// forgetPause is the time between two looks for lanes that need no row any more.
const forgetPause = 30 * time.Second

func (s *Scheduler) forgetIdleLanes(ctx context.Context) (err error) {
	for more := true; more && err == nil && ctx.Err() == nil; {
		more, err = s.opts.Store.ForgetIdleLanes(ctx, s.opts.Clock.Now())
	}
	return err
}
