package tests

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// plannedFailure is the only type of error that an attempt may have in an audited run. Any other, such as a
// connection broken by a crash, has used retry budget.
const plannedFailure = "PlannedFailure"

const begunTwice, endsTwice = "it is begun twice", "it ends twice"

// auditor compares finished runs' journals with what their handlers saw.
type auditor struct {
	journals map[string]harness.Journal
	calls    map[string]*auditedCall // by run id and identity
	once     map[string]bool         // what has happened, and may not again
	faults   []string
}

type auditedCall struct {
	input    string
	keyedBy  string // the run whose id is in its key
	attempts int
	inFlight bool
	ended    bool
	seen     map[int]bool // the attempts that reached the handler
	answered []int        // the attempts whose outcome is on the journal
}

// audit lists every way in which the journals, by run id, and the requests break the promises of durability.
func audit(journals map[string]harness.Journal, requests []harness.Request) []string {
	a := auditor{journals: journals, calls: map[string]*auditedCall{}, once: map[string]bool{}}
	for runID, journal := range journals {
		a.readJournal(runID, journal)
	}
	for _, request := range requests {
		a.readRequest(request)
	}
	for name, call := range a.calls {
		for _, attempt := range call.answered {
			a.check(call.seen[attempt], name, "an outcome is recorded for a request that never came")
		}
	}
	return a.faults
}

func (a *auditor) check(holds bool, subject, fault string) bool {
	if !holds {
		a.faults = append(a.faults, subject+": "+fault)
	}
	return holds
}

func (a *auditor) readJournal(runID string, journal harness.Journal) {
	var calls []*auditedCall
	var source string // the run whose keys it reuses
	paused := false
	for i, event := range journal {
		a.check(event.Seq == i+1, runID, "seq has a gap")
		a.check(event.Ends() == (i == len(journal)-1), runID, "the end is not the last event, and only that")
		name := runID + " " + event.Identity()
		a.check(!paused || event.Type != "TaskScheduled" && event.Type != "TaskAttemptStarted", name, "a paused run calls")
		switch call := a.calls[name]; {
		case event.Type == "WorkflowPaused" || event.Type == "WorkflowUnpaused":
			paused = event.Type == "WorkflowPaused"
		case event.Type == "RunForked": // A fork or a retry must not send what it has copied.
			if event.Payload.Retry || event.Payload.ReuseKeys {
				source = event.Payload.SourceID
			}
			for _, wait := range journal[:i].Of("EventWaitStarted") { // One that is open at the cut begins again.
				name := runID + " " + wait.Payload.Identity
				a.once[name+begunTwice] = a.once[name+endsTwice]
			}
			for _, call := range calls {
				for attempt := range call.attempts {
					call.seen[attempt+1] = true
				}
			}
		case event.Type == "WorkflowResumed":
			for _, call := range calls {
				call.inFlight = false
			}
		case event.Type == "TaskScheduled":
			a.check(call == nil, name, "the call is scheduled twice")
			keyedBy := runID
			isTwin := func(e harness.Event) bool { return e.Identity() == event.Identity() }
			if slices.ContainsFunc(a.journals[source].Of("TaskScheduled"), isTwin) {
				keyedBy = source
			}
			a.calls[name] = &auditedCall{input: string(event.Payload.Input), keyedBy: keyedBy, seen: map[int]bool{}}
			calls = append(calls, a.calls[name])
		case strings.HasPrefix(event.Type, "Task") && a.check(call != nil, name, "the call was never scheduled"):
			a.readCallEvent(name, call, event)
		default:
			a.readOtherEvent(runID+" "+event.Payload.Identity, event)
		}
	}
}

// readOtherEvent checks timers, waits and children. The payloads of the events that were sent must all differ.
func (a *auditor) readOtherEvent(name string, event harness.Event) {
	switch event.Type {
	case "TimerCreated", "EventWaitStarted", "ChildWorkflowScheduled":
		a.onlyOnce(name, begunTwice)
	case "TimerFired", "ExternalEventReceived", "ChildWorkflowCompleted", "ChildWorkflowFailed":
		a.onlyOnce(name, endsTwice)
	}
	switch event.Type {
	case "TimerFired":
		a.check(!event.Time.Before(event.Payload.FireAt), name, "the timer fired early")
	case "ExternalEventReceived":
		a.onlyOnce(string(event.Payload.Event), "the event is used twice")
	case "ChildWorkflowScheduled":
		a.onlyOnce(event.Payload.ChildID, "one run is two children")
	}
}

func (a *auditor) onlyOnce(subject, fault string) {
	a.check(!a.once[subject+fault], subject, fault)
	a.once[subject+fault] = true
}

func (a *auditor) readCallEvent(name string, call *auditedCall, event harness.Event) {
	a.check(!call.ended, name, "the call goes on after its end")
	switch event.Type {
	case "TaskAttemptStarted":
		call.attempts++
		a.check(event.Payload.Attempt == call.attempts, name, "attempts are not numbered in order")
		a.check(!call.inFlight, name, "an attempt follows another with no failure or resume between them")
		call.inFlight = true
	case "TaskAttemptFailed":
		a.check(event.Payload.Error.Type == plannedFailure, name, "retry budget was used by "+event.Payload.Error.Type)
		call.inFlight, call.answered = false, append(call.answered, call.attempts)
	case "TaskCompleted":
		call.ended, call.answered = true, append(call.answered, call.attempts)
	case "TaskFailed":
		call.ended = true
	}
}

func (a *auditor) readRequest(r harness.Request) {
	name := r.RunID() + " " + r.Identity()
	call := a.calls[name]
	onJournal := call != nil && r.Attempt() >= 1 && r.Attempt() <= call.attempts
	if !a.check(onJournal, name, "a request is not an attempt on the journal") {
		return
	}
	a.check(!call.seen[r.Attempt()], name, "an attempt was sent twice")
	call.seen[r.Attempt()] = true
	task, position, _ := strings.Cut(r.Identity(), ":")
	a.check(r.Key() == digest(call.keyedBy, task, position), name, "a request has the wrong key")
	a.check(r.Body == call.input, name, "a request's body is not the call's input")
}

func TestTheAuditFindsEachBrokenPromise(t *testing.T) {
	t.Parallel()
	// Each history is the attempts and outcomes of one call, and the attempts that reached its handler.
	for _, test := range []struct {
		history string
		seen    []int
		fault   string
	}{
		{"TaskAttemptStarted WorkflowResumed TaskAttemptStarted TaskCompleted", []int{1, 2}, ""},
		{"TaskAttemptStarted TaskCompleted", []int{1, 1}, "sent twice"},
		{"TaskAttemptStarted TaskCompleted", []int{1, 2}, "not an attempt on the journal"},
		{"TaskAttemptStarted TaskCompleted RunForked", []int{1}, "sent twice"},
		{"WorkflowPaused TaskAttemptStarted WorkflowUnpaused TaskCompleted", []int{1}, "a paused run calls"},
		{"TaskAttemptStarted TaskCompleted", nil, "never came"},
		{"TaskAttemptStarted TaskCompleted WorkflowResumed TaskAttemptStarted", []int{1, 2}, "after its end"},
		{"TaskAttemptStarted TaskAttemptStarted TaskCompleted", []int{1, 2}, "no failure or resume"},
		{"TaskAttemptStarted TaskAttemptFailed TaskAttemptStarted TaskCompleted", []int{1, 2}, "budget"},
	} {
		var journal harness.Journal
		for i, eventType := range strings.Fields("TaskScheduled " + test.history + " WorkflowCompleted") {
			journal = append(journal, harness.Event{Seq: i + 1, Type: eventType})
			journal[i].Payload = harness.Payload{TaskName: "add", Attempt: len(journal.Of("TaskAttemptStarted"))}
		}
		requests := collect(test.seen, func(attempt int) harness.Request {
			return harness.Request{Header: http.Header{
				"Satay-Run-Id": {"r"}, "Satay-Task": {"add"}, "Satay-Ordinal": {"0"},
				"Satay-Attempt": {fmt.Sprint(attempt)}, "Idempotency-Key": {digest("r", "add", "0")},
			}}
		})

		faults := audit(map[string]harness.Journal{"r": journal}, requests)

		if test.fault == "" {
			require.Empty(t, faults)
		} else {
			require.Len(t, faults, 1, test.fault)
			require.Contains(t, faults[0], test.fault)
		}
	}
}

func TestTheAuditFindsWhatHappensTwice(t *testing.T) {
	t.Parallel()
	child := func(identity, id string) harness.Event {
		return harness.Event{Type: "ChildWorkflowScheduled", Payload: harness.Payload{Identity: identity, ChildID: id}}
	}
	received := func(identity, payload string) harness.Event {
		members := harness.Payload{Identity: identity, Event: []byte(payload)}
		return harness.Event{Type: "ExternalEventReceived", Payload: members}
	}
	for fault, journal := range map[string]harness.Journal{
		"begun twice":  {child("a", "x"), child("a", "y")},
		"two children": {child("a", "x"), child("b", "x")},
		"ends twice":   {received("a", "1"), received("a", "2")},
		"used twice":   {received("a", "1"), received("b", "1")},
		"fired early":  {{Type: "TimerFired", Payload: harness.Payload{FireAt: epoch}}},
	} {
		journal = append(journal, harness.Event{Type: "WorkflowCompleted"})
		for i := range journal {
			journal[i].Seq = i + 1
		}

		faults := audit(map[string]harness.Journal{"r": journal}, nil)

		require.Len(t, faults, 1, fault)
		require.Contains(t, faults[0], fault)
	}
}
