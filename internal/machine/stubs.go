package machine

import (
	"encoding/json"

	"github.com/satay-go/satay/internal/journal"
)

// Stub is one outcome that a start gives for a task in place of a handler's: an Error, or else a Result.
type Stub struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  *journal.Error  `json:"error,omitempty"`
}

// stub returns the outcome of the task's next attempt, or nil if the task is not stubbed.
func (m *Machine) stub(task string) *journal.Outcome {
	if m.state.created.Stubs == nil {
		return nil
	}
	if m.stubs == nil {
		m.stubs = map[string][]Stub{}
		for _, entry := range decodeStubs(m.state.created.Stubs) {
			m.stubs[entry.Task] = entry.Outcomes
		}
	}
	outcomes := m.stubs[task]
	if len(outcomes) == 0 {
		return nil
	}
	stub := outcomes[min(m.state.stubsUsed[task], len(outcomes)-1)]
	if stub.Error != nil {
		return &journal.Outcome{Error: stub.Error}
	}
	return &journal.Outcome{Result: orNull(stub.Result)}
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
