package journal

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends the payload as its struct tags describe it. Every event is encoded once, and going through some
// forty members by reflection cost a thirtieth of a run.
func (p *Payload) AppendJSON(out []byte) ([]byte, error) {
	w := objectWriter{out: append(out, '{')}
	w.text("identity", p.Identity)
	w.text("task_name", p.TaskName)
	w.text("workflow_name", p.WorkflowName)
	w.index("ordinal", p.Ordinal)
	w.text("key", p.Key)
	w.index("map", p.Map)
	w.text("item", p.Item)
	w.flag("shield", p.Shield)
	other(&w, "echoes", p.Echoes, len(p.Echoes) > 0)

	w.text("code_version", p.CodeVersion)
	w.number("engine_version", int64(p.EngineVersion))
	w.text("effect_safety", string(p.EffectSafety))
	w.flag("keyed", p.Keyed)
	other(&w, "epochs", p.Epochs, len(p.Epochs) > 0)
	other(&w, "parent", p.Parent, p.Parent != nil)
	w.number("depth", int64(p.Depth))
	w.text("continued_from", p.ContinuedFrom)
	w.time("scheduled_at", p.ScheduledAt)
	w.text("traceparent", p.Traceparent)
	w.text("tracestate", p.Tracestate)
	w.raw("stubs_ref", p.Stubs)
	w.text("nonce", p.Nonce)

	w.text("idempotency_key", p.IdempotencyKey)
	w.flag("input_redacted", p.InputRedacted)
	w.number("twin", int64(p.Twin))
	w.flag("held", p.Held)

	w.number("attempt", int64(p.Attempt))
	other(&w, "error", p.Error, p.Error != nil)
	w.number("status", int64(p.Status))
	other(&w, "next_delay", p.NextDelay, p.NextDelay != nil)
	w.raw("usage", p.Usage)
	w.flag("reused", p.Reused)
	other(&w, "heartbeat_timeout", p.HeartbeatTimeout, p.HeartbeatTimeout != 0)
	other(&w, "interrupted", p.Interrupted, len(p.Interrupted) > 0)

	w.time("fire_at", p.FireAt)
	w.text("event_type", p.EventType)
	other(&w, "event_types", p.EventTypes, len(p.EventTypes) > 0)

	w.text("child_run_id", p.ChildRunID)
	w.flag("detached", p.Detached)

	w.text("source_run_id", p.SourceRunID)
	w.number("fork_point_seq", p.ForkPointSeq)
	other(&w, "input_overridden", p.InputOverridden, p.InputOverridden != nil)
	w.flag("reuse_results", p.ReuseResults)
	w.flag("reuse_keys", p.ReuseKeys)
	w.flag("retry", p.Retry)
	other(&w, "stubs_used", p.StubsUsed, len(p.StubsUsed) > 0)
	other(&w, "harmless", p.Harmless, len(p.Harmless) > 0)

	other(&w, "reason", p.Reason, p.Reason != nil)
	w.text("continued_as", p.ContinuedAs)
	return append(w.out, '}'), w.err
}

// PayloadPrefix is how the stored payload of every event about an identity begins, and of no other.
func PayloadPrefix(identity string) []byte {
	w := objectWriter{out: []byte{'{'}}
	w.out, _ = jsontext.AppendQuote(w.name("identity"), identity) // Invalid UTF-8 is mended as well as reported.
	return w.out
}

// asReceived admits what handlers and callers may have put in a payload's raw members.
var asReceived = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Decode sets p to what AppendJSON wrote. It keeps no reference to stored.
func (p *Payload) Decode(stored []byte) error {
	*p = Payload{}
	if err := jsonv2.Unmarshal(stored, p, asReceived); err != nil {
		return fmt.Errorf("decode a stored payload: %w", err)
	}
	return nil
}

// objectWriter appends the members of a JSON object, and leaves out those that are empty.
type objectWriter struct {
	out     []byte
	members int
	err     error
}

func (w *objectWriter) name(name string) []byte {
	if w.members++; w.members > 1 {
		w.out = append(w.out, ',')
	}
	return append(append(append(w.out, '"'), name...), '"', ':')
}

func (w *objectWriter) text(name, value string) {
	if value != "" {
		w.out, _ = jsontext.AppendQuote(w.name(name), value) // Invalid UTF-8 is mended as well as reported.
	}
}

func (w *objectWriter) number(name string, value int64) {
	if value != 0 {
		w.out = strconv.AppendInt(w.name(name), value, 10)
	}
}

func (w *objectWriter) index(name string, value *int) {
	if value != nil {
		w.out = strconv.AppendInt(w.name(name), int64(*value), 10)
	}
}

func (w *objectWriter) flag(name string, value bool) {
	if value {
		w.out = append(w.name(name), "true"...)
	}
}

func (w *objectWriter) time(name string, value time.Time) { other(w, name, value, !value.IsZero()) }

func (w *objectWriter) raw(name string, value json.RawMessage) { other(w, name, value, len(value) > 0) }

// other writes a member of a rarer type through the library.
func other[T any](w *objectWriter, name string, value T, present bool) {
	if present && w.err == nil {
		var encoded []byte
		encoded, w.err = Marshal(value)
		w.out = append(w.name(name), encoded...)
	}
}
