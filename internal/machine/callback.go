package machine

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// reportGrace is how long handlers have to report after an outage, unless their task's whole timeout is shorter.
const reportGrace = time.Minute

// accept records that a handler will answer by callback. The request is over, so a restart has nothing to send again.
func (m *Machine) accept(call *op, usage []byte) {
	policy, _ := m.env.Task(call.id.Name)
	m.note(journal.TaskAttemptAccepted{
		Call: call.call(), Attempt: call.attempts, Usage: usage,
		FireAt: call.startedAt.Add(duration(policy.Timeout)), HeartbeatTimeout: policy.HeartbeatTimeout,
	})
}

// expire fails the attempt of a call whose callback is overdue.
func (m *Machine) expire(call *op) {
	err := journal.Errorf(journal.TimeoutError,
		"the handler accepted the call and did not call back within its timeout of %s", call.deadline.Sub(call.startedAt))
	if call.dueAt.Before(call.lastChance()) {
		err.Message = "the handler accepted the call and sent no heartbeat within its heartbeat_timeout"
	}
	m.recordOutcome(call, &journal.Outcome{Error: err}, BreakerAnswer{})
}

func (m *Machine) calledBack(c *journal.Callback) {
	switch call := m.state.open[c.Identity]; {
	case call == nil || call.attempts == 0 || c.Nonce != m.state.created.Nonce:
	case c.Heartbeat:
		if call.accepted {
			call.dueAt = call.dueAfter(m.now)
			m.touch(call)
		}
	case c.Error == nil || c.Attempt == call.attempts && call.holdsSlot():
		outcome := &journal.Outcome{Result: c.Result, Error: c.Error, Usage: c.Usage, Final: c.Final}
		m.recordOutcome(call, outcome, BreakerAnswer{})
	}
}

// extendHeartbeat allows for a handler's reports having had nowhere to go before reachableSince: its silence counts
// only from then, and its timeout does not fire within reportGrace of that.
func (m *Machine) extendHeartbeat(name string, reachableSince time.Time) {
	call := m.state.open[name]
	if call == nil || !call.accepted {
		return
	}
	call.graceEnd = reachableSince.Add(min(reportGrace, call.deadline.Sub(call.startedAt)))
	if due := call.dueAfter(reachableSince); due.After(call.dueAt) {
		call.dueAt = due
		m.touch(call)
	}
}

// dueAfter is when a call that awaits its callback is overdue, if its handler was last heard at the given time.
func (o *op) dueAfter(heard time.Time) time.Time {
	if next := heard.Add(o.heartbeat); o.heartbeat > 0 && next.Before(o.lastChance()) {
		return next
	}
	return o.lastChance()
}

// lastChance is when a call that awaits its callback times out, whatever heartbeats come.
func (o *op) lastChance() time.Time {
	if o.graceEnd.After(o.deadline) {
		return o.graceEnd
	}
	return o.deadline
}
