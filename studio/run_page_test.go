package studio_test

import (
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// runPage is what the cases of the run's page and of Compare share.
type runPage struct {
	*tab
	s *harness.Client
}

// start runs a workflow of the given body as far as it goes, under the id name.
func (p runPage) start(name, body string, members ...string) {
	p.t.Helper()
	p.s.PutWorkflow(name, script(body))
	p.s.StartRun(name, "null", append(members, `"run_id":"`+name+`"`)...)
	p.s.Settle(name)
}

func (p runPage) show(name, body string, members ...string) {
	p.t.Helper()
	p.start(name, body, members...)
	p.visit("/runs/" + name)
	p.see("h1", name)
}

func TestARunsPageAndCompareSayOnlyWhatIsTrue(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutTask("ok", harness.NewHandler(t, harness.OK("1", `Satay-Usage: {"tokens":7}`)).URL)
	s.PutTask("refuse", harness.NewHandler(t, harness.Fail("Locked", "try later")).URL, `"retries":0`)
	b := open(t, s)
	for _, c := range []struct {
		name string
		try  func(runPage)
	}{
		{"a run that cleans up says why", cleaningUp},
		{"a map counts items", mapItems},
		{"the notice names the call that failed the run", blame},
		{"a parent follows its child", children},
		{"a live run shows its feed and what it waits for", whatItWaitsFor},
		{"long texts can be read", longTexts},
		{"filters are in the address", filters},
		{"what is deleted is not linked", deleted},
		{"a fork shows what its source spent", forkUsage},
		{"Compare shows each difference", differences},
		{"a run of days has dates, and a deadline is told", days},
	} {
		t.Run(c.name, func(t *testing.T) {
			b.t = t
			c.try(runPage{b, s.In(t)})
		})
	}
}

const saga = `try { await ctx.sleep(9e6); } finally { await ctx.waitForEvent("refunded", { shield: true }); }`

func cleaningUp(p runPage) {
	p.show("saga", saga)
	p.see(".notice", "Sleeping")
	p.s.Post("/v1/runs/saga/cancel", `{"graceful":true,"reason":"the customer left"}`).Expect(200, 202)
	p.see(".page-title", "cleaning up")
	p.see(".notice", "Cleaning up", "asked to stop", "the customer left")
	p.visit("/runs?workflow=saga")
	p.see(".details", "cleaning up")
	p.visit("/runs/saga")
	p.s.Send("saga", "refunded", "null")
	p.see(".notice", "Cancelled: the customer left")
	p.count(0, ".page-title", "cleaning up")
}

func mapItems(p runPage) {
	// One item throws before any call, three after a call that succeeded, and many make no call at all.
	p.show("throwing", `await ctx.map(async (i) => {
			if (i === 7) throw new RangeError("no such row");
			if (i < 20) await tasks.ok(i);
			if (i >= 10 && i < 13) throw new TypeError("bad row " + i);
		}, Array.from({ length: 300 }, (_, i) => i), { key: (i) => "row-" + i, collect: true });`)
	p.see(`.lane .tag[title="296 completed"]`)
	p.see(`.lane .tag[title="4 failed"]`)
	p.see(".notice", "4 of a map's 300 items failed")
	p.count(4, ".failed-items li")
	p.see(".failed-items li", "row-7", "RangeError no such row")
	p.click("label", "Only trouble")
	p.count(3, "a.lane")
	p.count(3, "a.lane", "item failed")

	p.show("recovering", `await ctx.map((i) => tasks.refuse(i).catch(() => tasks.ok(i)), [1, 2, 3],
		{ key: (i) => i, collect: true });`)
	p.see(`.lane .tag[title="3 completed"]`)
	p.count(1, ".windowed li")
	p.count(0, ".lane .tag.bad, .lane .bar-failed, .failed-items")

	p.show("halfway", `await ctx.map((i) => ctx.waitForEvent("go", { key: i }), [1, 2, 3, 4, 5],
		{ key: (i) => i, concurrency: 2 });`)
	p.see(`.lane .tag[title="3 not begun"]`)
	p.s.Send("halfway", "go", "null", `"key":"1"`)
	for _, title := range []string{"1 completed", "2 waiting", "2 not begun"} {
		p.see(`.lane .tag[title="` + title + `"]`)
	}
}

func blame(p runPage) {
	p.show("rethrown", `try { await tasks.refuse("charge"); } catch (first) {
		await tasks.refuse("refund").catch(() => {});
		throw first; }`)
	p.see(".notice.bad", "refuse:0 failed", "1 other step")
	p.count(0, ".notice .json")
	p.click(".notice summary", "What the error holds")
	p.see(".notice .json", `"taskName": "refuse"`)

	p.show("alike", `await ctx.map(tasks.refuse, [1, 2, 3, 4, 5], { key: (i) => i });`)
	p.see(".notice.bad", p.s.Events("alike").Of("TaskFailed")[0].Identity()+" failed", "4 other steps")

	p.show("lookalike", `await tasks.refuse(1).catch(() => {});
		throw Object.assign(new Error("try later"), { name: "Locked" });`)
	p.see(".notice.bad", "1 step had failed before that")
}

func children(p runPage) {
	gate := harness.NewGate()
	p.s.PutTask("slow", harness.NewHandler(p.t, gate.Then(harness.OK("1"))).URL)
	p.s.PutWorkflow("kid", script(`if (input === 2) throw new Error("in the second run");
		await ctx.waitForEvent("wake"); await tasks.slow(1); await ctx.waitForEvent("end"); ctx.continueAsNew(2);`))
	p.show("elder", `await ctx.workflows.kid(1);`)
	kid := p.s.AwaitChildren("elder", 1)[0]
	p.seeStatus("waiting")
	p.see(".notice", "Waiting for the child", "which is waiting")
	p.s.Send(kid, "wake", "null")
	p.seeStatus("running")
	p.see(`a.lane [aria-label="running"]`)
	gate.Open()
	p.seeStatus("waiting")
	p.see(`a.lane [aria-label="waiting"]`)

	p.s.Send(kid, "end", "null")
	p.click(".notice.bad a", "See the step")
	p.seeStatus("failed")
	p.s.Delete("/v1/runs/" + kid).Expect(http.StatusNoContent)
	p.click(".panel a", "Open the child run")
	p.see("h1", "kid")
	p.seeStatus("failed")
	p.see(".facts div:not(:has(a))", "Continued from", "deleted")
}

func whatItWaitsFor(p runPage) {
	h := harness.NewHandler(p.t, harness.Reply(http.StatusAccepted, ""))
	p.s.PutTask("render", h.URL, `"mode":"callback"`, `"timeout":3600`, `"lane":"{doc}"`, `"lane_concurrency":1`)
	p.s.PutWorkflow("busy", script(`ctx.setState({ stage: "rendering" }); ctx.emit("note", "<b>begun</b>");
		await Promise.all([tasks.render({ doc: "a" }), tasks.render({ doc: "a" }), ctx.waitForEvent("ok", { key: "7" })]);`))
	p.s.StartRun("busy", "null", `"run_id":"busy"`)
	p.s.AwaitEvents("busy", "TaskAttemptAccepted", 1)
	token := path.Base(h.Requests()[0].Header.Get("Satay-Callback-Url"))
	p.s.Post("/v1/callbacks/"+token+"/heartbeat", `{"progress":{"pages":12}}`).Expect(http.StatusOK)
	p.s.Send("busy", "ok", `{"by":"ada"}`, `"key":"8"`)
	p.visit("/runs/busy?tab=feed")

	p.see(".notice", "Waiting for the callback of render:0", "times out in 1h", `"pages": 12`)
	p.see(".notice", "render:1 is queued in the lane a", "a slot in its lane")
	p.see(".notice", "Waiting for the event ok with the key 7")
	p.see(".notice", "Unread: the event ok with the key 8")
	p.click(".notice summary", "What it holds")
	p.see(".notice .json", `"by": "ada"`)
	p.see(".section", "Run state", "rendering")
	p.see(".feed li", "Emitted note", "<b>begun</b>")
	p.see(".feed li", "State", "rendering")

	p.s.Post("/v1/runs/busy/pause", `{"reason":"an audit"}`).Expect(200, 202)
	p.see(".notice", "Paused", "an audit")
	p.s.Cancel("busy")
	p.seeStatus("cancelled")
	p.count(0, ".notice", "Unread")
}

func longTexts(p runPage) {
	long := strings.Repeat("0123456789", 18)
	p.show("wordy", `await ctx.map(async (key, options) => { await tasks.ok(1, options); throw new Error(key + key); },
		["`+long+`"], { key: (key) => key });`, `"labels":{"url":"`+long+`"}`)
	p.click(".notice summary", "1 item failed")
	p.click(".failed-items a")
	p.see(".panel h2", long)
	for _, width := range []int64{900, 1280} {
		p.do(chromedp.EmulateViewport(width, 800))
		require.Empty(p.t, eval[[]string](p.tab, `() => [...document.querySelectorAll("main :not(.lane *, .unseen, svg *)")]
			.filter((e) => e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 8).map((e) => e.outerHTML.slice(0, 80))`), width)
	}
}

func filters(p runPage) {
	p.show("sifted", `await tasks.ok(1); await tasks.refuse(1).catch(() => {}); await tasks.ok(2);`)
	p.fill("Filter steps", "ok #1")
	p.count(1, "a.lane")
	require.Contains(p.t, p.address(), "steps=ok+%231")
	p.visit("/runs/sifted?only=trouble")
	p.count(0, "a.lane", "ok")
	p.count(1, "a.lane", "refuse")
	p.visit("/runs/sifted?tab=timeline&events=TaskCompleted")
	p.count(2, ".timeline li")
}

func deleted(p runPage) {
	p.s.PutWorkflow("minor", script(`return 1;`))
	p.start("gone", `await ctx.workflows.minor(1); return none.member;`)
	retry := p.s.Retry("gone", `"force":true`)
	p.s.Delete("/v1/runs/" + retry.ID).Expect(http.StatusNoContent)
	p.s.Delete("/v1/runs/" + p.s.AwaitChildren("gone", 1)[0]).Expect(http.StatusNoContent)
	p.s.Delete("/v1/workflows/gone").Expect(http.StatusNoContent)
	p.visit("/runs/gone")
	p.see(".notice", "the retry has been deleted")
	p.click("a.lane", "minor")
	p.see(".panel", "Not stored")
	p.count(0, `main a[href^="#/runs/"]:not([href^="#/runs/gone"])`)
	p.click(".notice a", "See line 2")
	p.see(".source [aria-current=true]", "none.member")
	p.see(".toolbar", "The workflow has been deleted")
}

func forkUsage(p runPage) {
	p.start("spender", `for (let i = 0; i < 3; i++) await tasks.ok(i);`)
	fork := p.s.Fork("spender", `"before_task":"ok"`, `"before_ordinal":1`)
	p.visit("/runs/" + fork.ID + "?tab=usage")
	p.see("tr", "This fork", "14")
	p.see("tr", "Before the cut", "7")
	p.see("tr", "Its source", "21")
}

func differences(p runPage) {
	p.s.PutWorkflow("twin", script(`await tasks.ok("x".repeat(2000) + input.name + "y".repeat(2000));
		if (input.seconds > 1) await tasks.ok(1);
		await Promise.all([ctx.sleep(input.seconds), ctx.sleep(50), ctx.waitForEvent("go", { key: input.name })]);`))
	p.s.Settle(p.s.StartRun("twin", `{"name":"left","seconds":1}`, `"run_id":"left"`).ID)
	p.s.Advance(0.5)
	p.s.Settle(p.s.StartRun("twin", `{"name":"right","seconds":30}`, `"run_id":"right"`).ID)
	p.visit("/compare?a=left&b=right")
	p.see(".toolbar", "3 changed", "1 same")
	p.see(".compared .side-a mark", "xlefty")
	p.see(".compared .side-b mark", "xrighty")
	p.see(".compared .side-a .facts", "Key", "left")
	p.see(".compared .side-b .facts", "Key", "right")
	p.see(".compared .side-a .facts", "Sleep", "1s")
	p.see(".compared .side-b .facts", "Sleep", "30s")
	p.see(".side-a .section", "Run usage", `"tokens": 7`)
	p.see(".side-b .section", "Run usage", `"tokens": 14`)
	p.see(".compared .section", "Usage", `"tokens": 7`)
}

func days(p runPage) {
	p.show("late", saga, `"deadline":259200`)
	p.click(".tabs a", "timeline")
	p.see(".timeline time")
	p.s.Advance(259200)
	p.see(".notice", "Cleaning up", "its deadline has passed")
	p.until("the times have two dates", `() => new Set([...document.querySelectorAll(".timeline time")]
		.map((e) => /^(.+) \d\d:/.exec(e.textContent)?.[1]).filter(Boolean)).size === 2`)
}
