// Package journal is the vocabulary that every other package shares: events, identities, keys, runs, limits and
// errors. It holds no behaviour beyond naming, encoding and checking them.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"
)

// Event is one entry of a run's journal.
type Event struct {
	Seq  int64
	Time time.Time
	Body Body
	// Value is the user's value that goes with the body, if its type has one.
	Value Value
	// Echoes lists the texts that reads must mask in Value and in the data of the body's error. The run hides them from
	// then on.
	Echoes []string
}

// Is reports whether an event's body is a T, which may be one of the interfaces in kinds.go.
func Is[T Body](e Event) bool {
	_, is := e.Body.(T)
	return is
}

// Created gives the body of a journal's first event.
func Created(events []Event) WorkflowCreated { return events[0].Body.(WorkflowCreated) }

// ID is the event's public id within the run that holds it.
func (e *Event) ID(runID string) string {
	return Digest(runID, strconv.FormatInt(e.Seq, 10))[:32]
}

// Identity names the op that the event is about, or is "" if it is about the whole run.
func (e *Event) Identity() string {
	switch b := e.Body.(type) {
	case AboutCall:
		return b.Subject().Identity
	case Scheduling:
		return b.Scheduled().Name
	case Settling:
		return b.Settled().Name
	}
	return ""
}

// Failure gives the error in the event's body, or nil.
func (e *Event) Failure() (failure *Error) {
	copied := *e
	copied.EditError(func(err *Error) *Error { failure = err; return err })
	return failure
}

// EditError replaces the error in the event's body, if its type has one. edit may be given nil.
func (e *Event) EditError(edit func(*Error) *Error) {
	switch b := e.Body.(type) {
	case TaskAttemptFailed:
		b.Error = edit(b.Error)
		e.Body = b
	case TaskFailed:
		b.Error = edit(b.Error)
		e.Body = b
	case ChildWorkflowFailed:
		b.Error = edit(b.Error)
		e.Body = b
	case EventSendFailed:
		b.Error = edit(b.Error)
		e.Body = b
	case EventHandled:
		b.Error = edit(b.Error)
		e.Body = b
	case WorkAbandoned:
		b.Error = edit(b.Error)
		e.Body = b
	case WorkflowFailed:
		b.Error = edit(b.Error)
		e.Body = b
	case WorkflowCancelled:
		b.Error = edit(b.Error)
		e.Body = b
	}
}

// Usage gives the JSON array of usage entries in the event's body, or nil.
func (e *Event) Usage() (usage json.RawMessage) {
	copied := *e
	copied.EditUsage(func(list []byte) []byte { usage = list; return list })
	return usage
}

// EditUsage replaces the usage in the event's body, if its type has any. edit may be given nil.
func (e *Event) EditUsage(edit func([]byte) []byte) {
	switch b := e.Body.(type) {
	case TaskAttemptAccepted:
		b.Usage = edit(b.Usage)
		e.Body = b
	case TaskAttemptFailed:
		b.Usage = edit(b.Usage)
		e.Body = b
	case TaskCompleted:
		b.Usage = edit(b.Usage)
		e.Body = b
	}
}

// ValueName is the payload member under which readers find the value that goes with a body.
func ValueName(b Body) string {
	switch b.(type) {
	case WorkflowCreated, StartMerged, WorkflowBegan, TaskScheduled, ChildWorkflowScheduled:
		return "input_ref"
	case TaskAttemptFailed, TaskFailed:
		return "body_ref"
	case ExternalEventReceived, EventSent:
		return "event_ref"
	case WorkflowStateSet, WorkflowEmitted:
		return "value_ref"
	case EventHandled:
		return "reply_ref"
	case RunForked:
		return "source_input_ref"
	default:
		return "output_ref"
	}
}

// PublicPayload is the event's body as the API shows it, with its value, which must be loaded, under its "_ref" name.
func (e *Event) PublicPayload() (json.RawMessage, error) {
	shown := e.Body
	if created, ok := shown.(WorkflowCreated); ok {
		// The nonce would make journals differ under a seed. A tracestate is other systems' data, which nothing redacts.
		created.Nonce, created.Tracestate = "", ""
		shown = created
	}
	object, err := Marshal(shown)
	if err != nil || e.Value.Data == nil {
		return object, err
	}
	if object = object[:len(object)-1]; len(object) > 1 {
		object = append(object, ',')
	}
	object = append(strconv.AppendQuote(object, ValueName(e.Body)), ':')
	return append(append(object, e.Value.Data...), '}'), nil
}

// Marshal is json.Marshal without HTML escaping, which would change the text of users' values.
func Marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, fmt.Errorf("encode JSON: %w", err)
	}
	return out.Bytes()[:out.Len()-1], nil
}
