package machine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// An error's parts are cut to these sizes, since they are stored with the run and shown in lists.
const (
	maxErrorType    = 256
	maxErrorMessage = 8 << 10
	maxErrorStack   = 16 << 10
)

// finish ends the run as its code did. commands is what the code asked for in its last turn.
func (m *Machine) finish(end *script.End, commands []*command) {
	// Nobody needs to await a detached child or a send, so one that was asked for is made.
	m.schedule(slices.DeleteFunc(slices.Clone(commands), func(a *command) bool { return !a.Detach }))
	if m.ended() {
		return
	}
	for _, o := range m.state.inOrder() {
		m.warnAbandoned(o.id, 0)
	}
	for _, a := range commands {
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
		m.complete(end.Value)
	}
}

func (m *Machine) complete(result []byte) {
	m.end(journal.WorkflowCompleted{ContinuedAs: m.run.ContinuedAs}, journal.JSON(result), false)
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
	m.endFailed(cause, false)
}

// endFailed ends the run with m.run.Error.
func (m *Machine) endFailed(cause string, graceful bool) {
	failed := journal.WorkflowFailed{Cause: cause, Error: m.run.Error, HandlerRunID: m.startFailureHandler(journal.Failed)}
	m.end(failed, journal.Value{}, graceful)
}

// Storable gives an error and its causes as they are kept with a run.
func (c *Config) Storable(err *journal.Error) *journal.Error {
	if err == nil {
		return nil
	}
	data, _ := c.Values.RedactJSON(err.Data)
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

// end records the last event, drops all outstanding work and cancels the children, gracefully if told.
func (m *Machine) end(last journal.Ending, result journal.Value, graceful bool) {
	if !m.record(last, result) {
		return
	}
	status, e := last.Status(), &m.ready.Events[len(m.ready.Events)-1]
	m.run.Status, m.run.FinishedAt, m.run.Result, m.run.Echoes = status, m.now, e.Value, e.Echoes
	for _, o := range m.state.inOrder() {
		m.touch(o)
		if o.kind == journal.KindChild {
			m.cancelChild(o, fmt.Sprintf("its parent, run %s, ended as %s", m.run.ID, status), graceful)
		}
	}
}
