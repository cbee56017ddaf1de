package recovery

import (
	"cmp"
	"maps"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// From chooses the cut of a retry. Its zero value goes on from where the run stopped.
type From string

// The other cuts.
const (
	FromFirstFailure From = "first_failure" // every failure is undone
	FromLastFailure  From = "last_failure"  // if that was in the clean-up of a graceful cancel, the cancel stays
	FromEnd          From = "end"           // nothing is undone, not even a graceful cancel
)

// choice is what a retry undoes of its source, and what follows from that.
type choice struct {
	// keep is how many events to copy. shorter is a second cut to try, which also leaves out the scheduling of the
	// calls that are redone, since other code may not make them.
	keep, shorter int
	// first is the first op whose failure is undone, if any is.
	first *op
	// cancel is the cancel that is undone, or never.
	cancel int
	// undone has the ops whose failures are undone, and undoneAt the indexes of the events where they failed.
	undone   map[*op]bool
	undoneAt map[int]bool
	// afterUndone has the ops that were made after something that is undone, other than for another item of its map.
	// They may have compensated for it. causedByUndone has those of them that follow from it by cause and effect.
	afterUndone, causedByUndone map[*op]bool
	// stopped says that what is undone is what stopped the run. All that it caused was then on the path of failure.
	stopped bool
}

// choose is a pure function of a history that has been rehearsed.
func choose(h *history, from From) *choice {
	c := &choice{
		cancel: h.cancel, undone: map[*op]bool{}, undoneAt: map[int]bool{}, afterUndone: map[*op]bool{},
		causedByUndone: map[*op]bool{}, stopped: from == "" && h.Run.Status != journal.Completed,
	}
	// A call that a cancel rejected has not failed by itself.
	failures := inOrderOfFailure(h.ops, func(o *op) bool {
		return o.failedAt() < h.cancel || o.failed() && o.settled.Error.Type != journal.CancelledError
	})
	switch last := failures[max(0, len(failures)-1):]; from {
	case FromEnd:
		c.cancel = never
	case FromFirstFailure:
		for _, o := range failures {
			c.undo(o)
		}
	case FromLastFailure:
		c.undoWithSiblings(h, last, failures)
		if len(last) > 0 && last[0].failedAt() > h.cancel {
			c.cancel = never // It is the clean-up that is to go on.
		}
	default:
		c.undoWithSiblings(h, h.stoppedBy(failures), failures)
	}
	for _, o := range h.ops {
		if at := o.failedAt(); at >= c.cancel && at != never {
			c.undo(o)
		}
	}
	c.findWhatFollowed(h)
	c.findCut(h)
	return c
}

// inOrderOfFailure lists the ops that pass a test, in the order in which the workflow learned of their failures.
func inOrderOfFailure(ops []*op, pass func(*op) bool) []*op {
	ops = slices.DeleteFunc(slices.Clone(ops), func(o *op) bool { return !pass(o) })
	slices.SortStableFunc(ops, func(a, b *op) int { return a.failedAt() - b.failedAt() })
	return ops
}

func (c *choice) undo(o *op) { c.undone[o], c.undoneAt[o.failedAt()] = true, true }

// stoppedBy gives the ops at which the run stopped. The default cut is before them.
func (h *history) stoppedBy(failures []*op) []*op {
	where := func(is func(*op) bool) []*op {
		return slices.DeleteFunc(slices.Clone(h.ops), func(o *op) bool { return !is(o) })
	}
	isUnreadable := func(o *op) bool { return o.unreadable && o.outcome == nil }
	switch cause := h.cause(); {
	case h.cancel != never:
		return where(func(o *op) bool { return o.hasEffect() && o.start < h.cancel && o.end >= h.cancel && !o.Lost })
	case h.Run.Status == journal.Completed:
		if first := slices.IndexFunc(failures, (*op).failed); first >= 0 {
			return failures[first : first+1]
		}
	case slices.ContainsFunc(h.ops, isUnreadable):
		return where(isUnreadable)
	case cause != "":
		return where(func(o *op) bool { return o.name == cause })
	case len(failures) > 0 && !h.rehearsed.Asking:
		last := failures[len(failures)-1]
		if len(where(func(o *op) bool { return o.start > last.failedAt() && !areSiblings(o, last, anyGroup...) })) == 0 {
			return []*op{last}
		}
	}
	return nil
}

// cause is the identity of the op whose error failed the run, or "". The first release recorded it only for an error
// that was thrown as it came, and not as a cause.
func (h *history) cause() string {
	return cmp.Or(causeOfEnd(h.Events), h.rehearsed.Cause)
}

// undoWithSiblings undoes the failures of some ops, and those in other branches of their maps and joins, unless such a
// branch handled its failure.
func (c *choice) undoWithSiblings(h *history, ops, failures []*op) {
	var chosen branchCounts
	// By group: the chosen failure was itself caught in its branch. The code then catches errors only to collect them,
	// so a catch in a sibling does not show that its failure was handled.
	catchesInBranch := map[int]bool{}
	for _, o := range ops {
		chosen.add(o, anyGroup...)
		if o.failedAt() == never {
			continue
		}
		c.undo(o)
		for _, branch := range o.Branches {
			catchesInBranch[branch.Group] = !branch.Rejected
		}
	}
	ledTo := map[int][]*op{}
	for _, o := range h.ops {
		ledTo[o.cause] = append(ledTo[o.cause], o)
	}
	handled := func(o *op, branch machine.Branch) bool {
		wentOn := slices.ContainsFunc(ledTo[o.failedAt()], func(next *op) bool {
			return next.isIn(branch) && !areSiblings(next, o, machine.InMap)
		})
		return wentOn || !branch.Rejected && !catchesInBranch[branch.Group]
	}
	for _, o := range failures {
		unhandledSibling := func(b machine.Branch) bool { return chosen.inSiblings(b) > 0 && !handled(o, b) }
		if slices.ContainsFunc(o.Branches, unhandledSibling) {
			c.undo(o)
		}
	}
}

func (c *choice) findWhatFollowed(h *history) {
	undone := inOrderOfFailure(h.ops, func(o *op) bool { return c.undone[o] })
	if len(undone) > 0 && undone[0].failedAt() < c.cancel {
		c.first = undone[0]
	}
	var soFar branchCounts
	caused := maps.Clone(c.undoneAt) // the events that are undone, and the outcomes of the ops that they led to
	caused[c.cancel] = true
	for _, o := range h.ops {
		for ; len(undone) > 0 && undone[0].failedAt() < o.start; undone = undone[1:] {
			soFar.add(undone[0], machine.InMap)
		}
		if o.start < c.cancel && soFar.allInOtherItems(o) {
			continue
		}
		c.afterUndone[o] = true
		if caused[o.cause] {
			c.causedByUndone[o], caused[o.end] = true, true
		}
	}
}

// findCut keeps as much as it can, since copied events replay with the times and values that they had. Only where
// nothing else happened since they were scheduled does it leave out the failed calls altogether.
func (c *choice) findCut(h *history) {
	c.keep = min(len(h.Events)-1, c.cancel)
	if c.first != nil {
		c.keep = c.first.failedAt()
	}
	firstUndone := c.keep
	c.shorter = c.keep
	for _, o := range h.ops {
		if c.undone[o] {
			firstUndone = min(firstUndone, o.start)
		}
		if c.redoes(o) && o.end >= c.keep {
			c.shorter = min(c.shorter, o.start)
		}
	}
	if c.first != nil && !slices.ContainsFunc(h.Events[firstUndone:c.keep], func(e journal.Event) bool {
		return journal.Is[journal.Settling](e) || journal.Is[journal.RunForked](e)
	}) {
		c.keep = firstUndone
	}
}

// redoes reports whether a call or child that comes after the cut is done again: its failure is undone, or it never
// ended and is still wanted. One that lost a race is wanted again if the event that ended the race is undone.
func (c *choice) redoes(o *op) bool {
	if !o.hasEffect() || o.completed() {
		return false
	}
	return c.undone[o] || o.outcome == nil && (o.lostAt == never || o.lostAt >= c.cancel || c.undoneAt[o.lostAt])
}
