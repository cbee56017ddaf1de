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

// Type names what an event records.
type Type string

// The types of event. They are stored and public, so none may be renamed.
const (
	WorkflowCreated         Type = "WorkflowCreated"
	TaskScheduled           Type = "TaskScheduled"
	TaskAttemptStarted      Type = "TaskAttemptStarted"
	TaskAttemptAccepted     Type = "TaskAttemptAccepted"
	TaskAttemptFailed       Type = "TaskAttemptFailed"
	TaskCompleted           Type = "TaskCompleted"
	TaskFailed              Type = "TaskFailed"
	TimerCreated            Type = "TimerCreated"
	TimerFired              Type = "TimerFired"
	EventWaitStarted        Type = "EventWaitStarted"
	ExternalEventReceived   Type = "ExternalEventReceived"
	ChildWorkflowScheduled  Type = "ChildWorkflowScheduled"
	ChildWorkflowCompleted  Type = "ChildWorkflowCompleted"
	ChildWorkflowFailed     Type = "ChildWorkflowFailed"
	WorkflowWaiting         Type = "WorkflowWaiting"
	WorkflowResumed         Type = "WorkflowResumed"
	WorkflowCancelRequested Type = "WorkflowCancelRequested"
	WorkAbandoned           Type = "WorkAbandoned"
	RunForked               Type = "RunForked"
	WorkflowCompleted       Type = "WorkflowCompleted"
	WorkflowFailed          Type = "WorkflowFailed"
	WorkflowCancelled       Type = "WorkflowCancelled"
)

// Known reports whether this release has the type. A journal with any other was written by a newer one.
func (t Type) Known() bool {
	switch t {
	case WorkflowCreated, TaskAttemptStarted, TaskAttemptAccepted, TaskAttemptFailed, WorkflowWaiting, WorkflowResumed,
		WorkflowCancelRequested, WorkAbandoned, RunForked:
		return true
	default:
		return t.Schedules() || t.Settles() || t.Terminal()
	}
}

// Terminal reports whether an event of this type ends its run.
func (t Type) Terminal() bool {
	return t == WorkflowCompleted || t == WorkflowFailed || t == WorkflowCancelled
}

// Schedules reports whether an event of this type opens a call, timer, wait or child.
func (t Type) Schedules() bool {
	return t == TaskScheduled || t == TimerCreated || t == EventWaitStarted || t == ChildWorkflowScheduled
}

// Settles reports whether an event of this type closes a call, timer, wait or child, and so reaches workflow code.
func (t Type) Settles() bool {
	switch t {
	case TaskCompleted, TaskFailed, TimerFired, ExternalEventReceived, ChildWorkflowCompleted, ChildWorkflowFailed:
		return true
	default:
		return false
	}
}

// ValueName is the payload member under which readers find the user's value in an event of this type.
func (t Type) ValueName() string {
	switch t {
	case WorkflowCreated, TaskScheduled, ChildWorkflowScheduled:
		return "input_ref"
	case TaskAttemptFailed, TaskFailed:
		return "body_ref"
	case ExternalEventReceived:
		return "event_ref"
	case RunForked:
		return "source_input_ref"
	default:
		return "output_ref"
	}
}

// Event is one entry of a run's journal.
type Event struct {
	Seq     int64
	Type    Type
	Time    time.Time
	Payload Payload
	// Value is the user's value, as raw JSON, or nil if the event has none. It is kept apart from Payload so that it
	// is never decoded, and so that a large one can be stored outside the event's row.
	Value json.RawMessage
	// Elided says that the event has a value, which was left in the store to save memory.
	Elided bool
}

// ID is the event's public id within the run that holds it.
func (e *Event) ID(runID string) string {
	return Digest(runID, strconv.FormatInt(e.Seq, 10))[:32]
}

// PublicPayload is the payload as the API shows it: with the value under its "_ref" name.
func (e *Event) PublicPayload() (json.RawMessage, error) {
	// The nonce would make journals differ under a seed, and a tracestate is other systems' data, which nothing redacts.
	shown := e.Payload
	shown.Nonce, shown.Tracestate, shown.Echoes = "", "", nil
	out, err := shown.AppendJSON(nil)
	if err != nil {
		return nil, err
	}
	if e.Type == TaskAttemptFailed && e.Payload.NextDelay == nil {
		out = addMember(out, "next_delay", Null)
	}
	if e.Value != nil {
		out = addMember(out, e.Type.ValueName(), e.Value)
	}
	return out, nil
}

func addMember(object []byte, name string, value []byte) []byte {
	object = object[:len(object)-1]
	if len(object) > 1 {
		object = append(object, ',')
	}
	object = append(strconv.AppendQuote(object, name), ':')
	return append(append(object, value...), '}')
}

// Null is the JSON value that stands for "nothing".
var Null = json.RawMessage("null")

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
