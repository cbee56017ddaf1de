package machine

import (
	"cmp"
	"slices"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// Attempt is one request to send.
type Attempt struct {
	AttemptID
	Identity journal.Identity
	Lane     string
	// Marks is nil unless the call has failed under a breaker.
	Marks          *flow.Marks
	IdempotencyKey string
	Body           []byte
	// Echoes lists the sensitive values that Body holds under harmless names.
	Echoes []string
	// Resend says that the attempt before this one had its OAuth token refused.
	Resend bool
	// These are the run's.
	Traceparent, Tracestate, Nonce string
	// Stub, if set, is the attempt's outcome, and nothing is sent.
	Stub *journal.Outcome
	// Overtaken says that the attempt, or its run, ended in the very step that started it, so it must not be sent.
	Overtaken bool
}

func (m *Machine) scheduleCall(a *command) {
	b := journal.TaskScheduled{Call: callOf(a.id, a.name), Scope: a.scope(), IdempotencyKey: a.id.CallKey(m.run.ID)}
	var input []byte
	input, b.InputRedacted = m.config.Values.RedactJSON(a.Input)
	twin := m.twins.take(a, input, b.InputRedacted)
	reused := m.mayReuse(a.name, twin, b.InputRedacted)
	if twin.Twin != nil {
		// A reused call has the key under which its effect happened, for any later fork that does send it.
		if b.Twin, b.Held = twin.Number, twin.Held; reused || m.state.fork.ReuseKeys && !twin.ResultOnly {
			b.IdempotencyKey = twin.IdempotencyKey
		}
		if twin.sameInput && b.IdempotencyKey == twin.IdempotencyKey {
			input = twin.Volatile.Restore(input)
		}
	}
	var noLane error
	if policy, _ := m.env.Task(a.Name); policy.Lane != "" || a.Options != nil {
		given := cmp.Or(a.Options, &StartOptions{}).Lane
		if b.Lane, noLane = m.config.laneOf(given, policy.Lane, input); noLane != nil {
			b.Lane = ""
		}
	}
	if !m.record(b, twin.sharedValue(input)) {
		return
	}
	call := m.state.open[a.name]
	if m.startable = append(m.startable, call); reused {
		m.offerReuse(call, twin.Twin)
	} else if noLane != nil && !b.Held {
		m.refusals = append(m.refusals, refusal{call, journal.Errorf(journal.ValidationError, "%v", noLane)})
	}
}

// attempt starts a call's next attempt, if its task has room for one. If not, the call stays due.
func (m *Machine) attempt(call *op, queued bool) {
	if m.ended() || m.Paused() || call.inputRedacted && !m.sync() {
		return
	}
	if call.slot = m.env.Admit(call.callLane(), queued); call.slot == NoSlot {
		return
	}
	created := &m.state.created
	attempt := Attempt{
		AttemptID: AttemptID{call.name, call.attempts + 1}, Identity: call.id, IdempotencyKey: call.idempotencyKey,
		Traceparent: created.Traceparent, Tracestate: created.Tracestate, Nonce: created.Nonce, Stub: m.stub(call.id.Name),
		Echoes: call.echoes, Resend: call.resend, Lane: call.lane, Marks: call.marks,
	}
	if call.inputRedacted {
		attempt.Body = m.twins.firstBody(call.twin, m.replay.scheduled[call.name].Input)
	} else {
		attempt.Body = m.config.Values.Read(call.input)
	}
	m.ready.Attempts, call.requeued = append(m.ready.Attempts, attempt), true
	m.note(journal.TaskAttemptStarted{Call: call.call(), Attempt: attempt.Number})
}

func (m *Machine) callDue(name string) {
	switch call := m.state.open[name]; {
	case call == nil || call.inFlight || call.dueAt.After(m.now):
	case call.accepted:
		m.expire(call)
	default:
		m.attempt(call, true)
	}
}

func (m *Machine) attemptEnded(in *AttemptEnded) {
	if call := m.state.open[in.Call]; call != nil && call.inFlight && call.attempts == in.Number {
		m.recordOutcome(call, in.Outcome, in.Breaker)
	}
}

// recordOutcome records how a call's last attempt ended.
func (m *Machine) recordOutcome(call *op, outcome *journal.Outcome, breaker BreakerAnswer) {
	switch {
	case outcome.Accepted:
		m.accept(call, outcome.Usage)
	case outcome.Error != nil:
		m.attemptFailed(call, outcome, breaker)
	default:
		m.state.echoes.Add(outcome.BodyEchoes)
		completed := journal.TaskCompleted{Call: call.call(), Attempt: call.attempts, Usage: outcome.Usage}
		if m.record(completed, journal.JSON(orNull(outcome.Result))) {
			m.settled()
		}
	}
}

func (m *Machine) attemptFailed(call *op, outcome *journal.Outcome, breaker BreakerAnswer) {
	attempt := journal.TaskAttemptFailed{
		Call: call.call(), Attempt: call.attempts, Error: outcome.Error, Status: outcome.Status, Usage: outcome.Usage,
	}
	if attempt.Unreadable() {
		m.unreadable(call, attempt)
		return
	}
	m.state.echoes.Add(outcome.BodyEchoes)
	policy, _ := m.env.Task(call.id.Name)
	failed := journal.TaskFailed{Call: attempt.Call, Error: outcome.Error, Status: outcome.Status}
	attempt.NextDelay = m.nextDelay(call, &policy, outcome, breaker.Open)
	if attempt.NextDelay != nil && m.state.cancel != nil && !call.shield {
		attempt.NextDelay, failed.Error = nil, cancelled()
	}
	retry := attempt.NextDelay != nil
	if retry {
		attempt.Resend = call.mayResend(outcome)
		attempt.BreakerOpen, attempt.Successes, attempt.GiveUpAt = breaker.Open, breaker.Successes, call.giveUpTime(&policy)
	}
	if body := journal.JSON(outcome.Body); m.record(attempt, body) && !retry && m.record(failed, body) {
		m.settled()
	}
}

// unreadable fails the run, and gives the call no outcome. Its work is done, so code that caught an error would take it
// for a refusal, and might ask again. A run that is being cancelled first lets its other branches clean up.
func (m *Machine) unreadable(call *op, attempt journal.TaskAttemptFailed) {
	err := journal.Errorf(attempt.Error.Type, "%s got HTTP %d, so it took effect and is not sent again, but %s",
		call.name, attempt.Status, attempt.Error.Message)
	if m.note(attempt) {
		m.failPast(call, err)
	}
}

// failPast fails the run with an error of a call or child that its code is not to see.
func (m *Machine) failPast(o *op, err *journal.Error) {
	if m.state.cancel == nil {
		m.fail(err, "")
	} else if m.note(journal.WorkAbandoned{Interrupted: []string{o.name}, Error: err}) {
		m.settled()
	}
}

// isUnreadable reports whether a run's error is that of an unreadable answer. One that code threw has a stack or data.
func isUnreadable(err *journal.Error) bool {
	return (err.Type == journal.InvalidResponseError || err.Type == journal.PayloadTooLargeError) &&
		err.Stack == "" && err.Data == nil
}

func (m *Machine) resume(alive map[AttemptID]bool) {
	if m.state.inFlight == 0 {
		return
	}
	lost := slices.DeleteFunc(m.state.inOrder(), func(o *op) bool {
		return !o.inFlight || alive[AttemptID{o.name, o.attempts}]
	})
	if len(lost) == 0 {
		return
	}
	sendAgain := func() {
		var resumed journal.WorkflowResumed
		for _, call := range lost {
			if m.state.isOpen(call) {
				resumed.Interrupted = append(resumed.Interrupted, call.name)
			}
		}
		if m.note(resumed) {
			for _, name := range resumed.Interrupted {
				m.touch(m.state.open[name])
				m.attempt(m.state.open[name], false)
			}
		}
	}
	if m.Paused() { // The calls only give up their slots.
		sendAgain()
	} else {
		m.caughtUp(sendAgain)
	}
}
