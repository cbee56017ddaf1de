package flow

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
	// startsOfBystander is the same on a saturated node, for a workflow whose calls are not the cause.
	startsOfBystander = 8
	// saturation is the number of runs in the middle of a step at which the node itself is what they wait for. A slow
	// handler adds nothing to that number.
	saturation = 96
	// maxQueueTime sheds a start before its caller is likely to have given up on it.
	maxQueueTime = 10 * time.Second
)

// Admission makes starts queue for their first step, and sheds those for which the queue has no room. Each workflow has
// a queue of its own, so one that is flooded or slow to start holds up no other. A saturated node takes few starts at
// a time, and one of a workflow that keeps it busy, which leaves it to the runs that it has acknowledged. Any node does
// the same for a workflow that is late with its timers or inputs, whose backlog would otherwise grow without bound.
type Admission struct {
	maxQueued int
	stepping  atomic.Int64

	mu     sync.Mutex
	queues map[string]*startQueue
	late   map[string]bool
}

// NewAdmission takes how many starts of one workflow may wait before more are refused.
func NewAdmission(maxQueued int) *Admission {
	return &Admission{maxQueued: maxQueued, queues: map[string]*startQueue{}}
}

// BeginStepping counts a run towards saturation, and reports whether it did, in which case EndStepping must follow.
// wokenAs is the run's workflow if a timer or an input woke it. A late workflow's backlog is not counted: its starts
// are slowed already, and slowing the others' would make them pay for it.
func (a *Admission) BeginStepping(wokenAs string) (counted bool) {
	if wokenAs != "" {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.late[wokenAs] {
			return false
		}
	}
	a.stepping.Add(1)
	return true
}

// EndStepping says that a run which was counted has no input left.
func (a *Admission) EndStepping() { a.stepping.Add(-1) }

// SetLate names the workflows whose timers or inputs come due faster than they are dealt with. It keeps the map.
func (a *Admission) SetLate(workflows map[string]bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.late = workflows
}

type startQueue struct {
	admitted int
	waiting  []chan struct{}
	// See rush.go for these.
	pressure pressure
	held     bool
}

// Enter waits until a start is admitted. The caller must then Leave.
func (a *Admission) Enter(workflow string) error {
	admitted, err := a.join(workflow)
	if admitted == nil {
		return err
	}
	select {
	case <-admitted:
		return nil
	case <-time.After(maxQueueTime):
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[workflow]
	i := slices.Index(q.waiting, admitted)
	if i < 0 {
		return nil // It has just been admitted.
	}
	q.waiting = slices.Delete(q.waiting, i, i+1)
	return journal.Refuse(journal.Unavailable, journal.OverloadedError,
		"the start was still queued after %s, so no run was made; send it again later", maxQueueTime)
}

// join gives a channel if the start must wait.
func (a *Admission) join(workflow string) (admitted chan struct{}, err error) {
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
	admitted = make(chan struct{})
	q.waiting = append(q.waiting, admitted)
	return admitted, nil
}

func (a *Admission) hasRoom(workflow string, q *startQueue) bool {
	switch {
	case q.held:
		return false
	case a.late[workflow]:
		return q.admitted == 0
	case a.stepping.Load() < saturation:
		return q.admitted < startsAtOnce
	}
	return q.admitted == 0 || q.admitted < startsOfBystander && q.pressure.add(0, time.Now()) < holdFrom/2
}

// Leave says that a start has taken its first step.
func (a *Admission) Leave(workflow string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[workflow]
	q.admitted--
	a.letIn(workflow, q)
}

// letIn admits at most two starts, so that a lull does not let in a crowd.
func (a *Admission) letIn(workflow string, q *startQueue) {
	for range 2 {
		if len(q.waiting) > 0 && a.hasRoom(workflow, q) {
			q.admitFirst()
		}
	}
	if q.admitted == 0 && !q.held && q.pressure.add(0, time.Now()) < 1 {
		delete(a.queues, workflow)
	}
}

func (q *startQueue) admitFirst() {
	close(q.waiting[0])
	q.admitted, q.waiting = q.admitted+1, q.waiting[1:]
}
