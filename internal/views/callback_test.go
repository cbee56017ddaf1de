package views_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

var deadline = clock.Origin.AddDate(0, 0, 1)

// accepted is a journal whose one call awaits its callback.
func accepted() history {
	h := begun()
	h.send("t:0", "1")
	h.note(journal.TaskAttemptAccepted{Call: callOf("t:0"), Attempt: 1, FireAt: deadline, Usage: []byte(`[{"n":1}]`)})
	return h
}

func TestACallAwaitsItsCallbackAndKeepsTheUsageOfBothAnswers(t *testing.T) {
	t.Parallel()
	h := accepted()
	require.Equal(t, []string{"t:0 awaiting_callback #1:running"}, describe(views.Tree(h).Nodes))
	require.Equal(t, deadline, h.detail(t, "t:0").FireAt)
	require.Equal(t, []string{"t:0 pending #1:interrupted"}, describe(views.Tree(h.fork("source", len(h))).Nodes))

	h.record(journal.TaskCompleted{Call: callOf("t:0"), Attempt: 1, Usage: []byte(`[{"n":2}]`)}, "7")

	call := h.detail(t, "t:0")
	require.Equal(t, []views.Attempt{{
		Attempt: 1, StartedAt: h[2].Time, AcceptedAt: h[3].Time, FinishedAt: h[4].Time, Outcome: views.Completed,
		Usage: []byte(`[{"n":1},{"n":2}]`),
	}}, call.Attempts)
	require.Zero(t, call.FireAt)
	require.JSONEq(t, `{"n":3}`, string(views.Tree(h).Usage.Total))
}

func TestAResultDuringBackoffCompletesTheCallAndNotTheAttempt(t *testing.T) {
	t.Parallel()
	h := accepted()
	h.note(journal.TaskAttemptFailed{Call: callOf("t:0"), Attempt: 1, Error: rateError, NextDelay: new(9.0)})
	h.record(journal.TaskCompleted{Call: callOf("t:0"), Attempt: 1, Usage: []byte(`[{"n":2}]`)}, "7")

	call := h.detail(t, "t:0")

	require.Equal(t, []string{"t:0 completed #1:failed"}, describe([]*views.Node{&call.Node}))
	require.Equal(t, h[4].Time, call.Attempts[0].FinishedAt)
	require.Equal(t, "7", string(call.Output.Data))
	require.Equal(t, `[{"n":1},{"n":2}]`, string(call.Usage))
}

func TestWhatAGracefulCancelRejectsIsCancelledFromThen(t *testing.T) {
	t.Parallel()
	h := busy()
	rejected := []string{"backoff:0", "@timer:0", "@wait:a,b:3"}
	h.note(journal.WorkflowCancelRequested{Interrupted: rejected})
	requested := h[len(h)-1].Time
	require.Equal(t, []string{
		"open:0 running #1:running", "backoff:0 cancelled #1:failed", "@timer:0 cancelled", "@wait:a,b:3 cancelled",
		"@child:c:0 running",
	}, describe(views.Tree(h).Nodes[1:6]))
	require.Contains(t, verdicts("a", h, "b", busy()), "changed")

	h.record(journal.TaskCompleted{Call: callOf("open:0")}, "2")
	h.note(journal.WorkflowCancelled{Error: rateError})

	require.Equal(t, journal.Cancelled, views.Tree(h).Ended)
	require.Equal(t, views.Completed, h.detail(t, "open:0").Status)
	require.Equal(t, requested, h.detail(t, "backoff:0").FinishedAt)
}
