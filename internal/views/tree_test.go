package views_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

func describe(nodes []*views.Node) (lines []string) {
	for _, node := range nodes {
		line := fmt.Sprintf("%s %s", node.Identity, node.Status)
		for _, attempt := range node.Attempts {
			line += fmt.Sprintf(" #%d:%s", attempt.Attempt, attempt.Outcome)
		}
		if node.Reused {
			line += " reused"
		}
		lines = append(lines, line)
	}
	return lines
}

// busy has one finished call, and everything that can be outstanding.
func busy() history {
	h := begun()
	h.call("done:0", "1", "2")
	h.send("open:0", "1")
	h.send("backoff:0", "1")
	h.note(journal.TaskAttemptFailed{Call: callOf("backoff:0"), Attempt: 1, Error: rateError, NextDelay: new(9.0)})
	h.note(journal.TimerCreated{Identity: "@timer:0", FireAt: h[0].Time.AddDate(0, 0, 1)})
	h.note(journal.EventWaitStarted{Identity: "@wait:a,b:3", EventTypes: []string{"a", "b"}, Key: "k"})
	h.record(journal.ChildWorkflowScheduled{
		Child: childOf("@child:c:0"), Scope: journal.Scope{Map: new(2), Item: "i"}, ChildRunID: "first",
	}, "1")
	h.record(journal.ChildWorkflowScheduled{Child: childOf("@child:c:1"), Detached: true}, "1")
	return h
}

func TestTheTreeShowsEachKindAsItStandsAndAsItSettles(t *testing.T) {
	t.Parallel()
	h := busy()
	tree := views.Tree(h.outline())
	require.Equal(t, []string{
		"done:0 completed #1:completed", "open:0 running #1:running", "backoff:0 retrying #1:failed", "@timer:0 waiting",
		"@wait:a,b:3 waiting", "@child:c:0 running", "@child:c:1 detached",
	}, describe(tree.Nodes))
	require.Empty(t, tree.Ended)
	require.Nil(t, tree.Fork)
	require.Equal(t, h[0].Time.AddDate(0, 0, 1), tree.Nodes[3].FireAt)
	require.Equal(t, &views.Node{
		Identity: "@wait:a,b:3", Kind: journal.KindWait, Name: "a,b", Ordinal: new(3), Key: "k", Status: views.Waiting,
		Seq: 11, ScheduledAt: h[10].Time,
	}, tree.Nodes[4])
	require.Equal(t, &views.Node{
		Identity: "@child:c:0", Kind: journal.KindChild, Name: "c", Ordinal: new(0), Map: new(2), Item: "i",
		Status: views.Running, Seq: 12, ScheduledAt: h[11].Time, ChildRunID: "first",
	}, tree.Nodes[5])

	h.note(journal.WorkflowResumed{Interrupted: []string{"open:0"}})
	h.note(journal.TimerFired{Identity: "@timer:0"})
	h.note(journal.TimerFired{Identity: "@wait:a,b:3"})
	h.note(journal.ChildWorkflowFailed{Child: childOf("@child:c:0"), Error: rateError})
	tree = views.Tree(h)
	require.Equal(t, []string{
		"open:0 pending #1:interrupted", "backoff:0 retrying #1:failed", "@timer:0 completed", "@wait:a,b:3 timed_out",
		"@child:c:0 failed",
	}, describe(tree.Nodes[1:6]))
	require.Equal(t, []journal.Event{h[13]}, tree.Resumes)
	require.Equal(t, h[15].Time, tree.Nodes[4].FinishedAt)
	require.Equal(t, rateError, tree.Nodes[5].Error)
}

func TestNothingIsOutstandingInARunThatHasEnded(t *testing.T) {
	t.Parallel()
	for end, status := range map[journal.Body]string{
		journal.WorkflowCancelled{}: "cancelled", journal.WorkflowFailed{}: "abandoned",
		journal.WorkflowCompleted{}: "abandoned",
	} {
		h := busy()
		h.note(end)
		tree := views.Tree(h)
		require.Equal(t, []string{
			"done:0 completed #1:completed", "open:0 " + status + " #1:" + status, "backoff:0 " + status + " #1:failed",
			"@timer:0 " + status, "@wait:a,b:3 " + status, "@child:c:0 " + status, "@child:c:1 detached",
		}, describe(tree.Nodes))
		require.True(t, tree.Ended.Terminal())
		require.Equal(t, h[len(h)-1].Time, tree.Nodes[1].Attempts[0].FinishedAt)
		require.Equal(t, *tree.Nodes[1], h.detail(t, "open:0").Node)
	}
}

func TestAbandonedWorkStaysSoThroughAForkAndACancel(t *testing.T) {
	t.Parallel()
	h := busy()
	h.note(journal.WorkAbandoned{
		Interrupted: []string{"open:0", "@timer:0", "@wait:a,b:3", "@child:c:0", "never:0"},
	})
	at := h[len(h)-1].Time
	h = h.fork("source", len(h))
	h.note(journal.WorkflowCancelled{})
	tree := views.Tree(h)
	require.Equal(t, []string{
		"open:0 abandoned #1:abandoned", "backoff:0 cancelled #1:failed", "@timer:0 abandoned", "@wait:a,b:3 abandoned",
		"@child:c:0 abandoned", "@child:c:1 detached reused",
	}, describe(tree.Nodes[1:]))
	require.Equal(t, at, tree.Nodes[1].FinishedAt)
}

func TestAForkShowsItsCopiesAsReusedAndItsLastScheduling(t *testing.T) {
	t.Parallel()
	source := busy()
	h := source.fork("source", len(source))
	h.record(journal.ChildWorkflowScheduled{Child: childOf("@child:c:0"), ChildRunID: "second"}, "1")
	h.note(journal.TaskAttemptStarted{Call: callOf("open:0"), Attempt: 2})
	h.record(journal.TaskCompleted{Call: callOf("open:0")}, "2")
	tree := views.Tree(h)
	require.Equal(t, []string{
		"done:0 completed #1:completed reused", "open:0 completed #1:interrupted #2:completed",
		"backoff:0 pending #1:failed", "@timer:0 waiting", "@wait:a,b:3 waiting", "@child:c:0 running",
		"@child:c:1 detached reused",
	}, describe(tree.Nodes))
	require.Equal(t, "second", tree.Nodes[5].ChildRunID)
	require.Equal(t, h[len(source)+1].Time, tree.Nodes[5].ScheduledAt)

	tree = views.Tree(h.fork("fork", len(h)))
	require.Equal(t, "fork", tree.Fork.SourceRunID)
	require.True(t, tree.Nodes[1].Reused)
}

func BenchmarkTree(b *testing.B) {
	for _, calls := range []int{1000, 10_000} {
		h := begun()
		for i := range calls {
			identity := fmt.Sprint("t:", i)
			h.send(identity, "")
			h.note(journal.TaskCompleted{
				Call: callOf(identity), Usage: []byte(`[{"model":"m","tokens":12,"cost":0.001}]`),
			})
		}
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			for b.Loop() {
				views.Tree(h)
			}
		})
	}
}

func TestARetryShowsWhatItHoldsAndWhatItTookFromItsSource(t *testing.T) {
	t.Parallel()
	h := begun()
	h.send("lost:0", "1")
	h.note(journal.RunForked{Retry: true, Harmless: []string{"alert"}, Held: []string{"lost:0"}})
	h.record(journal.TaskScheduled{Call: callOf("lost:1"), Held: true}, "1")
	h.record(journal.ChildWorkflowScheduled{Child: childOf("@child:c:0"), Held: true, Reused: true}, "1")
	h.record(journal.TaskScheduled{Call: callOf("declined:0")}, "1")
	h.note(journal.TaskFailed{Call: callOf("declined:0"), Error: rateError, Reused: true})
	h.note(journal.TimerCreated{Identity: "@timer:0"})
	h.note(journal.TimerFired{Identity: "@timer:0", Reused: true})
	h.note(journal.EventWaitStarted{Identity: "@wait:go:0", EventType: "go"})
	h.record(journal.ExternalEventReceived{Identity: "@wait:go:0", EventType: "go", Reused: true}, "1")
	require.Equal(t, []string{
		"lost:0 held #1:interrupted", "lost:1 held", "@child:c:0 held", "declined:0 failed reused",
		"@timer:0 completed reused", "@wait:go:0 completed reused",
	}, describe(views.Tree(h).Nodes))
	for _, words := range []string{
		"retry=true harmless=alert held=lost:0", "task=lost ordinal=1 held=true", "ordinal=0 reused=true held=true",
		"task=declined ordinal=0 reused=true error=", "identity=@timer:0 reused=true", "event_type=go reused=true",
	} {
		require.Contains(t, views.Timeline("r", h), words)
	}

	require.Equal(t, []string{"lost:0 pending #1:interrupted", "lost:1 pending"},
		describe(views.Tree(h.fork("r", len(h))).Nodes[:2]), "a fork sends them")
	h.note(journal.TaskAttemptStarted{Call: callOf("lost:1"), Attempt: 1})
	require.Equal(t, views.Running, h.detail(t, "lost:1").Status)
}
