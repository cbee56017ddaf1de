package journal

import "time"

// Priorities run from the first to be served to the last.
const (
	FirstPriority   = 1
	DefaultPriority = 3
	LastPriority    = 5
)

// Lane is the calls of one task, or the runs of one workflow, that belong to one customer, tenant or document. Work
// that was given no lane is in the one whose Key is "".
type Lane struct {
	// State is that of its queued rows: WorkDue for a task's calls, and WorkQueued for a workflow's runs.
	State     WorkState
	Name, Key string
}

// CallLane names a lane of a task.
func CallLane(task, key string) Lane { return Lane{WorkDue, task, key} }

// RunLane names a lane of a workflow.
func RunLane(workflow, key string) Lane { return Lane{WorkQueued, workflow, key} }

// WholeKey stands for all of a task's or workflow's lanes together. No lane's key has a control character.
const WholeKey = "\x1f"

// Whole gives the stand-in for this lane and all its siblings.
func (l Lane) Whole() Lane { return Lane{l.State, l.Name, WholeKey} }

// Freed is a slot that a step gives up. Counted says that the store is known to have counted it.
type Freed struct {
	Lane
	Counted bool
}

// Sharing says whether a new run may be given up for one that its lane has.
type Sharing int

// The kinds of sharing.
const (
	// AsConfigured follows the workflow's when_full, debounce and batch.
	AsConfigured Sharing = iota
	// NeverShared is for a fork or retry. In a full lane it queues if when_full says so, and is otherwise rejected.
	NeverShared
	// AlwaysQueued is never shared and never rejected.
	AlwaysQueued
	// NeverRejected is AsConfigured, but queues where that would be rejected.
	NeverRejected
)

// Ancestor is a run above a child that awaits it, and so keeps its own slot meanwhile.
type Ancestor struct {
	Workflow string `cbor:"1,keyasint"`
	Lane     string `cbor:"2,keyasint,omitempty"`
}

// The rows of the scheduler table that a run has for itself, besides its inputs.
const (
	// BeginItem is a queued run's place in its lane.
	BeginItem = "#begin"
	// DeadlineItem is the timer of a run's deadline.
	DeadlineItem = "#deadline"
	// HoldPrefix, before a call's identity, is the timer of the breaker's max_hold for that call.
	HoldPrefix = "#hold:"
)

// PriorityOrDefault is the run's priority, which its calls and children inherit.
func (b *WorkflowCreated) PriorityOrDefault() int {
	if b.Priority == 0 {
		return DefaultPriority
	}
	return b.Priority
}

// DueAt is when a new run may begin.
func (n *NewRun) DueAt() time.Time {
	if at := Created(n.Events).StartAt; at.After(n.Run.CreatedAt) {
		return at
	}
	return n.Run.CreatedAt
}

// InputOf gives the input that a run's code gets, or would get if it began now. Several starts may have made it.
func InputOf(events []Event, read func(Value) []byte) Value {
	inputs, began := []Value{events[0].Value}, Value{}
	for i := range events {
		switch events[i].Body.(type) {
		case StartMerged:
			inputs = append(inputs, events[i].Value)
		case WorkflowBegan:
			began = events[i].Value
		case RunForked:
			return events[0].Value // A fork's first event has all of it.
		}
	}
	switch {
	case !began.IsZero():
		return began
	case !Created(events).Batch:
		return inputs[len(inputs)-1]
	}
	var list []byte
	for _, input := range inputs {
		list = append(append(list, ','), read(input)...)
	}
	list[0] = '['
	return JSON(append(list, ']'))
}
