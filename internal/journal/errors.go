package journal

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Error is why an attempt, a call or a run failed.
type Error struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	Stack   string `json:"stack,omitempty"`
	// Only an error that workflow code threw has these. Data is a user's value: an object of the error's own members.
	Cause *Error          `json:"cause,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`
}

// Errorf makes an Error of the given type.
func Errorf(errorType, format string, args ...any) *Error {
	return &Error{Type: errorType, Message: fmt.Sprintf(format, args...)}
}

// The types of error with which the service fails an attempt.
const (
	HTTPError            = "HTTPError"
	TimeoutError         = "TimeoutError"
	ConnectionError      = "ConnectionError"
	InvalidResponseError = "InvalidResponseError"
	PayloadTooLargeError = "PayloadTooLargeError"
)

// The types of error with which the service fails a run. Some are also the codes of refusals.
const (
	UnknownTaskError      = "UnknownTaskError"
	UnknownWorkflowError  = "UnknownWorkflowError"
	EffectSafetyError     = "EffectSafetyError"
	NondeterminismError   = "NondeterminismError"
	LimitExceededError    = "LimitExceededError"
	ChildBusyError        = "ChildBusyError"
	DeadlockError         = "DeadlockError"
	CancelledError        = "CancelledError"
	LaneBusyError         = "LaneBusyError"
	UnstubbedTaskError    = "UnstubbedTaskError"
	DeadlineExceededError = "DeadlineExceededError"
)

// The codes of refusals that several packages give.
const (
	ValidationError   = "ValidationError" // input that is wrong in itself
	UnknownRunError   = "UnknownRunError"
	RealClockError    = "RealClockError" // what needs the manual clock
	RunNotEndedError  = "RunNotEndedError"
	EventDroppedError = "EventDroppedError"
	RunEndedError     = "RunEndedError"
	WaitNotOpenError  = "WaitNotOpenError"
	NodeFaultError    = "NodeFaultError"
	OverloadedError   = "OverloadedError"
	KeyReusedError    = "IdempotencyKeyReusedError" // an idempotency key or run id, given again for something else
)

// Class sorts refusals by what the caller can do about them.
type Class int

// The classes of refusal.
const (
	Invalid     Class = iota // the request is wrong (422)
	NotFound                 // what it addresses does not exist (404)
	Conflict                 // the present state does not allow it (409)
	TooLarge                 // it is over a size limit (413)
	Unavailable              // the service cannot do it now; send it again (503)
	Damaged                  // what it needs is damaged in the store, so sending it again will not help (500)
)

// Refusal is an error that is meant for the caller of the API. Detail says what to do, and never holds a user's value.
type Refusal struct {
	Class  Class
	Code   string
	Detail string
	// Cause, if any, is for the log alone.
	Cause error
}

// Refuse makes a Refusal.
func Refuse(class Class, code, format string, args ...any) *Refusal {
	return &Refusal{Class: class, Code: code, Detail: fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string {
	if r.Cause != nil {
		return r.Detail + ": " + r.Cause.Error()
	}
	return r.Detail
}

func (r *Refusal) Unwrap() error { return r.Cause }

// Refused reports whether err is a Refusal of the given class.
func Refused(err error, class Class) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Class == class
}

// NodeFault refuses what this node could not do, through no fault of the request or the workflow.
func NodeFault(cause error) error {
	return &Refusal{
		Class: Unavailable, Code: NodeFaultError, Cause: cause,
		Detail: "this node could not run the workflow's code (its log says why); send the request again",
	}
}

// OnlyNewerNodeKnows refuses work on something that a newer release has stored. This node must leave it alone.
func OnlyNewerNodeKnows(what string) error {
	return Refuse(Unavailable, NodeFaultError, "the run has %s, which only a newer node knows", what)
}

// Stopping refuses a request because the service is stopping.
func Stopping() error {
	return Refuse(Unavailable, "ServiceStoppingError", "the service is stopping; send the request again")
}
