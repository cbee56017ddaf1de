package tests

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAFailedCallHasAStatusAndABodyOnlyIfTheHandlerGaveThem(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("flow", script(`
		const describe = (e) => [e.errorType, e.status ?? "none", JSON.stringify(e.body)?.length ?? "none"];
		return tasks[input]().catch(describe);`))
	for name, test := range map[string]struct {
		reply         http.HandlerFunc
		timeout, want string
		kept          bool
	}{
		"hang_up":   {harness.HangUp, "60", `["ConnectionError","none","none"]`, false},
		"silence":   {harness.Hang, "0.01", `["TimeoutError","none","none"]`, false},
		"text":      {harness.Reply(503, "shut", "Content-Type: text/plain"), "60", `["HTTPError",503,"none"]`, false},
		"largest":   {harness.Reply(409, sized(64<<10)), "60", `["HTTPError",409,65536]`, true},
		"too_large": {harness.Reply(409, sized(64<<10+1)), "60", `["HTTPError",409,"none"]`, false},
	} {
		s.PutTask(name, harness.NewHandler(t, test.reply).URL, `"timeout":`+test.timeout)

		run := s.Execute("flow", harness.Quote(name))

		requireResult(t, test.want, run)
		require.Equal(t, test.kept, s.Events(run.ID).Of("TaskAttemptFailed")[0].Payload.Body != nil, name)
	}
}

func TestEveryKindOfFailureIsRetriedAndAFinalOneRecordsNoDelay(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	for _, final := range []http.HandlerFunc{
		harness.Reply(402, `{"error":{"type":"Final"}}`, "Retry-After: 1"),
		harness.Fail("Final", "no", "Satay-Retry: never", "Retry-After: 1"),
	} {
		h := harness.NewHandler(t,
			harness.Reply(302, ""), harness.Reply(404, ""), harness.HangUp, harness.OK("{", "Content-Length: 9"), final)
		putCall(s.Client, "work", h.URL, `"retries":9,"no_retry_statuses":[402]`)

		run := s.Settle(s.StartRun("work", "1").ID)

		requireFailure(t, "Final", run)
		require.Equal(t, []string{
			"HTTPError true", "HTTPError true", "ConnectionError true", "ConnectionError true", "Final false",
		}, collect(s.Events(run.ID).Of("TaskAttemptFailed"), func(e harness.Event) string {
			return fmt.Sprint(e.Payload.Error.Type, " ", e.Payload.NextDelay != nil)
		}))
	}
}

func TestRetryAfterNeverShortensADelay(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h := harness.NewHandler(t, harness.Reply(429, "", "Retry-After: 30"))
	putCall(s.Client, "work", h.URL, `"retries":20,"backoff":{"base":60,"cap":60}`)

	failures := s.Events(s.Settle(s.StartRun("work", "1").ID).ID).Of("TaskAttemptFailed")

	delays := collect(failures[:20], func(e harness.Event) float64 { return *e.Payload.NextDelay })
	require.InDelta(t, 30, slices.Min(delays), 0)
	require.Greater(t, slices.Max(delays), 30.0)
}

func TestARetryingCallTakesItsTasksNewHeadersAndBudget(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	for retries, want := range map[int][]string{1: {"old", "new"}, 3: {"old", "new", "new", "new"}} {
		h := harness.NewHandler(t, harness.Fail("Busy", "later", "Retry-After: 5"))
		putCall(s.Client, "work", h.URL, `"retries":2,"headers":{"X-Edition":"old"}`)
		id := s.StartRun("work", "1").ID
		s.AwaitEvents(id, "TaskAttemptFailed", 1)

		s.PutTask("work", h.URL, fmt.Sprintf(`"retries":%d,"headers":{"X-Edition":"new"}`, retries))

		requireFailure(t, "Busy", s.Settle(id))
		editions := collect(h.Requests(), func(r harness.Request) string { return r.Header.Get("X-Edition") })
		require.Equal(t, want, editions)
	}
}

func TestAnErrorOfTheWorkflowsOwnFailsTheRunUnderItsName(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("fail", harness.NewHandler(t, harness.Fail("Declined", "no funds")).URL)

	run := execute(s.Client, "flow", `class OutOfStock extends Error { name = "OutOfStock"; }
		try { await tasks.fail(); } catch (cause) {
			throw new OutOfStock("none left", { cause });
		}`)

	requireFailure(t, "OutOfStock", run)
	require.Equal(t, "none left", run.Error.Message)
	require.Regexp(t, `:4:\d+`, run.Error.Stack)
	require.Equal(t, run.Error, s.Events(run.ID).Of("WorkflowFailed")[0].Payload.Error)
}

func TestARunThatFailsWithACallInFlightWarnsOfIt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("hung", harness.NewHandler(t, harness.Hang).URL, `"timeout":600`)
	s.PutTask("fail", harness.NewHandler(t, harness.Fail("Declined", "no")).URL)

	run := execute(s.Client, "flow", `await Promise.all([tasks.hung(), tasks.fail()]);`)

	requireFailure(t, "Declined", run)
	require.Equal(t, []string{"abandoned_call"}, warningCodes(run))
	require.Equal(t, "hung", run.Warnings[0].TaskName)
}

func TestAPromiseAnyThatNothingFulfilsNamesItsLastFailure(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("quote", harness.NewHandler(t, harness.Fail("Closed", "no prices today")).URL)
	s.PutWorkflow("flow", script(`return Promise.any([Promise.reject(1), tasks.quote()]);`))

	failure := s.Execute("flow", "null").Error

	require.Equal(t, "AggregateError", failure.Type)
	require.Equal(t, "all were rejected, the last with Closed: no prices today", failure.Message)
	require.Contains(t, failure.Stack, "workflow.js")

	s.PutWorkflow("own", script(`throw new AggregateError(["bad name", "bad age"]);`))
	failure = s.Execute("own", "null").Error
	require.NotContains(t, failure.Message, "rejected", "an error that the workflow made is left as it is")
	require.Contains(t, failure.Stack, "workflow.js")
}
