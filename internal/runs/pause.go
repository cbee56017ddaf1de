package runs

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// needsOwnStep reports whether an input creates, pauses, resumes or upgrades its run.
func needsOwnStep(in input) bool {
	switch in := in.(type) {
	case *createInput, *upgradeInput:
		return true
	case dueWork:
		switch in.Signal.(type) {
		case journal.SetPaused, journal.Upgrade:
			return true
		}
	}
	return false
}

// change takes a signal that pauses, resumes or upgrades the run.
func (d *Driver) change(r *run, work dueWork) error {
	r.forget()
	if err := d.ensureMachine(r, []input{work}); err != nil || r.machine == nil {
		return err
	}
	defer r.forget()
	// The journal does not show whether this very signal was taken, and taking it again could undo a later one.
	if undelivered, err := d.opts.Store.Undelivered(d.alive, r.id, work.Item); err != nil || !undelivered {
		return err
	}
	var (
		ready machine.Ready
		err   error
	)
	now := d.opts.Clock.Now()
	switch signal := work.Signal.(type) {
	case journal.SetPaused:
		ready = r.machine.Step(now, machine.SetPaused{SetPaused: signal})
	case journal.Upgrade:
		// Whoever sent one that is refused sees that the version has stayed, and asks for the reason.
		if ready, err = d.decideUpgrade(r, signal.CodeVersion, now); journal.Refused(err, journal.Conflict) {
			ready, err = r.machine.Step(now), nil
		}
	}
	if err != nil {
		return err
	}
	ready.Drop = append(ready.Drop, work.Item)
	return d.commitChange(r, &ready, nil, nil, now)
}

// divergedError stands in for a step whose replay parted from the journal.
type divergedError struct{ cause *journal.Error }

func (e *divergedError) Error() string { return e.cause.Type + ": " + e.cause.Message }

// pauseDiverged pauses a run in place of such a step. The step's inputs must then be given again.
func (d *Driver) pauseDiverged(r *run, diverged *divergedError) error {
	r.forget()
	if err := d.ensureMachine(r, nil); err != nil {
		return err
	} else if r.machine == nil {
		return errLearned
	}
	now, pause := d.opts.Clock.Now(), journal.SetPaused{Paused: true, Reason: diverged.Error()}
	ready := r.machine.Step(now, machine.SetPaused{SetPaused: pause, Diverged: true})
	if err := d.commitChange(r, &ready, nil, nil, now); err != nil {
		return err
	}
	return errLearned
}

// stepWhilePaused takes the inputs that need no code, and keeps the others in the store.
func (d *Driver) stepWhilePaused(r *run, inputs []input) error {
	m, now := r.machine, d.opts.Clock.Now()
	list := []machine.Input{machine.Resume{Alive: r.attemptsAccountedFor()}}
	var (
		answers     []store.Answer
		taken, kept []string
	)
	for _, in := range inputs {
		switch in := in.(type) {
		case attemptEnded:
			if ended := (machine.AttemptEnded{AttemptID: in.AttemptID, Outcome: in.outcome}); !m.Defers(ended) {
				list = append(list, ended)
			} else if r.isOpen(in.AttemptID) && m.IsOpen(in.Call) {
				answers = append(answers, d.answer(r, in))
			}
		case dueWork:
			if in.State == journal.WorkCallback {
				list = append(list, machine.CallDue{Call: in.Item, ReachableSince: r.fence.lease.Since})
			}
			if in.State != journal.WorkInput {
				continue
			}
			signal, err := d.readSignal(r, in.Signal)
			if err != nil {
				return err
			}
			if list = append(list, signal); m.Defers(signal) && in.Item != journal.ResumeItem {
				kept = append(kept, in.Item)
			} else {
				taken = append(taken, in.Item)
			}
		}
	}
	ready := m.Step(now, list...)
	ready.Drop, ready.Shelving.Items = append(ready.Drop, taken...), append(ready.Shelving.Items, kept...)
	return d.commitChange(r, &ready, answers, inputs, now)
}

// keptPerStep bounds the inputs of each step of takeKept.
const keptPerStep = 32

func isTimer(in input) bool {
	work, ok := in.(dueWork)
	return ok && work.State == journal.WorkTimer
}

// takeKept takes all that the run's last pause has kept, and reports whether there was any. The scheduler offers
// timers and inputs side by side, so a timer or the deadline would otherwise overtake outcomes that came before it.
// Those that the scheduler has offered too change nothing the second time.
func (d *Driver) takeKept(r *run) (took bool, _ error) {
	for until := r.machine.UnpausedAt(); r.machine != nil; took = true {
		rows, err := d.opts.Store.InputsUntil(d.alive, r.id, until, keptPerStep)
		var kept []input
		for i := range rows {
			if in := (dueWork{&rows[i]}); !needsOwnStep(in) {
				kept = append(kept, in)
			}
		}
		if err != nil || len(kept) == 0 {
			return took, err
		}
		if err := d.step(r, kept); err != nil {
			return took, err
		}
	}
	return took, nil
}

// commitChange is commit for a step that shows the run's code nothing new. The next step loads the run anew, and so
// finds its present code and the answers that were kept.
func (d *Driver) commitChange(
	r *run, ready *machine.Ready, answers []store.Answer, inputs []input, now time.Time,
) error {
	defer r.forget()
	if d.alive.Err() != nil {
		return journal.Stopping()
	}
	if err := d.completeNewRuns(r, ready, now); err != nil {
		return err
	}
	step := d.storeStep(r, ready, now)
	if r.machine.Paused() { // The journal has attempts in flight that need no node any more.
		step.Answers, step.InFlight = answers, len(r.requests)
		for _, in := range inputs {
			if ended, ok := in.(attemptEnded); ok && r.isOpen(ended.AttemptID) {
				step.InFlight--
			}
		}
		// A request may be left from before another node took the run over. Counting it in a run that only waits would
		// outlive this node, since a take-over looks only at those that are running.
		step.InFlight = min(step.InFlight, ready.InFlight)
		step.Owned = step.InFlight > 0
	}
	if err := d.persist(r, step); err != nil {
		return err
	}
	if d.act(r, ready, inputs, now); ready.Shelving != nil {
		d.opts.Cluster.WorkIsDue() // Other runs' work may have waited for its slots, or behind its rows.
	}
	return nil
}
