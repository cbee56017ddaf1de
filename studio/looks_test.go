package studio_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

// view is one thing to look at: the address, what is done there if anything, and a selector that tells when it has
// been drawn. The runs and definitions are those of [stage].
type view struct {
	name, path string
	act        func(*tab, *harness.Server)
	drawn      string
}

// pressing presses buttons, and opens folds, by their texts.
func pressing(texts ...string) func(*tab, *harness.Server) {
	return func(b *tab, _ *harness.Server) {
		for _, text := range texts {
			b.click("button:not([aria-disabled=true]), summary", text)
		}
	}
}

// selecting selects runs in several states, and then presses buttons.
func selecting(texts ...string) func(*tab, *harness.Server) {
	return func(b *tab, s *harness.Server) {
		for _, id := range []string{"order-1042", "refund-1041", "booking-1", "booking-2", "render-1"} {
			b.click(`[aria-label="Select ` + id + `"]`)
		}
		for i, text := range texts {
			if i == 0 {
				b.click(".selection-bar button", text)
			} else {
				b.click("dialog :is(button[aria-disabled=false], summary)", text)
			}
		}
	}
}

// typing opens a dialog, and fills in one field.
func typing(button, label, text string) func(*tab, *harness.Server) {
	return func(b *tab, _ *harness.Server) {
		b.click("button", button)
		b.fill(label, text)
	}
}

func freezing(b *tab, s *harness.Server) {
	b.seeStatus("running")
	b.count(0, ".loading")
	s.Signal(syscall.SIGSTOP)
	b.t.Cleanup(func() { s.Signal(syscall.SIGCONT) })
}

// losingAnAnswer starts a run, whose answer [losingStarts] drops.
func losingAnAnswer(b *tab, _ *harness.Server) {
	b.click("button", "Start a run")
	b.submit("Start")
	b.see("dialog [role=alert]", "not known whether")
}

var views = []view{
	{"overview", "/overview", pressing("Show as a table"), ".chart-table td"},
	{"overview-empty", "/overview?workflow=unused", nil, ".empty"},
	{"runs", "/runs", nil, "tbody tr"},
	{"selection", "/runs", selecting(), ".selection-bar"},
	{"empty", "/runs?status=cancelled", nil, ".empty"},
	{"unknown-filter", "/runs?stauts=failed", nil, "[role=alert]"},
	{"queues", "/queues", nil, ".queue tbody tr"},
	{"workflows", "/workflows", nil, "tbody tr"},
	{"workflow", "/workflows/checkout?line=5", nil, ".source"},
	{"tasks", "/tasks", nil, "tbody tr"},
	{"task", "/tasks/charge_card", nil, ".json"},
	{"crons", "/crons", nil, "tbody tr"},
	{"cron", "/crons/morning_quote", nil, ".json"},
	{"cron-in-trouble", "/crons/digest", nil, ".notice.bad"},
	{"hooks", "/hooks", nil, "tbody tr"},
	{"no-such-page", "/nowhere", nil, ".empty"},

	{"call", "/runs/order-1042?step=charge_card:0", nil, ".attempt"},
	{"timeline", "/runs/order-1042?tab=timeline", nil, ".timeline li"},
	{"source", "/runs/order-1042?tab=source", nil, ".source"},
	{"live", "/runs/refund-1041?step=notify:0", nil, ".attempt"},
	{"state-and-unread", "/runs/render-1", pressing("What it holds"), ".notice .json"},
	{"feed", "/runs/render-1?tab=feed", nil, ".feed li"},
	{"paused", "/runs/booking-2", nil, ".notice"},
	{"cleaning-up", "/runs/booking-3", nil, ".notice"},
	{"failed-items", "/runs/import-1", pressing("items failed"), ".failed-items li"},
	{"usage", "/runs/FORK?tab=usage", nil, "tbody tr"},
	{"compare", "/compare?a=agent-1&b=FORK", nil, ".compared mark"},
	{"compare-empty", "/compare", nil, ".empty"},

	{"start", "/runs", pressing("Start a run"), "dialog:has(option + option)"},
	{"start-version", "/workflows/booking", pressing("Start a run"), "dialog textarea"},
	{"retry", "/runs/order-1042", pressing("Retry"), "dialog .notice"},
	{"retry-refused", "/runs/import-1", pressing("Retry"), "dialog .notice"},
	{"fork", "/runs/agent-1?step=write_answer:0", typing("Fork from here", "Input", "{}"), "dialog .notice"},
	{"fork-from-start", "/runs/order-1042", pressing("Fork"), "dialog .notice"},
	{"cancel", "/runs/refund-1041", pressing("Cancel"), "dialog input"},
	{"stop-clean-up", "/runs/booking-3", pressing("Stop the clean-up"), "dialog input"},
	{"event", "/runs/refund-1041", pressing("Send an event"), "dialog p code"},
	{"event-unmatched", "/runs/refund-1041", typing("Send an event", "Type", "other"), "dialog .notice"},
	{"pause", "/runs/booking-1", pressing("Pause"), "dialog input"},
	{"resume", "/runs/booking-2", pressing("Resume"), "dialog p"},
	{"upgrade", "/runs/booking-1", pressing("Upgrade"), "dialog:has(.notice) ins"},
	{"upgrade-refused", "/runs/render-1", pressing("Upgrade"), "dialog:has(.notice.bad) ins"},
	{"pause-task", "/tasks/charge_card", pressing("Pause"), "dialog p"},

	{"retry-matching", "/runs?label=customer:acme&ended=between", pressing("Retry matching"), "dialog .notice"},
	{"retry-many", "/runs", selecting("Retry"), "dialog li"},
	{"cancel-many", "/runs", selecting("Cancel"), "dialog li"},
	{"pause-many", "/runs", selecting("Pause"), "dialog li"},
	{"resume-many", "/runs", selecting("Resume"), "dialog li"},
	{"upgrade-many", "/runs", selecting("Upgrade", "booking from"), "dialog:has(.bulk-runs li) ins"},

	// These change something, so they come last.
	{"resumed-many", "/runs", selecting("Resume", "Resume 1 run"), "dialog .notice.good"},
	{"lost-answer", "/workflows/booking", losingAnAnswer, "dialog [role=alert]"},
	{"follow-up", "/workflows/booking", func(b *tab, s *harness.Server) {
		losingAnAnswer(b, s)
		b.closeDialog()
	}, ".follow-up"},
	{"frozen", "/runs/refund-1041", freezing, "[role=alert]"},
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

func TestEveryViewIsAccessibleInBothThemesAndOnAPhone(t *testing.T) {
	harness.Long(t)
	t.Parallel()
	s, fork := stage(t)
	origin := losingStarts(t, s)
	b := newTab(chromium.Tab(t), t, origin)
	b.expect("409")
	b.expect("502")
	b.do(chromedp.Navigate(origin + "/?token=" + url.QueryEscape(s.Token())))

	for _, view := range views {
		t.Run(view.name, func(row *testing.T) {
			b.t = row
			defer func() { b.t = t }()
			b.visit("/nowhere") // Leaving a page closes its dialog and drops its selection.
			for eval[bool](b, `() => !!document.querySelector(".follow-up")`) {
				b.click(".follow-up button", "Dismiss")
			}
			b.visit(strings.ReplaceAll(view.path, "FORK", fork))
			if view.act != nil {
				view.act(b, s)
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
