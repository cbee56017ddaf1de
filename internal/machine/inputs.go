package machine

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// Input is something that has happened to a run, with all that the run needs to know of it. It is one of the types in
// this file. An input whose effect the journal has already is ignored, so one may be given again after a load.
type Input interface{ isInput() }

type input struct{}

func (input) isInput() {}

// Advance only lets the run's code catch up, if it is behind. Other inputs do that first too, but for Cancel and Fail.
type Advance struct{ input }

// AttemptID names one attempt of a call.
type AttemptID struct {
	Call   string
	Number int
}

// AttemptEnded is the outcome of a request. It is ignored unless that is the call's attempt in flight.
type AttemptEnded struct {
	input
	AttemptID
	Outcome *journal.Outcome
	Breaker BreakerAnswer
}

// BreakerAnswer is what a task's breakers make of an outcome.
type BreakerAnswer struct {
	// Open says that a failure is to use no retry.
	Open bool
	// Successes is the task's count of them.
	Successes int64
}

// Begin gives a queued run its slot. It must be the step's last input, and leaves the machine Behind.
type Begin struct{ input }

// ParentGone is a parent's request to cancel a run that others share. The run goes on without that parent.
type ParentGone struct{ input }

// Resume must come first after a load. An attempt that the journal has in flight and that is not Alive was lost, and
// its call is sent again. That does not count as a failure of the call.
type Resume struct {
	input
	Alive map[AttemptID]bool
}

// CallDue starts the next attempt of a call that has reached the front of its queue, or fails one whose callback is
// overdue.
type CallDue struct {
	input
	Call string
	// ReachableSince is since when handlers have been able to call back. Their silence before that is not held against
	// them. The journal has no record of this, so each input about a callback brings it.
	ReachableSince time.Time
}

// CalledBack is what a handler reports after its request. A result ends the call, whichever attempt it comes from. An
// error counts only against the attempt that it names, and only while that is the call's present one.
type CalledBack struct {
	input
	Callback       *journal.Callback
	ReachableSince time.Time
}

// TimerDue is a timer or wait whose row has come due. A message beats a wait's timeout, and with neither it goes on.
type TimerDue struct {
	input
	Item string
	// Message is the oldest that the wait accepts, other than those that earlier inputs of the step bring, or nil.
	Message *journal.Message
}

// ChildChanged is the present state of a child, which is its last successor if it was continued.
type ChildChanged struct {
	input
	Link  *journal.Parent
	Child *journal.Run
	// Released says that the child is no longer to be awaited: others share it, or it has been deleted.
	Released bool
}

// RequestCancel lets the run's code clean up, and the run then ends cancelled. Attempts under way may still deliver,
// children are asked in the same way, and all else that is not shielded is rejected, now and from now on.
type RequestCancel struct {
	input
	Reason string
}

// Cancel ends the run at once, without running its code.
type Cancel struct {
	input
	Reason string
	// UnlessCancelling makes it do nothing to a run that is cleaning up.
	UnlessCancelling bool
}

// Fail ends the run with an error, without running its code.
type Fail struct {
	input
	Err *journal.Error
}

// SetPaused pauses the run or resumes it, and runs no code. It must be the only input of its step. Diverged is as in
// the event.
type SetPaused struct {
	input
	journal.SetPaused
	Diverged bool
}

// Unseen records its Input, and leaves it to a later step to show that to the run's code. So an outcome is not lost if
// the code kills the process. The machine must not be Behind, and this must be the step's last input.
type Unseen struct{ Input }

// Step decides what the inputs come to at the time now. How they are divided among steps does not change the journal.
func (m *Machine) Step(now time.Time, inputs ...Input) Ready {
	for _, in := range inputs {
		if m.ended() {
			break
		}
		if m.setTime(now); m.Paused() {
			m.takeWhilePaused(in)
		} else {
			m.take(in)
		}
		m.ready.Taken++
	}
	return m.flush()
}

// setTime keeps a journal's times in order even when the clock steps back, or differs between nodes.
func (m *Machine) setTime(now time.Time) {
	if m.now = now; now.Before(m.state.time) {
		m.now = m.state.time
	}
}

func (m *Machine) take(in Input) {
	switch in := in.(type) {
	case Advance:
		m.caughtUp(func() {})
	case AttemptEnded:
		m.caughtUp(func() { m.attemptEnded(&in) })
	case Begin:
		m.begin()
	case ParentGone:
		if parent := m.state.created.Parent; parent != nil {
			m.signal(parent.RunID, journal.ChildChanged{Parent: *parent, Released: true})
		}
	case Resume:
		m.resume(in.Alive)
	case CallDue:
		m.extendHeartbeat(in.Call, in.ReachableSince)
		m.caughtUp(func() { m.callDue(in.Call) })
	case CalledBack:
		m.extendHeartbeat(in.Callback.Identity, in.ReachableSince)
		m.caughtUp(func() { m.calledBack(in.Callback) })
	case TimerDue:
		if in.Item == journal.DeadlineItem && m.queued() {
			m.failIfLate()
		}
		m.caughtUp(func() { m.timerDue(in.Item, in.Message) })
	case ChildChanged:
		m.caughtUp(func() { m.childChanged(&in) })
	case RequestCancel:
		if m.queued() { // It has nothing to clean up.
			m.take(Cancel{Reason: in.Reason})
		}
		m.caughtUp(func() { m.requestCancel(journal.WorkflowCancelRequested{Reason: m.config.redactText(in.Reason)}) })
	case Cancel:
		if !in.UnlessCancelling || !m.Cancelling() {
			m.end(journal.WorkflowCancelled{Reason: m.config.redactText(in.Reason)}, journal.Value{}, false)
		}
	case Fail:
		m.fail(in.Err, "")
	case SetPaused:
		m.setPaused(&in)
	case Unseen:
		m.holdBack = true
		m.take(in.Input)
		m.holdBack = false
	}
}

// caughtUp calls apply once the run's code has seen all earlier events, and then starts the calls that it led to.
func (m *Machine) caughtUp(apply func()) {
	if m.ended() || m.queued() {
		return
	}
	if m.recallReleases(); m.behind {
		m.catchUp()
		m.startCalls()
	}
	if !m.ended() {
		apply()
		m.startCalls()
	}
}

// startCalls makes the first attempts of new calls, and gives the run its status.
func (m *Machine) startCalls() {
	for _, call := range m.startable {
		if m.state.isOpen(call) && !call.holdsSlot() && !call.held {
			m.attempt(call, false)
		}
	}
	m.startable = nil
	m.updateStatus()
}
