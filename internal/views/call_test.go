package views_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

// begun is a journal with only its first event.
func begun() history {
	var h history
	h.add(0, journal.WorkflowCreated, payload{}, "null")
	return h
}

// about adds an event about an identity, a second after the last event.
func (h *history) about(identity string, eventType journal.Type, p payload, value string) {
	p.Identity = identity
	if strings.HasPrefix(string(eventType), "Task") {
		p.TaskName, _, _ = strings.Cut(identity, ":")
	}
	h.add(len(*h), eventType, p, value)
}

// send schedules a call and starts its first attempt.
func (h *history) send(identity, input string) {
	h.about(identity, journal.TaskScheduled, payload{}, input)
	h.about(identity, journal.TaskAttemptStarted, payload{Attempt: 1}, "")
}

func (h *history) call(identity, input, output string) {
	h.send(identity, input)
	h.about(identity, journal.TaskCompleted, payload{}, output)
}

// fork copies the first events of a journal, as a fork of the run source does.
func (h history) fork(source string, keep int) history {
	fork := slices.Clone(h[:keep])
	fork.about("", journal.RunForked, payload{SourceRunID: source, ForkPointSeq: int64(keep)}, "")
	return fork
}

func (h history) outline() history {
	outline := slices.Clone(h)
	for i := range outline {
		outline[i].Value = nil
	}
	return outline
}

func (h history) detail(t *testing.T, identity string) views.CallDetail {
	t.Helper()
	call, ok := views.Call(identity, h)
	require.True(t, ok)
	return call
}

func TestCallThroughAFailureAndACrash(t *testing.T) {
	t.Parallel()
	const id = "t:key:k"
	h := begun()
	h.about(id, journal.TaskScheduled, payload{Key: "k", IdempotencyKey: "ab"}, "1.0")
	h.about(id, journal.TaskAttemptStarted, payload{Attempt: 1}, "")
	h.about(id, journal.TaskAttemptFailed,
		payload{Attempt: 1, Error: rateError, Status: 503, NextDelay: new(0.5), Usage: []byte(`[{"n":1},{"n":2}]`)}, "{}")
	h.about(id, journal.TaskAttemptStarted, payload{Attempt: 2}, "")
	h.about("", journal.WorkflowResumed, payload{Interrupted: []string{"other:0", id}}, "")
	h.about(id, journal.TaskAttemptStarted, payload{Attempt: 3}, "")
	h.about(id, journal.TaskCompleted, payload{Usage: []byte(`[{"n":3}]`)}, "2.0")
	h.call("other:0", "3", "4")

	call := h.detail(t, id)
	require.Equal(t, []string{id, "t", "k", "ab", "1.0", "2.0", `[{"n":1},{"n":2},{"n":3}]`}, []string{
		call.Identity, call.Name, call.Key, call.IdempotencyKey, string(call.Input), string(call.Output), string(call.Usage),
	})
	require.Equal(t, []views.Attempt{
		{
			Attempt: 1, StartedAt: h[2].Time, FinishedAt: h[3].Time, Outcome: views.Failed, Error: rateError,
			Status: 503, NextDelay: new(0.5), Body: []byte("{}"), Usage: []byte(`[{"n":1},{"n":2}]`),
		},
		{Attempt: 2, StartedAt: h[4].Time, Outcome: views.Interrupted},
		{Attempt: 3, StartedAt: h[6].Time, FinishedAt: h[7].Time, Outcome: views.Completed, Usage: []byte(`[{"n":3}]`)},
	}, call.Attempts)

	for i, want := range []views.Status{
		views.Pending, views.Running, views.Retrying, views.Running, views.Pending, views.Running, views.Completed,
	} {
		require.Equal(t, want, h[:i+2].detail(t, id).Status, "after event %d", i+2)
	}
}

func TestAFailedCallCountsItsLastAttemptOnce(t *testing.T) {
	t.Parallel()
	h := begun()
	h.send("t:0", "1")
	h.about("t:0", journal.TaskAttemptFailed, payload{Attempt: 1, Error: rateError, Usage: []byte(`[1]`)}, "")
	h.about("t:0", journal.TaskFailed, payload{Error: rateError}, "")
	h.about("t:0", journal.WorkflowFailed, payload{Error: rateError}, "")

	call := h.detail(t, "t:0")
	require.Equal(t, views.Failed, call.Status)
	require.Equal(t, rateError, call.Error)
	require.Len(t, call.Attempts, 1)
	require.Equal(t, "[1]", string(call.Usage))
}

func TestAnAttemptThatACutLeftOpenGetsNoOutcomeInTheFork(t *testing.T) {
	t.Parallel()
	source := begun()
	source.call("t:0", "1", "2")
	h := source.fork("source", 3)
	call := h.detail(t, "t:0")
	require.Equal(t, views.Pending, call.Status)
	require.Equal(t, views.Interrupted, call.Attempts[0].Outcome)
	require.False(t, call.Reused)

	h.about("t:0", journal.TaskCompleted, payload{Reused: true}, "2")
	call = h.detail(t, "t:0")
	require.True(t, call.Reused)
	require.Equal(t, views.Interrupted, call.Attempts[0].Outcome)
	require.Equal(t, "[]", string(call.Usage))
}

func TestOnlyATasksEventsAreACall(t *testing.T) {
	t.Parallel()
	h := begun()
	h.about("@timer:0", journal.TimerCreated, payload{}, "")
	for _, identity := range []string{"", "t:0", "@timer:0"} {
		_, ok := views.Call(identity, h)
		require.False(t, ok)
	}
}
