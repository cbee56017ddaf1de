package machine

import (
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// A wait whose event the code would not get is parked: it stays open, but leaves the line for events. The journal does
// not record that. It follows from the script, so each wait is looked at again after a load.

// listing is where a wait stands in the line for events.
type listing struct {
	interest script.Interest
	parked   bool
	// timeoutHeld says that it is parked and overdue, with an event that came in time.
	timeoutHeld bool
	// These say what the present step did: it put the wait back in line, or it found its row due.
	unparked, woken bool
}

// waitReview keeps the work of a step from growing with the number of open waits. It looks only at the new ones, at
// those that they follow in line, and at the parked ones; timerDue looks at any other when a message comes for it.
type waitReview struct {
	unreviewed []*op
	parked     []*op // those that may come back
	lines      map[waitLine][]*op
}

type waitLine struct{ eventType, key string }

// reviewWaits parks and unparks waits. The script must have seen the whole journal.
func (m *Machine) reviewWaits() {
	w := &m.waits
	var due []*op
	for _, o := range w.unreviewed {
		if !m.state.isOpen(o) {
			continue
		}
		if w.lines == nil {
			w.lines = map[waitLine][]*op{}
		}
		for _, eventType := range o.wait.Types {
			line := waitLine{eventType, o.wait.Key}
			older := m.lineUp(line)
			w.lines[line], due = append(older, o), append(due, older[max(0, len(older)-1):]...)
		}
		if due = append(due, o); o.stored { // An earlier step may have parked it.
			o.unparked = true
			m.touch(o)
		}
	}
	due, w.unreviewed, w.parked = append(due, w.parked...), nil, nil
	slices.SortFunc(due, bySeq)
	for _, o := range slices.Compact(due) {
		m.reviewWait(o)
	}
}

// review brings one wait's listing up to date, and reports whether the run goes on.
func (m *Machine) review(o *op) bool {
	if !m.sync() {
		return false
	}
	if m.reviewWaits(); !o.parked {
		m.reviewWait(o)
	}
	return true
}

func (m *Machine) reviewWait(o *op) {
	if !m.state.isOpen(o) || o.interest == script.NeverWanted {
		return
	}
	a := m.replay.scheduled[o.name]
	o.interest = m.replay.script.Interest(a.ID)
	parked := o.interest >= script.Unwanted || o.interest == script.MaybeWanted && m.hasNewerWait(o, a.turn)
	if parked && o.interest != script.NeverWanted {
		m.waits.parked = append(m.waits.parked, o)
	}
	if parked != o.parked || o.timeoutHeld && o.interest != script.Unwanted {
		o.parked, o.unparked, o.woken, o.timeoutHeld = parked, !parked, o.timeoutHeld, false
		m.touch(o)
	}
	o.unparked = o.unparked && !parked
}

// hasNewerWait reports whether waits from later turns would take every event that this one accepts.
func (m *Machine) hasNewerWait(o *op, turn int) bool {
	return !slices.ContainsFunc(o.wait.Types, func(eventType string) bool {
		for _, newer := range slices.Backward(m.lineUp(waitLine{eventType, o.wait.Key})) {
			if a := m.replay.scheduled[newer.name]; a != nil && a.turn <= turn {
				break
			} else if a != nil && m.replay.script.Interest(a.ID) < script.Unwanted {
				return false
			}
		}
		return true
	})
}

// lineUp gives the waits for one type and key, oldest first. The last is open, and others may not be.
func (m *Machine) lineUp(line waitLine) []*op {
	waits := m.waits.lines[line]
	gone := func(o *op) bool { return !m.state.isOpen(o) || o.interest == script.NeverWanted }
	for len(waits) > 0 && gone(waits[len(waits)-1]) {
		waits = waits[:len(waits)-1]
	}
	m.waits.lines[line] = waits
	return waits
}

// waitsInOrder lists the open waits in the order of their scheduling.
func (s *state) waitsInOrder() (waits []*op) {
	for _, o := range s.open {
		if o.kind == journal.KindWait {
			waits = append(waits, o)
		}
	}
	slices.SortFunc(waits, bySeq)
	return waits
}
