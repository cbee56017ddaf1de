package machine

import (
	"fmt"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// Rejections add no event, so the limit on events would never stop code that answers each one by asking again.
const (
	// maxRejectionsInARow is how many requests of one line of cause and effect are rejected. The next never settles.
	maxRejectionsInARow = 10_000
	// maxRejections does the same for all of a run's code together, which may branch at each one.
	maxRejections = 250_000
	// loudRejections is how many rounds of such a loop are logged.
	loudRejections = 100
)

// Cancelling reports whether the run has begun to clean up.
func (m *Machine) Cancelling() bool { return m.state.cancel != nil }

func (m *Machine) requestCancel(request journal.WorkflowCancelRequested) {
	if m.state.cancel != nil {
		return
	}
	if m.state.created.EngineVersion < EngineVersion {
		request.EngineVersion = EngineVersion
	}
	var rejected []*op
	for _, o := range m.state.inOrder() {
		switch {
		case o.shield || o.holdsSlot() || o.lost: // Only sending a lost attempt again can tell what it did.
		case o.kind == journal.KindChild && !o.joined:
			m.cancelChild(o, fmt.Sprintf("its parent, run %s, is being cancelled", m.run.ID), true)
		default:
			request.Interrupted, rejected = append(request.Interrupted, o.name), append(rejected, o)
		}
	}
	if m.note(request) {
		for _, o := range rejected {
			m.touch(o)
		}
		m.settled()
	}
}

func (m *Machine) cancelChild(child *op, reason string, graceful bool) {
	if !child.joined && child.childRunID != "" {
		m.signal(child.childRunID, journal.Cancel{Reason: reason, Graceful: graceful, FromParent: true})
	}
}

// awaitingCleanup reports whether a cancelled run whose script has ended, as it does at a limit, still has a call or
// child to wait for.
func (m *Machine) awaitingCleanup() bool { return m.state.cancel != nil && m.state.working > 0 }

// warnOfCleanup tells of what a cancelled run's code did not get to deal with.
func (m *Machine) warnOfCleanup(end *script.End) {
	r := &m.replay
	if r.stoppedAt != nil {
		m.warnDropped(fmt.Sprintf("code went on asking after %d rejections, so it was stopped%s; let a CancelledError "+
			"end its loop", maxRejectionsInARow, *r.stoppedAt))
	}
	if end.Unreached && r.stoppedAt == nil {
		m.warnDropped("the cancel did not reach the promise that the workflow's function awaits, so no catch or finally " +
			"around it ran; await ctx.waitForEvent instead")
	}
	for _, id := range r.completedAfterEnd {
		if len(m.run.Warnings) < maxWarnings {
			m.warn(journal.WarnAbandonedCall, id.Name, func() string {
				return fmt.Sprintf("%s completed after the workflow's code had ended, so nothing undid it; await it, with "+
					"Promise.allSettled, before a CancelledError ends the workflow", id)
			})
		}
	}
	for _, id := range r.failedLate {
		if (end.Error == nil || end.Error.Type == journal.CancelledError) && len(m.run.Warnings) < maxWarnings {
			m.warn(journal.WarnFailedCleanup, id.Name, func() string {
				return fmt.Sprintf("%s was shielded, and failed after the workflow's function had ended; check whether "+
					"its work is still to be done", id)
			})
		}
	}
}

// endCancelled ends a run that was asked to. err is what kept it from cleaning up, if anything did.
func (m *Machine) endCancelled(err *journal.Error) {
	if err != nil && err.Type != journal.CancelledError {
		m.run.Error = err
	}
	if m.state.cancel.Deadline {
		m.run.Error = deadlineExceeded(m.run.Error)
		m.endFailed("", true)
		return
	}
	last := journal.WorkflowCancelled{Reason: m.state.cancel.Reason, Error: m.run.Error}
	if last.Error != nil {
		last.HandlerRunID = m.startFailureHandler(journal.Cancelled)
	}
	m.end(last, journal.Value{}, true)
}

func cancelled() *journal.Error {
	return journal.Errorf(journal.CancelledError, "the run is being cancelled; to clean up, call with {shield: true}")
}

// reject queues a command's rejection, which needs no event: the request to cancel implies it. Past the bounds on
// rejections it drops the command instead, which stops the code that awaits it and no other.
func (r *replay) reject(a *command) {
	if r.rejections++; r.rejections > maxRejections || a.rejectionsBefore >= maxRejectionsInARow && !r.endsWithFunction {
		if r.stoppedAt == nil {
			r.stoppedAt = new("")
			if place := r.script.Where(a.ID); place != "" {
				r.stoppedAt = new(" at " + place)
			}
		}
		delete(r.byID, a.ID)
		r.script.Drop(a.ID)
		return
	}
	err := cancelled()
	if a.rejected = true; !r.cancelling {
		err.Message = "the workflow's function has ended, so an event's handler cannot sleep or wait"
	}
	r.instant = append(r.instant,
		script.Outcome{ID: a.ID, Failure: &script.Failure{Type: err.Type, Message: err.Message, Cancelled: true}})
}

// rejectionsThrough counts the rejections in a row that lead through a command to the next. The next item of a map does
// not follow from the last, and a map cannot go on for ever.
func (a *command) rejectionsThrough(next *script.Command) int {
	switch {
	case a == nil:
		return 0
	case !a.rejected, a.Map != nil && next.Map != nil && *a.Map == *next.Map && a.Item != next.Item:
		return a.rejectionsBefore
	}
	return a.rejectionsBefore + 1
}

func (r *replay) cancel(e *journal.Event, request journal.WorkflowCancelRequested) *journal.Error {
	// Whatever the code had asked for was scheduled before this event, or it would escape the rejection.
	if len(r.asked) > 0 && r.end == nil {
		return r.diverged(e)
	}
	r.cancelling, r.pinnedTurn = true, r.turn
	r.endsWithFunction = max(r.engine, request.EngineVersion) == 1
	for _, name := range request.Interrupted {
		a := r.scheduled[name]
		if a == nil {
			return r.diverged(e)
		}
		delete(r.scheduled, name)
		r.reject(a)
	}
	return nil
}
