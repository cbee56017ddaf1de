package runs

import (
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

// hangChildren gives the children that a step starts the span of its run as their parent. That is stored with them,
// so a whole family is in one trace even if its first run was started with none. A continuation keeps the parent that
// its run has, or else a long chain would nest without end.
func (s meteredStore) hangChildren(step *store.Step) error {
	var below string
	for i := range step.Openings {
		child := &step.Openings[i]
		if child.Run.ParentRunID != step.RunID {
			continue
		}
		if below == "" {
			own, err := s.createdBefore(step)
			if err != nil {
				return err
			}
			below = s.tracer.Below(telemetry.TracedRun{
				ID: step.RunID, Traceparent: own.Traceparent, Tracestate: own.Tracestate,
			})
		}
		child.Events[0].Payload.Traceparent = below
	}
	return nil
}

func (s meteredStore) createdBefore(step *store.Step) (journal.Payload, error) {
	if step.Opening != nil {
		return step.Opening.Events[0].Payload, nil
	}
	created, _, err := s.Created(s.alive, step.RunID)
	return created, err
}

// trace exports the spans that a committed step ends: those of attempts that it found lost, and the run's own.
func (e *Engine) trace(run *journal.Run, step *machine.Step) error {
	for i := range step.Events {
		if event := &step.Events[i]; event.Type == journal.WorkflowResumed && len(event.Payload.Interrupted) > 0 {
			if err := e.traceLost(run, event); err != nil {
				return err
			}
		}
	}
	if !run.Status.Terminal() {
		return nil
	}
	created, _, err := e.opts.Store.Created(e.alive, run.ID)
	if err == nil {
		shown := *run
		if run.Error != nil {
			shown.Error = &journal.Error{Type: e.opts.Redactor.Conceal(run.Error.Type)}
		}
		e.opts.Tracer.RunEnded(&shown, &created)
	}
	return err
}

// traceLost exports the spans that a node took with it, to which the handlers' own spans refer.
func (e *Engine) traceLost(run *journal.Run, resumed *journal.Event) error {
	outline, err := e.opts.Store.Outline(e.alive, run.ID)
	if err != nil {
		return err
	}
	created := &outline[0].Payload
	traced := telemetry.TracedRun{
		ID: run.ID, Workflow: run.Workflow, Traceparent: created.Traceparent, Tracestate: created.Tracestate,
	}
	lost := map[string]bool{}
	for _, call := range resumed.Payload.Interrupted {
		lost[call] = true
	}
	for _, event := range slices.Backward(outline) {
		p := &event.Payload
		if event.Type != journal.TaskAttemptStarted || event.Seq > resumed.Seq || !lost[p.Identity] {
			continue
		}
		delete(lost, p.Identity)
		e.opts.Tracer.StartAttempt(traced, p.TaskName, p.Identity, p.Attempt, event.Time).Lost(resumed.Time)
	}
	return nil
}
