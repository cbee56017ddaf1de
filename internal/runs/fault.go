package runs

import (
	"errors"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// A fault is why this node cannot decide one run's step, though the workflow has done nothing wrong: memory was
// refused, the engine broke, the run needs a newer node, or a value is damaged. The run does not fail, and does not
// wait in line either, where it would hold up others. It is put off, and tried again by whichever node comes first.

func isFault(err error) bool {
	refusal, ok := errors.AsType[*journal.Refusal](err)
	return ok && (refusal.Class == journal.Damaged || refusal.Code == journal.NodeFaultError)
}

// putOff deals with inputs whose step met a fault. The rows among them stay in the store, and the outcomes go there
// too. After an error the inputs may be given again.
func (d *Driver) putOff(r *run, inputs []input, fault error) error {
	if d.alive.Err() != nil {
		return fault // The stop has cut the step short.
	}
	r.forget()
	d.opts.Report.StepFaulted()
	if err := machine.Guarded(func() error { return d.stepWithoutCode(r, inputs) }); err != nil && !isFault(err) {
		return err
	}
	r.forget()

	request := &store.PutOff{RunID: r.id, Now: d.opts.Clock.Now()}
	for _, in := range inputs {
		if ended, ok := in.(attemptEnded); ok && r.isOpen(ended.AttemptID) {
			request.Answers = append(request.Answers, d.answer(r, ended))
		}
	}
	request.Release = len(request.Answers) == len(r.requests)
	pause, err := d.opts.Store.PutOff(request)
	if err != nil {
		return err
	}
	for _, a := range request.Answers {
		d.closeCall(r, a.Call)
	}
	if len(request.Answers) > 0 {
		d.opts.Cluster.WorkIsDue() // Other runs' calls may have waited for their slots.
	}
	// The refusal's own words are for the sender of a request.
	if cause := errors.Unwrap(fault); cause != nil && !journal.Refused(fault, journal.Damaged) {
		fault = cause
	}
	d.opts.Log.Error("a step met a fault, and will be tried again", "run_id", r.id, "in", pause, "error", fault)
	return nil
}

// answer gives the outcome of an open request as it is kept beside the journal.
func (d *Driver) answer(r *run, ended attemptEnded) store.Answer {
	outcome := d.opts.Machine.Values.RedactOutcome(*ended.outcome)
	return store.Answer{Call: ended.Call, Attempt: ended.Number, Lane: r.requests[ended.Call].lane, Outcome: outcome}
}

// stepWithoutCode commits what needs none of the run's code: a plain cancel, or else outcomes, up to the first that
// the code must see.
func (d *Driver) stepWithoutCode(r *run, inputs []input) error {
	if i := slices.IndexFunc(inputs, cancels); i >= 0 {
		return d.step(r, inputs[i:i+1])
	}
	for i, in := range inputs {
		if ended, ok := in.(attemptEnded); !ok || !r.isOpen(ended.AttemptID) {
			continue
		}
		if err := d.ensureMachine(r, nil); err != nil || r.machine == nil || r.machine.Behind() || r.machine.Paused() {
			return err
		}
		if err := d.decide(r, inputs[i:i+1], true); err != nil {
			return err
		}
	}
	return nil
}
