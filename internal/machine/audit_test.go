package machine_test

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// audit checks what must hold after every step, against a reading of the journal that shares no code with the machine.
func (s *service) audit(r *run, step *machine.Ready) {
	auditOrder(s.t, r)
	auditCancel(s.t, r)
	require.LessOrEqual(s.t, len(r.events), s.config.Limits.Events)
	summary := r.machine.Run()
	summary.Result = s.loaded(summary.Result)
	auditShown(s.t, r, &summary)
	require.Equal(s.t, summary, r.Run, "the summaries add up to the run")

	rows, children := s.auditRows(r)
	status, inFlight := journal.Waiting, 0
	for _, row := range rows {
		if row.State != journal.WorkTimer {
			status = journal.Running
		}
		if row.State == journal.WorkInFlight {
			inFlight++
			require.Contains(s.t, r.requests, row.Item)
		}
	}
	for _, id := range children {
		if r.children[id] != journal.Waiting {
			status = journal.Running
		}
	}
	if _, queued := rows[journal.BeginItem]; queued {
		status = journal.Queued
	}
	require.Len(s.t, r.requests, inFlight)
	require.Equal(s.t, inFlight, step.InFlight)
	require.Equal(s.t, inFlight > 0 || r.behind(), step.Owned, "whether run %s has an owner", r.ID)
	if !r.Status.Terminal() {
		require.Equal(s.t, status, r.Status, "the status of run %s", r.ID)
		require.NotZero(s.t, len(rows)+len(children), "nothing would ever wake run %s", r.ID)
	}
	for _, attempt := range step.Attempts {
		if rows[attempt.Call].State != journal.WorkInFlight {
			require.True(s.t, attempt.Overtaken, "%s of run %s is sent although it is over", attempt.Call, r.ID)
		}
		s.auditAttempt(r, &attempt)
	}
}

// auditShown checks the parts of a summary that follow from the journal, and takes them out of it.
func auditShown(t require.TestingT, r *run, summary *journal.Run) {
	var want, got int64
	for _, e := range r.events {
		if journal.Is[journal.WorkflowStateSet](e) {
			want = e.Seq
		}
	}
	if summary.State != nil {
		got = summary.State.Seq
	}
	require.Equal(t, want, got, "the event that has the state")
	require.Equal(t, slices.ContainsFunc(r.events, journal.Is[journal.WorkflowCancelRequested]), summary.Cancelling)
	require.Equal(t, slices.ContainsFunc(r.events, journal.Is[journal.EventWaitStarted]), summary.MayWait)
	summary.State, summary.Cancelling, summary.MayWait = nil, false, false
}

func auditOrder(t require.TestingT, r *run) {
	for i, e := range r.events {
		ends := r.Status.Terminal() && i == len(r.events)-1
		if e.Seq != int64(i+1) || journal.Is[journal.Ending](e) != ends || i > 0 && e.Time.Before(r.events[i-1].Time) {
			require.Failf(t, "an event is out of place", "run %s, index %d: %+v", r.ID, i, e)
		}
	}
}

// auditRows checks a run's rows and waits. It returns all its outstanding work, also that which needs no row, and its
// unfinished children.
func (s *service) auditRows(r *run) (map[string]journal.Work, map[string]string) {
	t := s.t
	rows, waits, children := outstanding(r.events)
	behind := r.machine.Behind() && !r.Status.Terminal()
	if behind {
		since := r.rows[journal.AdvanceItem].DueAt
		require.WithinRange(t, since, startTime, s.now)
		if journal.Is[journal.RunForked](r.events[len(r.events)-1]) {
			clear(rows) // A child that is a fork gets the rows of its unfinished calls when it first advances.
		}
		rows[journal.AdvanceItem] = journal.AdvanceWork(since)
	}
	s.allowHeartbeats(r, rows)
	s.addLaneRows(r, rows)
	for item, row := range r.rows {
		if r.parked[item] && row.DueAt.IsZero() && !rows[item].DueAt.After(s.now) {
			rows[item] = row // Its timeout is held.
		}
		if _, known := rows[item]; !known && row.State == journal.WorkDue && wasHeld(r, item) {
			rows[item] = row // It has been released.
		}
	}
	want := maps.Clone(rows)
	maps.DeleteFunc(want, func(item string, row journal.Work) bool {
		_, stored := r.rows[item]
		return row.State == journal.WorkInFlight && !stored && !s.callsBack(row.Task)
	})
	for item, row := range want {
		if row.Task != "" {
			row.Priority, row.First = journal.DefaultPriority, r.rows[item].First
			want[item] = row
		}
	}
	require.Equal(t, want, r.rows, "the rows of run %s", r.ID)
	require.Equal(t, waits, r.waits, "the waits of run %s", r.ID)
	return rows, children
}

// addLaneRows adds a run's place in its queue, its deadline, and the max_hold of each call that has one.
func (s *service) addLaneRows(r *run, want map[string]journal.Work) {
	if r.Status.Terminal() {
		return
	}
	if s.placed[r.ID].Action == flow.Queue && !slices.ContainsFunc(r.events, journal.Is[journal.WorkflowBegan]) {
		want[journal.BeginItem] = journal.Work{Item: journal.BeginItem, State: journal.WorkQueued}
	}
	timer := func(item string, at time.Time) {
		if _, stored := r.rows[item]; at.After(s.now) || stored {
			want[item] = journal.Work{Item: item, State: journal.WorkTimer, DueAt: at}
		}
	}
	if at := journal.Created(r.events).DeadlineAt; !at.IsZero() {
		timer(journal.DeadlineItem, at)
	}
	for _, failed := range eventsOf[journal.TaskAttemptFailed](r) {
		item, at := journal.HoldPrefix+failed.body.Identity, failed.body.GiveUpAt
		if _, open := want[failed.body.Identity]; open && !at.IsZero() {
			if !at.After(s.now) { // It is looked at again after the attempt that was then under way.
				at = r.rows[item].DueAt
				require.False(s.t, at.IsZero(), "nothing would give up %s", item)
			}
			timer(item, at)
		}
	}
}

func wasHeld(r *run, item string) bool {
	return slices.ContainsFunc(r.events, func(e journal.Event) bool {
		call, _ := e.Body.(journal.TaskScheduled)
		fork, _ := e.Body.(journal.RunForked)
		return call.Held && call.Identity == item || slices.Contains(fork.Held, item)
	})
}

// allowHeartbeats moves the due times in want as far as heartbeats, which are not on the journal, may have.
func (s *service) allowHeartbeats(r *run, want map[string]journal.Work) {
	for item, due := range r.callbacksDue() {
		var accepted journal.TaskAttemptAccepted
		for _, e := range eventsOf[journal.TaskAttemptAccepted](r) {
			if e.body.Identity == item {
				accepted = e.body
			}
		}
		row := want[item]
		require.WithinRange(s.t, due, row.DueAt, overdueAt(&accepted, s.now))
		row.DueAt = due
		want[item] = row
	}
}

// overdueAt is when an accepted attempt fails if its handler was last heard from at the given time.
func overdueAt(accepted *journal.TaskAttemptAccepted, heard time.Time) time.Time {
	silent := heard.Add(time.Duration(accepted.HeartbeatTimeout) * time.Second)
	if accepted.HeartbeatTimeout > 0 && silent.Before(accepted.FireAt) {
		return silent
	}
	return accepted.FireAt
}

// auditCancel checks that after a request to cancel nothing new happens but what is shielded, and that the run does
// not end of its own accord with an attempt under way.
func auditCancel(t require.TestingT, r *run) {
	request := slices.IndexFunc(r.events, journal.Is[journal.WorkflowCancelRequested])
	if request < 0 {
		return
	}
	shielded := map[string]bool{}
	for i, e := range r.events {
		item := e.Identity()
		if b, ok := e.Body.(journal.Scheduling); ok {
			shielded[item] = b.Scheduled().Shield
		}
		if i <= request {
			continue
		}
		switch b := e.Body.(type) {
		case journal.Scheduling, journal.TimerFired, journal.ExternalEventReceived:
			require.True(t, shielded[item], "%s of run %s is not shielded", item, r.ID)
		case journal.TaskAttemptFailed:
			require.True(t, shielded[item] || b.NextDelay == nil, "%s of run %s is retried", item, r.ID)
		case journal.WorkflowFailed:
			require.Equal(t, journal.DeadlineExceededError, b.Error.Type, "the end of run %s", r.ID)
		case journal.WorkflowCancelRequested, journal.WorkflowCompleted:
			require.Failf(t, "an event cannot follow a request to cancel", "run %s: %+v", r.ID, e)
		case journal.WorkflowCancelled:
			if b.Error == nil && b.Reason == gently {
				rows, _, _ := outstanding(r.events[:i])
				for _, row := range rows {
					require.Equal(t, journal.WorkTimer, row.State, "run %s left %s behind", r.ID, row.Item)
				}
			}
		}
	}
}

// gently is the reason of the graceful cancels that come by chance.
const gently = "gently"

// auditAttempt checks that a request is the journal's call, with the same bytes as before and nothing masked anew.
func (s *service) auditAttempt(r *run, attempt *machine.Attempt) {
	for _, earlier := range r.sent {
		if earlier.Call == attempt.Call {
			require.Equal(s.t, string(earlier.Body), string(attempt.Body))
		}
	}
	for _, call := range eventsOf[journal.TaskScheduled](r) {
		if call.body.Identity == attempt.Call {
			require.Equal(s.t, call.body.IdempotencyKey, attempt.IdempotencyKey)
			if !call.body.InputRedacted {
				require.Equal(s.t, call.value, string(attempt.Body))
			}
		}
	}
}

// outstanding gives the rows, the waits and the children's run ids that follow from a journal.
func outstanding(events []journal.Event) (map[string]journal.Work, map[string]journal.Wait, map[string]string) {
	rows, waits, children := map[string]journal.Work{}, map[string]journal.Wait{}, map[string]string{}
	lastDue := map[string]time.Time{}
	due := func(item, task string, at time.Time) {
		lastDue[item] = at
		rows[item] = journal.Work{Item: item, State: journal.WorkDue, Task: task, DueAt: at}
	}
	drop := func(items ...string) {
		for _, item := range items {
			delete(rows, item)
			delete(waits, item)
			delete(children, item)
		}
	}
	for _, e := range events {
		item := e.Identity()
		if b, ok := e.Body.(journal.Scheduling); ok && (b.Scheduled().Held || b.Scheduled().Detached) {
			continue
		}
		switch b := e.Body.(type) {
		case journal.TaskScheduled:
			due(item, b.TaskName, e.Time)
		case journal.TaskAttemptStarted:
			rows[item] = journal.Work{Item: item, State: journal.WorkInFlight, Task: b.TaskName}
		case journal.TaskAttemptFailed:
			if b.NextDelay != nil {
				due(item, b.TaskName, e.Time.Add(time.Duration(math.Round(*b.NextDelay*1e6))*time.Microsecond))
			}
		case journal.TaskAttemptAccepted:
			rows[item] = journal.Work{Item: item, State: journal.WorkCallback, Task: b.TaskName, DueAt: overdueAt(&b, e.Time)}
		case journal.WorkflowCancelRequested:
			drop(b.Interrupted...)
		case journal.WorkAbandoned:
			drop(b.Interrupted...)
		case journal.WorkflowResumed:
			for _, lost := range b.Interrupted {
				due(lost, rows[lost].Task, lastDue[lost]) // It keeps its place in its lane.
			}
		case journal.EventWaitStarted:
			waits[item] = journal.Wait{Item: item, Types: b.Types(), Key: b.Key, Deadline: b.FireAt, Handler: b.Handler}
			rows[item] = journal.Work{Item: item, State: journal.WorkTimer, DueAt: b.FireAt}
		case journal.TimerCreated:
			rows[item] = journal.Work{Item: item, State: journal.WorkTimer, DueAt: b.FireAt}
		case journal.ChildWorkflowScheduled:
			children[item] = b.ChildRunID
		case journal.Settling:
			drop(item)
		case journal.RunForked:
			clear(children)
			for item, row := range rows {
				if due(item, row.Task, e.Time); row.State == journal.WorkTimer {
					drop(item)
				}
			}
			drop(b.Held...)
		case journal.Ending:
			clear(rows)
			clear(waits)
			clear(children)
		}
	}
	return rows, waits, children
}
