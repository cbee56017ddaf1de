package views

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// Status is where a call, timer, wait or child stands, or how an attempt ended.
type Status string

// The statuses.
const (
	Pending  Status = "pending"  // a call that waits for its turn to be sent
	Running  Status = "running"  // a call, attempt or child with no outcome yet
	Retrying Status = "retrying" // a call that waits out a backoff
	Waiting  Status = "waiting"  // a timer or a wait
	// Held is a call or child that lost a race in the source of a retry. Nothing is done for it unless the code awaits
	// it again.
	Held Status = "held"
	// AwaitingCallback is a call whose handler has accepted its attempt, and will report later.
	AwaitingCallback Status = "awaiting_callback"
	Completed        Status = "completed"
	Failed           Status = "failed"
	TimedOut         Status = "timed_out"   // a wait
	Detached         Status = "detached"    // a child whose end its parent does not await
	Interrupted      Status = "interrupted" // an attempt whose outcome a crash or a fork's cut left off the journal
	Cancelled        Status = "cancelled"   // rejected by a graceful cancel, or outstanding when its run was cancelled
	Abandoned        Status = "abandoned"   // outstanding when its run completed or failed, or named by WorkAbandoned
)

// Node is a call, timer, wait or child. What does not apply is left at its zero value, as are the values of a node
// that was folded from an outline.
type Node struct {
	Identity string
	Kind     journal.Kind
	// Name is the task, the child's workflow, or the awaited event types joined by commas.
	Name    string
	Ordinal *int
	// Key is a call's or child's key, or the key of the awaited event.
	Key  string
	Map  *int
	Item string

	Status                          Status
	Seq                             int64 // of the event that scheduled it
	ScheduledAt, FinishedAt, FireAt time.Time
	Input, Output                   json.RawMessage
	Error                           *journal.Error
	// Reused says that a fork copied the outcome, or took it from a twin.
	Reused         bool
	IdempotencyKey string
	ChildRunID     string
	Attempts       []Attempt

	// settledSeq is the event that gave the outcome, or 0. fromTwin says that the outcome is a twin's.
	settledSeq int64
	fromTwin   bool
}

// Attempt is one request made for a call.
type Attempt struct {
	Attempt    int
	StartedAt  time.Time
	AcceptedAt time.Time // when its handler said that it would call back, if it did
	FinishedAt time.Time // zero while running, and when interrupted
	Outcome    Status
	Error      *journal.Error
	Status     int      // of a failure, if the handler answered
	NextDelay  *float64 // seconds
	Body       json.RawMessage
	Usage      json.RawMessage // a JSON array, or nil
}

// newNode makes the node that an event schedules.
func newNode(e *journal.Event) Node {
	p := &e.Payload
	n := Node{
		Identity: p.Identity, Ordinal: p.Ordinal, Key: p.Key, Map: p.Map, Item: p.Item, Seq: e.Seq, ScheduledAt: e.Time,
		FireAt: p.FireAt, Input: e.Value, IdempotencyKey: p.IdempotencyKey, ChildRunID: p.ChildRunID,
	}
	switch e.Type {
	case journal.TaskScheduled:
		n.Kind, n.Name, n.Status = journal.KindCall, p.TaskName, Pending
	case journal.ChildWorkflowScheduled:
		n.Kind, n.Name, n.Status = journal.KindChild, p.WorkflowName, Running
	case journal.EventWaitStarted:
		n.Kind, n.Name, n.Status = journal.KindWait, strings.Join(p.WaitedTypes(), ","), Waiting
	default:
		n.Kind, n.Status = journal.KindTimer, Waiting
	}
	if n.Kind == journal.KindTimer || n.Kind == journal.KindWait {
		n.Ordinal = ordinalOf(p.Identity)
	}
	if p.Held {
		n.Status = Held
	}
	if p.Detached {
		n.settle(e, Detached)
	}
	return n
}

// apply folds in a later event about the node.
func (n *Node) apply(e *journal.Event) {
	switch p := &e.Payload; e.Type {
	case journal.TaskAttemptStarted:
		n.interrupt()
		n.Status = Running
		n.Attempts = append(n.Attempts, Attempt{Attempt: p.Attempt, StartedAt: e.Time, Outcome: Running})
	case journal.TaskAttemptAccepted:
		if attempt := n.openAttempt(); attempt != nil {
			attempt.AcceptedAt, attempt.Usage = e.Time, p.Usage
		}
		n.Status, n.FireAt = AwaitingCallback, p.FireAt
	case journal.TaskAttemptFailed:
		n.finishAttempt(e, Failed)
		n.Status = Retrying
	case journal.TaskFailed, journal.ChildWorkflowFailed:
		n.settle(e, Failed)
		n.Error = p.Error
	case journal.TaskCompleted, journal.ChildWorkflowCompleted, journal.ExternalEventReceived:
		n.finishAttempt(e, Completed)
		n.settle(e, Completed)
		n.Output = e.Value
	case journal.TimerFired:
		if n.settle(e, Completed); n.Kind == journal.KindWait {
			n.Status = TimedOut
		}
	default:
	}
}

func (n *Node) settle(e *journal.Event, status Status) {
	n.Status, n.FinishedAt, n.settledSeq = status, e.Time, e.Seq
	n.Reused, n.fromTwin = e.Payload.Reused, e.Payload.Reused
}

// outstanding reports whether the node may still get an outcome.
func (n *Node) outstanding() bool { return n.settledSeq == 0 && n.Status != Abandoned }

// giveUp closes a node that will get no outcome.
func (n *Node) giveUp(at time.Time, status Status) {
	n.Status, n.FinishedAt = status, at
	if attempt := n.openAttempt(); attempt != nil {
		attempt.Outcome, attempt.FinishedAt = status, at
	}
}

// openAttempt returns the attempt that has no outcome yet, or nil.
func (n *Node) openAttempt() *Attempt {
	if last := len(n.Attempts) - 1; last >= 0 && n.Attempts[last].Outcome == Running {
		return &n.Attempts[last]
	}
	return nil
}

// interrupt makes a call due again, without an outcome for the attempt that it may have open.
func (n *Node) interrupt() {
	n.Status, n.FireAt = Pending, time.Time{}
	if attempt := n.openAttempt(); attempt != nil {
		attempt.Outcome = Interrupted
	}
}

func (n *Node) finishAttempt(e *journal.Event, outcome Status) {
	if len(n.Attempts) == 0 {
		return
	}
	p, attempt := &e.Payload, &n.Attempts[len(n.Attempts)-1]
	n.FireAt, attempt.Usage = time.Time{}, joinUsage(attempt.Usage, p.Usage)
	if attempt.Outcome != Running {
		return // A callback brought the result after the attempt was given up, which stays as it was recorded.
	}
	attempt.Outcome, attempt.FinishedAt = outcome, e.Time
	if outcome == Failed {
		attempt.Error, attempt.Status, attempt.NextDelay, attempt.Body = p.Error, p.Status, p.NextDelay, e.Value
	}
}

// ordinalOf reads the ordinal of a timer or a wait, which the journal has only as the end of its identity.
func ordinalOf(identity string) *int {
	ordinal, err := strconv.Atoi(identity[strings.LastIndexByte(identity, ':')+1:])
	if err != nil {
		return nil
	}
	return &ordinal
}
