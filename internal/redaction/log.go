package redaction

import (
	"context"
	"encoding/json"
	"log/slog"
)

// ownAttributes are the service's names, which a pattern such as "key" or "id" must not blind an operator to.
var ownAttributes = map[string]bool{
	"run_id": true, "key": true, "task_name": true, "ordinal": true, "identity": true, "code_version": true,
	"event_id": true, "error": true,
}

// Handler wraps next so that it sees no attribute or group with a sensitive name. Attributes that are a
// json.RawMessage, a slice of them or a map of labels are redacted inside as well. Known secrets are masked everywhere.
func (r *Redactor) Handler(next slog.Handler) slog.Handler { return &handler{redactor: r, next: next} }

type handler struct {
	redactor *Redactor
	next     slog.Handler
	hidden   bool // inside a group with a sensitive name
}

func (h *handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h *handler) Handle(ctx context.Context, record slog.Record) error {
	redacted := slog.NewRecord(record.Time, record.Level, h.redactor.Conceal(record.Message), record.PC)
	for attr := range record.Attrs {
		redacted.AddAttrs(h.attr(attr))
	}
	return h.next.Handle(ctx, redacted)
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &handler{redactor: h.redactor, next: h.next.WithAttrs(h.attrs(attrs)), hidden: h.hidden}
}

func (h *handler) WithGroup(name string) slog.Handler {
	hidden := h.hidden || h.hides(name, slog.KindGroup)
	return &handler{redactor: h.redactor, next: h.next.WithGroup(name), hidden: hidden}
}

func (h *handler) attrs(attrs []slog.Attr) []slog.Attr {
	redacted := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		redacted[i] = h.attr(attr)
	}
	return redacted
}

func (h *handler) attr(attr slog.Attr) slog.Attr {
	attr.Value = attr.Value.Resolve()
	switch kind := attr.Value.Kind(); {
	case h.hides(attr.Key, kind):
		attr.Value = slog.StringValue(Mask)
	case kind == slog.KindString:
		attr.Value = slog.StringValue(h.redactor.Conceal(attr.Value.String()))
	case kind == slog.KindGroup:
		attr.Value = slog.GroupValue(h.attrs(attr.Value.Group())...)
	case kind == slog.KindAny:
		attr.Value = slog.AnyValue(h.inside(attr.Value.Any()))
	}
	return attr
}

func (h *handler) hides(name string, kind slog.Kind) bool {
	if name == "" || ownAttributes[name] {
		return false
	}
	v := h.redactor.sensitivityOf([]byte(name))
	number := kind == slog.KindInt64 || kind == slog.KindUint64 || kind == slog.KindFloat64
	return h.hidden || v == sensitive || v == sensitiveUnlessNumber && !number
}

func (h *handler) inside(value any) any {
	switch value := value.(type) {
	case json.RawMessage:
		out, _ := h.redactor.Value(value)
		return json.RawMessage(h.redactor.concealValue(out))
	case []json.RawMessage:
		out := make([]json.RawMessage, len(value))
		for i, raw := range value {
			out[i], _ = h.redactor.Value(raw)
			out[i] = h.redactor.concealValue(out[i])
		}
		return out
	case map[string]string:
		return h.redactor.Labels(value)
	case error:
		if text := h.redactor.Conceal(value.Error()); text != value.Error() {
			return text
		}
		return value
	default:
		return value
	}
}
