package flow

import (
	"context"
	"sync"
	"time"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
)

const (
	// slotsPerTask bounds a task's open requests on one node, unless its concurrency is higher, so that a hung handler
	// holds up only its own calls.
	slotsPerTask = 256
	// A lane in which the store has refused an attempt is taken to be busy for busyFor. maxBusy bounds those remembered.
	busyFor = 2 * time.Second
	maxBusy = 4096
)

// Gate counts each task's attempts on this node, from their admission until their outcomes are committed.
//
// The store holds a step to its tasks' Limits, and a step that it refuses has to be decided again. So a new call queues
// unless it is likely to pass, and the scheduler offers only as many queued calls as there is room for.
type Gate struct {
	// alarm is rung when work that is waiting may have room.
	alarm *clock.Alarm

	mu    sync.Mutex
	taken map[string]int
	// backlog marks the tasks and workflows, as whole lanes, that have work waiting which is due.
	backlog map[journal.Lane]bool
	busy    map[journal.Lane]time.Time
	crowds  map[string]crowd
	closed  bool
	idle    chan struct{} // closed once the gate is closed and no slot is taken
}

// NewGate returns an open gate.
func NewGate(alarm *clock.Alarm) *Gate {
	return &Gate{
		alarm: alarm, taken: map[string]int{}, backlog: map[journal.Lane]bool{}, busy: map[journal.Lane]time.Time{},
		crowds: map[string]crowd{}, idle: make(chan struct{}),
	}
}

// Admit takes a slot if it can, and never blocks. queued says that the scheduler has offered the call.
func (g *Gate) Admit(lane journal.Lane, limits *Limits, queued bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.free(lane.Name, limits) <= 0 || !queued && g.mustQueue(lane, limits) {
		g.backlog[lane.Whole()] = true
		return false
	}
	if g.taken[lane.Name]++; g.taken[lane.Name] == crowdedFrom && limits.Concurrency == 0 {
		g.beginCrowd(lane.Name, queued)
	}
	return true
}

// MayReuse reports whether a new call may have the slot of an attempt that the same step ends.
func (g *Gate) MayReuse(lane journal.Lane, limits *Limits) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.closed && !limits.Paused && !limits.Any() && !g.mustQueue(lane, limits)
}

func (g *Gate) mustQueue(lane journal.Lane, limits *Limits) bool {
	switch backlog := g.backlog[lane.Whole()]; {
	case limits.Concurrency > 0 || limits.Rate > 0:
		return true
	case limits.OfLane(): // Another lane's backlog matters only if it may be waiting for this node's slots.
		return time.Since(g.busy[lane]) < busyFor || backlog && g.taken[lane.Name] > slotsPerTask/2
	default:
		return backlog
	}
}

// Refused notes that the store had no room in a lane.
func (g *Gate) Refused(lane journal.Lane) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.busy) >= maxBusy {
		clear(g.busy)
	}
	g.busy[lane] = time.Now()
}

// IsBusy reports whether the store has lately had no room in a lane.
func (g *Gate) IsBusy(lane journal.Lane) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Since(g.busy[lane]) < busyFor
}

func (g *Gate) free(task string, limits *Limits) int {
	if g.closed || limits.Paused {
		return 0
	}
	return max(slotsPerTask, limits.Concurrency) - g.taken[task]
}

// Slots counts the task's attempts on this node, and how many more it may have.
func (g *Gate) Slots(task string, limits *Limits) (taken, free int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.taken[task], g.free(task, limits)
}

// Release frees a slot that Admit gave.
func (g *Gate) Release(task string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.backlog[journal.CallLane(task, journal.WholeKey)] || g.taken[task] >= slotsPerTask {
		g.alarm.Ring()
	}
	if g.taken[task]--; g.taken[task] == 0 {
		delete(g.taken, task)
		if g.closed && len(g.taken) == 0 {
			close(g.idle)
		}
	}
	g.endCrowd(task)
}

// HasBacklog reports whether work is waiting in the lane or in any of its siblings.
func (g *Gate) HasBacklog(lane journal.Lane) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.backlog[lane.Whole()]
}

// SetBacklog replaces the set of whole lanes that have work waiting. The gate keeps the map.
func (g *Gate) SetBacklog(wholes map[journal.Lane]bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for whole := range wholes {
		if !g.backlog[whole] {
			g.alarm.Ring() // A slot may have come free, unannounced, since the caller looked.
		}
	}
	g.backlog = wholes
	for task := range g.crowds {
		g.endCrowd(task)
	}
}

// Drain admits nothing more, and waits until every slot is free or ctx ends.
func (g *Gate) Drain(ctx context.Context) {
	g.mu.Lock()
	if !g.closed && len(g.taken) == 0 {
		close(g.idle)
	}
	g.closed = true
	g.mu.Unlock()
	select {
	case <-g.idle:
	case <-ctx.Done():
	}
}
