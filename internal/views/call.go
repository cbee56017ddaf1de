package views

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// CallStatus is where a call stands.
type CallStatus string

// The statuses of a call.
const (
	CallPending   CallStatus = "pending"  // scheduled, with no attempt yet
	CallRunning   CallStatus = "running"  // its last attempt has no outcome
	CallRetrying  CallStatus = "retrying" // waiting out a backoff
	CallCompleted CallStatus = "completed"
	CallFailed    CallStatus = "failed"
)

// AttemptOutcome is how an attempt ended.
type AttemptOutcome string

// The outcomes of an attempt.
const (
	AttemptRunning     AttemptOutcome = "running"
	AttemptCompleted   AttemptOutcome = "completed"
	AttemptFailed      AttemptOutcome = "failed"
	AttemptInterrupted AttemptOutcome = "interrupted" // the service died before it recorded an outcome
)

// CallDetail is everything that the journal says of one call. What does not apply is left at its zero value.
type CallDetail struct {
	Identity       string
	TaskName       string
	Ordinal        *int
	Key            string
	Status         CallStatus
	Input          json.RawMessage
	Output         json.RawMessage
	IdempotencyKey string
	Error          *journal.Error // only when the call has failed for good
	Reused         bool
	Usage          json.RawMessage // the entries of all attempts in one JSON array, which may be empty
	Attempts       []Attempt       // never nil
}

// Attempt is one request made for a call.
type Attempt struct {
	Attempt    int
	StartedAt  time.Time
	FinishedAt time.Time // zero while running, and when interrupted
	Outcome    AttemptOutcome
	Error      *journal.Error
	Status     int      // of a failure, if the handler answered
	NextDelay  *float64 // seconds
	Body       json.RawMessage
	Usage      json.RawMessage // a JSON array, or nil
}

// Call folds the events of one identity. It reports false if they are not those of a task's call.
func Call(events []journal.Event) (CallDetail, bool) {
	if len(events) == 0 || events[0].Type != journal.TaskScheduled {
		return CallDetail{}, false
	}
	scheduled := &events[0].Payload
	call := CallDetail{
		Identity:       scheduled.Identity,
		TaskName:       scheduled.TaskName,
		Ordinal:        scheduled.Ordinal,
		Key:            scheduled.Key,
		Status:         CallPending,
		Input:          events[0].Value,
		IdempotencyKey: scheduled.IdempotencyKey,
		Attempts:       []Attempt{},
	}
	for i := range events {
		call.apply(&events[i])
	}
	call.Usage = joinUsage(call.Attempts)
	return call, true
}

func (c *CallDetail) apply(e *journal.Event) {
	switch p := &e.Payload; e.Type {
	case journal.TaskAttemptStarted:
		c.interrupt()
		c.Status = CallRunning
		c.Attempts = append(c.Attempts, Attempt{Attempt: p.Attempt, StartedAt: e.Time, Outcome: AttemptRunning})
	case journal.TaskAttemptFailed:
		c.finish(e, AttemptFailed)
		c.Status = CallRetrying
	case journal.TaskFailed:
		c.finish(e, AttemptFailed)
		c.Status, c.Error = CallFailed, p.Error
	case journal.TaskCompleted:
		if p.Reused {
			// The result is another run's, so it is not the outcome of an attempt that a fork's cut left open.
			c.interrupt()
		}
		c.finish(e, AttemptCompleted)
		c.Status, c.Output, c.Reused = CallCompleted, e.Value, p.Reused
	default:
	}
}

// open returns the attempt that has no outcome yet, or nil.
func (c *CallDetail) open() *Attempt {
	if n := len(c.Attempts); n > 0 && c.Attempts[n-1].Outcome == AttemptRunning {
		return &c.Attempts[n-1]
	}
	return nil
}

func (c *CallDetail) interrupt() {
	if attempt := c.open(); attempt != nil {
		attempt.Outcome = AttemptInterrupted
	}
}

func (c *CallDetail) finish(e *journal.Event, outcome AttemptOutcome) {
	attempt := c.open()
	if attempt == nil {
		return
	}
	p := &e.Payload
	attempt.Outcome, attempt.FinishedAt, attempt.Usage = outcome, e.Time, p.Usage
	if outcome == AttemptFailed {
		attempt.Error, attempt.Status, attempt.NextDelay, attempt.Body = p.Error, p.Status, p.NextDelay, e.Value
	}
}

func joinUsage(attempts []Attempt) json.RawMessage {
	var lists [][]byte
	for i := range attempts {
		if usage := attempts[i].Usage; len(usage) > len("[]") {
			lists = append(lists, usage[1:len(usage)-1])
		}
	}
	return json.RawMessage("[" + string(bytes.Join(lists, []byte(","))) + "]")
}
