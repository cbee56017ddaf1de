package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// promtool runs Prometheus's own checker at the top of the checkout, and requires that it finds no fault.
func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	path, err := exec.LookPath("promtool")
	if err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI needs promtool on PATH")
		t.Skip("this test needs promtool, from Debian's prometheus package, on PATH")
	}
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Stdin = harness.Root(t), strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// awaitMetrics waits until one scrape has all of the lines, and returns it.
func awaitMetrics(t *testing.T, s *harness.Server, lines ...string) (text string) {
	t.Helper()
	harness.Until(t, "the metrics have "+strings.Join(lines, " and "), func() bool {
		text = s.Get("/metrics").Expect(200).Body
		for _, line := range lines {
			if !strings.Contains(text, "\n"+line+"\n") {
				return false
			}
		}
		return true
	})
	return text
}

// busyMetrics is a scrape of a service that has run a call and has a call and a run queued, and a run paused.
func busyMetrics(t *testing.T) string {
	s := harness.Start(t, hookSecret)
	h := harness.NewHandler(t)
	putCall(s.Client, "pay", h.URL)
	putHook(s.Client, "pay", "pay")
	putCall(s.Client, "mail", h.URL, `"paused":true`)
	s.Execute("pay", "1")
	s.Put("/v1/workflows/mail", `{"steps":["mail"],"concurrency":1}`).Expect(200, 201)
	s.StartRun("mail", "1")
	s.StartRun("mail", "2")
	s.PutWorkflow("nap", script(`await ctx.sleep(3600)`))
	s.Post("/v1/runs/"+s.StartRun("nap", "1").ID+"/pause", "").Expect(200)
	return awaitMetrics(t, s, `satay_queued_calls{task="mail"} 1`, `satay_queued_runs{workflow="mail"} 1`,
		`satay_paused_runs{cause="request",workflow="nap"} 1`)
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	t.Parallel()
	text := busyMetrics(t)
	require.NotRegexp(t, `[{,](job|instance|__\w*)="`, text, "Prometheus sets these labels itself")
	promtool(t, text, "check", "metrics")
}

func TestPromtoolAcceptsTheExampleRulesAndTheyFire(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "rules", "docs/alerts.yml")
	promtool(t, "", "test", "rules", "tests/testdata/alerts_test.yml")
}

func TestTheRulesNameMetricsThatExistAndSayWhatToDo(t *testing.T) {
	t.Parallel()
	text := busyMetrics(t)
	rules, err := os.ReadFile(filepath.Join(harness.Root(t), "docs", "alerts.yml"))
	require.NoError(t, err)
	named := regexp.MustCompile(`satay_\w+`).FindAllString(string(rules), -1)
	require.NotEmpty(t, named)
	for _, name := range named {
		require.Regexp(t, "\n"+name+"[{ ]", text)
	}
	for _, rule := range strings.Split(string(rules), "- alert: ")[1:] {
		require.Contains(t, rule, "# What to do: ")
	}
}

func TestTheBacklogShowsWhatIsDueAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h, down := harness.NewHandler(t), harness.NewHandler(t, harness.Fail("Down", "no", "Retry-After: 3600"))
	putCall(s.Client, "mail", h.URL, `"paused":true`)
	putCall(s.Client, "later", down.URL, `"retries":1`, `"backoff":{"base":3600,"cap":3600}`)
	s.AwaitEvents(s.StartRun("later", "1").ID, "TaskAttemptFailed", 1)
	awaitMetrics(t, s, `satay_attempt_failures_total{task="later"} 1`)
	s.StartRun("mail", "1")
	s.Advance(60)
	s.StartRun("mail", "2")
	s.Advance(30)

	s.Restart()

	text := awaitMetrics(t, s, `satay_queued_calls{task="mail"} 2`, `satay_queue_delay_seconds{task="mail"} 90`,
		`satay_queue_paused{task="mail"} 1`, `satay_scheduler_delay_seconds{kind="timer"} 0`,
		"satay_store_up 1", "satay_live_nodes 1")
	require.NotContains(t, text, `satay_queued_calls{task="later"}`, "a call that waits for its retry is not queued")
	s.PutTask("mail", h.URL, `"paused":false`)
	harness.Until(t, "the queue is empty", func() bool { return !strings.Contains(s.Get("/metrics").Body, "satay_queue") })
}

func TestMadeUpTaskNamesFailTheirCallsAndLeaveNoSeries(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	// There are more calls of the last name than a task has slots, so some of them queue.
	s.PutWorkflow("agent", script(`
		const names = ["made up", "made\0up", "made_up".repeat(5000), ...Array(300).fill("made_up")];
		const errors = await Promise.all(names.map((name) => tasks[name]().catch((e) => e)));
		return [[...new Set(errors.map((e) => e.name + " " + e.errorType))], errors.at(-1).message];`))
	run := s.Execute("agent", "null")
	require.Contains(t, string(run.Result), `[["TaskFailedError UnknownTaskError"],`, "%+v", run.Error)
	require.Contains(t, string(run.Result), "there is no task made_up; register it with PUT /v1/tasks/")
	require.NotContains(t, s.Get("/metrics").Expect(200).Body, "made")
}

func TestEveryNodeCountsFromZeroForEachDefinition(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t)
	putCall(a.Client, "pay", harness.DeadURL(t))
	zeros := []string{
		`satay_runs_finished_total{status="failed",workflow="pay"} 0`, `satay_attempt_failures_total{task="pay"} 0`,
		`satay_runs_cancelled_with_error_total{workflow="pay"} 0`,
	}
	awaitMetrics(t, b, zeros...)
	a.Restart()
	awaitMetrics(t, a, zeros...)
}

func TestRequestsAreCountedByRouteAndNeverByPath(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Get("/v1/runs/hidden-1").Expect(404)
	s.Get("/v1/runs/hidden%2F2/events").Expect(404, 422)
	s.WithToken("hidden-3").Get("/v1/runs").Expect(401)
	s.Get("/hidden-4").Expect(404)

	text := awaitMetrics(t, s, `satay_http_requests_total{code="404",route="/v1/runs/{id}"} 1`,
		`satay_http_requests_total{code="401",route="/v1/runs"} 1`, `satay_http_requests_total{code="404",route="(other)"} 1`)
	require.Contains(t, text, `route="/v1/runs/{id}/events"} 1`)
	require.NotContains(t, text, "hidden")
}

func TestMetricsShowAnOutageOfTheDatabase(t *testing.T) {
	clusterTest(t)
	a, b, c := startPair(t, harness.Lease(shortLease))
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo), harness.Echo)
	putCall(a.Client, "work", h.URL)
	run := a.StartRun("work", "1")
	h.Await(1)
	awaitMetrics(t, a, "satay_live_nodes 2", "satay_commit_failures_total 0", "satay_commit_duration_seconds_count 1")

	c.links[0].Down()
	gate.Open()

	requireResult(t, "1", b.Result(run.ID))
	awaitMetrics(t, b, "satay_live_nodes 1", "satay_runs_resumed_total 1")
	text := awaitMetrics(t, a, "satay_store_up 0")
	require.NotContains(t, text, "\nsatay_commit_failures_total 0\n")
	require.NotContains(t, text, "\nsatay_leases_lost_total 0\n")
	c.links[0].Up()
	awaitMetrics(t, a, "satay_store_up 1", "satay_live_nodes 2")
}
