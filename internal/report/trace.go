package report

import (
	"cmp"
	"context"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/telemetry"
)

func tracedRun(runID string, created *journal.WorkflowCreated) telemetry.TracedRun {
	return telemetry.TracedRun{
		ID: runID, Workflow: created.WorkflowName, Traceparent: created.Traceparent, Tracestate: created.Tracestate,
	}
}

// SetChildTraceparents gives the children that a step starts the span of its run as their parent. That is stored with
// them, so a whole family is in one trace even if its first run was started with none. A successor keeps the parent
// that its run has, or else a long chain would nest without end.
func (r *Reporter) SetChildTraceparents(runID string, own *journal.WorkflowCreated, newRuns []journal.NewRun) {
	if r.Tracer == nil {
		return
	}
	below := r.Tracer.Below(tracedRun(runID, own))
	for i := range newRuns {
		if child := &newRuns[i]; child.Run.ParentRunID == runID {
			created := journal.Created(child.Events)
			created.Traceparent = below
			child.Events[0].Body = created
		}
	}
}

// trace exports the spans that a committed step ends: those of attempts that it found lost, and the run's own.
func (r *Reporter) trace(run *journal.Run, created *journal.WorkflowCreated, events []journal.Event) (err error) {
	for i := range events {
		if resumed, ok := events[i].Body.(journal.WorkflowResumed); ok && len(resumed.Interrupted) > 0 {
			err = cmp.Or(err, r.traceLost(tracedRun(run.ID, created), resumed.Interrupted, &events[i]))
		}
	}
	if run.Status.Terminal() {
		shown := *run
		if run.Error != nil {
			shown.Error = &journal.Error{Type: r.Redactor.Conceal(run.Error.Type)}
		}
		r.Tracer.RunEnded(&shown, created)
	}
	return err
}

// traceLost exports the spans that a node took with it, to which the handlers' own spans refer.
func (r *Reporter) traceLost(run telemetry.TracedRun, calls []string, resumed *journal.Event) error {
	outline, err := r.Store.Outline(context.Background(), run.ID)
	if err != nil {
		return err
	}
	lost := map[string]bool{}
	for _, call := range calls {
		lost[call] = true
	}
	for _, event := range slices.Backward(outline) {
		if started, ok := event.Body.(journal.TaskAttemptStarted); ok && event.Seq < resumed.Seq && lost[started.Identity] {
			delete(lost, started.Identity)
			r.Tracer.StartAttempt(run, started.TaskName, started.Identity, started.Attempt, event.Time).Lost(resumed.Time)
		}
	}
	return nil
}
