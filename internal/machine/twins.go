package machine

import (
	"container/heap"

	"github.com/satay-go/satay/internal/journal"
)

// twins matches the calls and children of a fork with those of its source. A nil *twins matches nothing.
type twins struct {
	taken      map[int]bool
	byIdentity map[string]*journal.Twin
	// lines holds, in the order of scheduling, the twins that a call without a key may take.
	lines map[line][]*journal.Twin
	bytes int
}

// line is the twins of one task or workflow that share an input, a map item, or both.
type line struct {
	kind              journal.Kind
	name, input, item string
}

func newTwins(all []journal.Twin, taken map[int]bool) *twins {
	if len(all) == 0 {
		return nil
	}
	t := &twins{taken: taken, byIdentity: map[string]*journal.Twin{}, lines: map[line][]*journal.Twin{}}
	for i := range all {
		twin := &all[i]
		t.bytes += 2*opBytes + len(twin.Output)
		if name := twin.Identity.String(); t.byIdentity[name] == nil {
			t.byIdentity[name] = twin
		}
		if twin.Identity.Key == "" && !twin.Bound {
			for _, l := range linesOf(twin.Identity, twin.Input, twin.Item) {
				t.lines[l] = append(t.lines[l], twin)
			}
		}
	}
	return t
}

// linesOf lists where a call looks for its twin, best first.
func linesOf(id journal.Identity, input, item string) []line {
	if item == "" {
		return []line{{id.Kind, id.Name, input, ""}}
	}
	return []line{{id.Kind, id.Name, input, item}, {id.Kind, id.Name, input, ""}, {id.Kind, id.Name, "", item}}
}

func (t *twins) size() int {
	if t == nil {
		return 0
	}
	return t.bytes
}

// take finds the twin of a call or child that is being scheduled with this stored input. The caller records its Number,
// which marks it as taken.
func (t *twins) take(a *ask, input []byte) (twin *journal.Twin, sameInput bool) {
	if t == nil {
		return nil, false
	}
	fingerprint := journal.Fingerprint(input)
	if a.Key == "" {
		for _, l := range linesOf(a.id, fingerprint, a.Item) {
			if twin := t.first(l); twin != nil {
				return twin, twin.Input == fingerprint
			}
		}
	}
	twin = t.byIdentity[a.name]
	// Within a map, ordinals follow the order in which items happened to finish. Taking another item's twin for its
	// ordinal would send that item's key, and the handler would drop this call as a repeat.
	if twin == nil || twin.Bound || t.taken[twin.Number] || a.Key == "" && a.Item != "" && twin.Item != "" {
		return nil, false
	}
	return twin, twin.Input == fingerprint
}

func (t *twins) first(l line) *journal.Twin {
	waiting := t.lines[l]
	for len(waiting) > 0 && t.taken[waiting[0].Number] {
		waiting = waiting[1:]
		t.lines[l] = waiting
	}
	if len(waiting) == 0 {
		return nil
	}
	return waiting[0]
}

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
