package studio_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

// noteDrawn sets drawnAt to the milliseconds from the start of the navigation to the end of the first frame in which
// a selector matches.
const noteDrawn = `(selector) => {
	const look = () => {
		if (document.querySelector(selector)) setTimeout(() => (window.drawnAt = performance.now()));
		else requestAnimationFrame(look);
	};
	requestAnimationFrame(look);
}`

// measureDrawing reports how long a new tab with an empty cache takes to load Studio and draw a view.
func measureDrawing(b *testing.B, s *harness.Server, path, selector string) {
	var total float64
	for b.Loop() {
		browser := newTab(chromium.Tab(b), b, s.URL())
		_, err := chromedp.Call(browser.ctx, page.AddScriptToEvaluateOnNewDocument,
			page.AddScriptToEvaluateOnNewDocumentParams{Source: call(noteDrawn, selector)})
		require.NoError(b, err)
		browser.do(chromedp.Navigate(s.URL() + "/?token=" + url.QueryEscape(s.Token()) + "#" + path))
		browser.until(selector+" is drawn", `() => window.drawnAt > 0`)
		total += eval[float64](browser, `() => window.drawnAt`)
		browser.do(chromedp.Navigate("about:blank"))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total/float64(b.N), "ms-to-draw")
}

func BenchmarkTheListOfRuns(b *testing.B) {
	n := harness.Setting(b, "SATAY_TEST_RUNS", 100_000)
	s := harness.Start(b)
	s.PutWorkflow("order", script(`if (input % 10 === 0) throw new RangeError("out of stock"); return input;`))
	var starts errgroup.Group
	starts.SetLimit(64)
	for i := range n {
		body := harness.StartBody("order", fmt.Sprint(i), fmt.Sprintf(`"labels":{"customer":"c%d"}`, i%100))
		starts.Go(func() error { return s.TryInto(nil, http.MethodPost, "/v1/runs?wait=60", body) })
	}
	require.NoError(b, starts.Wait())

	b.Run(fmt.Sprintf("runs=%d", n), func(b *testing.B) { measureDrawing(b, s, "/runs", "tbody tr:nth-child(50)") })
	b.Run(fmt.Sprintf("runs=%d,filtered", n), func(b *testing.B) {
		measureDrawing(b, s, "/runs?status=failed&label=customer:c10", "tbody tr")
	})
}

func BenchmarkARunWithAWideMap(b *testing.B) {
	n := harness.Setting(b, "SATAY_TEST_ITEMS", 10_000)
	s := harness.Start(b)
	s.PutTask("load", harness.NewHandler(b).URL)
	s.PutWorkflow("wide", script(
		`return ctx.map(tasks.load, Array.from({ length: input }, (_, i) => i), { key: (i) => i, concurrency: 64 });`))
	run := s.Execute("wide", fmt.Sprint(n))
	require.Equal(b, "completed", run.Status)

	b.Run(fmt.Sprintf("items=%d", n), func(b *testing.B) { measureDrawing(b, s, "/runs/"+run.ID, "button.lane") })
	b.Run(fmt.Sprintf("items=%d,unfolded", n), func(b *testing.B) {
		measureDrawing(b, s, fmt.Sprintf("/runs/%s?step=load:key:%d", run.ID, n-1),
			"main:has(.attempt) a.lane[aria-current=true]")
	})
}
