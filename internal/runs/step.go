package runs

import (
	"cmp"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// step decides on inputs, commits and acts. After an error the run's machine is of no more use, and the same inputs
// may be given again: each is ignored if the journal already has its effect.
func (e *Engine) step(r *run, inputs []input) error {
	r.basis = e.basis()
	for _, in := range inputs {
		if in.outcome != nil && in.outcome.lost {
			e.closeRequest(r, in.outcome.call, in.outcome.attempt)
		}
	}
	if slices.ContainsFunc(inputs, r.outdates) {
		r.forget()
	}
	if err := e.ensureMachine(r, inputs); err != nil || r.machine == nil {
		return err
	}
	if len(r.answers) > 0 && !slices.ContainsFunc(inputs, input.cancels) {
		inputs = slices.Concat(r.answers, inputs)
	}
	defer func() { r.answers = nil }()
	if r.suspect() {
		return e.stepAsSuspect(r, inputs)
	}
	return e.decide(r, inputs, false)
}

// ensureMachine loads the run unless it has a machine. It leaves it without one, and has then dealt with the inputs, if
// the run is gone, has ended or is another node's.
func (e *Engine) ensureMachine(r *run, inputs []input) error {
	if r.machine != nil {
		return nil
	}
	state, err := e.opts.Store.Load(e.alive, r.id)
	switch {
	case journal.Refused(err, journal.NotFound), err == nil && state.Foreign:
		e.dropRequests(r)
		return nil
	case err != nil:
		return err
	case state.Run.Status.Terminal():
		e.dropRequests(r)
		return e.discardSignals(r, state, inputs)
	case state.Damage != nil && (len(inputs) != 1 || !inputs[0].cancels()):
		return state.Damage
	}
	return e.load(r, state)
}

// outdates reports whether an input shows that someone else may have stepped the run since its machine was made.
func (r *run) outdates(in input) bool {
	return in.outcome != nil && in.outcome.lost ||
		in.offer != nil && (in.offer.Version > r.version || in.offer.Version < r.loadedAt)
}

func (e *Engine) load(r *run, state *store.State) error {
	if err := CheckEventTypes(state.Events); err != nil {
		return err
	}
	code, err := Code(e.alive, e.opts.Catalog, state.Run.Workflow, state.Run.CodeVersion)
	if err != nil {
		return err
	}
	r.machine = machine.Load(&e.opts.Machine, &r.world, code, &machine.Stored{
		Run: state.Run, Chain: state.Chain, Events: state.Events, Twins: state.Twins, Behind: state.Behind,
		WaitingChildren: state.WaitingChildren, CallbacksDue: state.CallbacksDue,
		Value: func(seq int64) []byte {
			value, err := e.opts.Store.Value(e.alive, r.id, seq)
			r.world.err = cmp.Or(r.world.err, err)
			return value
		},
	})
	r.answers = make([]input, len(state.Answers))
	for i, a := range state.Answers {
		r.answers[i].outcome = &outcome{Outcome: a.Outcome, call: a.Call, attempt: a.Attempt}
	}
	r.version, r.loadedAt, r.resumed = state.Version, state.Version, false
	if r.crashes, r.strikes = state.Crashes, state.Strikes; r.cleared {
		r.crashes, r.strikes = 0, 0
	}
	return nil
}

// decide takes one step for inputs. With holdBack there is one input, which the run's code does not see yet.
func (e *Engine) decide(r *run, inputs []input, holdBack bool) error {
	now := e.opts.Clock.Now()
	var (
		delivered []string
		taken     map[int64]bool
	)
	for _, in := range inputs {
		if r.machine.Run().Status.Terminal() {
			break // The rows of the inputs that are left will be offered again, and then discarded.
		}
		if !r.resumed && !in.cancels() {
			r.machine.Resume(r.accountedFor, now)
			r.resumed = true
		}
		if holdBack {
			r.machine.HoldBack()
		}
		switch {
		case in.outcome != nil && !in.outcome.lost:
			r.machine.Finish(in.outcome.call, in.outcome.attempt, &in.outcome.Outcome, now)
		case in.offer != nil:
			if taken == nil {
				taken = map[int64]bool{}
			}
			if err := e.applyOffer(r, in.offer, taken, now); err != nil {
				r.world.releaseAll()
				return err
			}
			if in.offer.State == journal.WorkInput && in.offer.Item != journal.AdvanceItem {
				delivered = append(delivered, in.offer.Item)
			}
		}
	}
	step := r.machine.Flush()
	step.Drop = append(step.Drop, delivered...)
	return e.commit(r, &step, nil, inputs, now)
}

// cancels reports whether the input ends the run without running its code.
func (in input) cancels() bool {
	return in.offer != nil && in.offer.Signal.Cancel != nil && !in.offer.Signal.Cancel.Graceful
}

// startsAttempt reports whether the input is a call's turn in its task's queue.
func (in input) startsAttempt() bool {
	return in.offer != nil && (in.offer.State == journal.WorkDue || in.offer.State == journal.WorkCallback)
}

// applyOffer gives the machine a row of the scheduler table. taken is the inbox events that the step has used up.
func (e *Engine) applyOffer(r *run, offer *store.Offer, taken map[int64]bool, now time.Time) error {
	switch signal := &offer.Signal; {
	case offer.State == journal.WorkDue:
		r.machine.Due(offer.Item, now)
	case offer.State == journal.WorkCallback:
		// A result or heartbeat that is stored beats the timeout. This row is offered again after it.
		undelivered, err := e.opts.Store.Undelivered(e.alive, r.id, "")
		if err != nil || undelivered {
			return err
		}
		r.machine.Excuse(offer.Item, r.basis.lease.Since)
		r.machine.Due(offer.Item, now)
	case offer.State == journal.WorkTimer:
		var event *journal.Sent
		if wait := r.machine.Awaited(offer.Item); wait != nil {
			var err error
			if event, err = e.opts.Store.NextEvent(e.alive, r.id, wait, taken); err != nil {
				return err
			}
		}
		if r.machine.Wake(offer.Item, event, now) {
			taken[event.Position] = true
		}
	case signal.Callback != nil:
		callback := *signal.Callback
		if callback.Blob != "" {
			var err error
			if callback.Result, err = e.opts.Store.Blob(e.alive, callback.Blob); err != nil {
				return err
			}
		}
		r.machine.Excuse(callback.Identity, r.basis.lease.Since)
		r.machine.CallBack(&callback, now)
	case signal.Cancel != nil && signal.Cancel.Graceful:
		r.machine.RequestCancel(signal.Cancel.Reason, now)
	case signal.Cancel != nil:
		r.machine.Cancel(signal.Cancel.Reason, now)
	case signal.Child != nil:
		child, err := e.opts.Store.Latest(e.alive, signal.Child.ChildRunID)
		if journal.Refused(err, journal.NotFound) {
			return nil // Only a child whose end was delivered can be deleted, so this signal is an old one.
		} else if err != nil {
			return err
		}
		r.machine.ChildChanged(signal.Child, &child, now)
	case isUnknownSignal(offer):
		return errUnknownSignal
	default:
		r.machine.Advance(now)
	}
	return nil
}

// commit stores a step and then acts on it. opening is set on the step that creates the run.
func (e *Engine) commit(r *run, step *machine.Step, opening *journal.Opening, inputs []input, now time.Time) error {
	defer r.world.releaseAll()
	if r.world.err != nil {
		return r.world.err
	}
	if e.alive.Err() != nil {
		return journal.Stopping()
	}
	if step.RanCode {
		r.crashes, r.strikes, r.cleared = 0, 0, true
	}
	for i := range step.Heirs {
		heir := &step.Heirs[i]
		if err := e.opts.Inherit(e.alive, heir, &step.Openings[heir.Opening], now); err != nil {
			return err
		}
	}
	if opening != nil || !step.Empty() {
		if err := e.persist(r, &step.Change, opening, now); err != nil {
			return err
		}
	}

	for _, in := range inputs {
		if in.outcome != nil {
			e.closeRequest(r, in.outcome.call, in.outcome.attempt)
		}
	}
	run := r.machine.Run()
	if run.Status.Terminal() {
		e.dropRequests(r)
		r.forget()
	} else {
		e.sendAll(r, &run, r.world.dropOvertaken(step.Attempts))
	}
	e.setAlarm(&step.Change, now)
	if slices.ContainsFunc(step.Freed, e.opts.Gate.Queued) {
		e.WorkIsDue()
	}
	e.report(&run, step)
	if len(step.Events) > 0 {
		ended := run.Status.Terminal()
		e.watchers.wake(r.id, ended, &run)
		e.outbox.add(func(n *News) { n.Runs[r.id] = ended })
	}
	return nil
}

func (e *Engine) persist(r *run, change *journal.Change, opening *journal.Opening, now time.Time) error {
	change.Owned = change.Owned || e.keeps(r)
	err := e.opts.Store.Commit(&store.Step{
		Change: *change, Opening: opening, Version: r.version, Revision: r.basis.revision, LastSeq: r.machine.Seq(),
		Concurrency: r.world.concurrency(), Crashes: r.crashes, Strikes: r.strikes, Now: now,
		Workflow: r.machine.Run().Workflow,
	})
	if err == nil {
		r.version++
	}
	return err
}

func (e *Engine) setAlarm(change *journal.Change, now time.Time) {
	due := len(change.Signals)+len(change.Openings)+len(change.Waits) > 0
	for _, work := range change.Put {
		if work.DueAt.After(now) {
			e.opts.Alarm.Set(work.DueAt)
		} else if !work.DueAt.IsZero() {
			due = true
		}
	}
	if due {
		e.WorkIsDue()
	}
}
