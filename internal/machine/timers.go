package machine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// latest is the last instant that RFC 3339 can write.
var latest = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

// scheduleTimer opens a timer or a wait.
func (m *Machine) scheduleTimer(a *command) {
	twin, number := m.twins.takeTimer(a), 0
	if twin != nil {
		number = twin.Number
	}
	fireAt := m.fireAt(a, twin)
	var opened journal.Body = journal.TimerCreated{Identity: a.name, Scope: a.scope(), Twin: number, FireAt: fireAt}
	if a.Kind == script.Wait {
		wait := journal.EventWaitStarted{
			Identity: a.name, Scope: a.scope(), Twin: number, FireAt: fireAt, EventType: a.Name, Key: a.EventKey,
			Handler: a.Handler,
		}
		if len(a.EventTypes) > 1 {
			wait.EventTypes = a.EventTypes
		}
		opened = wait
	}
	if !m.note(opened) {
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
func (m *Machine) fireAt(a *command, twin *journal.Twin) time.Time {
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

func (m *Machine) timerDue(name string, brought *journal.Message) {
	if call, ok := strings.CutPrefix(name, journal.HoldPrefix); ok {
		m.holdDue(call)
		return
	} else if name == journal.DeadlineItem {
		m.deadlineDue()
		return
	}
	if brought != nil {
		at, _ := slices.BinarySearchFunc(m.messages, brought, func(a, b *journal.Message) int {
			return cmp.Compare(a.Position, b.Position)
		})
		m.messages = slices.Insert(m.messages, at, brought)
	}
	o := m.state.open[name]
	if o == nil || !o.stored {
		return
	}
	oldest := -1 // An earlier wait of the step may have left an older message than the one brought.
	if o.wait != nil {
		oldest = slices.IndexFunc(m.messages, o.wait.Accepts)
	}
	if oldest >= 0 && !m.review(o) {
		return
	}
	overdue := !o.dueAt.IsZero() && !o.dueAt.After(m.now)
	switch {
	case oldest >= 0 && !o.parked:
		message := m.messages[oldest]
		received := journal.ExternalEventReceived{Identity: name, EventType: message.Type, Key: message.Key}
		m.state.echoes.Add(message.Echoes)
		o.wait.Handler = m.replay.scheduled[name].Handler // An upgrade may have changed who listens.
		if m.record(received, message.Payload) {
			o.consumed, m.messages = message.Position, slices.Delete(m.messages, oldest, oldest+1)
			m.settled()
		}
	case overdue && (oldest < 0 || o.interest != script.Unwanted):
		m.fire(o)
	default:
		// If the code listens to it again, a message that came in time must still beat its timeout.
		o.woken, o.timeoutHeld = true, overdue
		m.touch(o) // Its row gets its own due time back.
	}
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
		if m.state.isOpen(next) && m.note(journal.TimerFired{Identity: next.name, FireAt: next.dueAt}) {
			next.timedOut = !next.parked
			m.settled()
		}
	}
}
