package journal

import (
	"encoding/json"
	"time"
)

// Each kind of event has one body type here. Its name and its json tags are the public form, and its cbor tags the
// stored one, so none may change. A new field takes a new number. To add a kind, also list it in Kinds.

// Call names the call that an event is about.
type Call struct {
	Identity string `json:"identity" cbor:"1,keyasint"`
	TaskName string `json:"task_name" cbor:"2,keyasint"`
	Ordinal  *int   `json:"ordinal,omitempty" cbor:"3,keyasint,omitempty"`
	Key      string `json:"key,omitempty" cbor:"4,keyasint,omitempty"`
}

// Child names the child run that an event is about.
type Child struct {
	Identity     string `json:"identity" cbor:"1,keyasint"`
	WorkflowName string `json:"workflow_name" cbor:"2,keyasint"`
	Ordinal      *int   `json:"ordinal,omitempty" cbor:"3,keyasint,omitempty"`
	Key          string `json:"key,omitempty" cbor:"4,keyasint,omitempty"`
}

// Scope is where in the workflow's code a call, child, timer or wait was asked for.
type Scope struct {
	// Map is the ordinal of the map that started it, and Item the map item on whose behalf it was started.
	Map  *int   `json:"map,omitempty" cbor:"5,keyasint,omitempty"`
	Item string `json:"item,omitempty" cbor:"6,keyasint,omitempty"`
	// Shield says that a graceful cancel leaves it alone.
	Shield bool `json:"shield,omitempty" cbor:"7,keyasint,omitempty"`
}

// WorkflowCreated is a run's first event. Its value is the run's input.
type WorkflowCreated struct {
	body
	WorkflowName  string       `json:"workflow_name,omitempty" cbor:"1,keyasint"`
	CodeVersion   string       `json:"code_version,omitempty" cbor:"2,keyasint"`
	EngineVersion int          `json:"engine_version,omitempty" cbor:"3,keyasint"`
	EffectSafety  EffectSafety `json:"effect_safety,omitempty" cbor:"4,keyasint,omitempty"`
	// Keyed says that a repeated trigger resolves to this run.
	Keyed         bool    `json:"keyed,omitempty" cbor:"5,keyasint,omitempty"`
	Epochs        []Epoch `json:"epochs,omitempty" cbor:"6,keyasint"`
	Parent        *Parent `json:"parent,omitempty" cbor:"7,keyasint,omitempty"`
	Depth         int     `json:"depth,omitempty" cbor:"8,keyasint,omitempty"`
	ContinuedFrom string  `json:"continued_from,omitempty" cbor:"9,keyasint,omitempty"`
	// ScheduledAt is when the cron that started the run was due.
	ScheduledAt time.Time `json:"scheduled_at,omitzero" cbor:"10,keyasint,omitzero"`
	// Traceparent and Tracestate are those of the request that started the run or its ancestor.
	Traceparent string          `json:"traceparent,omitempty" cbor:"11,keyasint,omitempty"`
	Tracestate  string          `json:"tracestate,omitempty" cbor:"12,keyasint,omitempty"`
	Stubs       json.RawMessage `json:"stubs_ref,omitempty" cbor:"13,keyasint,omitempty"`
	// Nonce tells the run from a deleted one that had its id. Runs that the first release made have none.
	Nonce string `json:"nonce,omitempty" cbor:"14,keyasint,omitempty"`

	Lane string `json:"lane,omitempty" cbor:"15,keyasint,omitempty"`
	// Priority is 0 for the default.
	Priority int       `json:"priority,omitempty" cbor:"16,keyasint,omitempty"`
	StartAt  time.Time `json:"start_at,omitzero" cbor:"17,keyasint,omitzero"`
	// DeadlineAt is shared by a chain. Deadline is the seconds that the start gave, if it gave any.
	DeadlineAt time.Time `json:"deadline_at,omitzero" cbor:"18,keyasint,omitzero"`
	Deadline   float64   `json:"-" cbor:"19,keyasint,omitempty"`
	// Batch says that the code gets a list: of this event's value, and that of each StartMerged.
	Batch     bool       `json:"batch,omitempty" cbor:"20,keyasint,omitempty"`
	Ancestors []Ancestor `json:"-" cbor:"21,keyasint,omitempty"`
	// HandlesFailureOf is the failed run whose handler this run is, or descends from. Such a run has no handler itself.
	HandlesFailureOf string `json:"handles_failure_of,omitempty" cbor:"22,keyasint,omitempty"`
	// StubsOnly says that a task with no stub fails the run. It is false in a run with stubs that the first release began.
	StubsOnly bool `json:"-" cbor:"30,keyasint,omitempty"`
}

// StartMerged is a later start that a debounce or a batch has added to a queued run. Its value is that start's input.
type StartMerged struct{ body }

// WorkflowBegan says that a run which was queued has got its slot. Its value, if any, is the input that its starts came
// to.
type WorkflowBegan struct{ body }

// TaskScheduled opens a call. Its value is the call's input.
type TaskScheduled struct {
	body
	Call
	Scope
	IdempotencyKey string `json:"idempotency_key,omitempty" cbor:"8,keyasint"`
	// InputRedacted says that the stored input is not the real one, which only a replay can give.
	InputRedacted bool `json:"input_redacted,omitempty" cbor:"9,keyasint,omitempty"`
	// Twin is the Number of the twin that it took, in a fork.
	Twin int `json:"twin,omitempty" cbor:"10,keyasint,omitempty"`
	// Held says that the twin lost a race, so that nothing is started unless the code awaits it again.
	Held bool   `json:"held,omitempty" cbor:"11,keyasint,omitempty"`
	Lane string `json:"lane,omitempty" cbor:"12,keyasint,omitempty"`
}

// TaskAttemptStarted is committed before the attempt is sent.
type TaskAttemptStarted struct {
	body
	Call
	Attempt int `json:"attempt" cbor:"8,keyasint"`
}

// TaskAttemptAccepted says that the handler will call back: by FireAt, and with a heartbeat every HeartbeatTimeout
// seconds unless that is 0.
type TaskAttemptAccepted struct {
	body
	Call
	Attempt          int             `json:"attempt" cbor:"8,keyasint"`
	Usage            json.RawMessage `json:"usage,omitempty" cbor:"9,keyasint,omitempty"` // a JSON array
	HeartbeatTimeout float64         `json:"heartbeat_timeout,omitempty" cbor:"10,keyasint,omitempty"`
	FireAt           time.Time       `json:"fire_at,omitzero" cbor:"11,keyasint,omitzero"`
}

// TaskAttemptFailed ends an attempt. Its value is the body of the handler's answer, if that was JSON.
type TaskAttemptFailed struct {
	body
	Call
	Attempt int    `json:"attempt" cbor:"8,keyasint"`
	Error   *Error `json:"error,omitempty" cbor:"10,keyasint"`
	Status  int    `json:"status,omitempty" cbor:"11,keyasint,omitempty"`
	// NextDelay is in seconds, and nil when no retry is left.
	NextDelay *float64        `json:"next_delay" cbor:"12,keyasint,omitempty"`
	Usage     json.RawMessage `json:"usage,omitempty" cbor:"9,keyasint,omitempty"`
	// Resend says that the attempt's OAuth token was refused, and that the next attempt spends no retry.
	Resend bool `json:"resend,omitempty" cbor:"16,keyasint,omitempty"`
	// The rest is for a task that has a breaker. BreakerOpen says that this failure uses no retry, and GiveUpAt is when
	// the call fails whatever it has left. Successes is the task's count of them; see flow.Marks.
	BreakerOpen bool      `json:"breaker_open,omitempty" cbor:"13,keyasint,omitempty"`
	GiveUpAt    time.Time `json:"give_up_at,omitzero" cbor:"14,keyasint,omitzero"`
	Successes   int64     `json:"-" cbor:"15,keyasint,omitempty"`
}

// TaskCompleted settles a call. Its value is the result.
type TaskCompleted struct {
	body
	Call
	Attempt int             `json:"attempt,omitempty" cbor:"8,keyasint,omitempty"`
	Usage   json.RawMessage `json:"usage,omitempty" cbor:"9,keyasint,omitempty"`
	// Reused says, here and in other outcomes, that it is a twin's.
	Reused bool `json:"reused,omitempty" cbor:"10,keyasint,omitempty"`
}

// TaskFailed settles a call that has no retry left. Its value is that of the last TaskAttemptFailed.
type TaskFailed struct {
	body
	Call
	Error  *Error `json:"error,omitempty" cbor:"8,keyasint"`
	Status int    `json:"status,omitempty" cbor:"9,keyasint,omitempty"`
	Reused bool   `json:"reused,omitempty" cbor:"10,keyasint,omitempty"`
}

// TimerCreated opens a timer.
type TimerCreated struct {
	body
	Identity string `json:"identity" cbor:"1,keyasint"`
	Scope
	Twin   int       `json:"twin,omitempty" cbor:"8,keyasint,omitempty"`
	FireAt time.Time `json:"fire_at,omitzero" cbor:"9,keyasint,omitzero"`
}

// TimerFired settles a timer, or a wait that has timed out.
type TimerFired struct {
	body
	Identity string    `json:"identity" cbor:"1,keyasint"`
	Reused   bool      `json:"reused,omitempty" cbor:"8,keyasint,omitempty"`
	FireAt   time.Time `json:"fire_at,omitzero" cbor:"9,keyasint,omitzero"`
}

// EventWaitStarted opens a wait, which times out at FireAt unless that is zero.
type EventWaitStarted struct {
	body
	Identity string `json:"identity" cbor:"1,keyasint"`
	Key      string `json:"key,omitempty" cbor:"4,keyasint,omitempty"`
	Scope
	Twin   int       `json:"twin,omitempty" cbor:"8,keyasint,omitempty"`
	FireAt time.Time `json:"fire_at,omitzero" cbor:"9,keyasint,omitzero"`
	// EventType is the awaited types joined by commas. EventTypes lists them if there are several.
	EventType  string   `json:"event_type,omitempty" cbor:"10,keyasint"`
	EventTypes []string `json:"event_types,omitempty" cbor:"11,keyasint,omitempty"`
	// Handler says that the event goes to a handler of ctx.onEvent.
	Handler bool `json:"handler,omitempty" cbor:"12,keyasint,omitempty"`
}

// ExternalEventReceived settles a wait. Its value is the payload that was sent.
type ExternalEventReceived struct {
	body
	Identity  string `json:"identity" cbor:"1,keyasint"`
	Key       string `json:"key,omitempty" cbor:"4,keyasint,omitempty"`
	Reused    bool   `json:"reused,omitempty" cbor:"8,keyasint,omitempty"`
	EventType string `json:"event_type,omitempty" cbor:"9,keyasint"`
}

// EventSent is a ctx.sendEvent. Its value is the payload. RunID is "" if it is for whichever run waits first.
type EventSent struct {
	body
	Identity string `json:"identity" cbor:"1,keyasint"`
	Key      string `json:"key,omitempty" cbor:"4,keyasint,omitempty"`
	Scope
	Twin      int      `json:"twin,omitempty" cbor:"8,keyasint,omitempty"`
	EventType string   `json:"event_type" cbor:"9,keyasint"`
	RunID     string   `json:"to_run_id,omitempty" cbor:"10,keyasint,omitempty"`
	TTL       *float64 `json:"ttl,omitempty" cbor:"11,keyasint,omitempty"`
	// Reused says that its twin was sent, so this one is not.
	Reused bool `json:"reused,omitempty" cbor:"12,keyasint,omitempty"`
	// Refused says that nothing was sent. An EventSendFailed follows.
	Refused bool `json:"refused,omitempty" cbor:"13,keyasint,omitempty"`
}

// EventSendFailed settles a send whose run does not exist or has ended.
type EventSendFailed struct {
	body
	Identity string `json:"identity" cbor:"1,keyasint"`
	Error    *Error `json:"error" cbor:"2,keyasint"`
}

// ChildWorkflowScheduled starts a child. Its value is the child's input. Its other fields are as in TaskScheduled.
type ChildWorkflowScheduled struct {
	body
	Child
	Scope
	InputRedacted bool   `json:"input_redacted,omitempty" cbor:"9,keyasint,omitempty"`
	Twin          int    `json:"twin,omitempty" cbor:"10,keyasint,omitempty"`
	Held          bool   `json:"held,omitempty" cbor:"11,keyasint,omitempty"`
	Reused        bool   `json:"reused,omitempty" cbor:"12,keyasint,omitempty"`
	ChildRunID    string `json:"child_run_id,omitempty" cbor:"8,keyasint"`
	Detached      bool   `json:"detached,omitempty" cbor:"13,keyasint,omitempty"`
	// Joined says that ChildRunID is a run that was there already, and that others share.
	Joined bool `json:"joined,omitempty" cbor:"14,keyasint,omitempty"`
	// Refused says that no run was made. A ChildWorkflowFailed follows, even if it was to be detached.
	Refused bool `json:"refused,omitempty" cbor:"15,keyasint,omitempty"`
}

// ChildWorkflowCompleted settles a child. Its value is the child's result.
type ChildWorkflowCompleted struct {
	body
	Child
	Reused     bool   `json:"reused,omitempty" cbor:"9,keyasint,omitempty"`
	ChildRunID string `json:"child_run_id,omitempty" cbor:"8,keyasint"`
}

// ChildWorkflowFailed settles a child that failed or was cancelled.
type ChildWorkflowFailed struct {
	body
	Child
	Error      *Error `json:"error,omitempty" cbor:"10,keyasint"`
	Reused     bool   `json:"reused,omitempty" cbor:"9,keyasint,omitempty"`
	ChildRunID string `json:"child_run_id,omitempty" cbor:"8,keyasint"`
}

// WorkflowWaiting says that only a timer, an event or a waiting child can move the run on.
type WorkflowWaiting struct{ body }

// WorkflowResumed lists the calls whose attempts were lost, and are sent again.
type WorkflowResumed struct {
	body
	Interrupted []string `json:"interrupted,omitempty" cbor:"1,keyasint,omitempty"`
}

// WorkflowCancelRequested begins a graceful cancel, and lists the calls, timers and waits that it rejects.
type WorkflowCancelRequested struct {
	body
	// EngineVersion is set if the node's is newer than the run's.
	EngineVersion int      `json:"engine_version,omitempty" cbor:"2,keyasint,omitempty"`
	Interrupted   []string `json:"interrupted,omitempty" cbor:"1,keyasint,omitempty"`
	Reason        string   `json:"reason" cbor:"3,keyasint,omitempty"`
	// Deadline says that the run's deadline is the cause, so that it will end as failed.
	Deadline bool `json:"deadline,omitempty" cbor:"4,keyasint,omitempty"`
}

// WorkAbandoned lists what will get no outcome, because the workflow's function has ended; some of that may never have
// been scheduled. With an Error, it names a call whose answer was unreadable during a graceful cancel.
type WorkAbandoned struct {
	body
	Error       *Error   `json:"error,omitempty" cbor:"2,keyasint,omitempty"`
	Interrupted []string `json:"interrupted,omitempty" cbor:"1,keyasint,omitempty"`
	// Rejected says that they are the timers and waits of event handlers, which get a CancelledError.
	Rejected bool `json:"rejected,omitempty" cbor:"3,keyasint,omitempty"`
}

// RunForked follows the events that a fork copied. Its value is the source's input, if the fork has another. Its
// echoes are all of the source's.
type RunForked struct {
	body
	// Before is the call that the user asked to cut before.
	Before string `json:"identity,omitempty" cbor:"1,keyasint,omitempty"`
	// Held lists the unfinished calls that lost a race.
	Held            []string       `json:"interrupted,omitempty" cbor:"2,keyasint,omitempty"`
	SourceRunID     string         `json:"source_run_id,omitempty" cbor:"3,keyasint"`
	ForkPointSeq    int64          `json:"fork_point_seq,omitempty" cbor:"4,keyasint"`
	InputOverridden bool           `json:"input_overridden" cbor:"5,keyasint,omitempty"`
	ReuseResults    bool           `json:"reuse_results,omitempty" cbor:"6,keyasint,omitempty"`
	ReuseKeys       bool           `json:"reuse_keys,omitempty" cbor:"7,keyasint,omitempty"`
	Retry           bool           `json:"retry,omitempty" cbor:"8,keyasint,omitempty"`
	StubsUsed       map[string]int `json:"stubs_used,omitempty" cbor:"9,keyasint,omitempty"`
	// Harmless lists the tasks and workflows that are said to undo nothing.
	Harmless []string `json:"harmless,omitempty" cbor:"10,keyasint,omitempty"`
	// ContinuedAs is the source's successor, which is the twin of the fork's.
	ContinuedAs string `json:"continued_as,omitempty" cbor:"11,keyasint,omitempty"`
	Patches
}

// WorkflowCompleted ends a run. Its value is the result.
type WorkflowCompleted struct {
	body
	ContinuedAs string `json:"continued_as,omitempty" cbor:"1,keyasint,omitempty"`
}

// WorkflowFailed ends a run.
type WorkflowFailed struct {
	body
	// Cause is the identity of the call or child whose uncaught error it was, or "".
	Cause string `json:"identity,omitempty" cbor:"1,keyasint,omitempty"`
	Error *Error `json:"error,omitempty" cbor:"2,keyasint"`
	// HandlerRunID is the run of its failure handler, if one was started.
	HandlerRunID string `json:"handler_run_id,omitempty" cbor:"3,keyasint,omitempty"`
}

// WorkflowCancelled ends a run. Error is what kept it from cleaning up, if anything did.
type WorkflowCancelled struct {
	body
	Error  *Error `json:"error,omitempty" cbor:"2,keyasint,omitempty"`
	Reason string `json:"reason" cbor:"1,keyasint,omitempty"`
	// HandlerRunID is as in WorkflowFailed.
	HandlerRunID string `json:"handler_run_id,omitempty" cbor:"3,keyasint,omitempty"`
}

// Epoch says which run id and random seed workflow code sees from one turn on. A turn is one stretch of code between
// two deliveries, counted from 0. A plain run has one epoch; a fork adds one at its cut.
type Epoch struct {
	FromTurn int    `json:"from_turn" cbor:"1,keyasint,omitempty"`
	RunID    string `json:"run_id" cbor:"2,keyasint"`
	Seed     uint64 `json:"seed,string" cbor:"3,keyasint"`
	// Nonce is only on its way to the WorkflowCreated of a new run.
	Nonce string `json:"-"`
}

// Parent links a child run to the run that started it.
type Parent struct {
	RunID    string `json:"run_id" cbor:"1,keyasint"`
	Identity string `json:"identity" cbor:"2,keyasint"`
	// ChildRunID is the id under which the parent knows this child: that of the first run, if it was continued.
	ChildRunID string `json:"child_run_id" cbor:"3,keyasint"`
	Detached   bool   `json:"detached,omitempty" cbor:"4,keyasint,omitempty"`
}
