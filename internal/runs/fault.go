package runs

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// A fault is why this node cannot decide one run's step, though the workflow has done nothing wrong: memory was
// refused, the engine broke, the run needs a newer node, or a value is damaged. The run does not fail, and does not
// wait in line either, where it would hold up others. It is put off, and tried again by whichever node comes first.

// Guarded calls f, and turns a panic into a fault.
func Guarded(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // Some of a script's memory is read outside its turns.
	defer func() {
		switch panicked := recover().(type) {
		case nil:
		case *machine.Fault:
			err = journal.NodeFault(panicked)
		default:
			err = journal.NodeFault(fmt.Errorf("%v\n%s", panicked, debug.Stack()))
		}
	}()
	return f()
}

func isFault(err error) bool {
	refusal, ok := errors.AsType[*journal.Refusal](err)
	return ok && (refusal.Class == journal.Damaged || refusal.Code == journal.NodeFaultError)
}

var errUnknownSignal = journal.NodeFault(errors.New("the run has an input that only a newer node knows"))

func isUnknownSignal(offer *store.Offer) bool {
	return offer.State == journal.WorkInput && offer.Signal == journal.Signal{} &&
		offer.Item != journal.AdvanceItem && offer.Item != journal.ResumeItem
}

// CheckEventTypes returns a fault if a journal has an event that only a newer node knows. Even a cancel must then wait
// for such a node, since this one cannot tell what the event has left to undo.
func CheckEventTypes(events []journal.Event) error {
	for i := range events {
		if e := &events[i]; !e.Type.Known() {
			return journal.Refuse(journal.Unavailable, journal.NodeFaultError,
				"event %d of the run is of type %q, which only a newer node knows", e.Seq, e.Type)
		}
	}
	return nil
}

// putOff deals with inputs whose step met a fault. The rows among them stay in the store, and the outcomes go there
// too. After an error the inputs may be given again.
func (e *Engine) putOff(r *run, inputs []input, fault error) error {
	if e.alive.Err() != nil {
		return fault // The stop has cut the step short.
	}
	r.forget()
	e.opts.Metrics.StepFaulted()
	if err := Guarded(func() error { return e.stepWithoutCode(r, inputs) }); err != nil && !isFault(err) {
		return err
	}
	r.forget()

	request := &store.PutOff{RunID: r.id, Now: e.opts.Clock.Now()}
	for _, in := range inputs {
		if o := in.outcome; o != nil && r.alive(o.call, o.attempt) {
			request.Answers = append(request.Answers,
				store.Answer{Call: o.call, Attempt: o.attempt, Outcome: e.opts.Machine.StorableOutcome(o.Outcome)})
		}
	}
	request.Release = len(request.Answers) == len(r.requests)
	pause, err := e.opts.Store.PutOff(e.alive, request)
	if err != nil {
		return err
	}
	for _, a := range request.Answers {
		e.closeRequest(r, a.Call, a.Attempt)
	}
	if len(request.Answers) > 0 {
		e.WorkIsDue() // Other runs' calls may have waited for their slots.
	}
	// The refusal's own words are for the sender of a request.
	if cause := errors.Unwrap(fault); cause != nil && !journal.Refused(fault, journal.Damaged) {
		fault = cause
	}
	e.opts.Log.Error("a step met a fault, and will be tried again", "run_id", r.id, "in", pause, "error", fault)
	return nil
}

// stepWithoutCode commits what needs none of the run's code: a plain cancel, or else outcomes, up to the first that
// the code must see.
func (e *Engine) stepWithoutCode(r *run, inputs []input) error {
	if i := slices.IndexFunc(inputs, input.cancels); i >= 0 {
		return e.step(r, inputs[i:i+1])
	}
	for i, in := range inputs {
		if in.outcome == nil || !r.alive(in.outcome.call, in.outcome.attempt) {
			continue
		}
		if err := e.ensureMachine(r, nil); err != nil || r.machine == nil || r.machine.Behind() {
			return err
		}
		if err := e.decide(r, inputs[i:i+1], true); err != nil {
			return err
		}
	}
	return nil
}
