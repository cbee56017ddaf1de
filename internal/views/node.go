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
	Pending  Status = "pending"  // a call that is queued to be sent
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

// Node is a call, timer, wait, child or send. What does not apply is left at its zero value. Its values are loaded
// if those of its events were.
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
	Input, Output                   journal.Value
	Error                           *journal.Error
	// Reused says that a fork copied the outcome, or took it from a twin.
	Reused         bool
	IdempotencyKey string
	ChildRunID     string
	Attempts       []Attempt

	// settledSeq is the event that gave the outcome, or 0. fromTwin says that the outcome is a twin's.
	settledSeq int64
	fromTwin   bool
	// hasTwin says that a fork matched it with an op of its source.
	hasTwin bool
}

// Length is that of a sleep, or of a wait's timeout. It is unknown with a twin, which leaves only the rest of its own.
func (n *Node) Length() (length time.Duration, known bool) {
	return n.FireAt.Sub(n.ScheduledAt), n.Kind != journal.KindCall && !n.FireAt.IsZero() && !n.hasTwin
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
	Body       journal.Value
	Usage      json.RawMessage // a JSON array, or nil
}

// Values lists the values of a node, which may be nil, so that they can be loaded.
func (n *Node) Values() (values []*journal.Value) {
	if n == nil {
		return nil
	}
	for i := range n.Attempts {
		values = append(values, &n.Attempts[i].Body)
	}
	return append(values, &n.Input, &n.Output)
}

// newNode makes the node that an event schedules.
func newNode(e *journal.Event, p journal.Scheduled) Node {
	n := Node{
		Identity: p.Name, Kind: p.ID.Kind, Name: p.ID.Name, Ordinal: p.ID.OrdinalOrNil(), Key: p.ID.Key, Map: p.Map,
		Item: p.Item, Seq: e.Seq, ScheduledAt: e.Time, FireAt: p.FireAt, Input: e.Value, IdempotencyKey: p.IdempotencyKey,
		ChildRunID: p.ChildRunID, hasTwin: p.Twin != 0,
	}
	switch b := e.Body.(type) {
	case journal.TaskScheduled:
		n.Status = Pending
	case journal.ChildWorkflowScheduled:
		if n.Status = Running; b.Detached {
			n.settle(e, Detached, b.Reused)
		}
	case journal.EventWaitStarted:
		n.Status, n.Ordinal, n.Name, n.Key = Waiting, ordinalOf(p.Name), strings.Join(b.Types(), ","), b.Key
	case journal.EventSent:
		if n.Status, n.Key = Running, b.Key; !b.Refused {
			n.settle(e, Completed, b.Reused)
		}
	case journal.TimerCreated:
		n.Status, n.Ordinal = Waiting, ordinalOf(p.Name)
	}
	if p.Held {
		n.Status = Held
	}
	return n
}

// apply folds in a later event about the node.
func (n *Node) apply(e *journal.Event) {
	switch b := e.Body.(type) {
	case journal.TaskAttemptStarted:
		n.interrupt()
		n.Status = Running
		n.Attempts = append(n.Attempts, Attempt{Attempt: b.Attempt, StartedAt: e.Time, Outcome: Running})
	case journal.TaskAttemptAccepted:
		if attempt := n.openAttempt(); attempt != nil {
			attempt.AcceptedAt, attempt.Usage = e.Time, b.Usage
		}
		n.Status, n.FireAt = AwaitingCallback, b.FireAt
	case journal.TaskAttemptFailed:
		if attempt := n.finishAttempt(e, Failed); attempt != nil {
			attempt.Error, attempt.Status, attempt.NextDelay, attempt.Body = b.Error, b.Status, b.NextDelay, e.Value
		}
		n.Status = Retrying
	case journal.TimerFired:
		if n.settle(e, Completed, b.Reused); n.Kind == journal.KindWait {
			n.Status = TimedOut
		}
	case journal.Settling:
		outcome := b.Settled()
		if n.Error = outcome.Error; n.Error != nil {
			n.settle(e, Failed, outcome.Reused)
			return
		}
		n.finishAttempt(e, Completed)
		n.settle(e, Completed, outcome.Reused)
		n.Output = e.Value
	}
}

func (n *Node) settle(e *journal.Event, status Status, fromTwin bool) {
	n.Status, n.FinishedAt, n.settledSeq = status, e.Time, e.Seq
	n.Reused, n.fromTwin = fromTwin, fromTwin
}

// outstanding reports whether the node may still get an outcome.
func (n *Node) outstanding() bool { return n.settledSeq == 0 && n.Status != Abandoned }

// closeUnsettled closes a node that will get no outcome, unless it is closed.
func (n *Node) closeUnsettled(at time.Time, status Status) {
	if !n.outstanding() {
		return
	}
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

// finishAttempt ends the last attempt, and returns it unless it had ended before.
func (n *Node) finishAttempt(e *journal.Event, outcome Status) *Attempt {
	if len(n.Attempts) == 0 {
		return nil
	}
	attempt := &n.Attempts[len(n.Attempts)-1]
	n.FireAt, attempt.Usage = time.Time{}, joinUsage(attempt.Usage, e.Usage())
	if attempt.Outcome != Running {
		return nil // A callback brought the result after the attempt was given up, which stays as it was recorded.
	}
	attempt.Outcome, attempt.FinishedAt = outcome, e.Time
	return attempt
}

// ordinalOf reads the ordinal of a timer or a wait, which the journal has only as the end of its identity.
func ordinalOf(identity string) *int {
	ordinal, err := strconv.Atoi(identity[strings.LastIndexByte(identity, ':')+1:])
	if err != nil {
		return nil
	}
	return &ordinal
}
