package machine

import (
	"encoding/json"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// Write redaction is applied to each event as it is recorded. This file applies it to what a run begins with.

// redactStubs takes stubs as they are stored. Only their results and bodies are users' values.
func (c *Config) redactStubs(stubs json.RawMessage) json.RawMessage {
	if c.Values.Scrub == nil || stubs == nil {
		return stubs
	}
	entries := decodeStubs(stubs)
	for _, entry := range entries {
		for i := range entry.Outcomes {
			stub := &entry.Outcomes[i]
			stub.Result, _ = c.Values.RedactJSON(stub.Result)
			stub.Body, _ = c.Values.RedactJSON(stub.Body)
		}
	}
	stubs, _ = journal.Marshal(entries) // What was just decoded encodes.
	return stubs
}

// RedactCopy redacts all that a fork has copied from its source. inputRedacted says that its input has been before.
func (c *Config) RedactCopy(n *journal.NewRun, inputRedacted bool) {
	n.Run.Labels = c.Values.RedactLabels(n.Run.Labels)
	for i := range n.Events {
		if changed := c.RedactCopiedEvent(&n.Events[i]); i == 0 && (changed || inputRedacted) {
			n.Run.Warnings = []journal.Warning{redactedInput(n.Run.ID)}
		}
	}
}

// RedactCopiedEvent redacts an event that comes from the store, echoes and all, and reports whether its value changed.
func (c *Config) RedactCopiedEvent(e *journal.Event) (changed bool) {
	scrub := c.Values.Scrub
	if scrub == nil {
		return false
	}
	echoes := redaction.NewEchoes(e.Echoes)
	e.Value, changed = c.Values.RedactEchoes(e.Value, echoes)
	e.Echoes, changed = nil, c.Values.RedactEvent(e) || changed
	switch b := e.Body.(type) {
	case journal.WorkflowCreated:
		b.Stubs = c.redactStubs(b.Stubs)
		e.Body = b
	case journal.TaskScheduled:
		b.InputRedacted = b.InputRedacted || changed
		e.Body = b
	case journal.ChildWorkflowScheduled:
		b.InputRedacted = b.InputRedacted || changed
		e.Body = b
	case journal.WorkflowLabelsSet:
		b.Labels, b.Replaced = c.Values.RedactLabels(b.Labels), c.Values.RedactLabels(b.Replaced)
		e.Body = b
	case journal.ChildWorkflowFailed, journal.EventHandled:
		e.EditError(c.Storable)
	}
	e.EditError(func(err *journal.Error) *journal.Error { return err.WithoutEchoes(scrub, echoes) })
	return changed
}
