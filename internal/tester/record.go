package tester

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/project"
	"github.com/satay-go/satay/internal/redaction"
)

const (
	// hidden stands where a read had the mask, which the service takes as no value.
	hidden = "<redacted>"
	// maxRecordedRuns bounds the children and successors of a run that is made into a test.
	maxRecordedRuns = 1000
)

// recording turns the journals of a run, its successors and its descendants into a test. It has only what reads show.
type recording struct {
	project *project.Project
	test    project.Test
	// chain has the run and its successors, and sent the types of the events that any of the runs sent.
	chain, sent map[string]bool
	inputs      map[[2]string]json.RawMessage // by run and call
	// open has the place among its task's outcomes of each attempt in flight, by run and call.
	open  map[[2]string]int
	calls map[string]int
}

// Record makes a test of a service's run, and tries it on the project. The Result has the test, and the notes
// say what it had to leave open.
func Record(
	ctx context.Context, client *satay.Client, p *project.Project, runID string,
) (_ *Result, notes []string, _ error) {
	run, err := lastOfChain(ctx, client, runID)
	if err != nil {
		return nil, nil, err
	}
	if !run.Status.Ended() && run.Status != satay.RunStatusWaiting {
		return nil, nil, fmt.Errorf("the run is %s; try again once it has ended or is waiting", run.Status)
	}
	r := &recording{
		project: p, chain: map[string]bool{runID: true}, sent: map[string]bool{}, calls: map[string]int{},
		inputs: map[[2]string]json.RawMessage{}, open: map[[2]string]int{},
	}
	entries, err := r.readFamily(ctx, client, runID)
	if err != nil {
		return nil, nil, err
	}
	r.record(entries, run)
	return r.fit(ctx)
}

// readFamily gives the events of all the runs, in order of time.
func (r *recording) readFamily(ctx context.Context, client *satay.Client, runID string) (all []entry, _ error) {
	for ids, i := []string{runID}, 0; i < len(ids); i++ {
		if i > maxRecordedRuns {
			return nil, fmt.Errorf("the run has over %d children and successors; choose one of them", maxRecordedRuns)
		}
		entries, err := readJournal(ctx, client, ids[i])
		if err != nil {
			return nil, err
		}
		for j := range entries {
			e := &entries[j]
			if next := valueOf(e.Payload.ContinuedAs); e.Type == satay.EventTypeWorkflowCompleted {
				r.chain[next] = r.chain[e.runID]
			} else if e.Type == satay.EventTypeEventSent {
				r.sent[valueOf(e.Payload.EventType)] = true
			}
			id := valueOf(cmp.Or(e.Payload.ChildRunID, e.Payload.HandlerRunID, e.Payload.ContinuedAs))
			if id != "" && e.Type != satay.EventTypeRunForked && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		all = append(all, entries...)
	}
	first := all[0] // Nodes' clocks may differ, and it must stay first.
	slices.SortStableFunc(all[1:], func(a, b entry) int { return a.TS.Compare(b.TS) })
	r.test = project.Test{
		Name: "as run " + runID, Workflow: valueOf(first.Payload.WorkflowName), RunID: runID, Now: first.TS,
		Input: unmasked(first.Payload.InputRef), Stubs: map[string][]project.Outcome{},
	}
	return all, nil
}

// instantInATest are the events that a real run waits for, and a test does not.
var instantInATest = []satay.EventType{
	satay.EventTypeTaskCompleted, satay.EventTypeTaskAttemptFailed, satay.EventTypeTaskAttemptAccepted,
	satay.EventTypeWorkflowResumed, satay.EventTypeRunForked,
}

func (r *recording) record(entries []entry, run *satay.Run) {
	var elapsed time.Duration
	for i := 1; i < len(entries); i++ {
		e := &entries[i]
		if !slices.Contains(instantInATest, e.Type) {
			elapsed += max(0, e.TS.Sub(entries[i-1].TS))
		}
		r.recordCall(e)
		r.recordAction(e, elapsed.Round(time.Microsecond).Seconds())
	}
	want := &r.test.Expect
	want.Status, want.Calls = string(run.Status), map[string]json.RawMessage{}
	for task, n := range r.calls {
		if want.Calls[task] = encode(n); r.test.Stubs[task] == nil { // The run ended before the call was sent.
			r.test.Stubs[task] = []project.Outcome{{Result: encode(nil)}}
		}
	}
	switch {
	case run.Status == satay.RunStatusCompleted:
		want.Result = expected(run.Result)
	case run.Status == satay.RunStatusWaiting:
		r.test.StopAfter = new(elapsed.Seconds())
	case run.Error != nil:
		want.Error = &project.ExpectedError{Type: run.Error.Type}
	}
}

func (r *recording) recordCall(e *entry) {
	task, call := valueOf(e.Payload.TaskName), [2]string{e.runID, valueOf(e.Payload.Identity)}
	// An attempt takes its place when it starts, since that is the order in which a test's attempts take outcomes.
	place := func() *project.Outcome {
		if _, open := r.open[call]; !open {
			r.open[call] = len(r.test.Stubs[task])
			r.test.Stubs[task] = append(r.test.Stubs[task], project.Outcome{Input: r.inputs[call], Result: encode(nil)})
		}
		return &r.test.Stubs[task][r.open[call]]
	}
	switch e.Type {
	case satay.EventTypeTaskScheduled:
		if _, copied := r.inputs[call]; !copied {
			r.calls[task]++
		}
		r.inputs[call] = expected(e.Payload.InputRef)
	case satay.EventTypeTaskAttemptStarted:
		place()
	case satay.EventTypeTaskCompleted:
		place().Result = unmasked(e.Payload.OutputRef)
		delete(r.open, call)
	case satay.EventTypeTaskAttemptFailed:
		outcome := place()
		outcome.Result, outcome.Error = nil, r.failure(task, &e.Payload)
		delete(r.open, call)
	}
}

func (r *recording) failure(taskName string, attempt *satay.EventPayload) *project.OutcomeError {
	cause, task := valueOf(attempt.Error), r.project.Task(taskName)
	failure := &project.OutcomeError{Type: unmaskedText(cause.Type), Message: unmaskedText(cause.Message)}
	if status := valueOf(attempt.Status); status >= http.StatusMultipleChoices {
		failure.Status = status
	}
	if attempt.BodyRef != nil {
		failure.Body = unmasked(attempt.BodyRef)
	}
	// The task's own rules would retry what the handler had said not to.
	failure.Final = attempt.NextDelay == nil && !slices.Contains(valueOf(task.NoRetryStatuses), failure.Status) &&
		(valueOf(task.Retries) >= valueOf(attempt.Attempt) || task.RetryFor != nil || task.Breaker != nil)
	return failure
}

func (r *recording) recordAction(e *entry, after float64) {
	own, eventType := r.chain[e.runID], valueOf(e.Payload.EventType)
	switch {
	case e.Type == satay.EventTypeExternalEventReceived && !r.sent[eventType]:
		event := project.TestEvent{
			After: after, EventType: unmaskedText(eventType), Key: unmaskedText(valueOf(e.Payload.Key)),
			Payload: unmasked(e.Payload.EventRef),
		}
		if !own && event.Key == "" {
			event.To = project.ToAny
		}
		r.test.Events = append(r.test.Events, event)
	case !own:
	case e.Type == satay.EventTypeStartMerged:
		r.test.Starts = append(r.test.Starts, project.TestStart{After: after, Input: unmasked(e.Payload.InputRef)})
	case e.Type == satay.EventTypeWorkflowCancelRequested && !valueOf(e.Payload.Deadline):
		r.test.Cancel = &project.TestCancel{After: after, Graceful: true}
	case e.Type == satay.EventTypeWorkflowCancelled && r.test.Cancel == nil:
		r.test.Cancel = &project.TestCancel{After: after}
	}
}

func unmaskedText(text string) string { return strings.ReplaceAll(text, redaction.Mask, hidden) }

func unmasked(value json.RawMessage) json.RawMessage {
	if value == nil {
		return encode(nil)
	}
	return bytes.ReplaceAll(value, []byte(redaction.Mask), []byte(hidden))
}

// expected gives a value to compare with, which leaves open what reads hide.
func expected(value json.RawMessage) json.RawMessage {
	if !bytes.Contains(value, []byte(redaction.Mask)) {
		return unmasked(value)
	}
	return unmasked(encode(withoutText(decode(value), redaction.Mask)))
}

// withInputs gives the test with every outcome's input replaced.
func (r *recording) withInputs(replace func(json.RawMessage) json.RawMessage) *project.Test {
	test := r.test
	test.Stubs = map[string][]project.Outcome{}
	for task, outcomes := range r.test.Stubs {
		for _, outcome := range outcomes {
			outcome.Input = replace(outcome.Input)
			test.Stubs[task] = append(test.Stubs[task], outcome)
		}
	}
	return &test
}

// fit chooses the plainest form of stubs under which the test passes: a list for each run, outcomes by input, or one
// list for all runs. If only the result differs, as with a time or a random id, it leaves those parts open.
func (r *recording) fit(ctx context.Context) (_ *Result, notes []string, _ error) {
	var first, nearest *Result
	for _, replace := range []func(json.RawMessage) json.RawMessage{
		func(json.RawMessage) json.RawMessage { return nil },
		func(input json.RawMessage) json.RawMessage { return input },
		func(json.RawMessage) json.RawMessage { return encode(anyValue) },
	} {
		result, err := Run(ctx, r.project, r.withInputs(replace))
		if err != nil {
			return nil, nil, err
		}
		if len(result.Failures) == 0 {
			return result, nil, nil
		}
		first = cmp.Or(first, result)
		if result.onlyResultDiffers && (nearest == nil || len(result.Failures) < len(nearest.Failures)) {
			nearest = result
		}
	}
	if nearest == nil {
		return first, nil, nil
	}
	want := &nearest.Test.Expect
	want.Result = encode(loosen(decode(want.Result), decode(nearest.run.Result)))
	result, err := Run(ctx, r.project, nearest.Test)
	return result, nearest.Failures, err
}
