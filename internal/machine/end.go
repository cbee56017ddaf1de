package machine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// An error's parts are cut to these sizes, since they are stored with the run and shown in lists.
const (
	maxErrorType    = 256
	maxErrorMessage = 8 << 10
	maxErrorStack   = 16 << 10
)

// finish ends the run as its code did. asks is what the code asked for in its last turn.
func (m *Machine) finish(end *script.End, asks []*ask) {
	// Nobody needs to await a detached child, so one that was asked for is started.
	m.schedule(slices.DeleteFunc(slices.Clone(asks), func(a *ask) bool { return !a.Detach }))
	if m.ended() {
		return
	}
	for _, o := range m.state.inOrder() {
		m.warnAbandoned(o.id, 0)
	}
	for _, a := range asks {
		if !a.Detach {
			m.warnAbandoned(a.id, 0)
		}
	}
	m.warnOfCleanup(end)
	switch {
	case m.state.unreadable != nil:
		m.fail(m.state.unreadable, "")
	case end.Error != nil:
		m.fail(runError(end.Error), m.replay.failed[end.Error.Command])
	case end.Value == nil && m.replay.stoppedAt == nil:
		m.fail(journal.Errorf(journal.DeadlockError,
			"the workflow awaits a promise that no task, timer, event or child can settle"), "")
	case m.state.cancel != nil:
		m.endCancelled(nil)
	case end.Continue:
		m.continueAsNew(end.Value)
	default:
		result, _ := m.config.scrub(end.Value)
		m.complete(result)
	}
}

func (m *Machine) complete(result []byte) {
	m.run.Result = result
	m.close(journal.Completed, journal.WorkflowCompleted, &journal.Payload{ContinuedAs: m.run.ContinuedAs}, result, false)
}

// fail ends the run with an error. cause is the identity of the call or child that it came from, or "".
func (m *Machine) fail(err *journal.Error, cause string) {
	if m.ended() {
		return
	}
	m.run.Error = m.config.Storable(m.hideInTexts(err))
	if failure := m.run.Error; m.state.cancel != nil {
		m.run.Error = nil
		m.endCancelled(failure)
		return
	}
	m.close(journal.Failed, journal.WorkflowFailed, &journal.Payload{Identity: cause, Error: m.run.Error}, nil, false)
}

// Storable gives an error and its causes as they are kept with a run.
func (c *Config) Storable(err *journal.Error) *journal.Error {
	if err == nil {
		return nil
	}
	data, _ := c.scrub(err.Data)
	return &journal.Error{
		Type:    clip(strings.ReplaceAll(err.Type, "\x00", "\uFFFD"), maxErrorType),
		Message: clip(c.redactText(err.Message), maxErrorMessage),
		Stack:   clip(c.redactText(err.Stack), maxErrorStack),
		Cause:   c.Storable(err.Cause), Data: data,
	}
}

// redactText hides the sensitive members of JSON that a text quotes. Nothing redacts such a text once it is stored.
func (c *Config) redactText(text string) string {
	if c.Redactor == nil {
		return text
	}
	return c.Redactor.Text(text)
}

func clip(text string, size int) string {
	if len(text) > size {
		text = text[:size] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// Fail ends the run with an error, without running its code.
func (m *Machine) Fail(err *journal.Error, now time.Time) {
	m.setTime(now)
	m.fail(err, "")
}

// Cancel ends the run at once, without running its code.
func (m *Machine) Cancel(reason string, now time.Time) {
	m.setTime(now)
	reason = m.config.redactText(reason)
	m.close(journal.Cancelled, journal.WorkflowCancelled, &journal.Payload{Reason: &reason}, nil, false)
}

// close records the terminal event, drops all outstanding work and cancels the children, gracefully if told.
func (m *Machine) close(status journal.Status, last journal.Type, p *journal.Payload, value []byte, graceful bool) {
	if !m.record(last, p, value) {
		return
	}
	m.run.Status, m.run.FinishedAt = status, m.now
	m.run.Echoes = m.step.Events[len(m.step.Events)-1].Payload.Echoes
	for _, o := range m.state.inOrder() {
		m.touch(o)
		if o.kind == journal.KindChild {
			m.cancelChild(o, fmt.Sprintf("its parent, run %s, ended as %s", m.run.ID, status), graceful)
		}
	}
}
