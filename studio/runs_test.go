package studio_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestThePrintedLinkLeadsToEveryAttemptOfACall(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--demo"), harness.ManualClock())
	quote := s.Settle(s.StartRun("quote", "100").ID)
	s.Settle(s.StartRun("exhaustion", "null").ID)
	b := open(t, s)

	b.count(2, "tbody tr")
	b.see("tr", "quote", "completed")
	b.see("tr", "exhaustion", "failed")
	b.click(".row-link", "quote")
	b.see(".section", "Run result", "135")
	b.click("a.lane", "fetch_rate")

	b.count(3, ".attempt")
	b.count(2, ".attempt", "RateError", "no answer", "HTTP 503")
	failures := s.Events(quote.ID).Of("TaskAttemptFailed")
	require.Len(t, failures, 2)
	b.count(2, ".attempt .backoff")
	b.count(2, ".lane .bar-backoff")
	b.count(2, ".lane .bar-failed")
	b.see(".panel .section", "Input", `"USD/SGD"`)
	b.see(".panel .section", "Output", "1.35")
	var call struct {
		Key string `json:"idempotency_key"`
	}
	s.Get("/v1/runs/" + quote.ID + "/tasks/fetch_rate:0").Decode(&call)
	require.NotEmpty(t, call.Key)
	b.see(".panel .section", "Idempotency key", call.Key)

	b.click(".tabs a", "timeline")
	b.count(len(s.Events(quote.ID)), ".timeline li")
	b.click(".timeline summary", "TaskScheduled", "convert")
	b.see(".timeline .json", `"amount": 100`)
}

func TestALiveRunIsFollowedThroughBackoffARestartAndAnApproval(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h := harness.NewHandler(t, harness.Fail("Busy", "later", "Retry-After: 90"), harness.Hang, harness.OK(`"asked"`))
	s.PutTask("ask", h.URL, `"retries":1`, `"timeout":600`)
	s.PutWorkflow("expense", script(`await tasks.ask(1); return ctx.waitForEvent("decision", { key: "e-7" });`))
	b := open(t, s)
	b.see(".empty", "No runs yet")

	run := s.StartRun("expense", "null")
	b.click(".row-link", "expense")
	b.click(".notice a", "See the attempts")
	b.see(".attempt", "Backoff 1m 30s", "Next attempt in 1m 30s")
	s.Advance(50)
	b.see(".attempt", "Next attempt in 40s")
	s.Advance(40)
	b.see(".attempt", "Attempt 2", "running")

	h.Await(2)
	b.expect("net::ERR_")
	sameAddress := harness.Flags("--addr", s.URL()[len("http://"):])
	s.Kill()
	b.see("[role=alert]", "Could not update the run", "does not answer")
	s.Restart(sameAddress)
	b.see(".attempt", "Attempt 2", "interrupted", "may have done the work")
	b.see(".axis .mark-bolt")
	b.see(".legend", "Interrupted")
	b.seeStatus("waiting")
	b.count(0, "[role=alert]")

	b.click(".tabs a", "timeline")
	b.see(".timeline li", "⚡ WorkflowResumed")
	b.click(".notice button", "Send it")
	b.fill("Payload", `{"approved": true}`)
	b.submit("Send")
	b.seeStatus("completed")
	b.see(".timeline li", "WorkflowCompleted")
	b.see(".section", "Run result", `"approved": true`)
	require.Equal(t, `{"approved":true}`, string(s.Run(run.ID).Result))
	b.click(".tabs a", "steps")
	b.click("a.lane", "decision")
	b.see(".panel .section", "Payload", `"approved": true`)
}

func TestALongWaitIsFoldedSoThatTheCallsAroundItCanBeRead(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("patient", script(`await ctx.sleep(2); await ctx.sleep(8 * 3600); await ctx.sleep(2);`))
	run := s.StartRun("patient", "null")
	for i, seconds := range []float64{2, 8 * 3600, 2} {
		s.AwaitEvents(run.ID, "TimerCreated", i+1)
		s.Advance(seconds)
	}
	s.Result(run.ID)
	b := open(t, s)
	b.visit("/runs/" + run.ID)
	const percentages = `() => [...document.querySelectorAll(".lane .bar")]
		.map((bar) => Math.round((100 * bar.offsetWidth) / bar.parentNode.offsetWidth))`

	b.see(".fold", "8h")
	require.Equal(t, []int{35, 30, 35}, eval[[]int](b, percentages))
	b.click("label", "Fold long waits")
	b.count(0, ".fold")
	require.Equal(t, []int{1, 100, 1}, eval[[]int](b, percentages))

	b.fill("Filter steps", " Sleep #2")
	b.count(1, "a.lane")
	b.click("a.lane", "sleep #2")
	b.click(".panel button", "Fork from here")
	b.submit("Fork")
	b.followFork(run.ID)
	b.count(2, "a.lane.reused")
	b.see(".notice", "It wakes in 2s")
}

func TestFiltersNarrowTheListAndLiveInTheAddress(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("pay", script(`if (input) throw Object.assign(new Error("no"), { name: input });`))
	s.PutWorkflow("ship", script(`throw Object.assign(new Error("no"), { name: "Declined" });`))
	const acme = `"labels":{"customer":"acme & co"}`
	s.Execute("pay", `"Declined"`, acme, `"run_id":"too-old"`)
	s.Advance(2 * 3600)
	s.Execute("pay", `"Declined"`, acme, `"run_id":"wanted"`)
	s.Execute("pay", `"Declined"`)
	s.Execute("pay", `"Lost"`, acme)
	s.Execute("ship", "null", acme)
	s.Execute("pay", "null", acme)
	b := open(t, s)

	b.count(6, "tbody tr")
	b.click(".segments a", "failed")
	b.count(5, "tbody tr")
	b.choose("Workflow", "pay")
	b.count(4, "tbody tr")
	b.fill("Error type", " Declined ")
	b.press(kb.Enter)
	b.count(3, "tbody tr")
	b.fill("Label", "customer: acme & co")
	b.press(kb.Enter)
	b.count(2, "tbody tr")
	b.choose("Time", "1h")
	b.count(1, "tbody tr")

	b.do(chromedp.Reload())
	b.count(1, "tbody tr")
	b.see("tbody tr", "wanted")
	b.visit("/runs?finished_before=2026-01-01T01:00:00Z")
	b.count(0, "tbody tr", "wanted")
	b.see("tbody tr", "too-old")

	b.expect("422")
	b.visit("/runs?label=acme")
	b.see("[role=alert]", "name:value")
	b.click(".filters a", "Clear")
	b.count(6, "tbody tr")
	for i := range 45 {
		s.Execute("pay", "null", fmt.Sprintf(`"run_id":"more-%d"`, i))
	}
	b.click(".pages a", "Older")
	b.count(1, "tbody tr")
	b.see("tbody tr", "too-old")
}

func TestAMapFoldsIntoOneRowThatLeadsToItsFailures(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("load", harness.NewHandler(t).URL)
	s.PutTask("refuse", harness.NewHandler(t, harness.Fail("Locked", "try later")).URL)
	s.PutWorkflow("wide", script(`const items = Array.from({ length: 200 }, (_, i) => i);
		const load = (i, options) => (i === 150 ? tasks.refuse : tasks.load)(i, options);
		await ctx.map(load, items, { key: (i) => "a/b %" + i, collect: true });`))
	run := s.Execute("wide", "null")
	b := open(t, s)
	b.visit("/runs/" + run.ID)

	b.count(1, ".windowed li")
	b.see(`.lane .tag[title="199 completed"]`)
	b.see(`.lane .tag[title="1 failed"]`)
	b.click(".notice a", "See the attempts")
	b.see(".attempt", "Locked", "try later")
	b.see("a.lane[aria-current=true]", "a/b %150")
	b.count(0, "a.lane", "a/b %199")
	b.click("label", "Only trouble")
	b.count(1, "a.lane")
}

func TestRelatedRunsLinkToEachOther(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("child", script("const none = null;\nreturn none.member;"))
	s.PutWorkflow("parent", script(`return ctx.workflows.child(1);`))
	parent := s.Execute("parent", "null")
	fork := s.Fork(parent.ID, `"fork_point_seq":1`)
	b := open(t, s)

	b.fill("Open a run by id", " "+parent.ID+" ")
	b.press(kb.Enter)
	b.see(`.facts div:has(a[title="`+fork.ID+`"])`, "Forks")
	b.click(".notice a", "See the step")
	b.click(".panel a", "Open the child run")
	b.see(`.facts div:has(a[title="`+parent.ID+`"])`, "Parent")
	b.expect("409") // The dry run says that the child could only fail again.
	b.click(".page-head button", "Retry")
	b.see("dialog", "Force the retry")
	b.see(`dialog .notice:has(a[title="`+parent.ID+`"])`, "retry the parent")
	b.click("dialog button", "Close")
	b.click(".notice a", "See line 3")
	b.see(".source [aria-current=true]", "return none.member;")

	b.expect("404")
	b.visit("/runs/nobody")
	b.see(".empty", "There is no run with this id")
}

func TestAFailedRunIsReadAndRetriedByKeyboardAlone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	reserve := harness.NewHandler(t)
	charge := harness.NewHandler(t, harness.Fail("BankDown", "no answer"), harness.OK(`"paid"`))
	s.PutTask("reserve", reserve.URL)
	s.PutTask("charge", charge.URL)
	s.PutSteps("order", "reserve", "charge")
	failed := s.Execute("order", "1")
	b := open(t, s)
	tabTo := func(selector, text string) {
		t.Helper()
		b.see(selector, text)
		for range 60 {
			if eval[bool](b, `(s, t) => `+find+`(s, [t]).includes(document.activeElement)`, selector, text) {
				return
			}
			b.press(kb.Tab)
		}
		require.FailNow(t, "the Tab key does not reach "+text)
	}

	tabTo(".row-link", "order")
	b.press(kb.Enter)
	b.see(".notice", "BankDown", "charge:0 failed after 1 attempt")
	tabTo("a.lane", "reserve")
	b.press(kb.ArrowDown + kb.Enter)
	b.see(".attempt", "BankDown")
	b.press(kb.Escape)
	b.count(0, ".panel")
	b.see("a.lane:focus", "charge")
	tabTo(".page-head button", "Retry")
	b.press(kb.Enter)
	tabTo("dialog [type=submit][aria-disabled=false]", "Retry")
	b.press(kb.Enter)

	retry := b.followFork(failed.ID)
	b.seeStatus("completed")
	require.Equal(t, `"paid"`, string(s.Run(retry).Result))
	require.Equal(t, 1, reserve.Count())
	require.Equal(t, charge.Requests()[0].Key(), charge.Requests()[1].Key())
}
