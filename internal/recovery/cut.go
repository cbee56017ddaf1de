package recovery

import (
	"slices"
	"strconv"
	"strings"

	"github.com/satay-go/satay/internal/journal"
)

// maxListed bounds the names that a refusal lists.
const maxListed = 20

// Cut says where a fork leaves its source. With no member set, it cuts before what ended the run.
type Cut struct {
	BeforeTask    string
	BeforeOrdinal *int
	BeforeKey     string
	// ThroughSeq is the last event to keep.
	ThroughSeq *int64
	// From is left out of the JSON when empty, as stored fingerprints of keyed requests are made from that.
	From From `json:",omitempty"`
}

func badCut(format string, args ...any) error {
	return journal.Refuse(journal.Invalid, "InvalidCutError", format, args...)
}

// Find returns how many of a terminal run's events the fork keeps, and the identity of the call that it cuts before,
// if it names one.
func (c *Cut) Find(events []journal.Event) (keep int, before string, err error) {
	last := &events[len(events)-1]
	switch {
	case c.BeforeTask == "" && (c.BeforeOrdinal != nil || c.BeforeKey != ""):
		return 0, "", badCut("before_ordinal and before_key pick one call of a task; name the task in before_task")
	case c.BeforeOrdinal != nil && c.BeforeKey != "":
		return 0, "", badCut("a call has an ordinal or a key; give only one of before_ordinal and before_key")
	case c.BeforeTask != "" && c.ThroughSeq != nil, c.From != "" && (c.BeforeTask != "" || c.ThroughSeq != nil):
		return 0, "", badCut("give only one of before_task, fork_point_seq and from")
	case c.From == FromEnd:
		return len(events) - 1, "", nil
	case c.From != "":
		return c.findFailure(events)
	case c.BeforeTask != "":
		return c.findCall(events)
	case c.ThroughSeq != nil && (*c.ThroughSeq < 1 || *c.ThroughSeq >= last.Seq):
		return 0, "", badCut("fork_point_seq must be from 1 to %d: event %d ends the run, and keeping it would leave "+
			"nothing to run", last.Seq-1, last.Seq)
	case c.ThroughSeq != nil:
		return int(*c.ThroughSeq), "", nil
	case journal.Is[journal.WorkflowCompleted](*last):
		return 0, "", badCut("the run completed, so there is no failure to cut before; " +
			"say where to cut with before_task or fork_point_seq")
	default:
		return beforeEnd(events), "", nil
	}
}

func (c *Cut) findFailure(events []journal.Event) (keep int, before string, err error) {
	failures := inOrderOfFailure(readHistory(&Source{Events: events}).ops, (*op).failed)
	if len(failures) == 0 {
		return 0, "", badCut("no call or child of the run failed; say where to cut with before_task or fork_point_seq")
	}
	if c.From == FromLastFailure {
		failures = failures[len(failures)-1:]
	}
	return failures[0].start, failures[0].name, nil
}

func (c *Cut) findCall(events []journal.Event) (keep int, before string, err error) {
	var tasks, calls []string
	for i := range events {
		switch p, isCall := events[i].Body.(journal.TaskScheduled); {
		case !isCall:
		case p.TaskName != c.BeforeTask:
			if !slices.Contains(tasks, p.TaskName) {
				tasks = append(tasks, p.TaskName)
			}
		case c.BeforeKey != "" && p.Key != c.BeforeKey,
			c.BeforeOrdinal != nil && (p.Ordinal == nil || *p.Ordinal != *c.BeforeOrdinal):
			calls = append(calls, p.Identity)
		default:
			return i, p.Identity, nil
		}
	}
	switch {
	case len(calls) > 0:
		return 0, "", badCut("the run made no such call of that task; pick one of: %s", list(calls))
	case len(tasks) > 0:
		return 0, "", badCut("before_task names a task that the run never called; pick one of: %s", list(tasks))
	default:
		return 0, "", badCut("the run called no task; cut with fork_point_seq instead of before_task")
	}
}

func list(names []string) string {
	if len(names) <= maxListed {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:maxListed], ", ") + " and " + strconv.Itoa(len(names)-maxListed) + " more"
}

// beforeEnd cuts before what ended a failed or cancelled run. If that is a failed call, the cut falls before its
// scheduling, so that new code is free not to make it, unless that would also drop what others achieved meanwhile.
func beforeEnd(events []journal.Event) int {
	end := len(events) - 1
	if requested := lastIndex(events, journal.Is[journal.WorkflowCancelRequested]); requested >= 0 {
		return requested
	}
	cause := causeOfEnd(events)
	if cause == "" {
		return end
	}
	failed := lastIndex(events, func(e journal.Event) bool {
		return journal.Is[journal.Settling](e) && e.Identity() == cause
	})
	if failed < 0 { // The call ended the run without getting an outcome.
		failed = end
	}
	scheduled := lastIndex(events, func(e journal.Event) bool {
		return journal.Is[journal.Scheduling](e) && e.Identity() == cause
	})
	if lastIndex(events[:failed], journal.Is[journal.Settling]) > scheduled {
		return failed
	}
	return scheduled
}

// causeOfEnd is the identity of the op whose error a journal says that its run failed with, or "".
func causeOfEnd(events []journal.Event) string {
	failed, _ := events[len(events)-1].Body.(journal.WorkflowFailed)
	return failed.Cause
}

func lastIndex(events []journal.Event, match func(journal.Event) bool) int {
	for i := len(events) - 1; i >= 0; i-- {
		if match(events[i]) {
			return i
		}
	}
	return -1
}
