package machine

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
	case c.BeforeTask != "" && c.ThroughSeq != nil:
		return 0, "", badCut("give only one of before_task and fork_point_seq")
	case c.BeforeTask != "":
		return c.findCall(events)
	case c.ThroughSeq != nil && (*c.ThroughSeq < 1 || *c.ThroughSeq >= last.Seq):
		return 0, "", badCut("fork_point_seq must be from 1 to %d: event %d ends the run, and keeping it would leave "+
			"nothing to run", last.Seq-1, last.Seq)
	case c.ThroughSeq != nil:
		return int(*c.ThroughSeq), "", nil
	case last.Type == journal.WorkflowCompleted:
		return 0, "", badCut("the run completed, so there is no failure to cut before; " +
			"say where to cut with before_task or fork_point_seq")
	default:
		return beforeEnd(events), "", nil
	}
}

func (c *Cut) findCall(events []journal.Event) (keep int, before string, err error) {
	var tasks, calls []string
	for i := range events {
		p := &events[i].Payload
		switch {
		case events[i].Type != journal.TaskScheduled:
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
	if requested := lastIndex(events, requestsCancel); requested >= 0 {
		return requested
	}
	cause := events[end].Payload.Identity
	if cause == "" {
		return end
	}
	failed := lastIndex(events, func(e *journal.Event) bool { return e.Type.Settles() && e.Payload.Identity == cause })
	scheduled := lastIndex(events, func(e *journal.Event) bool {
		return e.Type.Schedules() && e.Payload.Identity == cause
	})
	if lastIndex(events[:failed], func(e *journal.Event) bool { return e.Type.Settles() }) > scheduled {
		return failed
	}
	return scheduled
}

func requestsCancel(e *journal.Event) bool { return e.Type == journal.WorkflowCancelRequested }

func lastIndex(events []journal.Event, match func(*journal.Event) bool) int {
	for i := len(events) - 1; i >= 0; i-- {
		if match(&events[i]) {
			return i
		}
	}
	return -1
}

// Recovery is what a retry needs to know of a terminal run.
type Recovery struct {
	// Keep is how many events the retry keeps: those before the first call or child that never succeeded, or else
	// before what ended the run.
	Keep int
	// Failures says that a call or child failed.
	Failures bool
	// Compensation is the identity of the first call or child scheduled after a request to cancel, or after a failure
	// other than for another item of its map, or "".
	Compensation string
	// UnfinishedChildren lists the children that did not complete, by run id.
	UnfinishedChildren []string
}

// Recover reads a terminal run's journal, which need not have its values.
func Recover(events []journal.Event) Recovery {
	r := Recovery{Keep: len(events) - 1}
	unfinished := map[string]int{} // the index of each one's first scheduling
	latest := map[string]*journal.Payload{}
	failedMaps := map[string]bool{} // "" stands for outside any map
	failedItems := map[string]bool{}
	cancelRequested := -1
	for i := range events {
		p := &events[i].Payload
		switch events[i].Type {
		case journal.WorkflowCancelRequested:
			cancelRequested = i
		case journal.TaskScheduled, journal.ChildWorkflowScheduled:
			own := mapOf(p)
			again := latest[p.Identity] != nil // A fork starts its unfinished children anew, which answers no failure.
			answers := r.Failures && (own == "" || len(failedMaps) > 1 || !failedMaps[own] || failedItems[p.Item])
			if r.Compensation == "" && !again && (answers || cancelRequested >= 0) {
				r.Compensation = p.Identity
			}
			if !again && !p.Detached {
				unfinished[p.Identity] = i
			}
			latest[p.Identity] = p
		case journal.TaskCompleted, journal.ChildWorkflowCompleted:
			delete(unfinished, p.Identity)
		case journal.TaskFailed, journal.ChildWorkflowFailed:
			r.Failures, failedMaps[mapOf(latest[p.Identity])] = true, true
			failedItems[latest[p.Identity].Item] = true
		default:
		}
	}
	if len(unfinished) == 0 && cancelRequested >= 0 {
		r.Keep = cancelRequested
	}
	for identity, index := range unfinished {
		r.Keep = min(r.Keep, index)
		if child := latest[identity].ChildRunID; child != "" {
			r.UnfinishedChildren = append(r.UnfinishedChildren, child)
		}
	}
	slices.Sort(r.UnfinishedChildren)
	return r
}

// mapOf names the map that a scheduled call or child says it belongs to, or gives "".
func mapOf(p *journal.Payload) string {
	if p.Map == nil {
		return ""
	}
	return strconv.Itoa(*p.Map)
}
