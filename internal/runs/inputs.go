package runs

import (
	"cmp"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// input is what a run's mailbox holds. This file makes a machine.Input of each, and reads what that needs.
type input interface{ isInput() }

type (
	// dueWork is a row of the scheduler table.
	dueWork struct{ *store.DueWork }
	// attemptEnded is the outcome of a request.
	attemptEnded struct {
		machine.AttemptID
		outcome *journal.Outcome
		// answeredAt is on the real clock. It is zero for an outcome that comes from the store.
		answeredAt time.Time
	}
	// attemptLost is a request with no outcome, because the lease ran out before it was sent or answered.
	attemptLost struct{ machine.AttemptID }
	// checkAttempts only makes the run look for attempts that the journal has and nobody has sent.
	checkAttempts struct{}
)

func (*createInput) isInput()  {}
func (dueWork) isInput()       {}
func (attemptEnded) isInput()  {}
func (attemptLost) isInput()   {}
func (checkAttempts) isInput() {}

// cancels reports whether an input is a cancel that runs no code. See surelyEnds for whether it ends the run.
func cancels(in input) bool {
	work, ok := in.(dueWork)
	if !ok {
		return false
	}
	cancel, ok := work.Signal.(journal.Cancel)
	return ok && !cancel.Graceful
}

// surelyEnds reports whether one of a step's inputs is a cancel that the run cannot outlive. A shared run outlives its
// parent's. One that is cleaning up, as an earlier input may make it, outlives a cancel that spares that.
func (r *run) surelyEnds(inputs []input, i int) bool {
	return cancels(inputs[i]) && !r.machine.Run().Shared &&
		(!sparesCleanUp(inputs[i]) || i == 0 && !r.machine.Cancelling())
}

func sparesCleanUp(in input) bool {
	work, ok := in.(dueWork)
	if !ok {
		return false
	}
	cancel, _ := work.Signal.(journal.Cancel)
	return cancel.UnlessCancelling
}

// isFromLane reports whether an input is a call or a run that has reached the front of its lane.
func isFromLane(in input) bool {
	work, ok := in.(dueWork)
	return ok && (work.State == journal.WorkDue || work.State == journal.WorkQueued)
}

// stepInputs is the inputs of one step, as the machine takes them.
type stepInputs struct {
	list []machine.Input
	// rows has, for each of list, the row of the scheduler table to drop once it is taken, or "".
	rows []string
	// messages has the positions of those that the inputs bring.
	messages map[int64]bool
	// These are for breakers. hasFailure says that an input may open one.
	reports    []flow.Report
	lanes      map[journal.Lane]*flow.Lanes
	hasFailure bool
}

func (s *stepInputs) add(in machine.Input, row string) {
	s.list, s.rows = append(s.list, in), append(s.rows, row)
}

// gather reads what the inputs need.
func (d *Driver) gather(r *run, inputs []input, now time.Time) (s stepInputs, err error) {
	s.hasFailure = slices.ContainsFunc(inputs, isOutage)
	begins := false
	if !r.resumed && (!cancels(inputs[0]) || !r.surelyEnds(inputs, 0) && len(inputs) > 1) {
		s.add(machine.Resume{Alive: r.attemptsAccountedFor()}, "")
		r.resumed = true
	}
	for i, in := range inputs {
		switch in := in.(type) {
		case attemptEnded:
			ended := machine.AttemptEnded{AttemptID: in.AttemptID, Outcome: in.outcome}
			ended.Breaker, err = d.report(r, in, &s, now)
			if r.isOpen(in.AttemptID) || r.machine.IsOpen(in.Call) {
				s.add(ended, "")
			} else { // A fault may have stored the answer to a call that was over by then.
				s.add(ended, in.Call)
			}
		case dueWork:
			if in.State != journal.WorkQueued {
				err = d.gatherWork(r, in.DueWork, &s)
			} else if in.Version == r.version { // If not, a start may have put it off or replaced it since.
				begins = true
			}
		}
		if err != nil || r.surelyEnds(inputs, i) {
			return s, err
		}
	}
	if begins {
		s.add(machine.Begin{}, "")
	}
	return s, err
}

func (d *Driver) gatherWork(r *run, work *store.DueWork, s *stepInputs) (err error) {
	switch work.State {
	case journal.WorkInput:
		in, err := d.readSignal(r, work.Signal)
		if work.Item == journal.AdvanceItem { // That row is the machine's to drop.
			s.add(in, "")
		} else {
			s.add(in, work.Item)
		}
		return err
	case journal.WorkTimer:
		in := machine.TimerDue{Item: work.Item}
		if wait := r.machine.Awaited(work.Item); wait != nil {
			in.Message, err = d.opts.Store.NextMessage(d.alive, r.id, wait, s.messages)
		}
		if s.add(in, ""); in.Message != nil {
			if s.messages == nil {
				s.messages = map[int64]bool{}
			}
			s.messages[in.Message.Position] = true
		}
		return err
	case journal.WorkCallback:
		// A result or heartbeat that is stored beats the timeout. This row is offered again after it.
		if undelivered, err := d.opts.Store.Undelivered(d.alive, r.id, ""); err != nil || undelivered {
			return err
		}
	}
	s.add(machine.CallDue{Call: work.Item, ReachableSince: r.fence.lease.Since}, "")
	return nil
}

var errUnknownSignal = journal.Refuse(journal.Unavailable, journal.NodeFaultError,
	"the run has an input that is damaged, or that only a newer node knows")

func (d *Driver) readSignal(r *run, signal journal.Signal) (in machine.Input, err error) {
	switch signal := signal.(type) {
	case journal.Advance:
		return machine.Advance{}, nil
	case journal.Cancel:
		if signal.FromParent && r.machine.Run().Shared {
			return machine.ParentGone{}, nil
		} else if signal.Graceful {
			return machine.RequestCancel{Reason: signal.Reason}, nil
		}
		return machine.Cancel{Reason: signal.Reason, UnlessCancelling: signal.UnlessCancelling}, nil
	case journal.Callback:
		if signal.Blob != "" {
			signal.Result, err = d.opts.Store.Value(d.alive, &journal.Ref{Hash: signal.Blob, RunID: r.id})
		}
		return machine.CalledBack{Callback: &signal, ReachableSince: r.fence.lease.Since}, err
	case journal.ChildChanged:
		child, err := d.opts.Store.Latest(d.alive, cmp.Or(signal.EndedAs, signal.ChildRunID))
		switch gone := journal.Refused(err, journal.NotFound); {
		case signal.Released, gone && signal.EndedAs != "":
			return machine.ChildChanged{Link: &signal.Parent, Released: true}, nil
		case gone:
			return machine.Advance{}, nil // A run's own child is deleted only after it has been heard, so this signal is old.
		}
		if err == nil && child.Result.Data == nil && child.Result.Ref != nil && child.Result.Ref.Hash == "" {
			_, err = d.opts.Store.Value(d.alive, child.Result.Ref) // It is damaged, and this says so.
		}
		return machine.ChildChanged{Link: &signal.Parent, Child: &child}, err
	}
	return nil, errUnknownSignal
}

// discardSignals drops the inputs that reached a run after its end. A parent's cancel goes on to the run's successor.
func (d *Driver) discardSignals(r *run, state *store.State, inputs []input) (err error) {
	step := &store.Step{
		Change: journal.Change{RunID: r.id}, Version: state.Version, Revision: r.fence.revision, LastSeq: state.LastSeq,
		Now: d.opts.Clock.Now(),
	}
	for _, in := range inputs {
		work, ok := in.(dueWork)
		if !ok || work.Signal == nil {
			continue
		}
		switch signal := work.Signal.(type) {
		case journal.UnknownSignal:
			err = errUnknownSignal // A newer node may have to pass it on, as this one does a cancel.
			continue
		case journal.Cancel:
			if signal.FromParent && state.Run.ContinuedAs != "" {
				step.Signals = append(step.Signals, journal.AddressedSignal{To: state.Chain, Signal: signal})
			}
		}
		step.Drop = append(step.Drop, work.Item)
	}
	if len(step.Drop) > 0 {
		if err := d.opts.Store.Commit(step); err != nil {
			return err
		}
		d.setAlarm(&step.Change, step.Now)
	}
	return err
}
