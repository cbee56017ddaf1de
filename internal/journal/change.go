package journal

import (
	"encoding/json"
	"time"
)

// Change is all that one step changes in the store. It is committed whole or not at all.
type Change struct {
	RunID  string
	Events []Event
	// Summary is set when the run's status or warnings changed.
	Summary *Summary
	// Owned says that the run stays with this node after the step: it has attempts in flight, or code about to run.
	Owned bool

	// Put and Drop change rows of the scheduler table.
	Put  []Work
	Drop []string

	Waits   []WaitChange
	Signals []Signal
	// Openings are the runs that the step starts: children, and the run that continues this one.
	Openings []Opening
}

// Summary is the part of a Run that steps change.
type Summary struct {
	Status      Status
	FinishedAt  time.Time
	Error       *Error
	Warnings    []Warning
	ContinuedAs string
}

// Empty reports whether there is nothing to store.
func (c *Change) Empty() bool {
	return c.Summary == nil && len(c.Events)+len(c.Put)+len(c.Drop)+len(c.Waits) == 0
}

// WorkState says what a row of the scheduler table is waiting for.
type WorkState string

// The states of work.
const (
	WorkDue      WorkState = "due"       // a call's next attempt
	WorkInFlight WorkState = "in_flight" // a call's open request
	WorkCallback WorkState = "callback"  // a call's callback: due when it is overdue
	WorkTimer    WorkState = "timer"     // a timer, or a wait: due at its timeout, or when an event may have come
	WorkInput    WorkState = "input"     // a Signal
)

// Work is a row of the scheduler table.
type Work struct {
	// Item is an identity, or for an input a name that starts with "!".
	Item  string
	State WorkState
	Task  string
	DueAt time.Time // zero if time alone never makes it due
}

// AdvanceItem is the input row of a run whose code has not yet seen its last event.
const AdvanceItem = "!advance"

// ResumeItem is the input row of a run that must take a step to find its lost attempts, or to get past a fault.
const ResumeItem = "!resume"

// Signal is an input for another run, or for one that another node may own. It travels as a row of the scheduler
// table. One of which no member is set is of a kind that only a newer node knows.
type Signal struct {
	To string `json:"-"`
	// Child says that a child of the receiver changed its status.
	Child    *Parent   `json:"child,omitempty"`
	Cancel   *Cancel   `json:"cancel,omitempty"`
	Callback *Callback `json:"callback,omitempty"`
}

// Callback is what a handler reports after its request: a heartbeat, the Error of an Attempt, or else a Result.
type Callback struct {
	Identity  string          `json:"identity"`
	Nonce     string          `json:"nonce,omitempty"` // of the run that made the call
	Heartbeat bool            `json:"heartbeat,omitempty"`
	Attempt   int             `json:"attempt,omitempty"`
	Error     *Error          `json:"error,omitempty"`
	Final     bool            `json:"final,omitempty"`
	Usage     json.RawMessage `json:"usage,omitempty"` // a JSON array
	Result    json.RawMessage `json:"result,omitempty"`
	// Blob is the hash under which the store keeps a large Result.
	Blob string `json:"blob,omitempty"`
	// Echoed is as in an Outcome.
	Echoed []string `json:"-"`
}

// Cancel asks a run to stop.
type Cancel struct {
	Reason   string `json:"reason"`
	Graceful bool   `json:"graceful,omitempty"`
	// FromParent makes the request follow a child that continued as a new run.
	FromParent bool `json:"from_parent,omitempty"`
}

// Wait is what an open wait accepts.
type Wait struct {
	Item     string
	Types    []string
	Key      string
	Deadline time.Time // zero for none
}

// WaitChange is what a step did to one wait. With no flag set, it looked for an event and found none.
type WaitChange struct {
	Wait
	Opened, Closed bool
	// Parked takes an open wait out of the line for events. Unparked puts it at the end of that, unless it is in it.
	Parked, Unparked bool
	// Consumed is the Position of the event that closed it. The step is refused if that event is gone.
	Consumed int64
	// TimedOut makes the store refuse the step if an event arrived by the deadline after all.
	TimedOut bool
}

// Sent is an event in the inbox.
type Sent struct {
	Position int64
	Type     string
	Key      string
	Payload  json.RawMessage
}

// Opening is a new run with the start of its journal.
type Opening struct {
	Run    Run
	Events []Event
	Twins  []Twin
	// StartKey, if any, is unique within the workflow. Fingerprint tells a repeated request from a different one.
	StartKey    string
	Fingerprint string
	// Chain is shared by runs that continue one another.
	Chain string
	// RetryOf names the run whose retried_as this one becomes, and whose inbox it takes over.
	RetryOf string
	// Inbox is the events that a retry had from its source and left unread, for its successor.
	Inbox []Sent
}
