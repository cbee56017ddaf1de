package views_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

func scheduled() history {
	var h history
	h.add(0, journal.TaskScheduled, payload{Identity: "t:key:k", TaskName: "t", Key: "k", IdempotencyKey: "ab"}, "1.0")
	return h
}

func TestCallThroughAFailureAndACrash(t *testing.T) {
	t.Parallel()
	h := scheduled()
	h.add(1, journal.TaskAttemptStarted, payload{Attempt: 1}, "")
	h.add(2, journal.TaskAttemptFailed,
		payload{Attempt: 1, Error: rateError, Status: 503, NextDelay: new(0.5), Usage: []byte(`[{"n":1},{"n":2}]`)}, "{}")
	h.add(3, journal.TaskAttemptStarted, payload{Attempt: 2}, "")
	h.add(4, journal.TaskAttemptStarted, payload{Attempt: 3}, "")
	h.add(5, journal.TaskCompleted, payload{Usage: []byte(`[{"n":3}]`)}, "2.0")

	call, ok := views.Call(h)
	require.True(t, ok)
	require.Equal(t, views.CallDetail{
		Identity: "t:key:k", TaskName: "t", Key: "k", IdempotencyKey: "ab", Status: views.CallCompleted,
		Input: []byte("1.0"), Output: []byte("2.0"), Usage: []byte(`[{"n":1},{"n":2},{"n":3}]`),
		Attempts: []views.Attempt{
			{
				Attempt: 1, StartedAt: h[1].Time, FinishedAt: h[2].Time, Outcome: views.AttemptFailed, Error: rateError,
				Status: 503, NextDelay: new(0.5), Body: []byte("{}"), Usage: []byte(`[{"n":1},{"n":2}]`),
			},
			{Attempt: 2, StartedAt: h[3].Time, Outcome: views.AttemptInterrupted},
			{
				Attempt: 3, StartedAt: h[4].Time, FinishedAt: h[5].Time, Outcome: views.AttemptCompleted,
				Usage: []byte(`[{"n":3}]`),
			},
		},
	}, call)

	for i, want := range []views.CallStatus{views.CallPending, views.CallRunning, views.CallRetrying, views.CallRunning} {
		call, _ := views.Call(h[:i+1])
		require.Equal(t, want, call.Status)
	}
}

func TestAFailedCallCountsItsLastAttemptOnce(t *testing.T) {
	t.Parallel()
	h := scheduled()
	failure := payload{Attempt: 1, Error: rateError, Usage: []byte(`[1]`)}
	h.add(1, journal.TaskAttemptStarted, payload{Attempt: 1}, "")
	h.add(2, journal.TaskAttemptFailed, failure, "")
	h.add(2, journal.TaskFailed, failure, "")
	h.add(2, journal.WorkflowFailed, failure, "")

	call, _ := views.Call(h)
	require.Equal(t, views.CallFailed, call.Status)
	require.Equal(t, rateError, call.Error)
	require.Len(t, call.Attempts, 1)
	require.Equal(t, "[1]", string(call.Usage))
}

func TestAReusedResultIsNoAttemptsOutcome(t *testing.T) {
	t.Parallel()
	h := scheduled()
	h.add(1, journal.TaskAttemptStarted, payload{Attempt: 1}, "")
	h.add(2, journal.TaskCompleted, payload{Reused: true}, "2")

	call, _ := views.Call(h)
	require.True(t, call.Reused)
	require.Equal(t, views.AttemptInterrupted, call.Attempts[0].Outcome)
	require.Equal(t, "[]", string(call.Usage))
}

func TestOnlyATasksEventsAreACall(t *testing.T) {
	t.Parallel()
	for _, events := range [][]journal.Event{nil, {{Type: journal.TimerCreated}}} {
		_, ok := views.Call(events)
		require.False(t, ok)
	}
}
