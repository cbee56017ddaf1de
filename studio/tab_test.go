package studio_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

func TestMain(m *testing.M) {
	defer chromium.Close()
	harness.Main(m)
}

const mask = "***REDACTED***"

// script makes a workflow's source from the body of its function, which begins on line 2.
func script(body string) string {
	return "export default async function (input, ctx) { const { tasks } = ctx;\n" + body + "\n}\n"
}

// tab uses Studio as a person would. An error on its console, or a request to another host, fails the test.
type tab struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex
	faults   []string
	expected []string
}

// open follows the link to Studio that a server printed, to the list of runs.
func open(t testing.TB, s *harness.Server) *tab {
	t.Helper()
	link := regexp.MustCompile(`Studio: +(\S+)`).FindStringSubmatch(s.Stdout())
	require.NotNil(t, link, s.Stdout())
	if s.Token() != "" { // The service prints no token that it was given.
		link[1] += "?token=" + s.Token()
	}
	b := newTab(chromium.Tab(t), t, s.URL())
	b.do(chromedp.Navigate(link[1] + "#/runs"))
	return b
}

func newTab(ctx context.Context, t testing.TB, origin string) *tab {
	t.Helper()
	b := &tab{t: t, ctx: ctx}
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if fault := faultIn(event, origin); fault != "" {
			b.faults = append(b.faults, fault)
		}
	}))
	t.Cleanup(func() {
		if t.Failed() {
			page, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
			t.Logf("the page: %.3000s", page)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Empty(t, slices.DeleteFunc(b.faults, func(fault string) bool {
			return slices.ContainsFunc(b.expected, func(text string) bool { return strings.Contains(fault, text) })
		}))
	})
	b.do(chromedp.EmulateViewport(1280, 800))
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled,
		emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)
	return b
}

func faultIn(event any, origin string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		thrown, _ := json.Marshal(e.ExceptionDetails)
		return string(thrown)
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" {
			said, _ := json.Marshal(e.Args)
			return string(said)
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			return e.Entry.Text + " " + e.Entry.URL
		}
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasPrefix(url, origin+"/") && !strings.HasPrefix(url, "data:") {
			return "a request to " + url
		}
	}
	return ""
}

// expect allows the errors that hold a text. The browser reports each refused or failed request as one.
func (b *tab) expect(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, text)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// call is the expression that calls a JavaScript function.
func call(function string, args ...any) string {
	list, _ := json.Marshal(append([]any{}, args...))
	return fmt.Sprintf("(%s)(...%s)", function, list)
}

func eval[T any](b *tab, function string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](call(function, args...), chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return value
}

// until waits, through any reload, for a JavaScript function to give true.
func (b *tab) until(what, function string, args ...any) {
	b.t.Helper()
	harness.Until(b.t, what, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](call(function, args...)))
		return err == nil && holds
	})
}

// find lists the elements that are shown, match a selector and have all of some texts.
const find = `((selector, texts) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility() &&
	(texts ?? []).every((text) => e.textContent.includes(text))))`

// see waits for an element that has all of the texts.
func (b *tab) see(selector string, texts ...string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s has %q", selector, texts), `(s, t) => `+find+`(s, t).length > 0`, selector, texts)
}

// count waits until exactly n elements have all of the texts.
func (b *tab) count(n int, selector string, texts ...string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%d of %s have %q", n, selector, texts),
		`(s, t, n) => `+find+`(s, t).length === n`, selector, texts, n)
}

// click clicks the first element that has the texts, once nothing covers it.
func (b *tab) click(selector string, texts ...string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s with %q is clicked", selector, texts), `(s, t) => {
		const [e] = `+find+`(s, t);
		e?.scrollIntoView({ block: "nearest" });
		const box = e?.getClientRects()[0];
		if (!box || !e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) return false;
		e.focus();
		e.click();
		return true;
	}`, selector, texts)
}

// focusField gives the field with a label, and puts the keyboard in it.
const focusField = `((label) => {
	const e = [...(document.querySelector("dialog") ?? document).querySelectorAll("input, textarea, select")]
		.find((e) => (e.ariaLabel ?? e.labels[0]?.textContent) === label);
	e?.focus();
	return e;
})`

// fill replaces what a field holds.
func (b *tab) fill(label, text string) {
	b.t.Helper()
	b.until("there is a field "+label, `(label) => { const e = `+focusField+`(label); e?.select(); return !!e; }`, label)
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b.t, err)
}

func (b *tab) choose(label, value string) {
	b.t.Helper()
	b.until(label+" offers "+value, `(label, value) => {
		const e = `+focusField+`(label);
		if (![...e.options].some((option) => option.value === value)) return false;
		e.value = value;
		return e.dispatchEvent(new Event("change"));
	}`, label, value)
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// submit presses the button of the open dialog that has the text.
func (b *tab) submit(text string) {
	b.t.Helper()
	b.click("dialog [type=submit][aria-disabled=false]", text)
}

// visit goes to one of Studio's own addresses, such as "/runs".
func (b *tab) visit(path string) {
	b.t.Helper()
	b.see("nav[aria-label=Sections]")
	eval[string](b, `(path) => new Promise((resolve) => {
		if (location.hash === "#" + path) resolve("");
		addEventListener("hashchange", () => setTimeout(resolve, 0, ""), { once: true });
		location.hash = path;
	})`, path)
}

func (b *tab) address() string {
	b.t.Helper()
	return eval[string](b, `() => location.href`)
}

// seeStatus waits until the page's subject has a status.
func (b *tab) seeStatus(status string) {
	b.t.Helper()
	b.see(".page-title .status", status)
}

// followFork waits for the page of a run that came from the given one, and gives its id.
func (b *tab) followFork(source string) string {
	b.t.Helper()
	b.see(`.facts div:has(a[title="`+source+`"])`, "Forked from")
	return eval[string](b, `() => document.querySelector(".facts .mono").textContent`)
}
