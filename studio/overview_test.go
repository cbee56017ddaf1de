package studio_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/chromium"
	"github.com/satay-go/satay/tests/harness"
)

// requireNothingCutOff requires that all the text of the page's tables can be read on a narrow and a common screen.
func requireNothingCutOff(t *testing.T, b *tab) {
	t.Helper()
	for _, width := range []int64{900, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		require.Empty(t, eval[[]string](b, `() => [...document.querySelectorAll(".card, td, td *")]
			.filter((e) => e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1).map((e) => e.textContent)`), width)
	}
}

func TestTheOverviewIsTheFirstPageAndEachFigureLeadsToItsRuns(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("nap", script(`await ctx.sleep(input);`))
	s.PutWorkflow("pay", script(`throw input < 0 ? new TypeError("<b>no card</b>") : new RangeError("over by " + input);`))
	for id, seconds := range map[string]string{"short": "60", "long": "5400", "dropped": "1e6", "asleep": "1e6"} {
		s.StartRun("nap", seconds, `"run_id":"`+id+`"`)
		s.AwaitStatus(id, "waiting")
	}
	s.StartRun("nap", "1", `"delay":1000000`)
	s.Execute("pay", "1", `"run_id":"early"`)
	s.Advance(60)
	s.Advance(5340)
	s.Advance(1800)
	s.Cancel("dropped")
	s.Retry("early", `"force":true`)
	s.Advance(1)
	s.Execute("pay", "-1")
	s.Execute("pay", "3", `"run_id":"latest"`)

	b := newTab(chromium.Tab(t), t, s.URL())
	b.do(chromedp.Navigate(s.URL() + "/?token=" + url.QueryEscape(s.Token())))
	b.see("nav [aria-current=page]", "Overview")
	b.see("[aria-label=Failures] tr", "RangeError over by 3")
	b.see("[aria-label=Failures] tr", "TypeError <b>no card</b>")
	b.click("summary", "Show as a table")
	b.count(3, ".chart-table tbody tr")
	requireNothingCutOff(t, b)

	figures := eval[[][2]string](b, `() => [...document.querySelectorAll("a.count")].map((a) => [a.ariaLabel, a.hash])`)
	var names []string
	for _, figure := range figures {
		names = append(names, figure[0])
		filter, err := url.ParseQuery(strings.TrimPrefix(figure[1], "#/runs?"))
		require.NoError(t, err)
		require.Equal(t, int(figure[0][0]-'0'), len(s.Runs(filter.Encode())), figure)
	}
	require.Equal(t, []string{
		"2 completed", "4 failed", "1 cancelled", "1 queued", "1 waiting",
		"3 failed", "1 cancelled", "1 completed", "1 completed", "1 failed", // by period
		"3 failed", "2 not retried", "1 failed", "1 not retried", // by error
		"4 failed", "2 completed", "1 cancelled", // by workflow
	}, names)

	b.click("[aria-label=Failures] a[aria-label='2 not retried']")
	b.see("h1", "Runs")
	b.count(2, "tbody tr")
	b.visit("/overview")
	b.until("the oldest bar's failures are clicked", `() =>
		document.querySelector(".chart a.bad")?.dispatchEvent(new MouseEvent("click"))`)
	b.see("h1", "Runs")
	b.count(1, "tbody tr")
	b.see("tbody tr", "early")

	b.visit("/overview")
	b.click(".figures a", "1h 30m")
	b.see(".facts", "long")

	b.visit("/overview")
	b.click(".windows a", "1h")
	b.see(".figures a[aria-label='3 failed']")
	b.click("[aria-label=Workflows] a", "nap")
	b.see(".figures a[aria-label='1 completed']")
	b.count(0, "[aria-label=Failures]")
	b.click("[aria-label=Queues] a", "1 run")
	b.see("h1", "Runs")
	b.count(1, "tbody tr", "queued")
	b.visit("/overview?workflow=unused")
	b.see(".empty", "No run ended in the last 24 hours")
}

func TestQueuesShowTheirLanesAndBreakers(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	b := open(t, s)
	b.click("nav a", "Queues")
	b.see(".empty", "Nothing is queued")

	s.PutTask("charge", harness.NewHandler(t, harness.Reply(http.StatusServiceUnavailable, "")).URL, `"retries":5`,
		`"backoff":{"base":1,"cap":1}`, `"breaker":{"failures":1,"cooldown":3000}`)
	s.PutWorkflow("bill", script(`await tasks.charge(input);`), `"lane":"{customer}"`, `"lane_concurrency":1`)
	s.StartRun("bill", `{"customer":"acme"}`, `"run_id":"first"`)
	s.AwaitEvents("first", "TaskAttemptFailed", 1)
	s.StartRun("bill", `{"customer":"acme"}`)
	s.StartRun("bill", `{"customer":"acme"}`)
	s.StartRun("bill", `{"customer":"zed"}`, `"delay":9000`)
	s.Advance(90)

	b.click("nav a", "Overview")
	b.see("[aria-label=Queues] tr", "bill", "3 runs", "1m 30s")
	b.see("[aria-label=Queues] tr", "charge", "breaker open")
	b.click("[aria-label=Queues] a", "1 call")
	b.see("h1", "Runs")
	b.see("main", "charge")
	b.count(1, "tbody tr")
	b.see("tbody tr", "first")
	b.click("nav a", "Overview")
	b.click("[aria-label=Queues] a", "charge")
	b.see(".queue", "breaker open", "It waits for an open breaker")
	b.count(1, ".queue")
	b.click(".page-title a", "Queues")
	b.see("[aria-label='Lanes of bill'] tr", "acme", "a slot in its lane", "2", "1m 30s")
	b.see(".queue .facts", "Runs due2", "Due later1", "Slots in use1")
	requireNothingCutOff(t, b)
	b.click("tr a", "acme")
	b.see("h1", "Runs")
	b.count(2, "tbody tr", "queued")
}

func TestACronAndAHookShowTheirTroubleAndTheirRuns(t *testing.T) {
	t.Parallel()
	const (
		secret   = "a-long-secret-for-the-door"
		schedule = "1,2,3,5,8,13,21,34,55 0-5,12-18 * JAN-JUN,SEP-DEC *"
	)
	s := harness.Start(t, harness.ManualClock(), harness.Env("SATAY_SECRET_DOOR="+secret))
	s.PutWorkflow("digest", script(`if (input) return ctx.continueAsNew(null); throw new Error("no mail");`))
	s.PutWorkflow("intake", script(`return 1;`))
	s.Put("/v1/crons/morning_digest_for_all_customers", harness.Object(`"cron":"`+schedule+`"`, `"workflow":"digest"`,
		`"timezone":"America/North_Dakota/New_Salem"`, `"overlap":"allow"`, `"input":{"id":9007199254740993}`)).Expect(201)
	s.Put("/v1/crons/yearly", `{"cron":"0 0 1 6 *","workflow":"intake"}`).Expect(201)
	for _, name := range []string{"door", "quiet"} {
		s.Put("/v1/hooks/"+name, `{"workflow":"intake","scheme":"token","secret":"${secret:DOOR}"}`).Expect(201)
	}
	s.Advance(60)
	harness.Until(t, "the cron's run has failed", func() bool { return len(s.Runs("status=failed")) == 1 })
	s.Delete("/v1/workflows/digest").Expect(204)
	s.WithToken(secret).Post("/hooks/door", `{}`).Expect(200)
	s.WithToken("wrong").Post("/hooks/door", `{}`).Expect(401)
	var hook struct {
		LastRefusal struct{ Reason string } `json:"last_refusal"`
	}
	s.Get("/v1/hooks/door").Decode(&hook)
	require.NotEmpty(t, hook.LastRefusal.Reason)

	b := open(t, s)
	b.click("nav a", "Crons")
	b.see("tr", "morning_digest", "cannot start", "digest deleted", "failed", schedule)
	b.see("tr", "yearly", "active")
	b.count(1, ".status.good")
	requireNothingCutOff(t, b)
	b.click(".row-link", "morning_digest")
	b.see(".notice.bad", "Its workflow has been deleted")
	b.see(".section", "Input", "9007199254740993")
	b.see(".facts .status", "failed")
	b.click("a", "See runs")
	b.count(2, "tbody tr", "digest")
	b.count(2, "tbody tr")

	b.click("nav a", "Hooks")
	b.see("tr", "/hooks/door", "Refused just now", hook.LastRefusal.Reason)
	b.see("tr", "/hooks/quiet", "No delivery has been refused")
	requireNothingCutOff(t, b)
	b.click("tr a", "See runs")
	b.see("h1", "Runs")
	b.count(1, "tbody tr", "intake")
	b.count(1, "tbody tr")
}
