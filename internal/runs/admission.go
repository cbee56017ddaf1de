package runs

import (
	"sync"

	"github.com/satay-go/satay/internal/journal"
)

// startsAtOnce is how many new runs of one workflow may be taking their first step. It is a quarter of a task's slots,
// so that under overload the runs that were acknowledged get most of the machine.
const startsAtOnce = 64

// admission makes starts queue for their first step, and sheds those for which the queue has no room. Each workflow has
// a queue of its own, so one that is flooded or slow to start holds up no other.
type admission struct {
	maxQueued int

	mu     sync.Mutex
	queues map[string]*startQueue
}

type startQueue struct {
	places chan struct{}
	starts int // that have a place or wait for one; admission.mu guards it
}

// enter waits for a place, which the caller must leave.
func (a *admission) enter(workflow string) (leave func(), err error) {
	a.mu.Lock()
	q := a.queues[workflow]
	if q == nil {
		q = &startQueue{places: make(chan struct{}, startsAtOnce)}
		a.queues[workflow] = q
	}
	if q.starts >= startsAtOnce+a.maxQueued {
		a.mu.Unlock()
		return nil, journal.Refuse(journal.Unavailable, journal.OverloadedError,
			"%d starts of this workflow are queued already (--max-queued-starts), so no run was made; send it again later",
			a.maxQueued)
	}
	q.starts++
	a.mu.Unlock()

	q.places <- struct{}{}
	return func() {
		<-q.places
		a.mu.Lock()
		defer a.mu.Unlock()
		if q.starts--; q.starts == 0 {
			delete(a.queues, workflow)
		}
	}, nil
}
