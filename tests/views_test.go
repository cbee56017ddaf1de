package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func kindAndStatus(node harness.Node) string { return node.Kind + " " + node.Status }

func verdicts(rows []harness.Row) []string {
	return collect(rows, func(row harness.Row) string { return row.Identity + " " + row.Verdict })
}

func TestTheStreamFollowsTheJournalAndResumesFromLastEventID(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := park(s.Client, "flow", `return [await ctx.waitForEvent("go"), await ctx.waitForEvent("go")];`)
	stream := s.Stream(id)
	seen := stream.Through("WorkflowWaiting")
	s.Send(id, "go", "{\n\"text\": \"a\\n\\ndata: b\"\n}")
	seen = append(seen, stream.Through("ExternalEventReceived")...)
	require.Len(t, seen, 4)

	s.Stop()
	stream.Rest()
	s.Restart()
	stream = s.Stream(id, "Last-Event-ID: 4")
	s.Send(id, "go", sized(300<<10))

	seen = append(seen, stream.Rest()...)
	require.Equal(t, "WorkflowCompleted", seen[len(seen)-1].Type)
	require.JSONEq(t, `{"text":"a\n\ndata: b"}`, string(seen[3].Payload.Event))
	journal := s.Events(id)
	require.Equal(t, journal.Types(), seen.Types())
	require.Equal(t, journal[4:], seen[4:])
	require.Equal(t, seen, s.Stream(id).Rest())
	s.Get("/v1/runs/"+id+"/events/stream", fmt.Sprint("Last-Event-ID: ", len(seen))).Expect(http.StatusNoContent)
}

func TestStreamsOfABusyRunMissAndRepeatNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("echo", harness.NewHandler(t).URL)
	s.PutWorkflow("flow", script(`return ctx.map(tasks.echo, input, { key: String });`))
	id := s.StartRun("flow", numbers(volume(500))).ID

	streams := []*harness.Stream{s.Stream(id), s.Stream(id), s.Stream(id)}

	for _, stream := range streams {
		seen := stream.Rest()
		require.Equal(t, s.Events(id), seen)
	}
}

func TestTheTreeAndTheTimelineShowEveryKindOfWork(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putChain(t, s.Client, harness.Echo, harness.Fail("Down", "no"))
	s.PutWorkflow("kid", script(`if (input) throw new Error("no");`))
	s.Send("", "paid", "1", `"key":"order-7"`)
	id := park(s.Client, "flow", `
		await ctx.sleep(60);
		await tasks.a();
		await tasks.b().catch(() => {});
		await ctx.workflows.kid(false);
		await ctx.workflows.kid(true).catch(() => {});
		await ctx.waitForEvent("paid", { key: "order-7" });
		await ctx.waitForEvent("late", { timeout: 0 });
		await ctx.waitForEvent("never");`)
	require.Equal(t, []string{"timer waiting"}, collect(s.Tree(id).Nodes, kindAndStatus))

	s.Advance(60)

	s.AwaitEvents(id, "EventWaitStarted", 3)
	tree, children := s.Tree(id), s.AwaitChildren(id, 2)
	require.Equal(t, []string{
		"timer completed", "call completed", "call failed", "child completed", "child failed",
		"wait completed", "wait timed_out", "wait waiting",
	}, collect(tree.Nodes, kindAndStatus))
	require.Equal(t, []time.Time{epoch, epoch.Add(time.Minute)},
		[]time.Time{tree.Nodes[0].ScheduledAt.UTC(), tree.Nodes[0].FinishedAt.UTC()})
	require.Equal(t, children, []string{tree.Nodes[3].ChildID, tree.Nodes[4].ChildID})
	s.Cancel(id)
	timeline := s.Timeline(s.StartFork(id).ID)
	for eventType, summary := range map[string]string{
		"TimerCreated": "00:01:00", "EventWaitStarted": "paid", "ExternalEventReceived": "order-7", "RunForked": id,
		"ChildWorkflowScheduled": children[0], "ChildWorkflowCompleted": "kid", "ChildWorkflowFailed": "Error",
	} {
		require.Regexp(t, eventType+" .*"+summary, timeline)
	}
}

func TestUsageTotalsAreExactAndCountFailuresAndAForkKnowsItsOwn(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const usage = `Satay-Usage: {"model":"m","input_tokens":10,"cost":0.1}`
	h := putChain(t, s.Client, harness.Fail("Busy", "later", usage), harness.OK("1", usage))
	s.PutTask("a", h.URL, `"retries":1`, quickBackoff)
	s.PutSteps("flow", "a", "b")
	total := func(n int) string { return fmt.Sprintf(`{"input_tokens":%d0,"cost":0.%d}`, n, n) }

	source := s.Execute("flow", "1")

	tree := s.Tree(source.ID)
	require.JSONEq(t, total(3), string(tree.Usage))
	require.JSONEq(t, `[{"task_name":"a","usage":`+total(2)+`},{"task_name":"b","usage":`+total(1)+`}]`,
		string(tree.ByTask))
	require.JSONEq(t, `[{"model":"m","usage":`+total(3)+`}]`, string(tree.ByModel))
	tree = s.Tree(s.Fork(source.ID, `"before_task":"b"`).ID)
	require.JSONEq(t, total(2), string(tree.UsageCopied))
	require.JSONEq(t, total(1), string(tree.UsageOwn))
	tree = s.Tree(s.Fork(source.ID, `"fork_point_seq":1`, `"reuse_results":true`).ID)
	require.JSONEq(t, `{}`, string(tree.UsageOwn), "a reused result costs nothing")
}

func TestCompareAlignsTwoRunsByIdentity(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putChain(t, s.Client)
	s.PutWorkflow("flow", script(`
		await tasks.a(0);
		await tasks.b(1);
		await tasks.b(input);
		await tasks.c(2, { key: input });
		await tasks.a(3);`))
	source := s.Execute("flow", `"x"`)
	fork := s.Fork(source.ID, `"before_task":"b"`, `"workflow_input":"y"`, `"reuse_results":true`)

	rows := s.Compare(source.ID, fork.ID)

	require.ElementsMatch(t, []string{"c:key:x only_a", "c:key:y only_b"}, verdicts(rows[3:5]))
	require.Equal(t, []string{"a:0 reused", "b:0 same", "b:1 changed", "a:1 reused"},
		append(verdicts(rows[:3]), verdicts(rows[5:])...))
	require.Equal(t, []string{`"x"`, `"y"`}, []string{string(rows[2].A.Input), string(rows[2].B.Output)})
	require.Equal(t, []string{"a:0 same", "b:0 same", "b:1 same", "c:key:y same", "a:1 same"},
		verdicts(s.Compare(s.Execute("flow", `"y"`).ID, fork.ID)), "nothing is reused between strangers")
	s.Get("/v1/runs/" + source.ID + "/compare?to=nobody").Problem(http.StatusNotFound)
}

func TestMetricsCountRunsAndAttemptsAndNameNoRun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putCall(s.Client, "pay", harness.NewHandler(t, harness.Fail("Down", "no"), harness.Echo).URL)
	source := s.Execute("pay", "1")
	s.Retry(source.ID)

	for _, line := range []string{
		`satay_runs_started_total{workflow="pay"} 2`,
		`satay_runs_finished_total{status="failed",workflow="pay"} 1`,
		`satay_runs_finished_total{status="completed",workflow="pay"} 1`,
		`satay_attempts_total{outcome="failed",task="pay"} 1`,
		`satay_attempt_duration_seconds_count{task="pay"} 2`,
		`satay_attempts_in_flight{task="pay"} 0`,
	} {
		harness.Until(t, "the metrics have "+line, func() bool { return strings.Contains(s.Get("/metrics").Body, line+"\n") })
	}
	require.Contains(t, s.Get("/metrics").Body, "\ngo_goroutines ")
	require.NotContains(t, s.Get("/metrics").Body, source.ID)
}
