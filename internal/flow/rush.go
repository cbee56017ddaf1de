package flow

import (
	"context"

	"github.com/satay-go/satay/internal/journal"
)

// Once a task's slots on a node run out, all its calls go by way of the store, at twice the cost. So a flood of starts
// is held back just before that, until the runs that it has made leave room. Nothing is held for a handler that is
// slow, or for a backlog that is being worked off: waiting would not make those go faster.

const (
	// A task is crowded from when crowdedFrom of its slots are taken, which leaves enough for the starts that are
	// admitted already. That lasts until only crowdedUntil are, and none of its calls is queued.
	crowdedFrom  = slotsPerTask - startsAtOnce
	crowdedUntil = crowdedFrom - startsAtOnce/2
	// maxRush is the longest that one crowd holds starts back.
	maxRush = maxQueueTime / 2
	// floodFrom is how many waiting starts show that a workflow is flooded, and does not just share the task.
	floodFrom = 16
)

// crowd is the zero value if queued calls have made it.
type crowd struct {
	rush context.Context
	end  context.CancelFunc
}

func (g *Gate) beginCrowd(task string, queued bool) {
	c, begun := g.crowds[task]
	if !begun && !queued {
		c.rush, c.end = context.WithTimeout(context.Background(), maxRush)
	}
	g.crowds[task] = c
}

func (g *Gate) endCrowd(task string) {
	c, begun := g.crowds[task]
	if !begun || g.taken[task] > crowdedUntil || g.backlog[journal.CallLane(task, journal.WholeKey)] {
		return
	}
	if delete(g.crowds, task); c.end != nil {
		c.end()
	}
}

// Rush gives a context that lasts while new runs would overcrowd a task, or nil.
func (g *Gate) Rush(task string) context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.crowds[task].rush
}

// Hold admits none of a workflow's starts during a Rush, if it is flooded.
func (a *Admission) Hold(rush context.Context, workflow string) {
	if rush == nil || rush.Err() != nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[workflow]
	if q == nil || q.held || len(q.waiting) < floodFrom {
		return
	}
	q.held = true
	context.AfterFunc(rush, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		q.held = false
		a.letIn(workflow, q)
	})
}
