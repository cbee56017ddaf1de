package studio_test

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

// typeOver replaces the text of a field that has no label.
func (b *tab) typeOver(selector, text string) {
	b.t.Helper()
	b.click(selector)
	eval[bool](b, `() => !document.activeElement.select()`)
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b.t, err)
}

// The tab fails the test on any request that leaves the prefix.
func TestSwaggerUIPutsAndRunsAWorkflowUnderAProxysPath(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("quote", script(`return "quoted " + input;`))
	harness.Until(t, "the link is printed", func() bool { return strings.Contains(s.Stdout(), s.URL()+"/docs") })
	service := underPaths(t, s, "/satay") + "/satay"
	b := newTab(chromium.Tab(t), t, service)
	b.do(chromedp.Navigate(service + "/docs/?token=" + s.Token()))
	b.see(".btn.authorize.locked")
	require.Equal(t, service+"/docs", b.address())

	const put = "#operations-Workflows-putWorkflow "
	switchTo := func(mediaType, bodyBegins string) {
		b.until("the type is chosen", `(s, type) => {
			const e = document.querySelector(s);
			e.value = type;
			return e.dispatchEvent(new Event("change", { bubbles: true }));
		}`, put+`[aria-label="Request content type"]`, mediaType)
		b.until("the body begins with "+bodyBegins, `(s, text) => document.querySelector(s).value.startsWith(text)`,
			put+"textarea", bodyBegins)
	}
	b.click(put + ".opblock-summary-control")
	b.click(put + ".try-out__btn")
	b.see(put+"textarea", `"source"`)
	switchTo("text/javascript", "export default async function")
	switchTo("application/json", "{\n  \"source\"")
	b.typeOver(put+"textarea", `{"steps":["typed"]}`)
	switchTo("text/javascript", "export default async function")
	switchTo("application/json", `{"steps":["typed"]}`)
	switchTo("text/javascript", "export default async function")
	b.typeOver(put+"input[placeholder=name]", "rate")
	b.click(put + ".execute")
	b.see(put+".live-responses-table", "201")
	require.Contains(t, s.Get("/v1/workflows/rate").Expect(200).Body, `"source":"export default async function (pair`)

	const start = "#operations-Runs-startRun "
	b.click(start + ".opblock-summary-control")
	b.click(start + ".try-out__btn")
	b.click(start + ".execute")
	b.see(start+".live-responses-table", `"workflow_name": "quote"`)
	require.Equal(t, `"quoted 100"`, string(s.Result(s.Runs("")[0].ID).Result))

	const value = `{"z":9007199254740993,"1":[1.10,{},[]],"text":"a \"b\", {c}:  \\"}`
	s.PutWorkflow("echo", script(`return input;`))
	b.typeOver(start+"textarea", `{"workflow":"echo","run_id":"exact","input":`+value+`}`)
	b.click(start + ".execute")
	b.see(start+".live-responses-table", `"run_id": "exact"`)
	b.see(start+".curl-command", value)
	require.Contains(t, s.Get("/v1/runs/exact/events").Expect(200).Body, value)

	const events = "#operations-Journal-listRunEvents "
	b.click(events + ".opblock-summary-control")
	b.click(events + ".try-out__btn")
	b.typeOver(events+"input[placeholder=id]", "exact")
	b.click(events + ".execute")
	b.see(events+".live-responses-table", `{
          "z": 9007199254740993,
          "1": [
            1.10,
            {},
            []
          ],
          "text": "a \"b\", {c}:  \\"
        }`)
}
