package machine

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// A paused run's code sees nothing, so whatever it would have to see is kept beside the journal: the rows of inputs and
// timers are shelved, and the driver stores the outcomes of attempts. All of it is given again after the pause.
// An outcome cannot enter the journal meanwhile, since a replay needs the commands that it leads to before the next.

// byOperator reports whether an event changes nothing of what the run's code has seen or has yet to see.
func byOperator(b journal.Body) bool {
	switch b.(type) {
	case journal.WorkflowPaused, journal.WorkflowUnpaused, journal.WorkflowUpgraded:
		return true
	}
	return false
}

// Paused reports whether the run is.
func (m *Machine) Paused() bool { return m.run.Pause != nil }

// UnpausedAt is when the run's last pause ended, or zero.
func (m *Machine) UnpausedAt() time.Time { return m.state.unpausedAt }

func (m *Machine) setPaused(in *SetPaused) {
	switch reason := m.config.redactText(in.Reason); {
	case in.Paused == m.Paused():
		return
	case in.Paused && m.note(journal.WorkflowPaused{Reason: reason, Diverged: in.Diverged}):
		m.run.Pause = &journal.Pause{Reason: reason, Diverged: in.Diverged, At: m.now}
	case !in.Paused && m.note(journal.WorkflowUnpaused{}):
		m.run.Pause = nil
		// The step for this row takes the outcomes that were kept.
		m.ready.Put = append(m.ready.Put, journal.Work{Item: journal.ResumeItem, State: journal.WorkInput, DueAt: m.now})
	default:
		return
	}
	m.pauseChanged = true
	for _, o := range m.state.waitsInOrder() { // Events for any run pass over a paused one, so the next in line changes.
		m.ready.Waits = append(m.ready.Waits, journal.WaitChange{Wait: *o.wait})
	}
}

// Defers reports whether a paused run leaves an input for after the pause. The caller must then keep it.
func (m *Machine) Defers(in Input) bool {
	switch in := in.(type) {
	case Cancel, Fail, ParentGone, Resume, SetPaused:
		return false
	case RequestCancel: // It must follow all that the code has asked for, which is not known while that is behind.
		return m.behind && !m.queued() && m.state.cancel == nil
	case AttemptEnded:
		return !in.Outcome.Accepted
	case CalledBack:
		return !in.Callback.Heartbeat
	}
	return true
}

func (m *Machine) takeWhilePaused(in Input) {
	deferred := m.Defers(in)
	switch in := in.(type) {
	case Cancel, Fail, ParentGone, Resume, SetPaused:
		m.take(in)
	case RequestCancel:
		if m.queued() {
			m.take(in)
		} else if !deferred { // Recording it now makes it the first thing that the code sees after the pause.
			m.holdBack = true
			m.requestCancel(journal.WorkflowCancelRequested{Reason: m.config.redactText(in.Reason)})
			m.holdBack = false
		}
	case AttemptEnded:
		if !deferred {
			m.attemptEnded(&in)
		}
	case CalledBack:
		c := in.Callback
		if call := m.state.open[c.Identity]; !deferred {
			m.calledBack(c)
		} else if call != nil && (c.Error == nil || c.Attempt == call.attempts) {
			m.shelveCallback(call)
		}
	case CallDue:
		m.extendHeartbeat(in.Call, in.ReachableSince)
		if call := m.state.open[in.Call]; call != nil && !call.dueAt.After(m.now) {
			m.shelveCallback(call)
		}
	}
}

// shelveCallback frees the slot of a call whose handler has called back, or is overdue.
func (m *Machine) shelveCallback(call *op) {
	if call.accepted {
		m.shelved = append(m.shelved, call.name)
		m.ready.Freed = append(m.ready.Freed, journal.Freed{Lane: call.callLane()})
	}
}

// flushPause shelves the rows of a paused run, and puts back those of one that was.
func (m *Machine) flushPause() {
	if !m.Paused() && !m.pauseChanged {
		return
	}
	shelving := &journal.Shelving{Paused: m.Paused(), Items: m.shelved}
	if m.queued() {
		shelving.Lanes = append(shelving.Lanes, journal.RunLane(m.run.Workflow, m.state.created.Lane))
	}
	listed := map[journal.Lane]bool{}
	for _, o := range m.state.inOrder() {
		if lane := o.callLane(); o.kind == journal.KindCall && !o.holdsSlot() && !listed[lane] {
			listed[lane], shelving.Lanes = true, append(shelving.Lanes, lane)
		}
	}
	m.ready.Shelving, m.pauseChanged, m.shelved = shelving, false, nil
}
