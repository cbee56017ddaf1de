package journal

import (
	"slices"
	"time"
)

// Change is all that one step changes in the store. It is committed whole or not at all.
type Change struct {
	RunID  string
	Events []Event
	// Summary is set when the run's status or warnings changed.
	Summary *Summary
	// Labels is all of the run's, if the step changed any.
	Labels map[string]string
	// InFlight counts the run's attempts whose requests are open after the step.
	InFlight int
	// Owned says that the run stays with this node after the step: it has attempts in flight, or code about to run.
	Owned bool

	// Put and Drop change rows of the scheduler table.
	Put  []Work
	Drop []string

	// Dequeued has the lane of each call or run that leaves its queue, and Freed each slot that is given up.
	Dequeued []Lane
	Freed    []Freed

	// Shelving is set by each step of a paused run, and by the one that ends the pause.
	Shelving *Shelving

	Waits   []WaitChange
	Signals []AddressedSignal
	// Messages are the events that the run's code sends.
	Messages []AddressedMessage
	// NewRuns are the runs that the step starts: children, the run that continues this one, and its failure handler.
	NewRuns []NewRun
}

// Summary is the part of a Run that steps change.
type Summary struct {
	Status      Status
	FinishedAt  time.Time
	Error       *Error
	Warnings    []Warning
	ContinuedAs string
	CodeVersion string
	Pause       *Pause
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
	WorkQueued   WorkState = "queued"    // a run that has not begun
	WorkInFlight WorkState = "in_flight" // a call's open request, if it is counted or can be called back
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
	// These are for a call or a queued run. First puts it before all that are due at the same time.
	Lane     string
	Priority int
	First    bool
}

// AdvanceItem is the input row of a run whose code has not yet seen its last event.
const AdvanceItem = "!advance"

// AdvanceWork is that row.
func AdvanceWork(dueAt time.Time) Work {
	return Work{Item: AdvanceItem, State: WorkInput, DueAt: dueAt}
}

// ResumeItem is the input row of a run that must take a step to find its lost attempts, or to get past a fault.
const ResumeItem = "!resume"

// Wait is what an open wait accepts.
type Wait struct {
	Item     string
	Types    []string
	Key      string
	Deadline time.Time // zero for none
	Handler  bool      // its message goes to a handler of ctx.onEvent
}

// WaitChange is what a step did to one wait. With no flag set, it looked for an event and found none.
type WaitChange struct {
	Wait
	Opened, Closed bool
	// Parked takes an open wait out of the line for events. Unparked puts it at the end of that, unless it is in it.
	Parked, Unparked bool
	// Consumed is the Position of the message that closed it. The step is refused if that message is gone.
	Consumed int64
	// TimedOut makes the store refuse the step if an event arrived by the deadline after all.
	TimedOut bool
}

// Message is an event that a user sent, while it is in the inbox. A wait that takes it records ExternalEventReceived.
type Message struct {
	Position   int64
	Type, Key  string
	ReceivedAt time.Time
	Payload    Value
	// TTL is for how many seconds a wait may begin and still take it, or nil for ever. Only a new message has it.
	TTL *float64
	// Ticket, if any, is the name by which its sender asks for the reply. Only a new message has it.
	Ticket string
	// Echoes are those of its sender that the payload holds.
	Echoes []string
}

// AddressedMessage is a message for the run To, or with "" for whichever run waits for it first.
type AddressedMessage struct {
	To string
	Message
}

// Accepts reports whether the wait may take a message that is addressed to its run, or to any.
func (w *Wait) Accepts(m *Message) bool {
	return m.Key == w.Key && slices.Contains(w.Types, m.Type) && (w.Deadline.IsZero() || !m.ReceivedAt.After(w.Deadline))
}

// NewRun is a run that is about to be stored, with the start of its journal.
type NewRun struct {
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
	// Inbox is the messages that it begins with: its start's, or those that a retry had from its source and left unread.
	Inbox []Message
	// InboxIfJoined says that Inbox only repeats the input, for the case that a live run stands in for this one.
	InboxIfJoined bool
	Sharing       Sharing
	// Joins is the run that is to stand in for this one, if it is a child whose parent has recorded that.
	Joins string
}
