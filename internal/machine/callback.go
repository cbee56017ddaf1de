package machine

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// accept records that a handler will answer by callback. The request is over, so a restart has nothing to send again.
func (m *Machine) accept(call *op, p *journal.Payload) {
	policy, _ := m.world.Task(call.id.Name)
	p.FireAt, p.HeartbeatTimeout = call.startedAt.Add(duration(policy.Timeout)), policy.HeartbeatTimeout
	m.record(journal.TaskAttemptAccepted, p, nil)
}

// expire fails the attempt of a call whose callback is overdue.
func (m *Machine) expire(call *op) {
	err := journal.Errorf(journal.TimeoutError, "the handler accepted the call and did not call back within its timeout")
	if call.dueAt.Before(call.deadline) {
		err.Message = "the handler accepted the call and sent no heartbeat within its heartbeat_timeout"
	}
	m.ends(call, &journal.Outcome{Error: err})
}

// CallBack takes what a handler reports later. A result ends the call, whichever attempt it comes from. An error counts
// only against the attempt that it names, and only while that is the call's present one.
func (m *Machine) CallBack(c *journal.Callback, now time.Time) {
	m.input(now, func() {
		switch call := m.state.open[c.Identity]; {
		case call == nil || call.attempts == 0:
		case c.Heartbeat:
			if call.accepted {
				call.beat(m.now)
				m.touch(call)
			}
		case c.Error == nil || c.Attempt == call.attempts && call.holdsSlot():
			m.ends(call, &journal.Outcome{Result: c.Result, Error: c.Error, Usage: c.Usage, Final: c.Final})
		}
	})
}

// Excuse counts a handler's silence only from reachableSince, because its heartbeats had nowhere to go before.
func (m *Machine) Excuse(name string, reachableSince, now time.Time) {
	m.input(now, func() {
		if call := m.state.open[name]; call != nil && call.accepted && reachableSince.Add(call.heartbeat).After(call.dueAt) {
			call.beat(reachableSince)
			m.touch(call)
		}
	})
}

// beat gives a call that awaits its callback time until its next heartbeat is overdue.
func (o *op) beat(now time.Time) {
	if o.dueAt = o.deadline; o.heartbeat > 0 && now.Add(o.heartbeat).Before(o.deadline) {
		o.dueAt = now.Add(o.heartbeat)
	}
}
