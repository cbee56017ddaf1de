package script

import (
	"encoding/json"
	"time"
)

// Env is what workflow code can learn of the world during one turn.
type Env struct {
	// EngineVersion is the same in every turn of a run.
	EngineVersion int
	RunID         string
	// Seed starts the random numbers. They go on from turn to turn, and start anew when a turn has another Seed.
	Seed        uint64
	Now         time.Time
	ScheduledAt time.Time // zero unless a cron started the run
	// Cancelling says that the run is cleaning up, so that an uncaught error does not stop the rest of its code.
	Cancelling bool
	// Replaying says that this very turn has run, and kept to the time limit, before. The code cannot see it.
	Replaying bool
	// Patches has answers of ctx.patched, and is not changed. Any other name gets true, or with Unpatched false.
	Patches   map[string]bool
	Unpatched bool
	// NotePatches has each Turn list the names that were asked about.
	NotePatches bool
	// Observe, in the first turn, has the script keep its CommandContexts.
	Observe bool
	// Tally, in the first turn, has the script keep its Maps.
	Tally bool
}

// Kind is what a command asks for.
type Kind string

// The kinds of command.
const (
	Call  Kind = "call"
	Child Kind = "child"
	Timer Kind = "timer"
	Wait  Kind = "wait"
	Send  Kind = "send"
)

// Command is one thing that workflow code asked for and can await.
type Command struct {
	// ID counts a script's commands from 1. An Outcome names its command by it.
	ID   int
	Kind Kind
	// Name is the task, the child's workflow, a wait's event types joined by commas, or a send's. A timer has none.
	Name string
	// Ordinal counts, from 0, the commands of this Kind and Name that have no Key.
	Ordinal int
	Key     string // of a call or child; an integer key is given in decimal
	Input   []byte // of a call or child, or the payload of a send, as compact JSON

	// Map is the ordinal of the map that the command belongs to, if its code said so; else nil.
	Map *int
	// Item is "MAP:KEY" for the map item on whose behalf the command was made, whether or not its code said so.
	// An item of a map within that item adds "/KEY".
	Item   string
	Shield bool
	Detach bool // of a child; always of a send, which also has its outcome at once
	// Options is nil unless a call or child has any.
	Options *StartOptions

	// Seconds is a timer's length, a wait's timeout or a send's ttl. It is nil if there is none, and when Until is set.
	Seconds    *float64
	Until      time.Time
	EventTypes []string
	EventKey   string
	ToRunID    string // of a send
	Handler    bool   // of a wait, if its event goes to a handler of ctx.onEvent
}

// StartOptions say where and when a child runs. A call has only a Lane. What is not given is left at its zero value.
type StartOptions struct {
	Lane     string
	Priority int
	StartAt  time.Time
	// These are in seconds.
	Delay, Deadline float64
	// Labels are a child's. A start gives its own elsewhere.
	Labels map[string]string
}

// Outcome settles one command: it resolves to Value unless Failure is set.
type Outcome struct {
	ID int
	// Value is JSON. It is nil for a timer, and for a wait that timed out.
	Value     []byte
	EventType string // of the event that ended a wait
	Failure   *Failure
}

// Failure rejects a call with a TaskFailedError and a child with a WorkflowFailedError.
type Failure struct {
	Type       string
	Message    string
	Status     int    // 0 unless a handler answered
	Body       []byte // JSON, or nil
	ChildRunID string
	// Details is nil, or a JSON object with the "cause" and "data" of a child's error.
	Details []byte
	// Cancelled makes the error a plain one named Type, whatever the command.
	Cancelled bool
}

// Turn is what workflow code did until it could go no further. The script ends by itself on an uncaught error, and
// when its function has ended with nothing outstanding. Otherwise the caller decides when to Conclude it.
type Turn struct {
	Commands []Command
	Notes    []Note
	Logs     []Log
	End      *End
	// Patches has the answers that ctx.patched gave, with Env.NotePatches.
	Patches map[string]bool
}

// NoteKind is what a note tells.
type NoteKind string

// The kinds of note.
const (
	State  NoteKind = "state"
	Emit   NoteKind = "emit"
	Labels NoteKind = "labels"
	Reply  NoteKind = "reply"
)

// Note is one thing that workflow code told the outside, and cannot await. A turn has only its last State.
type Note struct {
	Kind NoteKind
	// Name is the type of an emitted value. For a reply, it and Ordinal are those of the wait that took the event.
	Name    string
	Ordinal int
	// Value is compact JSON. It is nil for the reply of a handler that threw Error.
	Value []byte
	Error *Error
}

// Log is one call of a console method. Each argument is JSON, so that it can be redacted by member name.
type Log struct {
	Level string // "debug", "info", "warn" or "error"
	Args  [][]byte
}

// End is how the workflow's code ended. The script takes no more outcomes after it.
type End struct {
	// Value is the result as compact JSON, or with Continue the input of the next run. It is nil if Error is set,
	// and if the code was concluded while it awaited something.
	Value    []byte
	Continue bool
	Error    *Error
	// Unreached says that a graceful cancel ended a run that has handlers, and did not reach its function.
	Unreached bool
}

// Error is what failed a run.
type Error struct {
	Type    string
	Message string
	Stack   string
	Data    json.RawMessage // an object of the thrown value's own members, or nil
	Cause   *Error
	// Command is the ID of the command whose TaskFailedError or WorkflowFailedError this is, or has as a cause; else 0.
	Command int
}
