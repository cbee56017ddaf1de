package machine

import (
	"fmt"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// maxRejections ends a cancelled run whose code answers each rejection by asking again. Rejections add no event, so the
// limit on events would never stop it.
const maxRejections = 250_000

// RequestCancel lets the run's code clean up, and the run then ends cancelled. Attempts under way may still deliver,
// children are asked in the same way, and all else that is not shielded is rejected, now and from now on.
func (m *Machine) RequestCancel(reason string, now time.Time) {
	m.input(now, func() {
		if m.state.cancel != nil {
			return
		}
		reason = m.config.redactText(reason)
		p := &journal.Payload{Reason: &reason}
		var rejected []*op
		for _, o := range m.state.inOrder() {
			switch {
			case o.shield || o.holdsSlot() || o.lost: // Only sending a lost attempt again can tell what it did.
			case o.kind == journal.KindChild:
				m.cancelChild(o, fmt.Sprintf("its parent, run %s, is being cancelled", m.run.ID), true)
			default:
				p.Interrupted, rejected = append(p.Interrupted, o.name), append(rejected, o)
			}
		}
		if m.record(journal.WorkflowCancelRequested, p, nil) {
			for _, o := range rejected {
				m.touch(o)
			}
			m.settled()
		}
	})
}

func (m *Machine) cancelChild(child *op, reason string, graceful bool) {
	m.step.Signals = append(m.step.Signals, journal.Signal{
		To: child.childRunID, Cancel: &journal.Cancel{Reason: reason, Graceful: graceful, FromParent: true},
	})
}

// lingers reports whether a cancelled run whose code has ended still has a call or child to see through. The first
// rejection ends a Promise.all, and must not cut short the charge or the refund beside it.
func (m *Machine) lingers() bool { return m.state.cancel != nil && m.state.working > 0 }

// warnUnheard tells of the effects that the run's code had no chance to undo.
func (m *Machine) warnUnheard() {
	for _, id := range m.replay.unheard {
		if len(m.run.Warnings) < maxWarnings {
			m.warn(journal.WarnAbandonedCall, id.Name, func() string {
				return fmt.Sprintf("%s completed after the workflow's code had ended, so nothing undid it; await it, with "+
					"Promise.allSettled, before a CancelledError ends the workflow", id)
			})
		}
	}
}

// endCancelled ends a run that was asked to. err is what kept it from cleaning up, if anything did.
func (m *Machine) endCancelled(err *journal.Error) {
	if err != nil && err.Type != journal.CancelledError {
		m.run.Error = err
	}
	p := &journal.Payload{Reason: m.state.cancel.Reason, Error: m.run.Error}
	m.close(journal.Cancelled, journal.WorkflowCancelled, p, nil, true)
}

func cancelled() *journal.Error {
	return journal.Errorf(journal.CancelledError, "the run is being cancelled; to clean up, call with {shield: true}")
}

// reject queues a command's rejection, which needs no event: the request to cancel implies it.
func (r *replay) reject(a *ask) {
	err := cancelled()
	r.rejections++
	r.instant = append(r.instant,
		script.Outcome{ID: a.ID, Failure: &script.Failure{Type: err.Type, Message: err.Message, Cancelled: true}})
}

func (r *replay) cancel(e *journal.Event) *journal.Error {
	// Whatever the code had asked for was scheduled before this event, or it would escape the rejection.
	if len(r.asked) > 0 && r.end == nil {
		return r.diverged(e)
	}
	r.cancelling, r.pinnedTurn = true, r.turn
	for _, name := range e.Payload.Interrupted {
		a := r.scheduled[name]
		if a == nil {
			return r.diverged(e)
		}
		delete(r.scheduled, name)
		r.reject(a)
	}
	return nil
}
