package machine

import (
	"cmp"
	"fmt"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// onFailureIdentity is what the id of a run's failure handler follows from, beside the run's own.
const onFailureIdentity = "@on_failure"

// failureReport is the input of a failure handler.
type failureReport struct {
	RunID        string            `json:"run_id"`
	WorkflowName string            `json:"workflow_name"`
	Status       journal.Status    `json:"status"`
	Error        *journal.Error    `json:"error"`
	Labels       map[string]string `json:"labels"`
}

// startFailureHandler makes the handler of a run that is ending with m.run.Error, and gives its id, or "" if it has
// none. Nothing here can fail, since the run must end whatever becomes of its handler.
func (m *Machine) startFailureHandler(status journal.Status) string {
	own := &m.state.created
	// A parent is told of its child's failure. But a run that other starts share may outlive that parent.
	if awaited := own.Parent != nil && !own.Parent.Detached && !m.run.Shared; awaited || own.HandlesFailureOf != "" {
		return ""
	}
	workflow := m.failureHandler()
	if workflow == "" {
		return ""
	}
	created := m.descendant(workflow)
	if created == nil {
		return ""
	}
	created.HandlesFailureOf, created.Keyed, created.Depth = m.run.ID, true, 0
	handler := newRun(m.config, *created, m.failureReport(status), m.nameRun(onFailureIdentity), m.now)
	m.config.Values.MarkEchoes(&handler.Events[0], &m.state.echoes)
	handler.Sharing = journal.AlwaysQueued
	if settings := m.env.Settings(workflow); m.config.ApplySettings(handler, settings, &StartOptions{}) != nil {
		// Its lane's template finds no member in this report, so it goes in the lane of the runs that have none.
		_ = m.config.ApplySettings(handler, &flow.Workflow{Deadline: settings.Deadline}, &StartOptions{})
	}
	m.handler = handler
	return handler.Run.ID
}

// failureHandler gives the workflow's own on_failure, or else the service's. It warns of one that does not exist.
func (m *Machine) failureHandler() string {
	for _, workflow := range [...]string{m.env.Settings(m.run.Workflow).OnFailure, m.config.OnFailure} {
		if _, known := m.env.Newest(workflow); known {
			return workflow
		}
		if workflow != "" {
			m.warn(journal.WarnMissingFailureHandler, "", func() string {
				return fmt.Sprintf("the failure handler %s was not started, as there is no such workflow; define it, or "+
					"correct on_failure or --on-failure", workflow)
			})
		}
	}
	return ""
}

// failureReport leaves out as much of the error as the limits on a value demand: its data, then its cause and stack.
func (m *Machine) failureReport(status journal.Status) (input []byte) {
	report := failureReport{RunID: m.run.ID, WorkflowName: m.run.Workflow, Status: status, Labels: m.run.Labels}
	if report.Labels == nil {
		report.Labels = map[string]string{}
	}
	whole, bare := m.run.Error, &journal.Error{Type: m.run.Error.Type, Message: m.run.Error.Message}
	for _, report.Error = range [...]*journal.Error{whole, withoutData(whole), bare} {
		var err error
		if input, err = journal.Marshal(report); cmp.Or(err, m.config.Limits.CheckValue("input", input)) == nil {
			break
		}
	}
	return input
}

func withoutData(err *journal.Error) *journal.Error {
	if err == nil {
		return nil
	}
	return &journal.Error{Type: err.Type, Message: err.Message, Stack: err.Stack, Cause: withoutData(err.Cause)}
}
