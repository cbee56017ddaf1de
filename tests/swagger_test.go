package tests

import (
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

func TestSwaggerUIStartsARunWithNoNetwork(t *testing.T) {
	t.Parallel()
	tab := chromium.Tab(t)
	s := harness.Start(t, harness.NoToken())
	c := s.WithToken(keptToken(t, s))
	c.PutWorkflow("quote", script(`return "quoted " + input;`))
	printedLink := regexp.MustCompile(`http://\S+/docs\S*`)
	harness.Until(t, "the link is printed", func() bool { return printedLink.MatchString(s.Stdout()) })
	var requested sync.Map
	require.NoError(t, chromedp.Listen(tab, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			requested.Store(sent.Request.URL, true)
		}
	}))
	const operation = "#operations-Runs-startRun "
	click := func(selector string) chromedp.Action[chromedp.Void] {
		return chromedp.Click(chromedp.CSS(operation+selector), chromedp.NodeVisible)
	}

	require.NoError(t, chromedp.Do(tab,
		chromedp.Navigate(printedLink.FindString(s.Stdout())+"?token="+c.Token()),
		click(".opblock-summary-control"), click(".try-out__btn"), click(".execute")))

	answer, err := chromedp.Run(tab, chromedp.Text(chromedp.CSS(operation+".live-responses-table"), chromedp.NodeVisible))
	require.NoError(t, err)
	runs := c.Runs("")
	require.Len(t, runs, 1, answer)
	require.Contains(t, answer, runs[0].ID)
	requireResult(t, `"quoted 100"`, c.Result(runs[0].ID))

	address, err := chromedp.Run(tab, chromedp.Location())
	require.NoError(t, err)
	require.NotContains(t, address, c.Token())
	_, sawSpec := requested.Load(s.URL() + "/openapi.yaml")
	require.True(t, sawSpec, "the page's requests are being recorded")
	for url := range requested.Range {
		url := url.(string)
		require.True(t, strings.HasPrefix(url, s.URL()+"/") || strings.HasPrefix(url, "data:"), url)
	}
}
