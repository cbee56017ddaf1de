// Package flow says what may begin now: a Gate for the attempts of tasks, and an Admission for the starts of runs.
package flow

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/store"
)

const (
	// slotsPerTask bounds a task's open requests on one node, unless its concurrency is higher, so that a hung handler
	// holds up only its own calls.
	slotsPerTask = 256
	// burst is how much of a task's rate may be used at once. Attempts are spread evenly, but timers are not exact.
	burst = 50 * time.Millisecond
)

// Limits is how a task's definition holds back its attempts. The zero value does not.
type Limits struct {
	// Concurrency bounds the attempts that are in flight or await a callback, on all nodes together.
	Concurrency int
	// Rate is in attempts a second, of which each live node gets an equal share.
	Rate   float64
	Paused bool
}

// Options are a Gate's parts.
type Options struct {
	Store *store.Store
	Clock *clock.Clock
	// Alarm is set for when a call that is waiting may have room.
	Alarm  *clock.Alarm
	Limits func(task string) Limits
}

// Gate counts each task's attempts on this node from their admission until their outcomes are committed.
//
// A task's concurrency is counted from the rows of the scheduler table, so that no slot can leak. Such a task's calls
// all queue: Room says how many to offer, and the store refuses a step that would still go over.
type Gate struct {
	opts Options

	mu      sync.Mutex
	taken   map[string]int
	buckets map[string]*rate.Limiter
	nodes   int
	// queued marks the tasks that have calls waiting, which new calls must not overtake.
	queued map[string]bool
	closed bool
	idle   chan struct{} // closed once the gate is closed and no slot is taken
}

// NewGate returns an open gate.
func NewGate(o Options) *Gate {
	return &Gate{
		opts: o, taken: map[string]int{}, buckets: map[string]*rate.Limiter{}, nodes: 1, queued: map[string]bool{},
		idle: make(chan struct{}),
	}
}

// Limits returns a task's present limits.
func (g *Gate) Limits(task string) Limits { return g.opts.Limits(task) }

// SetNodes says among how many nodes rates are shared.
func (g *Gate) SetNodes(live int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.nodes = max(live, 1)
}

// Admit takes a slot if it can, and never blocks. waited says that the call has had its turn in the task's queue.
func (g *Gate) Admit(task string, waited bool) bool {
	limits := g.Limits(task)
	g.mu.Lock()
	defer g.mu.Unlock()
	admitted := g.free(task, limits) > 0 && (waited || !g.queued[task] && limits.Concurrency == 0)
	if admitted && limits.Rate > 0 {
		now := g.opts.Clock.Now()
		admitted = g.bucket(task, limits, now).AllowN(now, 1)
	}
	if admitted {
		g.taken[task]++
	} else {
		g.queued[task] = true
	}
	return admitted
}

func (g *Gate) free(task string, limits Limits) int {
	if g.closed || limits.Paused {
		return 0
	}
	return max(slotsPerTask, limits.Concurrency) - g.taken[task]
}

func (g *Gate) bucket(task string, limits Limits, now time.Time) *rate.Limiter {
	share := rate.Limit(limits.Rate / float64(g.nodes))
	size := max(1, int(float64(share)*burst.Seconds()))
	bucket := g.buckets[task]
	if bucket == nil {
		bucket = rate.NewLimiter(share, size)
		g.buckets[task] = bucket
	} else if bucket.Limit() != share {
		bucket.SetLimitAt(now, share)
		bucket.SetBurstAt(now, size)
	}
	return bucket
}

// Release frees a slot that Admit gave.
func (g *Gate) Release(task string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.queued[task] || g.taken[task] >= slotsPerTask {
		g.opts.Alarm.Ring()
	}
	if g.taken[task]--; g.taken[task] == 0 {
		delete(g.taken, task)
		if g.closed && len(g.taken) == 0 {
			close(g.idle)
		}
	}
}

// Room is how many more attempts the task may start now. If its rate allows none, the alarm is set for when it will.
func (g *Gate) Room(ctx context.Context, task string) (int, error) {
	limits := g.Limits(task)
	room := g.roomHere(task, limits)
	if room <= 0 || limits.Concurrency == 0 {
		return room, nil
	}
	inFlight, calledBack, err := g.opts.Store.Slots(ctx, task)
	// Attempts from before the task had a concurrency have no rows, so this node's own count may be the higher.
	return min(room, limits.Concurrency-max(inFlight, g.Taken(task))-calledBack), err
}

// Taken counts the task's attempts on this node.
func (g *Gate) Taken(task string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.taken[task]
}

func (g *Gate) roomHere(task string, limits Limits) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	room := g.free(task, limits)
	if room <= 0 || limits.Rate == 0 {
		return room
	}
	now := g.opts.Clock.Now()
	bucket := g.bucket(task, limits, now)
	tokens := bucket.TokensAt(now)
	if tokens < 1 {
		wait := math.Ceil((1 - tokens) / float64(bucket.Limit()) * 1e6)
		g.opts.Alarm.Set(now.Add(time.Duration(wait) * time.Microsecond))
	}
	return min(room, int(tokens))
}

// Queued reports whether calls of the task are waiting.
func (g *Gate) Queued(task string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.queued[task]
}

// SetQueued replaces the set of tasks that have calls waiting. The gate keeps the map.
func (g *Gate) SetQueued(tasks map[string]bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for task := range tasks {
		if !g.queued[task] {
			g.opts.Alarm.Ring() // A slot may have come free, unannounced, since the caller looked.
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
