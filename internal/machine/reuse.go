package machine

import (
	"bytes"
	"container/heap"

	"github.com/satay-go/satay/internal/journal"
)

// reusable is an open op that will take its twin's outcome.
type reusable struct {
	op   *op
	twin *journal.Twin
}

// reuseQueue is a heap that gives results in the order in which the source got them, so that a race between them has
// the same winner.
type reuseQueue []reusable

func (q reuseQueue) Len() int           { return len(q) }
func (q reuseQueue) Less(i, j int) bool { return q[i].twin.CompletedSeq < q[j].twin.CompletedSeq }
func (q reuseQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *reuseQueue) Push(x any)        { *q = append(*q, x.(reusable)) }

func (q *reuseQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// mayReuse reports whether a call or child takes its twin's outcome. hidden says that redaction took part of its input.
func (m *Machine) mayReuse(name string, twin match, hidden bool) bool {
	return twin.Twin != nil && twin.Reusable() && name != m.state.fork.Identity &&
		(twin.sameInput && !hidden || twin.sameWork && (twin.Stands || twin.sameInput && m.state.fork.Retry))
}

// offerReuse queues the twin's outcome for o, if that is open.
func (m *Machine) offerReuse(o *op, twin *journal.Twin) {
	if o != nil {
		heap.Push(&m.reusable, reusable{o, twin})
	}
}

// reuseNext settles one op with its twin's outcome, and reports whether there was one.
func (m *Machine) reuseNext() bool {
	if len(m.reusable) == 0 {
		return false
	}
	next := heap.Pop(&m.reusable).(reusable)
	o, twin := next.op, next.twin
	if !m.state.isOpen(o) {
		return true
	}
	value, _ := m.config.Stored(twin.Output)
	eventType, p := journal.TimerFired, &journal.Payload{Identity: o.name}
	switch {
	case twin.EventType != "":
		eventType, p.EventType, p.Key = journal.ExternalEventReceived, twin.EventType, twin.EventKey
	case !o.working():
		p.FireAt, value = o.dueAt, nil
	default:
		eventType, p = outcomeType(o.kind, twin.Error != nil), o.subject()
		p.ChildRunID, p.Error, p.Status = o.childRunID, twin.Error, twin.Status
		if twin.Error != nil && bytes.Equal(value, journal.Null) {
			value = nil
		}
	}
	p.Reused = true
	m.record(eventType, p, value)
	return true
}

func outcomeType(kind journal.Kind, failed bool) journal.Type {
	switch {
	case kind == journal.KindChild && failed:
		return journal.ChildWorkflowFailed
	case kind == journal.KindChild:
		return journal.ChildWorkflowCompleted
	case failed:
		return journal.TaskFailed
	}
	return journal.TaskCompleted
}

// reopenCalls takes up the calls that were unfinished at a fork's cut.
func (m *Machine) reopenCalls() {
	for _, call := range m.state.inOrder() {
		if err := m.vetCall(call.id.Name); err != nil {
			m.fail(err, "")
			return
		}
		m.touch(call)
		m.ready = append(m.ready, call)
		if m.twins == nil {
			continue
		}
		twin := m.twins.byIdentity[call.name]
		if twin != nil && m.mayReuse(call.name, match{twin, twin.HasInput(m.storedInput(call)), true}, call.inputRedacted) {
			m.offerReuse(call, twin)
		}
	}
}
