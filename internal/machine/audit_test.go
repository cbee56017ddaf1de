package machine_test

import (
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// audit checks what must hold after every step, against a reading of the journal that shares no code with the machine.
func (s *service) audit(r *run, step *machine.Step) {
	children := s.auditRows(r, r.machine, step)
	status, inFlight := journal.Waiting, 0
	for _, row := range r.rows {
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
	require.Len(s.t, r.requests, inFlight)
	if !r.Status.Terminal() {
		require.Equal(s.t, status, r.Status, "the status of run %s", r.ID)
	}
}

// auditRows is the part of audit that needs only the store and the machine that took the step. It returns the run's
// unfinished children.
func (s *service) auditRows(r *run, m *machine.Machine, step *machine.Step) map[string]string {
	t := s.t
	for i := range r.events {
		e := &r.events[i]
		ends := r.Status.Terminal() && i == len(r.events)-1
		if e.Seq != int64(i+1) || e.Type.Terminal() != ends || i > 0 && e.Time.Before(r.events[i-1].Time) {
			require.Failf(t, "an event is out of place", "run %s, index %d: %+v", r.ID, i, e)
		}
	}
	require.LessOrEqual(t, len(r.events), s.config.Limits.Events)
	require.Equal(t, m.Run(), r.Run, "the summaries add up to the run")

	rows, waits, children := outstanding(r.events)
	behind := m.Behind() && !r.Status.Terminal()
	if behind {
		since := r.rows[journal.AdvanceItem].DueAt
		require.WithinRange(t, since, startTime, s.now)
		if r.events[len(r.events)-1].Type == journal.RunForked {
			clear(rows) // A child that is a fork gets the rows of its unfinished calls when it first advances.
		}
		rows[journal.AdvanceItem] = journal.Work{Item: journal.AdvanceItem, State: journal.WorkInput, DueAt: since}
	}
	s.allowHeartbeats(r, rows)
	for item, row := range r.rows {
		if r.parked[item] && row.DueAt.IsZero() && !rows[item].DueAt.After(s.now) {
			rows[item] = row // Its timeout is held.
		}
		if _, known := rows[item]; !known && row.State == journal.WorkDue && wasHeld(r, item) {
			rows[item] = row // It has been released.
		}
	}
	auditCancel(t, r)
	require.Equal(t, rows, r.rows, "the rows of run %s", r.ID)
	require.Equal(t, waits, r.waits, "the waits of run %s", r.ID)
	require.Equal(t, r.inFlight() || behind, step.Owned, "whether run %s has an owner", r.ID)
	if !r.Status.Terminal() {
		require.NotZero(t, len(rows)+len(children), "nothing would ever wake run %s", r.ID)
	}
	for _, attempt := range step.Attempts {
		s.auditAttempt(r, &attempt)
	}
	return children
}

func wasHeld(r *run, item string) bool {
	return slices.ContainsFunc(r.events, func(e journal.Event) bool {
		return e.Payload.Held && e.Payload.Identity == item ||
			e.Type == journal.RunForked && slices.Contains(e.Payload.Interrupted, item)
	})
}

// allowHeartbeats moves the due times in want as far as heartbeats, which are not on the journal, may have.
func (s *service) allowHeartbeats(r *run, want map[string]journal.Work) {
	for item, due := range r.callbacksDue() {
		var accepted journal.Payload
		for _, e := range eventsOf(r, journal.TaskAttemptAccepted) {
			if e.Payload.Identity == item {
				accepted = e.Payload
			}
		}
		row := want[item]
		require.WithinRange(s.t, due, row.DueAt, overdueAt(&accepted, s.now))
		row.DueAt = due
		want[item] = row
	}
}

// overdueAt is when an accepted attempt fails if its handler was last heard from at the given time.
func overdueAt(accepted *journal.Payload, heard time.Time) time.Time {
	silent := heard.Add(time.Duration(accepted.HeartbeatTimeout) * time.Second)
	if accepted.HeartbeatTimeout > 0 && silent.Before(accepted.FireAt) {
		return silent
	}
	return accepted.FireAt
}

// auditCancel checks that after a request to cancel nothing new happens but what is shielded, and that the run does
// not end of its own accord with an attempt under way.
func auditCancel(t require.TestingT, r *run) {
	requested, shielded := false, map[string]bool{}
	for i := range r.events {
		switch e, p := &r.events[i], &r.events[i].Payload; {
		case e.Type == journal.WorkflowCancelRequested:
			require.False(t, requested, "run %s is asked to cancel twice", r.ID)
			requested = true
		case e.Type.Schedules():
			shielded[p.Identity] = p.Shield
			require.True(t, p.Shield || !requested, "%s of run %s is not shielded", p.Identity, r.ID)
		case !requested:
		case e.Type == journal.TaskAttemptFailed:
			require.True(t, shielded[p.Identity] || p.NextDelay == nil, "%s of run %s is retried", p.Identity, r.ID)
		case e.Type == journal.TimerFired || e.Type == journal.ExternalEventReceived:
			require.True(t, shielded[p.Identity], "%s of run %s outlived the request", p.Identity, r.ID)
		case e.Type.Terminal():
			require.Equal(t, journal.WorkflowCancelled, e.Type, "the end of run %s", r.ID)
			if p.Error == nil && *p.Reason == gently {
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

func (r *run) inFlight() bool {
	for _, row := range r.rows {
		if row.State == journal.WorkInFlight {
			return true
		}
	}
	return false
}

// auditAttempt checks that a request is the journal's call, with the same bytes as before and nothing masked anew.
func (s *service) auditAttempt(r *run, attempt *machine.Attempt) {
	if r.rows[attempt.Call].State != journal.WorkInFlight {
		require.True(s.t, attempt.Overtaken, "%s of run %s is sent although it is over", attempt.Call, r.ID)
	}
	for _, earlier := range r.sent {
		if earlier.Call == attempt.Call {
			require.Equal(s.t, string(earlier.Body), string(attempt.Body))
		}
	}
	for i := range r.events {
		if e := &r.events[i]; e.Type == journal.TaskScheduled && e.Payload.Identity == attempt.Call {
			require.Equal(s.t, e.Payload.IdempotencyKey, attempt.IdempotencyKey)
			if !e.Payload.InputRedacted {
				require.Equal(s.t, string(e.Value), string(attempt.Body))
			}
		}
	}
}

// outstanding gives the rows, the waits and the children's run ids that follow from a journal.
func outstanding(events []journal.Event) (map[string]journal.Work, map[string]journal.Wait, map[string]string) {
	rows, waits, children := map[string]journal.Work{}, map[string]journal.Wait{}, map[string]string{}
	due := func(item, task string, at time.Time) {
		rows[item] = journal.Work{Item: item, State: journal.WorkDue, Task: task, DueAt: at}
	}
	for i := range events {
		e := &events[i]
		p, item := &e.Payload, e.Payload.Identity
		switch {
		case p.Held:
		case e.Type == journal.TaskScheduled:
			due(item, p.TaskName, e.Time)
		case e.Type == journal.TaskAttemptStarted:
			rows[item] = journal.Work{Item: item, State: journal.WorkInFlight, Task: p.TaskName}
		case e.Type == journal.TaskAttemptFailed && p.NextDelay != nil:
			due(item, p.TaskName, e.Time.Add(time.Duration(math.Round(*p.NextDelay*1e6))*time.Microsecond))
		case e.Type == journal.TaskAttemptAccepted:
			rows[item] = journal.Work{Item: item, State: journal.WorkCallback, Task: p.TaskName, DueAt: overdueAt(p, e.Time)}
		case e.Type == journal.WorkflowCancelRequested || e.Type == journal.WorkAbandoned:
			for _, rejected := range p.Interrupted {
				delete(children, rejected)
				delete(rows, rejected)
				delete(waits, rejected)
			}
		case e.Type == journal.WorkflowResumed:
			for _, lost := range p.Interrupted {
				due(lost, rows[lost].Task, e.Time)
			}
		case e.Type == journal.EventWaitStarted:
			waits[item] = journal.Wait{Item: item, Types: p.WaitedTypes(), Key: p.Key, Deadline: p.FireAt}
			fallthrough
		case e.Type == journal.TimerCreated:
			rows[item] = journal.Work{Item: item, State: journal.WorkTimer, DueAt: p.FireAt}
		case e.Type == journal.ChildWorkflowScheduled && !p.Detached:
			children[item] = p.ChildRunID
		case e.Type.Settles():
			delete(rows, item)
			delete(waits, item)
			delete(children, item)
		case e.Type == journal.RunForked || e.Type.Terminal():
			clear(waits)
			clear(children)
			for item, row := range rows {
				if due(item, row.Task, e.Time); row.State == journal.WorkTimer || e.Type.Terminal() {
					delete(rows, item)
				}
			}
			for _, held := range p.Interrupted {
				delete(rows, held)
			}
		}
	}
	return rows, waits, children
}
