// Package recovery makes a new run from one that has ended: a fork, which the user cuts, or a retry, which goes on from
// where the run stopped.
//
// A request goes through these steps, of which only the first and the last touch the store:
//
//	Sources    reads the Source
//	history    lists what its code asked for, and in which maps, joins and races
//	choice     says what a retry undoes, and so where it cuts
//	Draft      copies the journal up to the cut, and carries the rest over as twins
//	Review     tries the draft's first step, and gives the Plan and any doubt about it
//	Service    refuses the draft, or has the engine store it
package recovery

import (
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// Source is the run that a fork copies.
type Source struct {
	Run    journal.Run
	Events []journal.Event
	Twins  []journal.Twin
	// Code is the run's own. Only a retry needs it.
	Code machine.Code
}

// history is a journal as a list of what its code asked for. It refers to events by their indexes.
type history struct {
	*Source
	ops []*op
	// cancel is where the run was asked to stop, or none.
	cancel int
	// rehearsed is what the source's own code did with the journal, if that was tried.
	rehearsed *machine.Rehearsed
	// replays says that the code is known to agree with the journal.
	replays bool
}

// none is the index of something that never happened. It comes after every other.
const none = int(^uint(0) >> 1)

// op is one call, child, timer or wait.
type op struct {
	name string
	// Request has only its Identity unless the history was rehearsed.
	machine.Request
	// event is its latest scheduling: a fork schedules its unfinished timers, waits and children anew.
	event *journal.Event
	// start is its first scheduling, and cause the outcome or cancel after which the code asked for it.
	start, cause int
	// end is where it stopped being open, and outcome the event there if that settled it.
	end     int
	outcome *journal.Event
	// lostAt is where it lost a race, or none. timedOut says that it lost to a timer, and never completed.
	lostAt   int
	timedOut bool
	// leftBy is the op whose outcome settled a join or race without it, if one did.
	leftBy *op
	// sent says that a request went out for it, here or in an earlier run. unreadable says that the last one was
	// answered with a success that could not be read.
	sent, unreadable bool
}

func (o *op) isCall() bool  { return o.Identity.Kind == journal.KindCall }
func (o *op) isChild() bool { return o.Identity.Kind == journal.KindChild }

// hasEffect reports whether it is a call or a child.
func (o *op) hasEffect() bool { return o.isCall() || o.isChild() }

func (o *op) failed() bool    { return o.outcome != nil && o.outcome.Payload.Error != nil }
func (o *op) completed() bool { return o.outcome != nil && !o.failed() || o.event.Payload.Detached }

// failedAt is where the workflow learned that it would get no result from the op, or none.
func (o *op) failedAt() int {
	switch {
	case o.failed():
		return min(o.end, o.lostAt)
	case o.timedOut:
		return o.lostAt
	}
	return none
}

func readHistory(source *Source) *history {
	h := &history{Source: source, cancel: none}
	byName, cause := map[string]*op{}, 0
	for i := range source.Events {
		e := &source.Events[i]
		p := &e.Payload
		o := byName[p.Identity]
		switch {
		case e.Type.Schedules():
			if o == nil {
				o = &op{name: p.Identity, start: i, cause: cause, lostAt: none}
				byName[o.name], h.ops = o, append(h.ops, o)
			}
			o.Identity, o.event, o.end = identityOf(e), e, len(source.Events)-1
			if p.Detached {
				o.end = i
			}
			o.sent = o.isCall() && p.Twin != 0 && p.IdempotencyKey != o.Identity.CallKey(source.Run.ID) &&
				(p.Twin > len(source.Twins) || !source.Twins[p.Twin-1].Unsent)
		case e.Type.Settles():
			o.end, o.outcome, o.sent, cause = i, e, o.sent || p.Reused, i
		case e.Type == journal.TaskAttemptStarted:
			o.sent, o.unreadable = true, false
		case e.Type == journal.TaskAttemptFailed:
			o.unreadable = p.Unreadable()
		case e.Type == journal.WorkflowCancelRequested:
			h.cancel, cause = i, i
			endAll(byName, p.Interrupted, i)
		case e.Type == journal.WorkAbandoned:
			endAll(byName, p.Interrupted, i)
		case e.Type == journal.WorkflowCancelled:
			h.cancel = min(h.cancel, i)
		}
	}
	return h
}

func endAll(byName map[string]*op, names []string, at int) {
	for _, name := range names {
		if o := byName[name]; o != nil {
			o.end = at
		}
	}
}

// identityOf leaves out the ordinal of a timer or wait, which only the code can tell.
func identityOf(e *journal.Event) journal.Identity {
	switch e.Type {
	case journal.TimerCreated:
		return journal.Identity{Kind: journal.KindTimer, Ordinal: -1}
	case journal.EventWaitStarted:
		return journal.Identity{Kind: journal.KindWait, Name: e.Payload.EventType, Ordinal: -1}
	default:
		return e.Payload.CallIdentity()
	}
}

// rehearse replays the journal under its own code, which alone knows the joins and races that each op was in. A
// retry under other code also needs the inputs that it gave.
func (h *history) rehearse(config *machine.Config, sameCode bool) {
	h.rehearsed = &machine.Rehearsed{}
	if len(h.ops) == 0 || h.Code.Missing != nil {
		return
	}
	if h.replays = sameCode && h.failedAlone(); h.replays {
		return
	}
	h.rehearsed = machine.Rehearse(config, &machine.Rehearsal{Code: h.Code, Events: h.safeEvents(), Observe: true})
	h.replays = h.rehearsed.Err == nil
	winners := map[int]*op{} // the last op to end in each group while that still waited
	for _, o := range h.ops {
		if request := h.rehearsed.Requests[o.name]; request != nil {
			o.Request = *request
		}
		for _, place := range o.Places {
			if last := winners[place.Group]; !place.Settled && (last == nil || last.end < o.end) {
				winners[place.Group] = o
			}
		}
	}
	for _, o := range h.ops {
		for _, place := range o.Places {
			if winner := winners[place.Group]; place.Settled && o.leftBy == nil && winner != nil && winner.end <= o.end {
				o.leftBy = winner
			}
		}
		switch winner := o.leftBy; {
		case !o.Lost:
		case winner == nil: // The race was won by something other than an op, such as a plain value.
			o.lostAt = o.start
		default:
			o.lostAt = max(o.start, winner.end)
			o.timedOut = o.hasEffect() && !o.completed() && winner.outcome != nil && winner.outcome.Type == journal.TimerFired
		}
	}
}

// failedAlone reports whether the run failed with the error of its last call, which was its only failure and began
// after all else had ended. Its code could then tell nothing that the journal does not.
func (h *history) failedAlone() bool {
	end := &h.Events[len(h.Events)-1]
	if len(h.ops) == 0 || end.Type != journal.WorkflowFailed {
		return false
	}
	last := h.ops[len(h.ops)-1]
	return last.name == end.Payload.Identity && last.failed() && last.event.Payload.Twin == 0 &&
		!slices.ContainsFunc(h.ops[:len(h.ops)-1], func(o *op) bool { return !o.completed() || o.end > last.start })
}

// safeEvents leaves out the last turns of a run that failed at a limit, since those may never finish.
func (h *history) safeEvents() []journal.Event {
	if h.Run.Error == nil || h.Run.Error.Type != journal.LimitExceededError {
		return h.Events
	}
	return h.Events[:lastIndex(h.Events, func(e *journal.Event) bool { return e.Type.Schedules() })+1]
}
