package machine

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// latest is the last instant that RFC 3339 can write.
var latest = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

// scheduleTimer opens a timer or a wait.
func (m *Machine) scheduleTimer(a *ask, p *journal.Payload) {
	switch {
	case a.Seconds != nil:
		p.FireAt = m.now.Add(duration(*a.Seconds))
	case a.Until.After(latest):
		p.FireAt = latest
	case a.Until.After(m.now):
		p.FireAt = a.Until.UTC()
	case a.Kind == script.Timer || !a.Until.IsZero():
		p.FireAt = m.now
	}
	if a.Kind == script.Timer {
		m.record(journal.TimerCreated, p, nil)
		return
	}
	p.EventType, p.Key = a.Name, a.EventKey
	if len(a.EventTypes) > 1 {
		p.EventTypes = a.EventTypes
	}
	m.record(journal.EventWaitStarted, p, nil)
}

// Awaited returns what the open wait of this name accepts, or nil if there is none in the store.
func (m *Machine) Awaited(name string) *journal.Wait {
	if o := m.state.open[name]; o != nil && o.stored && !m.ended() {
		return o.wait
	}
	return nil
}

// Wake looks at a timer or wait whose row came due. event is the oldest one in the inbox that the wait may take, or
// nil. An event beats the timeout, and with neither the wait goes on.
func (m *Machine) Wake(name string, event *journal.Sent, now time.Time) {
	m.input(now, func() {
		o := m.state.open[name]
		switch {
		case o == nil || !o.stored:
		case event != nil:
			p := &journal.Payload{Identity: name, EventType: event.Type, Key: event.Key}
			if payload, _ := m.config.scrub(event.Payload); m.record(journal.ExternalEventReceived, p, payload) {
				o.consumed = event.Position
				m.settled()
			}
		case !o.dueAt.IsZero() && !o.dueAt.After(m.now):
			if m.record(journal.TimerFired, &journal.Payload{Identity: name, FireAt: o.dueAt}, nil) {
				o.timedOut = true
				m.settled()
			}
		default:
			m.touch(o) // Its row gets its own due time back.
		}
	})
}
