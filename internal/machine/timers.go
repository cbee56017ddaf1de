package machine

import (
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// latest is the last instant that RFC 3339 can write.
var latest = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

// scheduleTimer opens a timer or a wait.
func (m *Machine) scheduleTimer(a *ask, p *journal.Payload) {
	twin := m.twins.takeTimer(a)
	if p.FireAt = m.fireAt(a, twin); twin != nil {
		p.Twin = twin.Number
	}
	eventType := journal.TimerCreated
	if a.Kind == script.Wait {
		eventType, p.EventType, p.Key = journal.EventWaitStarted, a.Name, a.EventKey
	}
	if len(a.EventTypes) > 1 {
		p.EventTypes = a.EventTypes
	}
	if !m.record(eventType, p, nil) {
		return
	}
	if a.Kind == script.Wait {
		m.waits.unreviewed = append(m.waits.unreviewed, m.state.open[a.name])
	}
	if twin != nil && twin.Reusable() {
		m.offerReuse(m.state.open[a.name], twin)
	}
}

// fireAt gives the due time of a timer or wait, which is zero for a wait with no timeout.
func (m *Machine) fireAt(a *ask, twin *journal.Twin) time.Time {
	seconds, until := a.Seconds, a.Until
	switch {
	case twin == nil:
	case twin.Reusable() && twin.EventType == "":
		return m.now
	case twin.Timer == nil:
	case seconds != nil && twin.Bound && twin.Timer.Until.IsZero(): // Other code may have given it another length.
		seconds = new(max(0, twin.Timer.Left+*seconds-twin.Timer.Length))
	case seconds != nil && twin.Timer.Until.IsZero():
		seconds = &twin.Timer.Left
	case seconds == nil && !twin.Bound:
		until = twin.Timer.Until
	}
	switch {
	case seconds != nil:
		return m.now.Add(duration(*seconds))
	case until.After(latest):
		return latest
	case until.After(m.now):
		return until.UTC()
	case a.Kind == script.Timer || !until.IsZero():
		return m.now
	}
	return time.Time{}
}

// Awaited returns what the open wait of this name accepts, or nil if there is none in the store.
func (m *Machine) Awaited(name string) *journal.Wait {
	if o := m.state.open[name]; o != nil && o.stored && !m.ended() {
		return o.wait
	}
	return nil
}

// Wake looks at a timer or wait whose row came due. event is the oldest one in the inbox that the wait may take, or
// nil. An event beats the timeout, and with neither the wait goes on. Wake reports whether the wait took the event.
func (m *Machine) Wake(name string, event *journal.Sent, now time.Time) (taken bool) {
	m.input(now, func() {
		o := m.state.open[name]
		if o == nil || !o.stored {
			return
		}
		if event != nil && !m.review(o) {
			return
		}
		overdue := !o.dueAt.IsZero() && !o.dueAt.After(m.now)
		switch {
		case event != nil && !o.parked:
			p := &journal.Payload{Identity: name, EventType: event.Type, Key: event.Key}
			if payload, _ := m.config.scrub(event.Payload); m.record(journal.ExternalEventReceived, p, payload) {
				o.consumed, taken = event.Position, true
				m.settled()
			}
		case overdue && (event == nil || o.interest != script.Unwanted):
			m.fire(o)
		default:
			// If the code listens to it again, an event that came in time must still beat its timeout.
			o.woken, o.timeoutHeld = true, overdue
			m.touch(o) // Its row gets its own due time back.
		}
	})
	return taken
}

// fire ends a timer or wait that is overdue. Timers with one due time fire in the order in which they were made,
// whichever of their rows comes first.
func (m *Machine) fire(o *op) {
	due := []*op{o}
	for older := o.sameDue; older != nil && m.state.isOpen(older); older = older.sameDue {
		due = append(due, older)
	}
	for _, next := range slices.Backward(due) {
		if m.behind { // The code is held back from the last one. The rows of the rest are still due.
			return
		}
		p := &journal.Payload{Identity: next.name, FireAt: next.dueAt}
		if m.state.isOpen(next) && m.record(journal.TimerFired, p, nil) {
			next.timedOut = !next.parked
			m.settled()
		}
	}
}
