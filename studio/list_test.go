package studio_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// touch puts a finger on the middle of the first element that has the texts, and lifts it.
func (b *tab) touch(selector string, texts ...string) {
	b.t.Helper()
	b.see(selector, texts...)
	at := eval[[]float64](b, `(s, t) => {
		const [e] = `+find+`(s, t);
		e.scrollIntoView({ block: "center" });
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	}`, selector, texts)
	for _, event := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: at[0], Y: at[1]}}},
		{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, event)
		require.NoError(b.t, err)
	}
}

func TestTheListTakesEveryFilterAndHidesNothingOfARow(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	message := "the bank refused " + strings.Repeat("this very payment ", 6) + "for good"
	child := s.PutWorkflow("pay", script(`if (input) throw new Error("`+message+`");`)).CodeVersion
	s.PutWorkflow("order", script(`await ctx.workflows.pay(null);`))
	s.Execute("pay", "true", `"run_id":"pay-1"`,
		`"labels":{"customer":"acme","region":"south-east-asia","invoice":"`+strings.Repeat("2026-", 14)+`"}`)
	s.Execute("pay", "null", `"run_id":"pay-10"`, `"labels":{"customer":"bolt"}`)
	order := s.Execute("order", "null").ID
	b := open(t, s)

	for query, want := range map[string]int{
		"status=failed&status=completed": 4, "status=failed&status=waiting": 1, "code_version=" + child: 3,
		"parent_run_id=" + order: 1, "id=pay-": 2, "retried=true": 0, "limit=2": 2,
	} {
		b.visit("/runs?" + query)
		b.see(".run-list")
		b.count(want, "tbody tr")
	}
	for _, flawed := range []string{"stauts=failed", "retried=no", "ended=2h", "workflow=pay&workflow=order"} {
		b.visit("/runs?" + flawed)
		b.see("[role=alert]", "cannot use "+strings.Split(flawed, "=")[0])
		b.count(0, "tbody tr, .page-head button")
	}
	b.click("a", "Remove it")
	b.count(4, "tbody tr")

	for _, width := range []int64{900, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		require.Empty(t, eval[[]string](b, `() => `+find+`("tbody *").filter((e) => e.clientWidth > 0 &&
			getComputedStyle(e).overflow !== "visible" &&
			(e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1)).map((e) => e.textContent)`), width)
		require.True(t, eval[bool](b, `() => { const e = document.querySelector(".run-list");
			return e.firstChild.offsetWidth <= e.offsetWidth; }`), width)
	}

	b.visit("/runs?workflow=pay")
	b.click("tbody .chip", "acme")
	b.count(1, "tbody tr")
	require.Contains(t, b.address(), "workflow=pay&label=customer%3Aacme")
	b.fill("Label", "customer:bolt")
	b.press(kb.Enter)
	b.see("tbody tr", "pay-10")

	for typed, id := range map[string]string{"…" + order[len(order)-10:]: order, "pay-1": "pay-1"} {
		b.visit("/runs")
		b.fill("Open a run by id", typed)
		b.press(kb.Enter)
		b.until("the run opens", `(id) => location.hash === "#/runs/" + id`, id)
	}
}

func TestABulkActionTakesOnlyTheRunsThatItListed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutTask("load", harness.NewHandler(t, harness.Fail("Down", "no answer")).URL)
	s.PutSteps("nightly", "load")
	fail := func(id, customer string) {
		s.Execute("nightly", "1", `"run_id":"`+id+`"`, `"labels":{"customer":"`+customer+`"}`)
	}
	fail("acme-1", "acme")
	fail("acme-2", "acme")
	fail("bolt-1", "bolt")
	b := open(t, s)
	onPhone := func() { b.do(chromedp.EmulateViewport(390, 800, chromedp.EmulateTouch)) }
	retryAcme := func() {
		b.count(3, "tbody tr")
		b.fill("Label", "customer:acme")
		b.touch("button", "Retry matching")
		b.see("dialog", "Dry run: 2 runs would be retried", "acme-1", "acme-2", "load:0")
	}

	onPhone()
	retryAcme()
	eval[bool](b, `() => (history.back(), true)`)
	b.count(0, "dialog")
	retryAcme()
	require.Empty(t, s.Runs("retried=true"))
	fail("acme-3", "acme")
	b.touch("dialog [type=submit]", "Retry 2 runs")
	b.see("dialog [role=status]", "2 runs retried")
	require.Len(t, s.Runs("retried=true"), 2)
	require.Len(t, s.Runs("retried=true&label=customer:acme"), 2)
	b.closeDialog()

	const hold = `try { await ctx.waitForEvent("go"); } finally { await ctx.sleep(60, { shield: true }); }`
	s.PutWorkflow("hold", script(hold))
	for _, id := range []string{"h-1", "h-2", "h-3"} {
		s.AwaitStatus(s.StartRun("hold", "null", `"run_id":"`+id+`"`).ID, "waiting")
	}
	s.Advance(1)
	mended := s.PutWorkflow("hold", script(hold+"\nreturn 2;")).CodeVersion
	b.visit("/runs")
	onPhone()
	for i, id := range []string{"h-1", "h-2", "bolt-1"} {
		b.touch(`[aria-label="Select ` + id + `"]`)
		b.see(".selection-bar", fmt.Sprint(i+1, " selected"))
	}
	act := func(verb, runs, past string, meanwhile func()) {
		t.Helper()
		b.click(".selection-bar button", verb)
		b.see("dialog", "Dry run: "+runs+" would be "+past)
		meanwhile()
		b.submit(verb + " " + runs)
		b.see("dialog [role=status]", runs+" "+past)
		b.closeDialog()
	}
	act("Pause", "2 runs", "paused", func() { b.see("dialog li", "bolt-1", "ended as failed") })
	require.Len(t, s.Runs("status=paused"), 2)
	act("Upgrade", "2 runs", "upgraded", func() {
		b.click("dialog summary", "hold from")
		b.see("dialog ins", "return 2;")
		s.Advance(1)
		s.PutWorkflow("hold", script(hold+"\nreturn 3;"))
	})
	require.Len(t, s.Runs("code_version="+mended), 2)
	act("Resume", "2 runs", "resumed", func() {})
	require.Empty(t, s.Runs("status=paused"))
	s.Post("/v1/runs/h-1/cancel", `{"graceful":true}`).Expect(200)
	act("Cancel", "1 run", "cancelled", func() { b.see("dialog li", "h-1", "cleaning up") })
	require.Len(t, s.Runs("status=cancelled"), 1)
	require.Equal(t, "cancelled", s.Run("h-2").Status)
	act("Retry", "2 runs", "retried", func() {})
	require.Len(t, s.Runs("retried=true"), 4)
}
