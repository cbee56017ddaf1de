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
	return twin.Twin != nil && twin.Reusable() && name != m.state.fork.Before &&
		(twin.sameInput && !hidden || twin.sameWork && (twin.ForAnyInput || twin.sameInput && m.state.fork.Retry))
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
	var (
		outcome journal.Body
		value   = twin.Output
	)
	if twin.Error != nil && bytes.Equal(value.Data, journal.Null) {
		value = journal.Value{}
	}
	switch {
	case twin.EventType != "":
		outcome = journal.ExternalEventReceived{Identity: o.name, EventType: twin.EventType, Key: twin.EventKey, Reused: true}
	case !o.working():
		outcome, value = journal.TimerFired{Identity: o.name, FireAt: o.dueAt, Reused: true}, journal.Value{}
	case o.kind == journal.KindChild && twin.Error != nil:
		outcome = journal.ChildWorkflowFailed{Child: o.child(), ChildRunID: o.childRunID, Error: twin.Error, Reused: true}
	case o.kind == journal.KindChild:
		outcome = journal.ChildWorkflowCompleted{Child: o.child(), ChildRunID: o.childRunID, Reused: true}
	case twin.Error != nil:
		outcome = journal.TaskFailed{Call: o.call(), Error: twin.Error, Status: twin.Status, Reused: true}
	default:
		outcome = journal.TaskCompleted{Call: o.call(), Reused: true}
	}
	m.record(outcome, value)
	return true
}

// reopenCalls takes up the calls that were unfinished at a fork's cut.
func (m *Machine) reopenCalls() {
	for _, call := range m.state.inOrder() {
		if err := m.vetCall(call.id.Name); err != nil {
			m.fail(err, "")
			return
		}
		call.requeued = true
		m.touch(call)
		m.startable = append(m.startable, call)
		if m.twins == nil || m.twins.byIdentity[call.name] == nil {
			continue
		}
		twin := m.twins.byIdentity[call.name]
		if m.mayReuse(call.name, match{twin, twin.HasInput(m.config.Values.Read(call.input)), true}, call.inputRedacted) {
			m.offerReuse(call, twin)
		}
	}
}
