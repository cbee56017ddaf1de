package machine

import (
	"container/heap"

	"github.com/satay-go/satay/internal/journal"
)

// reusable is an open call or child that will take its twin's result.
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

func (m *Machine) mayReuse(name string, twin *journal.Twin) bool {
	return twin.Output != nil && name != m.state.fork.Identity
}

// offerReuse queues the twin's result for o, if it may be reused.
func (m *Machine) offerReuse(o *op, twin *journal.Twin) {
	if o != nil && m.mayReuse(o.name, twin) {
		heap.Push(&m.reusable, reusable{o, twin})
	}
}

// reuseNext settles one op with its twin's result, and reports whether there was one.
func (m *Machine) reuseNext() bool {
	if len(m.reusable) == 0 {
		return false
	}
	next := heap.Pop(&m.reusable).(reusable)
	eventType, p := journal.TaskCompleted, next.op.subject()
	if p.Reused = true; next.op.kind == journal.KindChild {
		eventType, p.ChildRunID = journal.ChildWorkflowCompleted, next.op.childRunID
	}
	output, _ := m.config.scrub(next.twin.Output)
	m.record(eventType, p, output)
	return true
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
		if m.twins == nil || call.inputRedacted {
			continue
		}
		if twin := m.twins.byIdentity[call.name]; twin != nil && twin.Input == journal.Fingerprint(m.storedInput(call)) {
			m.offerReuse(call, twin)
		}
	}
}
