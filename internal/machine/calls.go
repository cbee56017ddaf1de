package machine

import (
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// Attempt is one request to send.
type Attempt struct {
	Identity journal.Identity
	// Call and Number name the attempt to Finish.
	Call           string
	Number         int
	IdempotencyKey string
	Body           []byte
	// Echoes lists the sensitive values that Body holds under harmless names.
	Echoes []string
	// These are the run's.
	Traceparent, Tracestate, Nonce string
	// Stub, if set, is the attempt's outcome, and nothing is sent.
	Stub *journal.Outcome
	// Overtaken says that the attempt, or its run, ended in the very step that started it, so it must not be sent.
	Overtaken bool
}

func (m *Machine) scheduleCall(a *ask, p *journal.Payload) {
	var input []byte
	input, p.InputRedacted = m.config.scrub(a.Input)
	p.IdempotencyKey = a.id.CallKey(m.run.ID)
	twin := m.twins.take(a, input, p.InputRedacted)
	reused := m.mayReuse(a.name, twin, p.InputRedacted)
	if twin.Twin != nil {
		// A reused call has the key under which its effect happened, for any later fork that does send it.
		if p.Twin, p.Held = twin.Number, twin.Held; reused || m.state.fork.ReuseKeys && !twin.ResultOnly {
			p.IdempotencyKey = twin.IdempotencyKey
		}
		if twin.sameInput && p.IdempotencyKey == twin.IdempotencyKey {
			input = twin.Volatile.Restore(input)
		}
	}
	if m.record(journal.TaskScheduled, p, input) {
		call := m.state.open[a.name]
		m.ready = append(m.ready, call)
		if reused {
			m.offerReuse(call, twin.Twin)
		}
	}
}

// attempt starts a call's next attempt, if its task has room for one. If not, the call stays due.
func (m *Machine) attempt(call *op, queued bool) {
	if m.ended() {
		return
	}
	if call.inputRedacted && !m.sync() || !m.world.Admit(call.id.Name, queued) {
		return
	}
	body := m.storedInput(call)
	if call.inputRedacted {
		body = m.twins.firstBody(call.twin, m.replay.scheduled[call.name].Input)
	}
	p, created := call.subject(), &m.state.created
	p.Attempt = call.attempts + 1
	m.step.Attempts = append(m.step.Attempts, Attempt{
		Identity: call.id, Call: call.name, Number: p.Attempt, IdempotencyKey: call.idempotencyKey, Body: body,
		Traceparent: created.Traceparent, Tracestate: created.Tracestate, Nonce: created.Nonce, Stub: m.stub(call.id.Name),
		Echoes: call.echoes,
	})
	m.record(journal.TaskAttemptStarted, p, nil)
}

func (m *Machine) storedInput(call *op) []byte {
	if call.input == nil {
		return m.replay.fetch(call.seq)
	}
	return call.input
}

// Due starts the next attempt of a call whose turn has come, or fails one whose callback is overdue. It does nothing
// if that call is not due.
func (m *Machine) Due(name string, now time.Time) {
	m.input(now, func() {
		switch call := m.state.open[name]; {
		case call == nil || call.inFlight || call.dueAt.After(m.now):
		case call.accepted:
			m.expire(call)
		default:
			m.attempt(call, true)
		}
	})
}

// Finish takes the outcome of an attempt. It ignores one that is not the call's attempt in flight.
func (m *Machine) Finish(name string, attempt int, outcome *journal.Outcome, now time.Time) {
	m.input(now, func() {
		if call := m.state.open[name]; call != nil && call.inFlight && call.attempts == attempt {
			m.ends(call, outcome)
		}
	})
}

// ends records the outcome of a call's last attempt.
func (m *Machine) ends(call *op, outcome *journal.Outcome) {
	p := call.subject()
	p.Attempt = call.attempts
	p.Usage = m.config.scrubUsage(outcome.Usage)
	switch {
	case outcome.Accepted:
		m.accept(call, p)
	case outcome.Error != nil:
		m.attemptFailed(call, p, outcome)
	default:
		if result, _ := m.config.scrub(orNull(outcome.Result)); m.record(journal.TaskCompleted, p, result) {
			m.settled()
		}
	}
}

func (m *Machine) attemptFailed(call *op, p *journal.Payload, outcome *journal.Outcome) {
	if p.Error, p.Status = outcome.Error, outcome.Status; p.Unreadable() {
		m.unreadable(call, p)
		return
	}
	body, _ := m.config.scrub(outcome.Body)
	m.state.echoes.Add(outcome.BodyEchoes)
	policy, _ := m.world.Task(call.id.Name)
	retry := call.failures < policy.Retries && !outcome.Final && !slices.Contains(policy.NoRetryStatuses, outcome.Status)
	last := call.subject()
	last.Error, last.Status = outcome.Error, outcome.Status
	if retry && m.state.cancel != nil && !call.shield {
		retry, last.Error = false, cancelled()
	}
	if retry {
		epochs := m.state.created.Epochs
		draw := jitter(epochs[len(epochs)-1].Seed, call.name, p.Attempt)
		delay := max(backoff(policy, call.failures+1, draw), retryFloor(outcome, m.now))
		p.NextDelay = &delay
	}
	if m.record(journal.TaskAttemptFailed, p, body) && !retry && m.record(journal.TaskFailed, last, body) {
		m.settled()
	}
}

// unreadable fails the run, and gives the call no outcome. Its work is done, so code that caught an error would take it
// for a refusal, and might ask again. A run that is being cancelled first lets its other branches clean up.
func (m *Machine) unreadable(call *op, p *journal.Payload) {
	err := journal.Errorf(p.Error.Type, "%s got HTTP %d, so it took effect and is not sent again, but %s",
		call.name, p.Status, p.Error.Message)
	if m.record(journal.TaskAttemptFailed, p, nil) {
		m.failPast(call, err)
	}
}

// failPast fails the run with an error of a call or child that its code is not to see.
func (m *Machine) failPast(o *op, err *journal.Error) {
	if m.state.cancel == nil {
		m.fail(err, "")
	} else if m.record(journal.WorkAbandoned, &journal.Payload{Interrupted: []string{o.name}, Error: err}, nil) {
		m.settled()
	}
}

// isUnreadable reports whether a run's error is that of an unreadable answer. One that code threw has a stack or data.
func isUnreadable(err *journal.Error) bool {
	return (err.Type == journal.InvalidResponseError || err.Type == journal.PayloadTooLargeError) &&
		err.Stack == "" && err.Data == nil
}

// Resume finds the attempts that the journal has in flight and that are no longer alive, and sends their calls again.
// Losing an attempt is no failure of its call.
func (m *Machine) Resume(alive func(call string, attempt int) bool, now time.Time) {
	if m.state.inFlight == 0 {
		return
	}
	lost := slices.DeleteFunc(m.state.inOrder(), func(o *op) bool { return !o.inFlight || alive(o.name, o.attempts) })
	if len(lost) == 0 {
		return
	}
	m.input(now, func() {
		p := &journal.Payload{}
		for _, call := range lost {
			if m.state.isOpen(call) {
				p.Interrupted = append(p.Interrupted, call.name)
			}
		}
		if m.record(journal.WorkflowResumed, p, nil) {
			for _, name := range p.Interrupted {
				m.touch(m.state.open[name])
				m.attempt(m.state.open[name], false)
			}
		}
	})
}
