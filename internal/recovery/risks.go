package recovery

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// risk looks for a reason why a retry may count undone work as done, or repeat work that took effect.
func (d *Draft) risk(t *trial) string {
	if run := &d.history.Run; run.ContinuedAs != "" && d.Input == nil {
		return fmt.Sprintf("run %s went on to continue as a new run, whose work a retry would do again; "+
			"check what that did, then send force: true", run.ID)
	}
	return cmp.Or(d.riskOfUnreadable(), d.riskOfCompensation(t), d.riskOfAbandonedWork())
}

// isHarmless reports whether an op undoes nothing. A send only tells another run.
func (d *Draft) isHarmless(o *op) bool {
	return o.isSend() || slices.Contains(d.Retry.Harmless, o.Identity.Name)
}

func (d *Draft) riskOfUnreadable() string {
	for _, o := range d.history.ops {
		if o.unreadable && d.choice.redoes(o) && o.end >= d.Keep {
			return fmt.Sprintf("the handler of %s in run %s answered with a success that could not be read, so its work "+
				"is done, and a retry would send it again; mend the handler's answer, check that it drops a repeat of the "+
				"same key, then send force: true", o.name, d.history.Run.ID)
		}
	}
	return ""
}

// riskOfCompensation looks for calls and children that were made after what the retry undoes.
func (d *Draft) riskOfCompensation(t *trial) string {
	run, c := &d.history.Run, d.choice
	var names []string
	for _, o := range d.history.ops {
		if o.hasEffect() && c.afterUndone[o] && !d.isHarmless(o) && !d.madeAnyway(o, t) {
			names = append(names, o.name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	if run.Status == journal.Cancelled && run.Error != nil && c.cancel != never {
		return fmt.Sprintf("run %s was cancelled and failed to clean up, and a retry would take back the cancel, though "+
			"%s may have undone work that it would count as done. To finish the clean-up, send from: last_failure; to "+
			"take back the cancel, check what was undone, then send force: true", run.ID, list(names))
	}
	undone := "it was cancelled"
	if c.first != nil {
		undone = c.first.failure()
	}
	return fmt.Sprintf("after %s, run %s went on to %s, which may have undone work that a retry would count as done. "+
		"If it did, as a refund does, start a new run. If its task only ever tells someone, name it under harmless; "+
		"otherwise check what it did, then send force: true", undone, run.ID, list(names))
}

func (o *op) failure() string {
	if o.failed() {
		return o.name + " failed"
	}
	return o.name + " lost a race"
}

// madeAnyway reports whether the retry makes the same call before anything that it redoes has ended. Such a call was no
// reaction to a failure: it belongs to another branch.
func (d *Draft) madeAnyway(o *op, t *trial) bool {
	twin := d.twinOf[o]
	return t.scheduled[twin.Number] != nil && twin.HasInput(d.config.Values.Read(t.scheduled[twin.Number].Value))
}

// reaction is the first call or child that followed from a failure which the retry keeps.
type reaction struct{ failure, call *op }

func (d *Draft) reactionsToKeptFailures() (reactions []reaction) {
	failureBehind := map[int]*op{} // by event: the failure that it is, or follows from through timers and waits
	for _, o := range d.history.ops {
		failure := failureBehind[o.cause]
		switch {
		case failure == nil || areSiblings(o, failure, machine.InMap):
		case o.hasEffect() && !d.isHarmless(o):
			reactions = append(reactions, reaction{failure, o})
		default:
			failureBehind[o.end] = failure
		}
		if o.failedAt() != never && !d.choice.undone[o] {
			failureBehind[o.failedAt()] = o
		}
	}
	return reactions
}

// riskOfAbandonedWork looks for an unfinished call that the workflow may have given up, as a Promise.all does with
// its other branches once one fails. The retry would send it, though the reaction may have been a refund.
func (d *Draft) riskOfAbandonedWork() string {
	reactions := d.reactionsToKeptFailures()
	for _, o := range d.history.ops {
		if o.outcome != nil || o.end < d.Keep || !d.choice.redoes(o) || d.isHarmless(o) {
			continue
		}
		for _, r := range reactions {
			stillAwaited := areSiblings(o, r.failure, anyGroup...) && o.groupSettledBy != r.failure
			if o != r.failure && o.start < r.failure.failedAt() && !stillAwaited {
				return fmt.Sprintf("%s was still open in run %s when %s and the run went on to %s, which may have undone "+
					"what it was for, and a retry would do it again. If either is safe, name it under harmless; otherwise "+
					"check both, then send force: true or start a new run", o.name, d.history.Run.ID, r.failure.failure(),
					r.call.name)
			}
		}
	}
	return ""
}

// whyFutile says why a retry could only end as its source did.
func (d *Draft) whyFutile(review *Review) string {
	why := fmt.Sprintf("a retry of run %s could only end the same way again", d.history.Run.ID)
	if len(review.Children) > 0 {
		return fmt.Sprintf("%s, as its child %s would; retry that child first, with a mended code_version",
			why, review.Children[0].RunID)
	}
	if reactions := d.reactionsToKeptFailures(); len(reactions) > 0 {
		last := reactions[len(reactions)-1]
		why += fmt.Sprintf(", since after %s it went on to %s, which may have undone earlier work",
			last.failure.failure(), last.call.name)
	}
	return why + "; give it a mended code_version, or go back to a failure that it got past with from: last_failure " +
		"or first_failure"
}
