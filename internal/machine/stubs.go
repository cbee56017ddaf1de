package machine

import (
	"encoding/json"

	"github.com/satay-go/satay/internal/journal"
)

// Stub is one outcome that a start gives for a task in place of a handler's: an Error, or else a Result.
type Stub struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  *journal.Error  `json:"error,omitempty"`
	// Status, Body and Final go with an Error.
	Status int             `json:"status,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
	Final  bool            `json:"final,omitempty"`
	// Real has the attempt sent after all.
	Real bool `json:"real,omitempty"`
}

func (m *Machine) stubsOf(task string) []Stub {
	if m.stubs == nil && m.state.created.Stubs != nil {
		m.stubs = map[string][]Stub{}
		for _, entry := range decodeStubs(m.state.created.Stubs) {
			m.stubs[entry.Task] = entry.Outcomes
		}
	}
	return m.stubs[task]
}

// vetStub keeps a misspelt stub from letting the real request go out.
func (m *Machine) vetStub(task string) *journal.Error {
	if !m.state.created.StubsOnly || len(m.stubsOf(task)) > 0 {
		return nil
	}
	return journal.Errorf(journal.UnstubbedTaskError,
		`the run has stubs, but none for the task %q, so nothing was sent; give it one, or "real" to have it sent`, task)
}

// isUnstubbed reports whether a run's error is that of vetStub. One that code threw has a stack.
func isUnstubbed(err *journal.Error) bool {
	return err.Type == journal.UnstubbedTaskError && err.Stack == ""
}

// stub returns the outcome of the task's next attempt, or nil if that is to be sent.
func (m *Machine) stub(task string) *journal.Outcome {
	outcomes := m.stubsOf(task)
	if len(outcomes) == 0 {
		return nil
	}
	switch s := outcomes[min(m.state.stubsUsed[task], len(outcomes)-1)]; {
	case s.Real:
		return nil
	case s.Error != nil:
		return &journal.Outcome{Error: s.Error, Status: s.Status, Body: s.Body, Final: s.Final}
	default:
		return &journal.Outcome{Result: orNull(s.Result)}
	}
}

// taskStubs is how stubs are stored: as a list, since a task's name used as a member's could be redacted.
type taskStubs struct {
	Task     string `json:"task"`
	Outcomes []Stub `json:"outcomes"`
}

func decodeStubs(stored json.RawMessage) (entries []taskStubs) {
	_ = json.Unmarshal(stored, &entries) // NewRun wrote them.
	return entries
}

func orNull(value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return journal.Null
	}
	return value
}
