package machine

import (
	"encoding/json"

	"github.com/satay-go/satay/internal/journal"
)

// Whatever a step stores passes through here, also when it comes from the store: it may have been put there before
// write redaction was turned on.

func (c *Config) scrub(value []byte) (stored []byte, changed bool) {
	if c.Scrub == nil || value == nil {
		return value, false
	}
	return c.Scrub.Value(value)
}

func (c *Config) scrubUsage(usage []byte) []byte {
	if c.Scrub == nil {
		return usage
	}
	return c.Scrub.Usage(usage)
}

func (c *Config) scrubLabels(labels map[string]string) map[string]string {
	if c.Scrub == nil {
		return labels
	}
	return c.Scrub.Labels(labels)
}

// scrubStubs takes stubs as they are stored. Only their results are users' values.
func (c *Config) scrubStubs(stubs json.RawMessage) json.RawMessage {
	if c.Scrub == nil || stubs == nil {
		return stubs
	}
	entries := decodeStubs(stubs)
	for _, entry := range entries {
		for i := range entry.Outcomes {
			entry.Outcomes[i].Result, _ = c.scrub(entry.Outcomes[i].Result)
		}
	}
	stubs, _ = journal.Marshal(entries) // What was just decoded encodes.
	return stubs
}

// Stored gives a value as it may be stored, and reports whether that took part of it away.
func (c *Config) Stored(value []byte) ([]byte, bool) { return c.scrub(value) }

// StoredValue is Stored for the value of an event, which may list echoes.
func (c *Config) StoredValue(e journal.Event) (value []byte, changed bool) {
	changed = c.scrubEvent(&e)
	return e.Value, changed
}

// StorableOutcome gives an outcome as it may be stored before a step has taken it.
func (c *Config) StorableOutcome(o journal.Outcome) journal.Outcome {
	o.Result, _ = c.scrub(o.Result)
	o.Body, _ = c.scrub(o.Body)
	o.Usage, o.Echoed = c.scrubUsage(o.Usage), nil
	return o
}

// ScrubCopy redacts all that a fork has copied from its source. inputRedacted says that its input has been before.
func (c *Config) ScrubCopy(o *journal.Opening, inputRedacted bool) {
	o.Run.Labels = c.scrubLabels(o.Run.Labels)
	for i := range o.Events {
		if changed := c.scrubEvent(&o.Events[i]); i == 0 && (changed || inputRedacted) {
			o.Run.Warnings = []journal.Warning{redactedInput(o.Run.ID)}
		}
	}
}

// scrubEvent redacts an event that a fork copies, and reports whether its value changed.
func (c *Config) scrubEvent(e *journal.Event) (changed bool) {
	p := &e.Payload
	p.Usage = c.scrubUsage(p.Usage)
	p.Stubs = c.scrubStubs(p.Stubs)
	if c.Scrub != nil && e.Type == journal.ChildWorkflowFailed {
		p.Error = c.Storable(p.Error)
	}
	lostEchoes := c.scrubEchoes(e)
	e.Value, changed = c.scrub(e.Value)
	if changed = changed || lostEchoes; changed && e.Type.Schedules() {
		p.InputRedacted = true
	}
	return changed
}
