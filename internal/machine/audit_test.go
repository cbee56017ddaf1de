package machine_test

import (
	"math"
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
		rows[journal.AdvanceItem] = journal.Work{Item: journal.AdvanceItem, State: journal.WorkInput, DueAt: since}
	}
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
		case e.Type == journal.TaskScheduled:
			due(item, p.TaskName, e.Time)
		case e.Type == journal.TaskAttemptStarted:
			rows[item] = journal.Work{Item: item, State: journal.WorkInFlight, Task: p.TaskName}
		case e.Type == journal.TaskAttemptFailed && p.NextDelay != nil:
			due(item, p.TaskName, e.Time.Add(time.Duration(math.Round(*p.NextDelay*1e6))*time.Microsecond))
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
		}
	}
	return rows, waits, children
}
