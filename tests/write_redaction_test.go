package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

var writeRedaction = harness.Env("SATAY_WRITE_REDACTION=on")

func TestWorkflowCodeSeesThePlaceholderTheFirstTimeAndOnReplay(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, writeRedaction)
	report := harness.NewHandler(t, harness.Hang, harness.Echo)
	s.PutTask("login", harness.NewHandler(t, harness.OK(`{"token":"`+secret+`"}`)).URL)
	s.PutTask("refuse", harness.NewHandler(t, harness.Reply(400, `{"token":"`+secret+`"}`)).URL)
	s.PutTask("report", report.URL)
	s.PutWorkflow("flow", script(`
		const seen = [input.password, (await tasks.login()).token, await tasks.refuse().catch((e) => e.body.token)];
		await tasks.report(seen);
		return seen;`))
	run := s.StartRun("flow", `{"password":"`+secret+`"}`)
	report.Await(1)

	s.Restart()

	const seen = `["` + mask + `","` + mask + `","` + mask + `"]`
	run = s.Result(run.ID)
	requireResult(t, seen, run)
	require.Equal(t, []string{seen, seen}, bodies(report))
	require.Contains(t, warningCodes(run), "redacted_input")
	require.Contains(t, run.Warnings[0].Message, run.ID)
}

func TestAComputedArgumentReachesItsHandlerWholeOnEveryAttempt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, writeRedaction, harness.ManualClock())
	busy := harness.Fail("Busy", "later")
	h := harness.NewHandler(t, busy, harness.Hang, busy, harness.OK("1"))
	s.PutTask("login", h.URL, `"retries":2`)
	s.PutWorkflow("flow", script(`return tasks.login({ password: "made-" + input }, { key: "token" });`))
	run := s.StartRun("flow", "42")
	s.AwaitEvents(run.ID, "TaskAttemptFailed", 1)
	s.Advance(61)
	h.Await(2)
	s.Restart()
	s.AwaitEvents(run.ID, "TaskAttemptFailed", 2)

	// With nothing left to redact on write or on read, the journal shows what it really holds.
	s.Restart(harness.Env("SATAY_WRITE_REDACTION=off"), harness.Flags("--redact-patterns", "nothing"))

	run = s.Settle(run.ID)
	requireResult(t, "1", run)
	require.Empty(t, run.Warnings)
	const whole = `{"password":"made-42"}`
	require.Equal(t, []string{whole, whole, whole, whole}, bodies(h))
	scheduled := s.Events(run.ID).Of("TaskScheduled")[0]
	require.Equal(t, `{"password":"`+mask+`"}`, string(scheduled.Payload.Input))
	require.Equal(t, "login:key:token", scheduled.Identity())
}

func TestAStartsFingerprintHoldsNothingOfARedactedValue(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, writeRedaction)
	s.PutWorkflow("flow", script(`return 1;`))
	const key = `"idempotency_key":"k"`

	run := s.StartRun("flow", `{"user":"ann","password":"a"}`, key)

	require.Equal(t, run.ID, s.StartRun("flow", `{"user":"ann","password":"b"}`, key).ID)
	s.Post("/v1/runs", harness.StartBody("flow", `{"user":"bob","password":"a"}`, key)).Problem(422)
}

func TestWriteRedactionRefusesALiteralSensitiveHeader(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, writeRedaction, harness.Env("SATAY_SECRET_PAY="+secret))
	url := harness.DeadURL(t)

	response := s.Put("/v1/tasks/pay", `{"url":"`+url+`","headers":{"Authorization":"Bearer `+secret+`"}}`)

	require.Contains(t, response.Problem(422).Detail, "${secret:")
	require.NotContains(t, response.Body, secret)
	s.Get("/v1/tasks/pay").Problem(http.StatusNotFound)
	s.PutTask("pay", url, `"headers":{"Authorization":"Bearer ${secret:PAY}","X-Team":"billing"}`)
}

func TestWithWriteRedactionCodeSeesThePlaceholderInEventsChildrenStubsAndForks(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, writeRedaction, harness.ManualClock())
	const value = `{"token":"` + secret + `"}`
	s.PutWorkflow("child", script(`return { seen: input.token, token: "made" };`))
	source := park(s.Client, "flow", `
		const event = await ctx.waitForEvent("go"), child = await ctx.workflows.child({ token: "made" });
		return [event.token, child.seen, child.token, (await tasks.login()).token, input?.token ?? "`+mask+`"];`,
		`"stubs":{"login":[{"result":`+value+`}]}`)

	s.Send(source, "go", value)

	const seen = `["` + mask + `","` + mask + `","` + mask + `","` + mask + `","` + mask + `"]`
	requireResult(t, seen, s.Result(source))
	fork := s.Fork(source, `"before_task":"login"`, `"workflow_input":`+value)
	requireResult(t, seen, fork)
	require.Contains(t, warningCodes(fork), "redacted_input")
}
