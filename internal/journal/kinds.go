package journal

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Body is what an event records: one of the types in bodies.go, as a value. So a body is never changed in place.
type Body interface{ isBody() }

type body struct{}

func (body) isBody() {}

// Kinds lists every body type. The store keeps an event's kind as its index here, so new ones go at the end.
var Kinds = []Body{
	WorkflowCreated{}, TaskScheduled{}, TaskAttemptStarted{}, TaskAttemptAccepted{}, TaskAttemptFailed{}, TaskCompleted{},
	TaskFailed{}, TimerCreated{}, TimerFired{}, EventWaitStarted{}, ExternalEventReceived{}, ChildWorkflowScheduled{},
	ChildWorkflowCompleted{}, ChildWorkflowFailed{}, WorkflowWaiting{}, WorkflowResumed{}, WorkflowCancelRequested{},
	WorkAbandoned{}, RunForked{}, WorkflowCompleted{}, WorkflowFailed{}, WorkflowCancelled{}, StartMerged{},
	WorkflowBegan{}, EventSent{}, EventSendFailed{}, WorkflowStateSet{}, WorkflowEmitted{}, WorkflowLabelsSet{},
	EventHandled{}, WorkflowPaused{}, WorkflowUnpaused{}, WorkflowUpgraded{},
}

// KindOf gives a body's index in Kinds.
func KindOf(b Body) int {
	return slices.IndexFunc(Kinds, func(kind Body) bool { return reflect.TypeOf(kind) == reflect.TypeOf(b) })
}

// TypeName is the public name of a body's type.
func TypeName(b Body) string { return reflect.TypeOf(b).Name() }

// DecodeBody makes a body of the given kind. decode is given a pointer to an empty one.
func DecodeBody(kind int, decode func(into any) error) (Body, error) {
	into := reflect.New(reflect.TypeOf(Kinds[kind]))
	err := decode(into.Interface())
	return into.Elem().Interface().(Body), err
}

// ParseBody reads the public form of a body.
func ParseBody(typeName string, payload []byte) (Body, error) {
	kind := slices.IndexFunc(Kinds, func(kind Body) bool { return TypeName(kind) == typeName })
	if kind < 0 {
		return nil, fmt.Errorf("this release knows no event of the type %q", typeName)
	}
	return DecodeBody(kind, func(into any) error { return json.Unmarshal(payload, into) })
}

// An op is a call, child, timer, wait or send. The interfaces below are for code that treats them alike.

// Scheduling is a body that opens an op.
type Scheduling interface {
	Body
	Scheduled() Scheduled
}

// Scheduled is what a Scheduling says. What does not apply to the op's kind is left at its zero value.
type Scheduled struct {
	// Name is the op's identity as text. ID has no ordinal for a timer or wait.
	Name string
	ID   Identity
	Scope
	Twin                                   int
	Held, Detached, Refused, InputRedacted bool
	IdempotencyKey, ChildRunID             string
	FireAt                                 time.Time
}

// Scheduled implements Scheduling.
func (b TaskScheduled) Scheduled() Scheduled {
	return Scheduled{
		Name: b.Identity, ID: newIdentity(KindCall, b.TaskName, b.Ordinal, b.Key), Scope: b.Scope, Twin: b.Twin,
		Held: b.Held, InputRedacted: b.InputRedacted, IdempotencyKey: b.IdempotencyKey,
	}
}

// Scheduled implements Scheduling.
func (b ChildWorkflowScheduled) Scheduled() Scheduled {
	return Scheduled{
		Name: b.Identity, ID: newIdentity(KindChild, b.WorkflowName, b.Ordinal, b.Key), Scope: b.Scope, Twin: b.Twin,
		Held: b.Held, Detached: b.Detached && !b.Refused, Refused: b.Refused, InputRedacted: b.InputRedacted,
		ChildRunID: b.ChildRunID,
	}
}

// Scheduled implements Scheduling.
func (b TimerCreated) Scheduled() Scheduled {
	id := Identity{Kind: KindTimer, Ordinal: -1}
	return Scheduled{Name: b.Identity, ID: id, Scope: b.Scope, Twin: b.Twin, FireAt: b.FireAt}
}

// Scheduled implements Scheduling.
func (b EventWaitStarted) Scheduled() Scheduled {
	id := Identity{Kind: KindWait, Name: b.EventType, Ordinal: -1}
	return Scheduled{Name: b.Identity, ID: id, Scope: b.Scope, Twin: b.Twin, FireAt: b.FireAt}
}

// Scheduled implements Scheduling. A send is complete once it is recorded, as a detached child is.
func (b EventSent) Scheduled() Scheduled {
	ordinal, _ := strconv.Atoi(b.Identity[strings.LastIndexByte(b.Identity, ':')+1:])
	id := Identity{Kind: KindSend, Name: b.EventType, Ordinal: ordinal}
	return Scheduled{Name: b.Identity, ID: id, Scope: b.Scope, Twin: b.Twin, Detached: !b.Refused, Refused: b.Refused}
}

// Terms is all that makes a send the same as another of its type, as JSON.
func (b EventSent) Terms(payload []byte) []byte {
	address, _ := Marshal([]string{b.RunID, b.Key}) // Strings always encode.
	return slices.Concat([]byte("["), address, []byte(","), payload, []byte("]"))
}

// Types lists the event types that the wait is for.
func (b EventWaitStarted) Types() []string {
	if len(b.EventTypes) > 0 {
		return b.EventTypes
	}
	return []string{b.EventType}
}

// Settling is a body that gives an op its outcome, and so reaches workflow code.
type Settling interface {
	Body
	Settled() Settled
}

// Settled is what a Settling says. Error is nil unless the op failed.
type Settled struct {
	Name                            string
	Error                           *Error
	Status                          int
	Reused                          bool
	ChildRunID, EventType, EventKey string
}

// Settled implements Settling.
func (b TaskCompleted) Settled() Settled { return Settled{Name: b.Identity, Reused: b.Reused} }

// Settled implements Settling.
func (b TaskFailed) Settled() Settled {
	return Settled{Name: b.Identity, Error: b.Error, Status: b.Status, Reused: b.Reused}
}

// Settled implements Settling.
func (b TimerFired) Settled() Settled { return Settled{Name: b.Identity, Reused: b.Reused} }

// Settled implements Settling.
func (b ExternalEventReceived) Settled() Settled {
	return Settled{Name: b.Identity, Reused: b.Reused, EventType: b.EventType, EventKey: b.Key}
}

// Settled implements Settling.
func (b ChildWorkflowCompleted) Settled() Settled {
	return Settled{Name: b.Identity, Reused: b.Reused, ChildRunID: b.ChildRunID}
}

// Settled implements Settling.
func (b ChildWorkflowFailed) Settled() Settled {
	return Settled{Name: b.Identity, Error: b.Error, Reused: b.Reused, ChildRunID: b.ChildRunID}
}

// Settled implements Settling.
func (b EventSendFailed) Settled() Settled { return Settled{Name: b.Identity, Error: b.Error} }

// Ending is a body that ends its run.
type Ending interface {
	Body
	Status() Status
}

// Status implements Ending.
func (WorkflowCompleted) Status() Status { return Completed }

// Status implements Ending.
func (WorkflowFailed) Status() Status { return Failed }

// Status implements Ending.
func (WorkflowCancelled) Status() Status { return Cancelled }

// AboutCall is a body that embeds a Call.
type AboutCall interface {
	Body
	Subject() Call
}

// Subject implements AboutCall.
func (c Call) Subject() Call { return c }

// Unreadable reports whether the attempt got a 2xx that could not be made a result. The handler has done the work, so
// the call must not be sent again unless someone asks for that.
func (b TaskAttemptFailed) Unreadable() bool {
	return b.Status/100 == 2 && (b.Error.Type == InvalidResponseError || b.Error.Type == PayloadTooLargeError)
}
