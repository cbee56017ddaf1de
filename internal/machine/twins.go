package machine

import (
	"cmp"

	"github.com/satay-go/satay/internal/journal"
)

// twins matches the calls and children of a fork with those of its source. A nil *twins matches nothing.
//
// A wrong match is worse than none: the handler drops the call as a repeat, and the call that owned the key then goes
// out under a new one. So a twin whose input differs is taken only if no other call can be expected to come for it.
type twins struct {
	all        []journal.Twin
	taken      map[int]bool
	byIdentity map[string]*journal.Twin
	// lines holds, in the order of scheduling, the twins that a call without a key may take.
	lines map[line][]*journal.Twin
	bytes int

	// These follow the fork's progress past its cut, under the source's identities. inSource translates the fork's.
	inSource      map[string]string
	open, settled map[string]bool
	lastSettled   string
}

// line is the twins of one task or workflow that have something in common.
type line struct {
	kind journal.Kind
	name string
	by   likeness
	// These are the parts of the likeness.
	input, item, after string
}

type likeness int

const (
	byInputAndItem likeness = iota
	byInput
	byItem
	byCause
)

// newTwins takes the twins of a run whose journal so far is events.
func newTwins(all []journal.Twin, taken map[int]bool, events []journal.Event) *twins {
	if len(all) == 0 {
		return nil
	}
	t := &twins{
		all: all, taken: taken, byIdentity: map[string]*journal.Twin{}, lines: map[line][]*journal.Twin{},
		inSource: map[string]string{}, open: map[string]bool{}, settled: map[string]bool{},
	}
	for i := range all {
		twin := &all[i]
		t.bytes += 3*opBytes + len(twin.Output)
		name := twin.Identity.String()
		if t.byIdentity[name] == nil {
			t.byIdentity[name] = twin
		}
		if twin.Bound {
			t.open[name] = true
		} else if twin.Identity.Key == "" {
			for _, l := range linesOf(twin.Identity, twin.Input, twin.Item, twin.After) {
				t.lines[l] = append(t.lines[l], twin)
			}
		}
	}
	cut := lastIndex(events, func(e *journal.Event) bool { return e.Type == journal.RunForked })
	for i := cut + 1; i < len(events); i++ {
		t.follow(&events[i])
	}
	return t
}

// follow notes an event that comes after the cut.
func (t *twins) follow(e *journal.Event) {
	if t == nil {
		return
	}
	p := &e.Payload
	if e.Type == journal.TaskScheduled || e.Type == journal.ChildWorkflowScheduled {
		if t.inSource[p.Identity] = "new " + p.Identity; p.Twin != 0 {
			t.inSource[p.Identity] = t.all[p.Twin-1].Identity.String()
		}
	}
	name := cmp.Or(t.inSource[p.Identity], p.Identity)
	switch {
	case e.Type.Schedules():
		t.open[name] = true
	case e.Type.Settles():
		delete(t.open, name)
		t.settled[name], t.lastSettled = true, name
	}
}

// linesOf lists where a call looks for its twin, best first.
func linesOf(id journal.Identity, input, item, after string) []line {
	sameInput := line{kind: id.Kind, name: id.Name, by: byInput, input: input}
	if item == "" {
		return []line{sameInput, {kind: id.Kind, name: id.Name, by: byCause, after: after}}
	}
	return []line{
		{kind: id.Kind, name: id.Name, by: byInputAndItem, input: input, item: item}, sameInput,
		{kind: id.Kind, name: id.Name, by: byItem, item: item},
	}
}

func (t *twins) size() int {
	if t == nil {
		return 0
	}
	return t.bytes
}

// take finds the twin of a call or child that is being scheduled with this stored input. hidden says that redaction
// took part of that input, so that its likeness to another proves nothing. The caller records the twin's Number, which
// marks it as taken.
func (t *twins) take(a *ask, input []byte, hidden bool) (twin *journal.Twin, sameInput bool) {
	if t == nil {
		return nil, false
	}
	fingerprint := journal.Fingerprint(input)
	if a.Key == "" {
		for _, l := range linesOf(a.id, fingerprint, a.Item, t.lastSettled) {
			twin := t.first(l)
			if twin == nil || hidden && l.by == byInput {
				continue
			}
			if same := twin.Input == fingerprint; same && !hidden || !t.expectedLater(twin) {
				return twin, same
			}
		}
	}
	twin = t.byIdentity[a.name]
	if twin == nil || twin.Bound || t.taken[twin.Number] {
		return nil, false
	}
	// Within a map, ordinals follow the order in which items happened to finish.
	if a.Key == "" && (a.Item != "" && twin.Item != "" || t.expectedLater(twin)) {
		return nil, false
	}
	return twin, twin.Input == fingerprint
}

// expectedLater reports whether what led to a twin in the source has yet to happen in the fork.
func (t *twins) expectedLater(twin *journal.Twin) bool {
	return t.open[twin.After] || twin.Foreseen && twin.After != "" && !t.settled[twin.After]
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
