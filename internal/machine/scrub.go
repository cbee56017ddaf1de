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

// scrubCopy redacts an event that a fork copies, and reports whether its value changed.
func (c *Config) scrubCopy(e *journal.Event) (changed bool) {
	p := &e.Payload
	p.Usage = c.scrubUsage(p.Usage)
	p.Stubs = c.scrubStubs(p.Stubs)
	if c.Scrub != nil && e.Type == journal.ChildWorkflowFailed {
		p.Error = c.storable(p.Error)
	}
	if e.Value, changed = c.scrub(e.Value); changed && e.Type.Schedules() {
		p.InputRedacted = true
	}
	return changed
}
