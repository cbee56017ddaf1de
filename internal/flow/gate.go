// Package flow answers one question: may this task start an attempt now?
package flow

import (
	"context"
	"sync"

	"github.com/satay-go/satay/internal/clock"
)

// slotsPerTask bounds one task's attempts in flight on a node, so that a hung handler holds up only its own calls.
const slotsPerTask = 256

// Gate counts each task's attempts from their admission until their outcomes are committed. It never blocks.
type Gate struct {
	alarm *clock.Alarm

	mu    sync.Mutex
	taken map[string]int
	// queued marks the tasks that have calls waiting for a slot, which new calls must not overtake.
	queued map[string]bool
	closed bool
	idle   chan struct{} // closed once the gate is closed and no slot is taken
}

// NewGate returns an open gate, which rings alarm when a slot comes free that a call is waiting for.
func NewGate(alarm *clock.Alarm) *Gate {
	return &Gate{alarm: alarm, taken: map[string]int{}, queued: map[string]bool{}, idle: make(chan struct{})}
}

// Admit takes a slot if it can. waited says that the call has had its turn in the task's queue.
func (g *Gate) Admit(task string, waited bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed || g.taken[task] >= slotsPerTask || g.queued[task] && !waited {
		g.queued[task] = true
		return false
	}
	g.taken[task]++
	return true
}

// Release frees a slot that Admit gave.
func (g *Gate) Release(task string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.queued[task] || g.taken[task] >= slotsPerTask {
		g.alarm.Ring()
	}
	if g.taken[task]--; g.taken[task] == 0 {
		delete(g.taken, task)
		if g.closed && len(g.taken) == 0 {
			close(g.idle)
		}
	}
}

// Room is how many more attempts the task may start now.
func (g *Gate) Room(task string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return 0
	}
	return slotsPerTask - g.taken[task]
}

// SetQueued replaces the set of tasks that have calls waiting for a slot. The gate keeps the map.
func (g *Gate) SetQueued(tasks map[string]bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for task := range tasks {
		if !g.queued[task] && g.taken[task] < slotsPerTask {
			g.alarm.Ring() // A slot may have come free, unannounced, since the caller looked.
		}
	}
	g.queued = tasks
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
