package tests

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// failureReport is the input of a failure handler.
type failureReport struct {
	RunID        string `json:"run_id"`
	WorkflowName string `json:"workflow_name"`
	Status       string
	Labels       map[string]string
	Error        struct {
		Type, Message string
		Data          json.RawMessage
	}
}

func putWithSettings(c *harness.Client, name, body string, settings ...string) {
	c.Put("/v1/workflows/"+name, harness.Object(append(settings, `"source":`+harness.Quote(script(body)))...)).
		Expect(http.StatusOK, http.StatusCreated)
}

// handlerOf gives the id of the handler's run that an ended run's last event names, or "".
func handlerOf(c *harness.Client, runID string) string {
	c.Result(runID)
	events := c.Events(runID)
	return events[len(events)-1].Payload.HandlerRunID
}

// reportOf gives the input of a run's handler, which must return it.
func reportOf(t *testing.T, c *harness.Client, runID string) (report failureReport) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(c.Result(handlerOf(c, runID)).Result), &report))
	require.Equal(t, runID, report.RunID)
	return report
}

func TestEachFailureStartsOneHandlerRunWhateverItsCause(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(),
		harness.Flags("--script-timeout=200ms", "--max-events=20", "--max-value-size=4KiB", "--on-failure=tell"))
	s.AwaitLog("--on-failure names no workflow")
	// No setting of the handler may refuse its start, or merge it with another.
	putWithSettings(s.Client, "tell", `return input`, `"lane":"{labels.tenant}"`, `"debounce":{"period":600}`)
	rows := []struct{ name, body, start, errorType string }{
		{"throws", `throw Object.assign(new RangeError("no"), { code: 7 })`, `"labels":{"tenant":"t1"}`, "RangeError"},
		{"loops", `for (;;);`, `"priority":3`, "LimitExceededError"},
		{"unknown", `await ctx.workflows.nobody()`, `"priority":3`, "UnknownWorkflowError"},
		{"late", `await ctx.sleep(100)`, `"deadline":10`, "DeadlineExceededError"},
		{"queued", `return 1`, `"deadline":10,"delay":50`, "DeadlineExceededError"},
		{"long", `for (;;) await ctx.sleep(0)`, `"priority":3`, "LimitExceededError"},
		{"chain", `if (!input) ctx.continueAsNew(1); throw new TypeError("no")`, `"priority":3`, "TypeError"},
		{"parent", `await ctx.workflows.throws()`, `"priority":3`, "RangeError"},
		{"large", `throw Object.assign(new Error("no"), { body: "x".repeat(4000) })`, `"priority":3`, "Error"},
	}
	for _, row := range rows {
		s.PutWorkflow(row.name, script(row.body))
		s.StartRun(row.name, "null", row.start, `"run_id":"`+row.name+`"`)
	}
	s.Advance(10)
	s.Restart()
	for _, row := range rows {
		run := s.Result(row.name)
		report := reportOf(t, s.Client, run.ID)
		require.Equal(t, []string{row.name, "failed", run.Error.Type, run.Error.Message},
			[]string{report.WorkflowName, report.Status, report.Error.Type, report.Error.Message})
		require.NotNil(t, report.Labels)
		if row.name != "parent" {
			require.Equal(t, row.errorType, report.Error.Type)
		}
	}
	require.Len(t, s.Runs("workflow=tell"), len(rows), "the awaited child starts none")
	require.Len(t, s.Runs("workflow=tell&lane=t1"), 1)
	require.JSONEq(t, `{"code":7}`, string(reportOf(t, s.Client, "throws").Error.Data))
	require.Empty(t, reportOf(t, s.Client, "large").Error.Data)

	s.PutWorkflow("messy", script(`try { await ctx.sleep(100) }
		catch (error) { throw input ? new Error("stuck") : error }`))
	for _, input := range []string{"true", "false"} {
		cancelGracefully(s.Client, s.StartRun("messy", input, `"run_id":"`+input+`"`).ID)
	}
	require.Equal(t, "cancelled", reportOf(t, s.Client, "true").Status)
	require.Empty(t, handlerOf(s.Client, "false"))
	reportOf(t, s.Client, s.Retry("throws", `"force":true`).ID)
}

func TestARunThatKeepsKillingTheServiceHasAHandler(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite, harness.Flags("--on-failure=tell"))
	s.PutWorkflow("tell", script(`return input`))
	s.PutWorkflow("flow", script(`await ctx.waitForEvent("go")`))
	run := s.StartRun("flow", "null")
	s.Kill()
	_, err := openSQLite(t, s).Exec(`UPDATE runs SET crashes = 2, strikes = 5`)
	require.NoError(t, err)
	s.Restart()

	s.Send(run.ID, "go", "null")
	require.Contains(t, reportOf(t, s.Client, run.ID).Error.Message, "the service died 5 times")
}

func TestNothingThatDescendsFromAHandlerStartsAnother(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(), harness.Flags("--on-failure=tell"))
	s.PutWorkflow("throws", script(`throw new Error("no")`))
	s.PutWorkflow("detaches", script(`return ctx.workflows.throws(null, { detach: true })`))
	putWithSettings(s.Client, "tell", `if (input.run_id) { await ctx.workflows.detaches(); ctx.continueAsNew({}); }
		throw new Error("the handler fails too")`, `"on_failure":"tell"`, `"when_full":"reject"`)

	var child string
	require.NoError(t, json.Unmarshal([]byte(s.Execute("detaches", "null").Result), &child))
	handler := s.Result(handlerOf(s.Client, child))
	require.Equal(t, "failed", handler.Status)
	require.Empty(t, handlerOf(s.Client, s.Retry(handler.ID, `"force":true`).ID))
	require.Empty(t, handlerOf(s.Client, s.Fork(handler.ID, `"fork_point_seq":1`).ID))
	s.Advance(1)
	require.Len(t, s.Runs("workflow=throws&status=failed"), 2)
	require.Len(t, s.Runs("workflow=tell"), 4, "the handler, its successor, the retry and the fork")
}

func TestAHandlerThatDoesNotExistIsRefusedOrReported(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	body := harness.Object(`"source":`+harness.Quote(script(`throw new Error("no")`)), `"on_failure":"tell"`)
	refusal := s.Put("/v1/workflows/bill", body).Problem(http.StatusUnprocessableEntity)
	require.Equal(t, "UnknownWorkflowError", refusal.Code)
	require.Contains(t, s.Post("/v1/plan", `{"workflows":{"bill":`+body+`}}`).String(), "UnknownWorkflowError")
	require.NotContains(t, s.Post("/v1/plan", `{"workflows":{"tell":`+body+`,"bill":`+body+`}}`).String(), "refuse")

	s.PutWorkflow("tell", script(`return input`))
	s.Put("/v1/workflows/bill", body).Expect(http.StatusCreated)
	s.Delete("/v1/workflows/tell").Expect(http.StatusNoContent)
	run := s.Execute("bill", "null")
	require.Equal(t, []string{"failed", "missing_failure_handler"}, []string{run.Status, run.Warnings[0].Code})
	s.AwaitLog("the failure handler tell was not started")
	awaitMetrics(t, s, `satay_failure_handlers_missing_total{workflow="bill"} 1`)
}

func TestAHandlersInputShowsNoMoreThanTheFailedRun(t *testing.T) {
	t.Parallel()
	const password = "hunter2-hunter2"
	for _, writeRedaction := range []string{"off", "on"} {
		s := harness.Start(t, harness.Flags("--on-failure=tell", "--write-redaction="+writeRedaction))
		s.PutTask("login", harness.NewHandler(t, harness.Reply(400, `{"got":"`+password+`"}`)).URL, `"retries":0`)
		s.PutWorkflow("tell", script(`return input`))
		s.PutWorkflow("bill", script(`const password = "`+password+`";
			await tasks.login({ password })
				.catch(({ body }) => { throw Object.assign(new Error(body.got), { body, password }); });`))
		handler := s.Result(handlerOf(s.Client, s.Execute("bill", "null").ID)).ID
		for _, path := range []string{"", "/events"} {
			shown := s.Get("/v1/runs/" + handler + path).Body
			require.Contains(t, shown, `"got"`)
			require.NotContains(t, shown, password)
		}
	}
}
