package runs

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

const (
	// startsAtOnce is how many new runs of one workflow may be taking their first step.
	startsAtOnce = 64
	// saturation is the number of runs in the middle of a step at which the node itself is what they wait for. A slow
	// handler adds nothing to that number.
	saturation = 96
	// maxQueueTime sheds a start before its caller is likely to have given up on it.
	maxQueueTime = 10 * time.Second
)

// admission makes starts queue for their first step, and sheds those for which the queue has no room. Each workflow has
// a queue of its own, so one that is flooded or slow to start holds up no other. A saturated node takes one start of
// each workflow at a time, which leaves it to the runs that it has acknowledged. Any node does the same for a
// workflow that is late with its timers or inputs, whose backlog would otherwise grow without bound.
type admission struct {
	maxQueued int
	stepping  atomic.Int64

	mu     sync.Mutex
	queues map[string]*startQueue
	late   map[string]bool
}

// beginStepping counts a run towards saturation, unless it is part of a late workflow's backlog. That workflow's starts
// are slowed already, and slowing the others' would make them pay for it.
func (a *admission) beginStepping(r *run) {
	r.counted = true
	if r.wokenAs != "" {
		a.mu.Lock()
		r.counted = !a.late[r.wokenAs]
		a.mu.Unlock()
	}
	if r.counted {
		a.stepping.Add(1)
	}
}

func (a *admission) endStepping(r *run) {
	if r.counted {
		a.stepping.Add(-1)
	}
}

// SetLate names the workflows whose timers or inputs come due faster than they are dealt with. It keeps the map.
func (e *Engine) SetLate(workflows map[string]bool) {
	e.admission.mu.Lock()
	defer e.admission.mu.Unlock()
	e.admission.late = workflows
}

type startQueue struct {
	admitted int
	waiting  []chan struct{}
}

// enter waits for a start's turn. The caller must then leave.
func (a *admission) enter(workflow string) error {
	turn, err := a.join(workflow)
	if turn == nil {
		return err
	}
	select {
	case <-turn:
		return nil
	case <-time.After(maxQueueTime):
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[workflow]
	i := slices.Index(q.waiting, turn)
	if i < 0 {
		return nil // Its turn has just come.
	}
	q.waiting = slices.Delete(q.waiting, i, i+1)
	return journal.Refuse(journal.Unavailable, journal.OverloadedError,
		"the start was still queued after %s, so no run was made; send it again later", maxQueueTime)
}

// join gives a channel if the start must wait.
func (a *admission) join(workflow string) (turn chan struct{}, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[workflow]
	if q == nil {
		q = &startQueue{}
		a.queues[workflow] = q
	}
	switch {
	case len(q.waiting) == 0 && a.hasRoom(workflow, q):
		q.admitted++
		return nil, nil
	case len(q.waiting) >= a.maxQueued:
		return nil, journal.Refuse(journal.Unavailable, journal.OverloadedError,
			"%d starts of this workflow are queued already (--max-queued-starts), so no run was made; send it again later",
			a.maxQueued)
	}
	turn = make(chan struct{})
	q.waiting = append(q.waiting, turn)
	return turn, nil
}

func (a *admission) hasRoom(workflow string, q *startQueue) bool {
	return q.admitted == 0 || q.admitted < startsAtOnce && a.stepping.Load() < saturation && !a.late[workflow]
}

// leave lets in at most two for the one that goes, so that a lull does not let in a crowd.
func (a *admission) leave(workflow string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[workflow]
	q.admitted--
	for range 2 {
		if len(q.waiting) > 0 && a.hasRoom(workflow, q) {
			close(q.waiting[0])
			q.admitted, q.waiting = q.admitted+1, q.waiting[1:]
		}
	}
	if q.admitted == 0 {
		delete(a.queues, workflow)
	}
}
