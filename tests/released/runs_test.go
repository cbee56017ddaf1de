package released

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// racingRun is in the second turn of a loop that races a wait with a timer. No prompt ends it.
const racingRun = "racing"

// large is a value that goes into a blob.
func large(fill string) harness.Raw { return harness.Quote(strings.Repeat(fill, 300<<10)) }

// fill leaves runs in every state. The order matters: the clock would end a backoff, and a restart resends calls.
func (m *maker) fill() {
	m.define()
	m.handlers.down.Store(true)
	m.addRunsToRetryByLaterRules()
	m.addRunsThatAreADayOld()
	m.addRedactedRuns()
	m.addEndedRuns()
	m.addParkedRuns()
	m.addRunsWithOldJavaScript()
	m.addRunsInMidCall()
	m.addCancelledRuns()
	m.addForksAndRetries()
}

func (m *maker) define() {
	base := m.handlers.URL
	m.PutTask("step", base, `"timeout":3600`, `"headers":{"X-Team":"billing"}`)
	m.PutTask("pay", base, `"timeout":3600`, `"side_effect":true`, `"idempotent":true`)
	m.PutTask("flaky", base, `"retries":3`, `"backoff":{"base":60,"cap":60}`)
	m.PutTask("job", base, `"mode":"callback"`, `"timeout":604800`, `"heartbeat_timeout":86400`)
	m.PutTask("single", base, `"timeout":3600`, `"concurrency":1`)
	m.PutTask("paused", base, `"paused":true`)
	for name, source := range workflows {
		m.PutWorkflow(name, source)
	}
	m.PutSteps("steps", "step", "pay")
}

// addRunsToRetryByLaterRules adds runs that 5ace3e4 itself would retry wrongly, or not at all. No prompt retries them.
func (m *maker) addRunsToRetryByLaterRules() {
	m.start("refunded", "refunding", "null", 1, "WorkflowFailed")
	m.start("mailed", "mailing", `["ana","ben","cai","dev","eve"]`, 1, "WorkflowCompleted")

	m.start("approved-early", "approved_later", "null", 1, "EventWaitStarted")
	m.Send("approved-early", "approved", `{"by":"finance"}`)
	m.Send("approved-early", "go", "true")
	m.AwaitStatus("approved-early", "failed")

	m.start("dunning-failed", "dunning", `{"outage":true}`, 1, "TimerCreated")
	m.start("dunning-cancelled", "dunning", "{}", 1, "TimerCreated")
	for _, days := range []float64{2, 4, 6} {
		m.Advance(days * day)
		settleAll(m.Server)
	}
	m.Cancel("dunning-cancelled")
	m.Advance(day)
	m.AwaitStatus("dunning-failed", "failed")
}

func (m *maker) addRunsThatAreADayOld() {
	m.Put("/v1/crons/nightly", `{"cron":"0 20 * * *","timezone":"Asia/Singapore","workflow":"report","input":"APAC"}`).
		Expect(http.StatusCreated)
	m.start(racingRun, "racing", "null", 1, "TimerCreated")
	m.start("payroll-failed", "payroll", `{"firm":"failed","outage":true}`, 1, "TimerCreated")
	m.start("payroll-mended", "payroll", `{"firm":"mended","outage":true}`, 1, "TimerCreated")
	m.start("platform-failed", "platform", `{"outage":true}`, 1, "TimerCreated")
	m.start("chain", "chain", "3", 1, "TimerCreated")
	m.Advance(day)
	settleAll(m.Server)
	m.AwaitEvents(racingRun, "EventWaitStarted", 2)
	for _, id := range []string{"payroll-failed", "payroll-mended", "platform-failed"} {
		m.AwaitStatus(id, "failed")
	}
}

func (m *maker) addRedactedRuns() {
	m.Restart(harness.Env("SATAY_WRITE_REDACTION=on"))
	m.start("write-redacted", "login", `{"password":"hunter2","hold":true}`, 2, "TaskAttemptStarted")
	m.awaitSent("write-redacted", 2)
	m.Restart(harness.Env("SATAY_WRITE_REDACTION=off"))
	m.awaitSent("write-redacted", 3)
	m.start("read-redacted", "login", `{"password":"hunter2","hold":true}`, 2, "TaskAttemptStarted")
	m.awaitSent("read-redacted", 2)
}

func (m *maker) addEndedRuns() {
	m.start("completed", "order", `{"z":1.50,"a":[9007199254740993,"雪\u0000<&>",null]}`, 1, "WorkflowCompleted")
	m.start("large-completed", "steps", large("a"), 1, "WorkflowCompleted")

	m.start("failed", "order", `{"outage":true}`, 1, "WorkflowFailed")
	m.retryLater("failed")
	m.start("failed-in-map", "fan_out", `[{"id":"a"},{"id":"b","outage":true},{"id":"c"}]`, 1, "WorkflowFailed")
	m.retryLater("failed-in-map")
	m.start("failed-in-child", "parent", `{"outage":true}`, 1, "WorkflowFailed")
	m.retryLater("failed-in-child")
	m.start("failed-by-a-bug", "buggy", "null", 1, "WorkflowFailed")
	mended := m.PutWorkflow("buggy", strings.Replace(workflows["buggy"], "order.lines.length", "order.id", 1))
	m.retryLater("failed-by-a-bug", `"code_version":`+harness.Quote(mended.CodeVersion))

	keyed, key := harness.StartBody("order", `"keyed"`), "Idempotency-Key: order-7"
	m.Post("/v1/runs"+harness.Wait, keyed, key).Run()
	m.later(http.StatusOK, "/v1/runs", keyed, key)
}

func (m *maker) addParkedRuns() {
	m.start("sleeping", "sleeper", `"small"`, 1, "TimerCreated")
	m.start("large-sleeping", "sleeper", large("b"), 1, "TimerCreated")

	m.start("waiting", "approval", `"waiting"`, 1, "EventWaitStarted")
	m.sendLater("waiting", "approved", `{"by":"finance"}`)
	m.start("timing-out", "approval", `"timing-out"`, 1, "EventWaitStarted")

	// The repeat of the note must be known as one, or the run would read two.
	m.start("unread", "approval", `"unread"`, 1, "EventWaitStarted")
	m.Post(harness.EventsPath("unread"), harness.EventBody("note", `"first"`), "Idempotency-Key: note-1").
		Expect(http.StatusAccepted)
	m.Send("", "paid", large("c"), `"key":"unread"`)
	m.sendLater("unread", "note", `"first"`, "Idempotency-Key: note-1")
	m.sendLater("unread", "approved", "true")

	m.start("callback", "calls", `{"task":"job"}`, 2, "TaskAttemptStarted")
	callback, err := url.Parse(m.awaitSent("callback", 2).Header.Get("Satay-Callback-Url"))
	require.NoError(m.t, err)
	m.Settle("callback") // It returns once the 202 is stored.
	m.later(http.StatusOK, callback.Path+"/heartbeat", "")
	m.later(http.StatusOK, callback.Path, `{"result":"rendered"}`)

	m.start("task-paused", "calls", `{"task":"paused"}`, 2, "TaskScheduled")
	m.later(http.StatusOK, "/v1/tasks/paused/resume", "")
	m.start("backoff", "calls", `{"task":"flaky","outage":true}`, 1, "TaskAttemptFailed")
}

func (m *maker) addRunsWithOldJavaScript() {
	m.start("payroll", "payroll", `{"firm":"live"}`, 1, "TimerCreated")
	m.start("platform", "platform", "{}", 1, "TimerCreated")
	m.start("generator", "generator", "null", 1, "EventWaitStarted")
	m.AwaitEvents("generator", "TaskCompleted", 3)
	m.sendLater("generator", "go", "true")

	m.retryLater("payroll-failed")
	m.retryLater("platform-failed")
	mended := m.PutWorkflow("payroll", strings.Replace(workflows["payroll"], "return paid", "return { paid }", 1))
	m.retryLater("payroll-mended", `"code_version":`+harness.Quote(mended.CodeVersion))
}

func (m *maker) addRunsInMidCall() {
	m.start("in-flight", "order", `{"hold":true}`, 2, "TaskAttemptStarted")
	m.awaitSent("in-flight", 2)
	m.start("large-in-flight", "order", `{"hold":true,"scan":`+large("d")+`}`, 2, "TaskAttemptStarted")
	m.awaitSent("large-in-flight", 2)

	m.start("holding-the-slot", "calls", `{"task":"single","hold":true}`, 2, "TaskAttemptStarted")
	m.awaitSent("holding-the-slot", 2)
	m.start("queued", "calls", `{"task":"single"}`, 2, "TaskScheduled")

	// One item is done, two are under way, and one has not begun.
	items := `[{"id":"a"},{"id":"b/é","hold":true},{"id":"c","hold":true},{"id":"d"}]`
	m.start("in-map", "fan_out", items, 1, "TaskCompleted")
	m.awaitSent("in-map", 3)

	m.start("with-children", "parent", `{"hold":true}`, 3, "ChildWorkflowScheduled")
	children := m.AwaitChildren("with-children", 3)
	m.AwaitStatus(children[1], "waiting")
	m.awaitSent(children[2], 2)
}

func (m *maker) addCancelledRuns() {
	for _, id := range []string{"cancelled", "cancelled-then-retried"} {
		m.start(id, "order", `{"hold":true}`, 2, "TaskAttemptStarted")
		m.awaitSent(id, 2)
		m.Cancel(id)
		m.AwaitStatus(id, "cancelled")
	}
	m.retryLater("cancelled-then-retried")

	m.start("cleaning-up", "saga", "null", 1, "TimerCreated")
	m.Post("/v1/runs/cleaning-up/cancel", `{"graceful":true,"reason":"out of stock"}`).Run()
	m.awaitSent("cleaning-up", 2)

	// The first call's outcome ends the function. The second comes after that, and the third stays in flight.
	m.start("two-branches", "two_branches", "null", 2, "TimerCreated")
	m.Post("/v1/runs/two-branches/cancel", `{"graceful":true}`).Run()
	m.awaitSent("two-branches", 3)
	m.AwaitEvents("two-branches", "TaskCompleted", 1)
	m.handlers.late.Open()
	m.AwaitEvents("two-branches", "TaskCompleted", 2)
}

func (m *maker) addForksAndRetries() {
	m.start("retried", "order", `{"outage":true}`, 1, "WorkflowFailed")
	m.start("being-retried", "order", `{"outage":true,"hold":true}`, 1, "WorkflowFailed")
	m.handlers.down.Store(false)
	m.Retry("retried")
	m.awaitSent(m.Post("/v1/runs/being-retried/retry", "").Run().ID, 1)
	m.later(http.StatusOK, "/v1/runs/retried/retry", "")

	m.Fork("completed", `"before_task":"pay"`)

	// This fork waits, and has yet to take over a large result from its source.
	m.start("forked", "gated", large("e"), 1, "EventWaitStarted")
	m.Send("forked", "go", "true")
	m.Result("forked")
	fork := m.StartFork("forked", `"before_task":"step"`, `"reuse_results":true`)
	m.AwaitEvents(fork.ID, "EventWaitStarted", 1)
	m.sendLater(fork.ID, "go", "true")
}
