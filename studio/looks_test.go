package studio_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// view is one thing to look at: the address, the button that is pressed there if any, and a selector that tells when
// it has been drawn. The runs and definitions are those of [stage].
type view struct{ name, path, button, drawn string }

var views = []view{
	{"overview", "/overview", "", ".figures a"},
	{"runs", "/runs", "", "tbody tr"},
	{"empty", "/runs?status=cancelled", "", ".empty"},
	{"call", "/runs/order-1042?step=charge_card:0", "", ".attempt"},
	{"timeline", "/runs/order-1042?tab=timeline", "", ".timeline li"},
	{"live", "/runs/refund-1041?step=notify:0", "", ".attempt"},
	{"usage", "/runs/FORK?tab=usage", "", "tbody tr"},
	{"compare", "/compare?a=agent-1&b=FORK", "", ".compared mark"},
	{"compare-empty", "/compare", "", ".empty"},
	{"workflows", "/workflows", "", "tbody tr"},
	{"workflow", "/workflows/checkout?line=5", "", ".source"},
	{"tasks", "/tasks", "", "tbody tr"},
	{"task", "/tasks/charge_card", "", ".json"},
	{"crons", "/crons", "", "tbody tr"},
	{"no-such-page", "/nowhere", "", ".empty"},

	{"start", "/runs", "Start a run", "dialog:has(option + option)"},
	{"retry-all", "/runs?status=failed&label=customer:acme&ended=between", "Retry matching", "dialog .notice"},
	{"retry", "/runs/order-1042", "Retry", "dialog p"},
	{"fork", "/runs/agent-1?step=write_answer:0", "Fork from here", "dialog textarea"},
	{"fork-from-start", "/runs/order-1042", "Fork", "dialog textarea"},
	{"cancel", "/runs/refund-1041", "Cancel", "dialog input"},
	{"event", "/runs/refund-1041", "Send an event", "dialog textarea"},
	{"pause", "/tasks/charge_card", "Pause", "dialog p"},
}

// seriousFindings runs axe-core, with the given rules or else all. Nothing behind an open dialog can be used.
const seriousFindings = `async (rules) => {
	const { violations } = await axe.run(document.querySelector("dialog[open]") ?? document,
		{ resultTypes: ["violations"], selectors: false, preload: false, ...(rules && { runOnly: rules }) });
	return violations.filter(({ impact }) => impact === "serious" || impact === "critical")
		.flatMap(({ id, nodes }) => nodes.map((node) => id + " " + node.html + " " + node.failureSummary));
}`

// tooWide names what makes the page or its dialog scroll sideways.
const tooWide = `() => [document.documentElement, ...document.querySelectorAll("dialog[open]")]
	.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName)`

// audit checks the present view in both themes and on a phone. SATAY_TEST_SCREENSHOTS names a folder for pictures.
func (b *tab) audit(name string) {
	b.t.Helper()
	if !eval[bool](b, `() => "axe" in window`) {
		b.do(chromedp.Evaluate[chromedp.Void](axeSource(b.t)))
	}
	b.count(0, ".loading")
	for _, look := range []struct {
		name, theme string
		width       int64
		rules       []string
	}{
		{"phone", "light", 390, []string{"scrollable-region-focusable"}},
		{"dark", "dark", 1280, []string{"color-contrast", "link-in-text-block"}},
		{"light", "light", 1280, nil},
	} {
		b.do(chromedp.EmulateViewport(look.width, 800))
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{
				{Name: "prefers-color-scheme", Value: look.theme}, {Name: "prefers-reduced-motion", Value: "reduce"},
			},
		})
		require.NoError(b.t, err)
		assert.Empty(b.t, eval[[]string](b, seriousFindings, look.rules), "%s, %s", name, look.name)
		assert.Empty(b.t, eval[[]string](b, tooWide), "%s, %s: it scrolls sideways", name, look.name)
		if dir := os.Getenv("SATAY_TEST_SCREENSHOTS"); dir != "" {
			png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+"-"+look.name+".png"), png, 0o600))
		}
	}
}

func axeSource(t testing.TB) string {
	source, err := os.ReadFile(filepath.Join(harness.Root(t), "node_modules", "axe-core", "axe.min.js"))
	if err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI needs axe-core: %v", err)
		t.Skip(`this test needs axe-core, which "npm ci" installs`)
	}
	return string(source)
}

// stage fills a demo with runs of every look.
func stage(t *testing.T) (s *harness.Server, fork string) {
	s = harness.Start(t, harness.Flags("--demo"))
	const labels = `"labels":{"customer":"acme","region":"sg"}`
	s.PutTask("reserve_stock", harness.NewHandler(t).URL)
	s.PutTask("check_fraud", harness.NewHandler(t, harness.Fail("Busy", "try again"), harness.OK(`{"risk":0.02}`)).URL,
		`"retries":2`, `"backoff":{"base":0.05,"cap":0.05}`)
	s.PutTask("charge_card", harness.NewHandler(t, harness.Fail("GatewayError", "the bank did not answer")).URL,
		`"retries":2`, `"backoff":{"base":0.1,"cap":0.1}`, `"side_effect":true`, `"idempotent":true`,
		`"headers":{"Authorization":"Bearer abc"}`)
	s.PutTask("notify", harness.NewHandler(t, harness.Fail("RateLimited", "slow down", "Retry-After: 3000")).URL,
		`"retries":5`, `"side_effect":true`)
	s.PutWorkflow("checkout", `export default async function (order, { tasks, map, sleep }) {
  await map(tasks.reserve_stock, order.items, { key: (sku) => sku, concurrency: 2 });
  await Promise.all([tasks.check_fraud(order), sleep(0.05)]);
  // The key makes a retry safe.
  return tasks.charge_card({ amount: order.amount, currency: "SGD", card_token: order.card_token });
}
`)
	s.PutWorkflow("refund",
		script(`await Promise.all([tasks.notify(input), ctx.waitForEvent("decision", { timeout: 86400 })]);`))
	s.Put("/v1/crons/morning_quote",
		`{"cron":"30 6 29 2 *","timezone":"Asia/Singapore","workflow":"quote","input":1}`).Expect(201)
	s.Put("/v1/crons/weekly_load", `{"cron":"0 0 * * 1","workflow":"elt","paused":true}`).Expect(201)

	const question = `"question":"How much for chicken and ketupat?"`
	s.Execute("agent", harness.Object(question, `"style":"brief"`), `"run_id":"agent-1"`)
	fork = s.Fork("agent-1", `"before_task":"write_answer"`,
		`"workflow_input":`+harness.Object(question, `"style":"itemised"`)).ID
	s.StartRun("approval", `{"amount":120}`)
	s.StartRun("refund", `{"order":1041}`, `"run_id":"refund-1041"`, labels)
	s.AwaitEvents("refund-1041", "TaskAttemptFailed", 1)
	s.Execute("checkout", `{"amount":48.5,"card_token":"t","items":["chicken","mutton","ketupat","sauce"]}`,
		`"run_id":"order-1042"`, labels)
	return s, fork
}

func TestEveryViewIsAccessibleInBothThemesAndOnAPhone(t *testing.T) {
	harness.Long(t)
	t.Parallel()
	s, fork := stage(t)
	b := open(t, s)
	b.see("tbody tr")

	for _, view := range views {
		t.Run(view.name, func(row *testing.T) {
			b.t = row
			defer func() { b.t = t }()
			b.visit(strings.ReplaceAll(view.path, "FORK", fork))
			if view.button != "" {
				b.click("button", view.button)
				defer b.click("dialog button", "Close")
			}
			b.see(view.drawn)
			b.audit(view.name)
		})
	}

	b.visit("/nowhere")
	const background = `() => getComputedStyle(document.body).backgroundColor`
	light := eval[string](b, background)
	b.click(`[aria-label="Switch theme"]`)
	b.do(chromedp.Reload())
	b.see(".empty")
	require.NotEqual(t, light, eval[string](b, background))
}

func TestWhatGoesWrongIsAccessibleToo(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Hang, harness.OK(`"asked"`))
	s.PutTask("ask_manager", h.URL, `"timeout":600`)
	s.PutWorkflow("expense", script(`await tasks.ask_manager(input); return ctx.waitForEvent("decision");`))
	s.StartRun("expense", `{"amount":120}`, `"run_id":"expense-7"`)
	h.Await(1)
	s.Kill()
	s.Restart()
	b := open(t, s)
	b.see("tbody tr")

	b.expect("404")
	b.visit("/runs/never")
	b.see(".empty")
	b.audit("no-such-run")

	b.visit("/runs/expense-7?step=ask_manager:0")
	b.seeStatus("waiting")
	b.see(".attempt", "interrupted")
	b.audit("resumed")

	b.click("button", "Send an event")
	b.fill("Payload", "{“approved”: true}")
	b.submit("Send")
	b.see("dialog [role=alert]", "straight quotes")
	b.audit("refused-form")
	b.click("dialog button", "Close")

	b.expect("net::ERR_")
	s.Kill()
	b.see("[role=alert]", "Could not update the run")
	b.see("[role=alert]", "The service is not answering")
	b.audit("outage-stale")
	b.visit("/tasks")
	b.see("[role=alert]", "Could not load")
	b.audit("outage")
}

func TestTheSignInIsAccessible(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	b := open(t, s)
	b.expect("401")
	b.do(chromedp.Navigate(s.URL() + "/?token=wrong"))
	b.see("h1", "Sign in")
	b.audit("sign-in")

	// The checks that the other tests rest on do notice a fault.
	require.Contains(t, eval[string](b, `() => {
		document.querySelector("label").remove();
		try { document.body.innerHTML = "<b>markup</b>"; } catch (error) { return error.message; }
	}`), "TrustedHTML")
	require.NotEmpty(t, eval[[]string](b, seriousFindings, []string{"label"}))
	b.expect("TrustedHTML")
	harness.Until(t, "the console's error is noticed", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return strings.Contains(strings.Join(b.faults, "\n"), "TrustedHTML")
	})
}
