package values

import (
	"bytes"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// Access is how the code that decides steps gets at users' values.
type Access struct {
	// Load reads a value that was left in the store. A reference always gives the same bytes, so a decision stays a
	// function of its arguments, without all of a long journal's values being in memory at once.
	Load func(*journal.Ref) ([]byte, error)
	// Scrub is the redactor for write redaction, or nil if that is off. All that a step stores passes through it, also
	// what comes from the store, which may have been put there while it was off.
	Scrub *redaction.Redactor
}

// ReadFailure is what a panic carries when a value cannot be loaded. Nothing that was being decided may be stored.
type ReadFailure struct{ Err error }

// Read gives a value's bytes, or panics with a ReadFailure.
func (a *Access) Read(v journal.Value) []byte {
	if v.Data != nil || v.Ref == nil {
		return v.Data
	}
	data, err := a.Load(v.Ref)
	if err != nil {
		panic(ReadFailure{err})
	}
	return data
}

// Redact gives a value as it may be stored, and reports whether that took part of it away.
func (a *Access) Redact(v journal.Value) (journal.Value, bool) {
	if a.Scrub == nil || v.IsZero() {
		return v, false
	}
	if data, changed := a.Scrub.Value(a.Read(v)); changed {
		return journal.JSON(data), true
	}
	return v, false
}

// RedactJSON is Redact for bytes that are at hand.
func (a *Access) RedactJSON(data []byte) ([]byte, bool) {
	v, changed := a.Redact(journal.JSON(data))
	return v.Data, changed
}

// RedactUsage gives a list of usage entries as it may be stored.
func (a *Access) RedactUsage(usage []byte) []byte {
	if a.Scrub == nil {
		return usage
	}
	return a.Scrub.Usage(usage)
}

// RedactLabels gives labels as they may be stored.
func (a *Access) RedactLabels(labels map[string]string) map[string]string {
	if a.Scrub == nil {
		return labels
	}
	return a.Scrub.Labels(labels)
}

// RedactEvent redacts an event's value and usage, and reports whether the value changed.
func (a *Access) RedactEvent(e *journal.Event) (changed bool) {
	if a.Scrub != nil {
		e.EditUsage(a.RedactUsage)
		e.Value, changed = a.Redact(e.Value)
	}
	return changed
}

// RedactOutcome gives an outcome as it may be stored before a step has taken it.
func (a *Access) RedactOutcome(o journal.Outcome) journal.Outcome {
	o.Result, _ = a.RedactJSON(o.Result)
	o.Body, _ = a.RedactJSON(o.Body)
	o.Usage, o.Echoed = a.RedactUsage(o.Usage), nil
	return o
}

// RedactEchoes takes echoes out of a value for good if write redaction is on, and reports whether it had any.
func (a *Access) RedactEchoes(v journal.Value, echoes *redaction.Echoes) (journal.Value, bool) {
	if a.Scrub == nil || v.IsZero() || echoes.Empty() {
		return v, false
	}
	before := a.Read(v)
	if after := a.Scrub.WithoutEchoes(before, echoes); !bytes.Equal(before, after) {
		return journal.JSON(after), true
	}
	return v, false
}

// MarkEchoes lists in an event those of echoes that its value or its error's data holds.
func (a *Access) MarkEchoes(e *journal.Event, echoes *redaction.Echoes) {
	if echoes.Empty() {
		return
	}
	texts := [][]byte{a.Read(e.Value)}
	for err := e.Failure(); err != nil; err = err.Cause {
		texts = append(texts, err.Data)
	}
	e.Echoes = echoes.In(texts...)
}

// Fingerprint tells apart two requests that have the same key. It sees only what would be stored of their values.
func (a *Access) Fingerprint(settings string, value []byte) string {
	if len(value) == 0 {
		value = journal.Null
	}
	stored, _ := a.RedactJSON(value)
	return journal.Digest(settings, journal.Fingerprint(stored))
}
