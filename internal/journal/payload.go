package journal

import (
	"encoding/json"
	"time"
)

// Payload holds the members of every type of event; each type sets its own few. It is stored as this JSON, so
// members may be added, here and to AppendJSON, but never renamed.
type Payload struct {
	// Identity names the call, timer, wait or child that the event is about. On WorkflowFailed it names the one whose
	// uncaught error ended the run.
	Identity string `json:"identity,omitempty"`
	TaskName string `json:"task_name,omitempty"`
	// WorkflowName is the run's own workflow on WorkflowCreated, and the child's on a child's events.
	WorkflowName string `json:"workflow_name,omitempty"`
	Ordinal      *int   `json:"ordinal,omitempty"`
	// Key is a call's or child's key, or the key of the event that a wait is for.
	Key string `json:"key,omitempty"`
	// Map is the ordinal of the map that started the work, and Item the map item on whose behalf it was started.
	Map  *int   `json:"map,omitempty"`
	Item string `json:"item,omitempty"`
	// Shield says that a graceful cancel leaves the work alone.
	Shield bool `json:"shield,omitempty"`
	// Echoes lists the texts that reads must mask in the event's value and in its error's data. The run hides them from
	// then on. On RunForked it lists all of the source's.
	Echoes []string `json:"echoes,omitempty"`

	// WorkflowCreated. WorkflowCancelRequested has EngineVersion too, if that is newer than the run's.
	CodeVersion   string          `json:"code_version,omitempty"`
	EngineVersion int             `json:"engine_version,omitempty"`
	EffectSafety  EffectSafety    `json:"effect_safety,omitempty"`
	Keyed         bool            `json:"keyed,omitempty"` // a repeated trigger resolves to this run
	Epochs        []Epoch         `json:"epochs,omitempty"`
	Parent        *Parent         `json:"parent,omitempty"`
	Depth         int             `json:"depth,omitempty"`
	ContinuedFrom string          `json:"continued_from,omitempty"`
	ScheduledAt   time.Time       `json:"scheduled_at,omitzero"` // when the cron that started the run was due
	Traceparent   string          `json:"traceparent,omitempty"` // of the request that started the run or its ancestor
	Tracestate    string          `json:"tracestate,omitempty"`
	Stubs         json.RawMessage `json:"stubs_ref,omitempty"`
	// Nonce tells the run from a deleted one that had its id. Runs that the first release made have none.
	Nonce string `json:"nonce,omitempty"`

	// TaskScheduled and ChildWorkflowScheduled.
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	// InputRedacted says that the stored input is not the real one, which only a replay can give.
	InputRedacted bool `json:"input_redacted,omitempty"`
	Twin          int  `json:"twin,omitempty"` // in a fork, the Number of the Twin that it took
	// Held says that the twin lost a race, so that nothing is started unless the code awaits it again.
	Held bool `json:"held,omitempty"`

	// Attempts and outcomes.
	Attempt   int             `json:"attempt,omitempty"`
	Error     *Error          `json:"error,omitempty"`
	Status    int             `json:"status,omitempty"`
	NextDelay *float64        `json:"next_delay,omitempty"` // seconds; nil when no retry is left
	Usage     json.RawMessage `json:"usage,omitempty"`      // a JSON array
	Reused    bool            `json:"reused,omitempty"`
	// HeartbeatTimeout is in seconds. With FireAt it says, on TaskAttemptAccepted, how long the callback may take.
	HeartbeatTimeout float64 `json:"heartbeat_timeout,omitempty"`
	// Interrupted lists, on WorkflowResumed, the calls whose attempts were lost, and on WorkflowCancelRequested, the
	// calls, timers and waits that were rejected. On WorkAbandoned it lists what will get no outcome, because the
	// workflow's function has ended; some of that may never have been scheduled. With an Error, it is a call whose answer
	// was Unreadable during a graceful cancel. On RunForked it lists the unfinished calls that are held.
	Interrupted []string `json:"interrupted,omitempty"`

	// Timers and waits. A wait that times out ends with a TimerFired that has the wait's identity.
	FireAt     time.Time `json:"fire_at,omitzero"` // on EventWaitStarted, when the wait times out
	EventType  string    `json:"event_type,omitempty"`
	EventTypes []string  `json:"event_types,omitempty"` // on EventWaitStarted, when there are several

	// Children.
	ChildRunID string `json:"child_run_id,omitempty"`
	Detached   bool   `json:"detached,omitempty"`

	// RunForked.
	SourceRunID     string         `json:"source_run_id,omitempty"`
	ForkPointSeq    int64          `json:"fork_point_seq,omitempty"`
	InputOverridden *bool          `json:"input_overridden,omitempty"`
	ReuseResults    bool           `json:"reuse_results,omitempty"`
	ReuseKeys       bool           `json:"reuse_keys,omitempty"`
	Retry           bool           `json:"retry,omitempty"`
	StubsUsed       map[string]int `json:"stubs_used,omitempty"`
	Harmless        []string       `json:"harmless,omitempty"` // the tasks and workflows that are said to undo nothing

	// Terminal events, and WorkflowCancelRequested. On RunForked, ContinuedAs is the successor that the fork's own
	// would be the twin of.
	Reason      *string `json:"reason,omitempty"`
	ContinuedAs string  `json:"continued_as,omitempty"`
}

// Epoch says which run id and random seed workflow code sees from one turn on. A turn is one stretch of code between
// two deliveries, counted from 0. A plain run has one epoch; a fork adds one at its cut.
type Epoch struct {
	FromTurn int    `json:"from_turn"`
	RunID    string `json:"run_id"`
	Seed     uint64 `json:"seed,string"`
	// Nonce is only on its way to the WorkflowCreated of a new run.
	Nonce string `json:"-"`
}

// Parent links a child run to the run that started it.
type Parent struct {
	RunID    string `json:"run_id"`
	Identity string `json:"identity"`
	// ChildRunID is the id under which the parent knows this child: that of the first run, if it was continued.
	ChildRunID string `json:"child_run_id"`
	Detached   bool   `json:"detached,omitempty"`
}

// Unreadable reports whether a failed attempt got a 2xx that could not be made a result. The handler has done the work,
// so the call must not be sent again unless someone asks for that.
func (p *Payload) Unreadable() bool {
	return p.Status/100 == 2 && p.Error != nil &&
		(p.Error.Type == InvalidResponseError || p.Error.Type == PayloadTooLargeError)
}

// WaitedTypes lists the event types that an EventWaitStarted payload waits for.
func (p *Payload) WaitedTypes() []string {
	if len(p.EventTypes) > 0 {
		return p.EventTypes
	}
	return []string{p.EventType}
}

// CallIdentity rebuilds the identity of the call or child that the payload is about.
func (p *Payload) CallIdentity() Identity {
	id := Identity{Kind: KindCall, Name: p.TaskName, Key: p.Key}
	if p.TaskName == "" {
		id.Kind, id.Name = KindChild, p.WorkflowName
	}
	if p.Ordinal != nil {
		id.Ordinal = *p.Ordinal
	}
	return id
}
