package views_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

// begun is a journal with only its first event.
func begun() history {
	var h history
	h.add(0, journal.WorkflowCreated{}, "null")
	return h
}

// record adds an event, a second after the last. value is "" for none.
func (h *history) record(body journal.Body, value string) { h.add(len(*h), body, value) }

func (h *history) note(body journal.Body) { h.record(body, "") }

func callOf(identity string) journal.Call {
	task, position, _ := strings.Cut(identity, ":")
	if key, keyed := strings.CutPrefix(position, "key:"); keyed {
		return journal.Call{Identity: identity, TaskName: task, Key: key}
	}
	ordinal, _ := strconv.Atoi(position)
	return journal.Call{Identity: identity, TaskName: task, Ordinal: &ordinal}
}

func childOf(identity string) journal.Child {
	call := callOf(strings.TrimPrefix(identity, "@child:"))
	return journal.Child{Identity: identity, WorkflowName: call.TaskName, Ordinal: call.Ordinal, Key: call.Key}
}

// send schedules a call and starts its first attempt.
func (h *history) send(identity, input string) {
	h.record(journal.TaskScheduled{Call: callOf(identity)}, input)
	h.note(journal.TaskAttemptStarted{Call: callOf(identity), Attempt: 1})
}

func (h *history) call(identity, input, output string) {
	h.send(identity, input)
	h.record(journal.TaskCompleted{Call: callOf(identity)}, output)
}

// fork copies the first events of a journal, as a fork of the run source does.
func (h history) fork(source string, keep int) history {
	fork := slices.Clone(h[:keep])
	fork.note(journal.RunForked{SourceRunID: source, ForkPointSeq: int64(keep)})
	return fork
}

func (h history) outline() history {
	outline := slices.Clone(h)
	for i := range outline {
		outline[i].Value = journal.Value{}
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
	h.record(journal.TaskScheduled{Call: callOf(id), IdempotencyKey: "ab"}, "1.0")
	h.note(journal.TaskAttemptStarted{Call: callOf(id), Attempt: 1})
	h.record(journal.TaskAttemptFailed{
		Call: callOf(id), Attempt: 1, Error: rateError, Status: 503, NextDelay: new(0.5), Usage: []byte(`[{"n":1},{"n":2}]`),
	}, "{}")
	h.note(journal.TaskAttemptStarted{Call: callOf(id), Attempt: 2})
	h.note(journal.WorkflowResumed{Interrupted: []string{"other:0", id}})
	h.note(journal.TaskAttemptStarted{Call: callOf(id), Attempt: 3})
	h.record(journal.TaskCompleted{Call: callOf(id), Usage: []byte(`[{"n":3}]`)}, "2.0")
	h.call("other:0", "3", "4")

	call := h.detail(t, id)
	require.Equal(t, []string{id, "t", "k", "ab", "1.0", "2.0", `[{"n":1},{"n":2},{"n":3}]`}, []string{
		call.Identity, call.Name, call.Key, call.IdempotencyKey, string(call.Input.Data), string(call.Output.Data),
		string(call.Usage),
	})
	require.Equal(t, []views.Attempt{
		{
			Attempt: 1, StartedAt: h[2].Time, FinishedAt: h[3].Time, Outcome: views.Failed, Error: rateError,
			Status: 503, NextDelay: new(0.5), Body: journal.JSON([]byte("{}")), Usage: []byte(`[{"n":1},{"n":2}]`),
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
	h.note(journal.TaskAttemptFailed{Call: callOf("t:0"), Attempt: 1, Error: rateError, Usage: []byte(`[1]`)})
	h.note(journal.TaskFailed{Call: callOf("t:0"), Error: rateError})
	h.note(journal.WorkflowFailed{Cause: "t:0", Error: rateError})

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

	h.record(journal.TaskCompleted{Call: callOf("t:0"), Reused: true}, "2")
	call = h.detail(t, "t:0")
	require.True(t, call.Reused)
	require.Equal(t, views.Interrupted, call.Attempts[0].Outcome)
	require.Equal(t, "[]", string(call.Usage))
}

func TestOnlyATasksEventsAreACall(t *testing.T) {
	t.Parallel()
	h := begun()
	h.note(journal.TimerCreated{Identity: "@timer:0"})
	for _, identity := range []string{"", "t:0", "@timer:0"} {
		_, ok := views.Call(identity, h)
		require.False(t, ok)
	}
}
