// Package recovery makes a new run from one that has ended: a fork, which the user cuts, or a retry, which goes on from
// where the run stopped. It also tries other code on stored runs, to check it or upgrade to it, and has the one loop
// of all bulk requests.
//
// A fork or retry goes through these steps, of which only the first and the last touch the store:
//
//	Sources    reads the Source
//	history    lists what its code asked for, and in which maps, joins and races
//	choice     says what a retry undoes, and so where it cuts
//	Draft      copies the journal up to the cut, and carries the rest over as twins
//	Review     tries the draft's first step, and gives the Plan and any risk about it
//	Service    refuses the draft, or has package starts store it
//
// What the source did after the cut goes with the new run as its twins, so the source can be deleted. The transcripts
// in machine/testdata/scenarios/retry*.txt show each rule.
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
	ops    []*op
	byName map[string]*op
	// cancel is where the run was asked to stop, or never.
	cancel int
	// rehearsed is what the source's own code did with the journal. It is empty if no rehearsal was needed.
	rehearsed *machine.Rehearsed
	// replays says that the code is known to agree with the journal.
	replays bool
}

// never is the index of an event that did not happen. It is greater than every other.
const never = int(^uint(0) >> 1)

// op is one call, child, timer or wait.
type op struct {
	name string
	// Request has only its Identity unless the history was rehearsed.
	machine.Request
	// terms is the length or date and the key of a timer or wait, as JSON. Its twin is matched by that.
	terms []byte
	// inputFingerprint is that of a call's input as the source's code gave it. It is set only for a retry under other
	// code or input.
	inputFingerprint string
	// event is its latest scheduling: a fork schedules its unfinished timers, waits and children anew.
	event     *journal.Event
	scheduled journal.Scheduled
	// start is its first scheduling, and cause the outcome or cancel after which the code asked for it.
	start, cause int
	// end is where it stopped being open, and outcome the event there if that settled it.
	end     int
	outcome *journal.Event
	settled journal.Settled
	// lostAt is where it lost a race, or never. timedOut says that it lost to a timer, and never completed.
	lostAt   int
	timedOut bool
	// groupSettledBy is the op whose outcome settled a join or race without it, if one did.
	groupSettledBy *op
	// sent says that a request went out for it, here or in an earlier run. unreadable says that the last one was
	// answered with a success that could not be read.
	sent, unreadable bool
}

func (o *op) isCall() bool  { return o.Identity.Kind == journal.KindCall }
func (o *op) isChild() bool { return o.Identity.Kind == journal.KindChild }
func (o *op) isSend() bool  { return o.Identity.Kind == journal.KindSend }

// hasEffect reports whether it is a call, a child or a send.
func (o *op) hasEffect() bool { return o.isCall() || o.isChild() || o.isSend() }

func (o *op) failed() bool    { return o.settled.Error != nil }
func (o *op) completed() bool { return o.outcome != nil && !o.failed() || o.scheduled.Detached }

// failedAt is where the workflow learned that it would get no result from the op, or never.
func (o *op) failedAt() int {
	switch {
	case o.failed():
		return min(o.end, o.lostAt)
	case o.timedOut:
		return o.lostAt
	}
	return never
}

func readHistory(source *Source) *history {
	h, cause := &history{Source: source, byName: map[string]*op{}, cancel: never}, 0
	for i := range source.Events {
		e := &source.Events[i]
		o := h.byName[e.Identity()]
		switch b := e.Body.(type) {
		case journal.Scheduling:
			p := b.Scheduled()
			if o == nil {
				o = &op{name: p.Name, start: i, cause: cause, lostAt: never}
				h.byName[o.name], h.ops = o, append(h.ops, o)
			}
			o.Identity, o.event, o.scheduled, o.end = p.ID, e, p, len(source.Events)-1
			if p.Detached {
				o.end = i
			}
			o.sent = o.isCall() && p.Twin != 0 && p.IdempotencyKey != o.Identity.CallKey(source.Run.ID) &&
				(p.Twin > len(source.Twins) || !source.Twins[p.Twin-1].Unsent)
			o.sent = o.sent || o.isSend() && !p.Refused
		case journal.Settling:
			o.end, o.outcome, o.settled, cause = i, e, b.Settled(), i
			o.sent = o.sent || o.settled.Reused
		case journal.TaskAttemptStarted:
			o.sent, o.unreadable = true, false
		case journal.TaskAttemptFailed:
			o.unreadable = b.Unreadable()
		case journal.WorkflowCancelRequested:
			h.cancel, cause = i, i
			endAll(h.byName, b.Interrupted, i)
		case journal.WorkAbandoned:
			endAll(h.byName, b.Interrupted, i)
		case journal.WorkflowCancelled:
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

// rehearse replays the journal under its own code, since the journal does not say which joins and races each op
// was in. A retry under other code also needs the inputs that it gave.
func (h *history) rehearse(config *machine.Config, unchanged bool) {
	h.rehearsed = &machine.Rehearsed{}
	if len(h.ops) == 0 || h.Code.Missing != nil {
		return
	}
	if h.replays = unchanged && config.Values.Scrub == nil && h.failedAlone(); h.replays {
		return
	}
	h.rehearsed = machine.Rehearse(config, &machine.Rehearsal{
		Code: h.Code, Events: h.safeEvents(), Patches: journal.PatchesOf(h.Events), Observe: true,
		SeeInput: func(name string, input []byte, _ bool) {
			if o := h.byName[name]; !o.hasEffect() {
				o.terms = input
			} else if !unchanged && o.isCall() {
				o.inputFingerprint = journal.Fingerprint(input)
			}
		},
	})
	h.replays = h.rehearsed.Err == nil
	winners := map[int]*op{} // the last op to end in each group while that still waited
	for _, o := range h.ops {
		if request := h.rehearsed.Requests[o.name]; request != nil {
			o.Request = *request
		}
		for _, branch := range o.Branches {
			if last := winners[branch.Group]; !branch.Settled && (last == nil || last.end < o.end) {
				winners[branch.Group] = o
			}
		}
	}
	for _, o := range h.ops {
		for _, branch := range o.Branches {
			winner := winners[branch.Group]
			if branch.Settled && o.groupSettledBy == nil && winner != nil && winner.end <= o.end {
				o.groupSettledBy = winner
			}
		}
		switch winner := o.groupSettledBy; {
		case !o.Lost:
		case winner == nil: // The race was won by something other than an op, such as a plain value.
			o.lostAt = o.start
		default:
			o.lostAt = max(o.start, winner.end)
			o.timedOut = o.hasEffect() && !o.completed() && winner.outcome != nil &&
				journal.Is[journal.TimerFired](*winner.outcome)
		}
	}
}

// failedAlone reports whether the run failed with the error of its last call, which was its only failure and began
// after all else had ended. A rehearsal could then add nothing to what the journal says.
func (h *history) failedAlone() bool {
	last := h.ops[len(h.ops)-1]
	return last.name == causeOfEnd(h.Events) && last.failed() && last.scheduled.Twin == 0 &&
		!slices.ContainsFunc(h.ops[:len(h.ops)-1], func(o *op) bool { return !o.completed() || o.end > last.start })
}

// safeEvents gives the events to rehearse. It leaves out the last turns of a run that failed at a limit, since
// replaying those may not finish.
func (h *history) safeEvents() []journal.Event {
	if h.Run.Error == nil || h.Run.Error.Type != journal.LimitExceededError {
		return h.Events
	}
	return h.Events[:lastIndex(h.Events, journal.Is[journal.Scheduling])+1]
}
