package journal

import "encoding/json"

// Signal is an input for a run that is left as a row of the scheduler table, so that any node can leave it. It is one
// of the types in this file.
type Signal interface{ isSignal() }

// AddressedSignal is a signal with the run that it is for.
type AddressedSignal struct {
	To     string
	Signal Signal
}

// Advance has a run take a step with no other input.
type Advance struct{}

// ChildChanged says that a child of the run has changed its status.
type ChildChanged struct {
	Parent
	// EndedAs is set if the run had joined the child: it is the run with which the child's chain has ended.
	EndedAs string `json:"ended_as,omitempty"`
	// Released says that the child goes on, though the run asked it to cancel, because others share it.
	Released bool `json:"released,omitempty"`
}

// Cancel asks a run to stop.
type Cancel struct {
	Reason   string `json:"reason"`
	Graceful bool   `json:"graceful,omitempty"`
	// UnlessCancelling leaves a run that is cleaning up to finish that.
	UnlessCancelling bool `json:"unless_cancelling,omitempty"`
	// FromParent makes the request follow a child that continued as a new run.
	FromParent bool `json:"from_parent,omitempty"`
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
	// Progress may come with a heartbeat. It is stored beside the call, and the run never sees it.
	Progress json.RawMessage `json:"-"`
	// Blob is the hash under which the store keeps a large Result.
	Blob string `json:"blob,omitempty"`
	// Echoed is as in an Outcome.
	Echoed []string `json:"-"`
}

// UnknownSignal is one that this node cannot read. A newer node may be able to, so its row must be left.
type UnknownSignal struct{}

func (Advance) isSignal()       {}
func (ChildChanged) isSignal()  {}
func (Cancel) isSignal()        {}
func (Callback) isSignal()      {}
func (UnknownSignal) isSignal() {}
