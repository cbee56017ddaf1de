package harness

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// Raw is a user's JSON value as text, exactly as it came.
type Raw = string

// Quote is text as a JSON string.
func Quote(text string) Raw {
	out, _ := json.Marshal(text) // A string always encodes.
	return string(out)
}

// Object joins members, each written as `"name":value`, into a JSON object.
func Object(members ...string) Raw { return "{" + strings.Join(members, ",") + "}" }

// Run is a run as the API shows it.
type Run struct {
	ID          string            `json:"run_id"`
	Workflow    string            `json:"workflow_name"`
	CodeVersion string            `json:"code_version"`
	Status      string            `json:"status"`
	CreatedAt   time.Time         `json:"created_at"`
	FinishedAt  time.Time         `json:"finished_at"`
	Result      json.RawMessage   `json:"result"`
	Error       Error             `json:"error"`
	Warnings    []Warning         `json:"warnings"`
	Labels      map[string]string `json:"labels"`
	ForkedFrom  string            `json:"forked_from"`
	RetriedAs   string            `json:"retried_as"`
	ContinuedAs string            `json:"continued_as"`
	ParentID    string            `json:"parent_run_id"`
	Lane        string            `json:"lane"`
	QueuedFor   QueuedFor         `json:"queued_for"`
	Pause       Pause             `json:"pause"`
}

// Pause is why a run is paused.
type Pause struct {
	Reason   string `json:"reason"`
	Diverged bool   `json:"diverged"`
}

// QueuedFor is what a queued run or call waits for.
type QueuedFor struct {
	Limit string    `json:"limit"`
	Until time.Time `json:"until"`
}

// Error is why a run or an attempt failed.
type Error struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	Stack   string `json:"stack"`
}

// Warning is a risk that the service noticed in a run.
type Warning struct {
	Code     string `json:"code"`
	TaskName string `json:"task_name"`
	Message  string `json:"message"`
}

// Workflow is one version of a workflow.
type Workflow struct {
	Name        string   `json:"name"`
	CodeVersion string   `json:"code_version"`
	Source      string   `json:"source"`
	Steps       []string `json:"steps"`
}

// Event is an entry of a run's journal.
type Event struct {
	Seq     int       `json:"seq"`
	ID      string    `json:"event_id"`
	Type    string    `json:"type"`
	Time    time.Time `json:"ts"`
	Payload Payload   `json:"payload"`
}

// Payload has the members of every type of event.
type Payload struct {
	Workflow     string          `json:"workflow_name"`
	CodeVersion  string          `json:"code_version"`
	TaskName     string          `json:"task_name"`
	Ordinal      int             `json:"ordinal"`
	Key          string          `json:"key"`
	Attempt      int             `json:"attempt"`
	Error        Error           `json:"error"`
	Status       int             `json:"status"`
	NextDelay    *float64        `json:"next_delay"`
	Reason       string          `json:"reason"`
	HandlerRunID string          `json:"handler_run_id"`
	Usage        json.RawMessage `json:"usage"`
	Input        json.RawMessage `json:"input_ref"`
	Output       json.RawMessage `json:"output_ref"`
	Body         json.RawMessage `json:"body_ref"`

	Identity        string          `json:"identity"`
	Map             *int            `json:"map"`
	Reused          bool            `json:"reused"`
	FireAt          time.Time       `json:"fire_at"`
	EventType       string          `json:"event_type"`
	Event           json.RawMessage `json:"event_ref"`
	ChildID         string          `json:"child_run_id"`
	ContinuedFrom   string          `json:"continued_from"`
	SourceID        string          `json:"source_run_id"`
	ForkPoint       int             `json:"fork_point_seq"`
	InputOverridden bool            `json:"input_overridden"`
	Retry           bool            `json:"retry"`
	ReuseKeys       bool            `json:"reuse_keys"`
	SourceInput     json.RawMessage `json:"source_input_ref"`
}

// Identity is that of the call which the event is about: "task:0" or "task:key:K".
func (e Event) Identity() string {
	if e.Payload.Key != "" {
		return e.Payload.TaskName + ":key:" + e.Payload.Key
	}
	return e.Payload.TaskName + ":" + strconv.Itoa(e.Payload.Ordinal)
}

// Journal is a run's events, in order.
type Journal []Event

// Types lists the type of each event.
func (j Journal) Types() []string {
	types := make([]string, len(j))
	for i, event := range j {
		types[i] = event.Type
	}
	return types
}

// Of keeps the events of one type.
func (j Journal) Of(eventType string) Journal {
	var kept Journal
	for _, event := range j {
		if event.Type == eventType {
			kept = append(kept, event)
		}
	}
	return kept
}

// Ends reports whether the event is one of the three that end a run.
func (e Event) Ends() bool {
	return e.Type == "WorkflowCompleted" || e.Type == "WorkflowFailed" || e.Type == "WorkflowCancelled"
}
