package tests

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// rawObject tells a member that is absent from one that is null or zero, which the harness's structs cannot.
type rawObject map[string]json.RawMessage

func (o rawObject) names() []string { return slices.Sorted(maps.Keys(o)) }

type rawEvent struct {
	Type    string
	Payload rawObject
}

func rawEvents(c *harness.Client, runID string) []rawEvent {
	var page struct{ Events []rawEvent }
	c.Get(harness.EventsPath(runID)).Expect(http.StatusOK).Decode(&page)
	return page.Events
}

func TestEachTypeOfEventHasItsMembersAndValuesOnlyUnderRefNames(t *testing.T) {
	t.Parallel()
	const value = `"a-users-value"`
	required := map[string]string{
		"WorkflowCreated":        "workflow_name code_version input_ref",
		"TaskScheduled":          "task_name input_ref",
		"TaskAttemptStarted":     "task_name attempt",
		"TaskAttemptFailed":      "task_name attempt error next_delay status body_ref",
		"TaskCompleted":          "task_name output_ref",
		"TaskFailed":             "task_name error",
		"TimerCreated":           "fire_at",
		"TimerFired":             "fire_at",
		"EventWaitStarted":       "event_type key",
		"ExternalEventReceived":  "event_type key event_ref",
		"ChildWorkflowScheduled": "workflow_name child_run_id",
		"ChildWorkflowCompleted": "workflow_name child_run_id",
		"ChildWorkflowFailed":    "workflow_name child_run_id",
		"WorkflowWaiting":        "",
		"RunForked":              "source_run_id fork_point_seq input_overridden source_input_ref",
		"WorkflowCompleted":      "output_ref",
		"WorkflowFailed":         "error",
		"WorkflowCancelled":      "reason",
	}
	s := harness.Start(t)
	s.PutTask("echo", harness.NewHandler(t).URL)
	s.PutTask("fail", harness.NewHandler(t, harness.Reply(402, `{"error":{"type":"No"},"got":`+value+`}`)).URL)
	s.PutWorkflow("child", script(`if (!input) throw new Error("no"); return input;`))
	s.PutWorkflow("flow", script(`
		await Promise.allSettled([
			tasks.echo(input), tasks.echo(input, { key: "k" }), tasks.fail(input), tasks.fail(input, { key: "k" }),
			ctx.workflows.child(input), ctx.workflows.child(null),
			ctx.sleep(0), ctx.waitForEvent("never", { key: "k", timeout: 0 })]);
		return ctx.waitForEvent("go", { key: "k" });`))
	source := s.StartRun("flow", value).ID
	s.AwaitEvents(source, "EventWaitStarted", 2)
	s.Send(source, "go", value, `"key":"k"`)
	requireResult(t, value, s.Result(source))
	fork := s.StartFork(source, `"fork_point_seq":1`, `"workflow_input":null`).ID
	s.AwaitEvents(fork, "EventWaitStarted", 2)
	s.Cancel(fork)

	seen := map[string]bool{}
	for _, id := range []string{source, fork, s.AwaitChildren(source, 2)[1]} {
		for _, event := range rawEvents(s.Client, id) {
			seen[event.Type] = true
			names := event.Payload.names()
			require.Subset(t, names, strings.Fields(required[event.Type]), event.Type)
			if strings.HasPrefix(event.Type, "Task") {
				require.NotEqual(t, slices.Contains(names, "ordinal"), slices.Contains(names, "key"), event.Type)
			}
			for name, member := range event.Payload {
				if !strings.HasSuffix(name, "_ref") {
					require.NotContains(t, string(member), strings.Trim(value, `"`), "%s of %s", name, event.Type)
				}
			}
		}
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(required)), slices.Collect(maps.Keys(seen)))
}

func TestARunHasEveryMemberWhateverItsStatusAndAnEndedOneNeverChanges(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const wait = `return ctx.waitForEvent("go");`
	runs := map[string]string{
		"completed": execute(s.Client, "done", `return 1;`).ID,
		"failed":    execute(s.Client, "broken", `throw new RangeError("too far");`).ID,
		"cancelled": s.Cancel(park(s.Client, "flow", wait)).ID,
		"waiting":   park(s.Client, "flow", wait),
	}

	for status, id := range runs {
		var run, failure rawObject
		shown := s.Get("/v1/runs/" + id).Expect(http.StatusOK)
		shown.Decode(&run)
		require.Subset(t, run.names(), []string{
			"run_id", "workflow_name", "code_version", "status", "created_at", "finished_at", "result", "error",
			"warnings", "labels", "forked_from", "retried_as", "continued_as", "parent_run_id",
		}, status)
		require.Equal(t, harness.Quote(status), string(run["status"]))
		require.Equal(t, "[] {}", string(run["warnings"])+" "+string(run["labels"]), status)
		require.NoError(t, json.Unmarshal(run["error"], &failure))
		if status == "failed" {
			require.Equal(t, []string{"message", "stack", "type"}, failure.names())
		}
		if status == "waiting" {
			require.Equal(t, "null", string(run["finished_at"]))
			continue
		}

		journal := s.Events(id)
		for _, body := range []string{"", `{"reason":"late","graceful":true}`} {
			require.Equal(t, shown.Body, s.Post("/v1/runs/"+id+"/cancel", body).Expect(http.StatusOK).Body)
		}
		s.Post(harness.EventsPath(id), harness.EventBody("go", "1")).Problem(http.StatusConflict)
		require.Equal(t, shown.Body, s.Get("/v1/runs/"+id+"/result").Expect(http.StatusOK).Body)
		require.Equal(t, journal, s.Events(id))
	}
}

func TestARunWithATimerIsRunningWhileACallIsInBackoff(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h := harness.NewHandler(t, harness.Fail("Busy", "later", "Retry-After: 5"), harness.Echo)
	s.PutTask("work", h.URL, `"retries":1`)
	s.PutWorkflow("flow", script(`await Promise.all([tasks.work(), ctx.sleep(3600), ctx.waitForEvent("go")]);`))
	id := s.StartRun("flow", "null").ID
	s.AwaitEvents(id, "TaskAttemptFailed", 1)

	require.Equal(t, "running", s.Run(id).Status)
	require.Empty(t, s.Events(id).Of("WorkflowWaiting"))
	s.Advance(5)
	s.AwaitStatus(id, "waiting")
}
