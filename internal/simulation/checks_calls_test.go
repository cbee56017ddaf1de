package simulation

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
)

// This file holds the journals against what the handler saw.

// checkRequest sees each request as it leaves its node.
func (s *simulation) checkRequest(id attemptID, r *runs.Request) {
	a, c := s.attempts[id], s.calls[id.callID]
	require.NotNil(s.t, a, "%v is sent before it is committed", id)
	require.False(s.t, a.sent, "%v is sent twice", id)
	require.True(s.t, a.lease.Held(), "%v is sent by a node that knows its lease to be gone", id)
	require.False(s.t, (c.completed || a.over) && !a.lease.lost, "%v is sent although it is over", id)
	require.Equal(s.t, c.scheduled.IdempotencyKey, r.IdempotencyKey, "the key of %v", id)
	if a.sent = true; c.body == nil {
		c.body = r.Body
	}
	require.Equal(s.t, string(c.body), string(r.Body), "%v has another body than the attempt before", id)
	if !c.scheduled.InputRedacted {
		require.Equal(s.t, string(c.input), string(r.Body), "the body of %v", id)
	}
}

// checkCalls also brings the record of calls and attempts up to date.
func checkCalls(s *simulation, st *step) {
	for i := range st.Events {
		e := &st.Events[i]
		id := callID{st.RunID, e.Identity()}
		switch c := s.calls[id]; b := e.Body.(type) {
		case journal.TaskScheduled:
			require.Nil(s.t, c, "%v is scheduled twice", id)
			s.calls[id] = &call{scheduled: b, input: e.Value.Data, effects: s.effectsOf(st.run.source, b.Identity)}
		case journal.TaskAttemptStarted:
			require.Nil(s.t, s.attempts[attemptID{id, b.Attempt}], "attempt %d of %v is started twice", b.Attempt, id)
			require.False(s.t, c.completed, "%v is attempted after it has completed", id)
			require.True(s.t, c.last == nil || c.last.over, "%v is attempted while an attempt is under way", id)
			task := s.tasks[b.TaskName]
			c.last = &attempt{lease: st.node.lease, rejoined: st.node.rejoined}
			c.last.counted = task.Concurrency+task.LaneConcurrency > 0 || c.lane().Key != ""
			if b.Attempt == 1 {
				c.firstAt = e.Time
			}
			s.attempts[attemptID{id, b.Attempt}], st.attempts = c.last, append(st.attempts, c.last)
			if st.open.rows[id.call].State != journal.WorkInFlight {
				s.note(overtaken)
			}
		case journal.TaskAttemptAccepted:
			s.attempts[attemptID{id, b.Attempt}].overdueAt = overdueAt(&b, e.Time)
		case journal.TaskCompleted:
			s.checkCompleted(attemptID{id, b.Attempt}, e)
			c.completed = true
		case journal.TaskAttemptFailed:
			s.checkFailed(attemptID{id, b.Attempt}, e)
			c.last.over = true
			retried := s.countFailure(c, &b, e.Time) && (c.scheduled.Shield || !st.run.cancelRequested(int(e.Seq)))
			require.Equal(s.t, retried, b.NextDelay != nil,
				"only failures use up retries, and this is failure %d of %v", c.failures, id)
		case journal.TaskFailed:
			if i == 0 || !journal.Is[journal.TaskAttemptFailed](st.Events[i-1]) {
				require.False(s.t, c.giveUpAt.IsZero() || c.giveUpAt.After(e.Time), "%v is given up early", id)
				s.note(holdEnded)
			}
		case journal.WorkflowResumed:
			require.NotEmpty(s.t, b.Interrupted, "%s is resumed for nothing", st.RunID)
			for _, name := range b.Interrupted {
				s.checkLost(callID{st.RunID, name})
			}
		}
	}
}

// countFailure reports whether a call's task allows it another attempt.
func (s *simulation) countFailure(c *call, failed *journal.TaskAttemptFailed, now time.Time) bool {
	task := s.tasks[failed.TaskName]
	if task.Breaker != nil && c.giveUpAt.IsZero() {
		c.giveUpAt = c.firstAt.Add(seconds(task.Breaker.MaxHold))
	}
	switch {
	case !c.giveUpAt.IsZero() && !c.giveUpAt.After(now):
		return false
	case failed.BreakerOpen:
		return true
	}
	if c.failures++; task.RetryFor > 0 {
		return now.Before(c.firstAt.Add(seconds(task.RetryFor)))
	}
	return c.failures <= task.Retries
}

func (s *simulation) checkCompleted(id attemptID, e *journal.Event) {
	c, a := s.calls[id.callID], s.attempts[id]
	require.Equal(s.t, string(s.results[c.scheduled.IdempotencyKey]), string(e.Value.Data), "the result of %v", id)
	if s.tasks[c.scheduled.TaskName].Mode != catalog.ModeCallback { // A callback's result counts from any attempt.
		require.True(s.t, a == c.last && !a.over, "%v completes after it was given up", id)
		require.True(s.t, a.outcome != nil && a.outcome.Error == nil, "the handler never completed %v", id)
	}
}

func (s *simulation) checkFailed(id attemptID, e *journal.Event) {
	a := s.attempts[id]
	require.True(s.t, a == s.calls[id.callID].last && !a.over, "%v fails after it was given up", id)
	if e.Failure().Type == journal.TimeoutError {
		require.False(s.t, a.overdueAt.IsZero() || e.Time.Before(a.overdueAt), "%v times out early", id)
		return
	}
	require.NotNil(s.t, a.outcome, "the handler never answered %v", id)
	require.Equal(s.t, a.outcome.Error, e.Failure(), "the error of %v", id)
	require.False(s.t, a.nodeWasDeaf, "%v fails for a silence that may have been its node's", id)
}

// checkLost allows an attempt to be given up only if its node lost its lease, or never heard of its commit. A node that
// has joined again does not send what it decided under its earlier lease.
func (s *simulation) checkLost(id callID) {
	a := s.calls[id].last
	require.True(s.t, a.lease.lost || a.unacknowledged || a.rejoined && !a.sent, "%v is resumed but was not lost", id)
	require.False(s.t, a.kept, "%v is resumed, though a pause has kept its outcome", id)
	a.over = true
}
