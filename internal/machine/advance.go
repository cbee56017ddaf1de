package machine

import (
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// settled lets the run's code see the outcome that was just recorded.
func (m *Machine) settled() {
	if m.holdBack {
		m.behind = true
		return
	}
	m.advance()
}

// catchUp lets the run's code see the last event, which an earlier step recorded.
func (m *Machine) catchUp() {
	m.behind = false
	switch m.state.last.(type) {
	case journal.WorkflowCreated, journal.RunForked, journal.WorkflowBegan:
		if m.failIfLate() {
			return
		}
		m.ready.Warnings = m.run.Warnings // It was opened with them, perhaps in another run's step.
		m.reopenCalls()
	}
	m.advance()
}

// advance runs the workflow's code until it waits or ends, and schedules all that it asks for.
func (m *Machine) advance() {
	m.ready.RanCode, m.burst = true, burst{}
	for m.sync() {
		switch commands := m.replay.unscheduled(); {
		case m.recordNotes():
		case m.replay.end != nil && m.awaitingCleanup():
			return
		case m.replay.end != nil:
			m.finish(m.replay.end, slices.Clone(commands))
		case len(commands) == 0 && m.refuseNext():
		case m.windDown():
		case len(commands) > 0:
			m.schedule(commands)
		case m.reuseNext():
		case m.releaseHeld():
		case len(m.state.open) == len(m.state.held): // Nothing is left that could get an outcome.
			m.replay.conclude()
		default:
			m.reviewWaits()
			return
		}
	}
}

// sync brings the script up to the end of the journal, and reports whether the run goes on.
func (m *Machine) sync() bool {
	if m.ended() {
		return false
	}
	err := m.replay.catchUp()
	m.hideInLogs(m.replay.logs)
	m.ready.Logs, m.replay.logs = append(m.ready.Logs, m.replay.logs...), nil
	if err != nil {
		if err.Type == journal.NondeterminismError {
			m.ready.Diverged = err
		}
		m.fail(err, "")
	}
	return err == nil
}

// schedule records what one turn asked for: all of it, or none if any of it is not allowed.
func (m *Machine) schedule(commands []*command) {
	for _, a := range commands {
		var err *journal.Error
		switch a.Kind {
		case script.Call:
			if err = m.vetStub(a.Name); err == nil {
				err = m.vetCall(a.Name)
			}
		case script.Child:
			if err = m.vetChild(a.Name); err == nil && a.Options != nil {
				err = m.checkLabels(a.Options.Labels)
			}
		case script.Timer, script.Wait, script.Send:
		}
		if err != nil {
			m.fail(err, "")
			return
		}
	}
	for _, a := range commands {
		switch a.Kind {
		case script.Call:
			m.scheduleCall(a)
		case script.Child:
			m.scheduleChild(a)
		case script.Timer, script.Wait:
			m.scheduleTimer(a)
		case script.Send:
			m.scheduleSend(a)
		}
	}
}
