package recovery

import (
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
	// keep is how many events to copy. earlier is a shorter copy, for code that does not make the calls that are redone.
	keep, earlier int
	// before is the first op whose failure is undone, if any is.
	before *op
	// cancel is the cancel that is undone, or none.
	cancel int
	// undone has the ops whose failures are undone, and undoneAt the places of those failures.
	undone   map[*op]bool
	undoneAt map[int]bool
	// later has the calls and children that were made after something that is undone, other than for another item of
	// its map. They may have compensated for it.
	later map[*op]bool
}

// choose is a pure function of a history that has been rehearsed.
func choose(h *history, from From) *choice {
	c := &choice{cancel: h.cancel, undone: map[*op]bool{}, undoneAt: map[int]bool{}, later: map[*op]bool{}}
	failures := inOrderOfFailure(h.ops, func(o *op) bool {
		return o.failedAt() < h.cancel || o.failed() && o.outcome.Payload.Error.Type != journal.CancelledError
	})
	switch last := failures[max(0, len(failures)-1):]; from {
	case FromEnd:
		c.cancel = none
	case FromFirstFailure:
		for _, o := range failures {
			c.undo(o)
		}
	case FromLastFailure:
		if c.undoWithSiblings(h, last, failures); len(last) > 0 && last[0].failedAt() > h.cancel {
			c.cancel = none // It is the clean-up that is to go on.
		}
	default:
		c.undoWithSiblings(h, h.stoppedBy(failures), failures)
	}
	for _, o := range h.ops {
		if at := o.failedAt(); at >= c.cancel && at != none {
			c.undo(o)
		}
	}
	c.findLater(h)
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
	case h.cancel != none:
		return where(func(o *op) bool { return o.works() && o.start < h.cancel && o.end >= h.cancel && !o.Lost })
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
		if len(where(func(o *op) bool { return o.start > last.failedAt() && !apart(o, last, anyGroup...) })) == 0 {
			return []*op{last}
		}
	}
	return nil
}

// cause is the identity of the op whose error failed the run, or "". The first release recorded it only for an error
// that was thrown as it came, and not as a cause.
func (h *history) cause() string {
	if last := &h.Events[len(h.Events)-1]; last.Type == journal.WorkflowFailed && last.Payload.Identity != "" {
		return last.Payload.Identity
	}
	return h.rehearsed.Cause
}

// undoWithSiblings undoes the failures of some ops, and those in other branches of their maps and joins, unless such a
// branch went on to something else.
func (c *choice) undoWithSiblings(h *history, ops, failures []*op) {
	var chosen tally
	for _, o := range ops {
		if chosen.add(o, anyGroup...); o.failedAt() != none {
			c.undo(o)
		}
	}
	ledTo := map[int][]*op{}
	for _, o := range h.ops {
		ledTo[o.turn] = append(ledTo[o.turn], o)
	}
	for _, o := range failures {
		if slices.ContainsFunc(o.Places, func(place machine.Place) bool {
			return chosen.beside(place) > 0 && !slices.ContainsFunc(ledTo[o.failedAt()], func(next *op) bool {
				return next.isIn(place) && !apart(next, o, machine.InMap)
			})
		}) {
			c.undo(o)
		}
	}
}

func (c *choice) findLater(h *history) {
	undone := inOrderOfFailure(h.ops, func(o *op) bool { return c.undone[o] })
	if len(undone) > 0 && undone[0].failedAt() < c.cancel {
		c.before = undone[0]
	}
	var earlier tally
	for _, o := range h.ops {
		for ; len(undone) > 0 && undone[0].failedAt() < o.start; undone = undone[1:] {
			earlier.add(undone[0], machine.InMap)
		}
		if o.works() && (o.start > c.cancel || !earlier.allBeside(o)) {
			c.later[o] = true
		}
	}
}

// findCut keeps as much as it can, since copied events replay with the times and values that they had. Only where
// nothing else happened since they were scheduled does it leave out the failed calls altogether.
func (c *choice) findCut(h *history) {
	c.keep = min(len(h.Events)-1, c.cancel)
	if c.before != nil {
		c.keep = c.before.failedAt()
	}
	firstUndone := c.keep
	c.earlier = c.keep
	for _, o := range h.ops {
		if c.undone[o] {
			firstUndone = min(firstUndone, o.start)
		}
		if c.redoes(o) && o.end >= c.keep {
			c.earlier = min(c.earlier, o.start)
		}
	}
	if c.before != nil && !slices.ContainsFunc(h.Events[firstUndone:c.keep], func(e journal.Event) bool {
		return e.Type.Settles() || e.Type == journal.RunForked
	}) {
		c.keep = firstUndone
	}
}

// redoes reports whether a call or child that comes after the cut is done again: its failure is undone, or it never
// ended and is still wanted. A loser is wanted again if what beat it is undone.
func (c *choice) redoes(o *op) bool {
	if !o.works() || o.completed() {
		return false
	}
	return c.undone[o] || o.outcome == nil && (o.lostAt == none || o.lostAt >= c.cancel || c.undoneAt[o.lostAt])
}
