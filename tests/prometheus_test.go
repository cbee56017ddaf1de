package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// prometheus is a real Prometheus, with the shipped rules, that scrapes one server.
type prometheus struct {
	t   *testing.T
	log string
}

func startPrometheus(t *testing.T, s *harness.Server) *prometheus {
	harness.Need(t, "prometheus")
	dir := t.TempDir()
	config := fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: satay, static_configs: [{targets: [%q]}]}]
`, filepath.Join(harness.Root(t), "docs", "alerts.yml"), strings.TrimPrefix(s.URL(), "http://"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	cmd := exec.Command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
		"--web.listen-address=127.0.0.1:0")
	cmd.Dir, cmd.Stderr = dir, log
	harness.DieWithTests(cmd)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // Wait reports the signal.
	return &prometheus{t, log.Name()}
}

// query gives the labels of the series that an expression has. It has none until Prometheus is ready.
func (p *prometheus) query(expression string) []map[string]string {
	log, err := os.ReadFile(p.log)
	require.NoError(p.t, err)
	address := regexp.MustCompile(`"Listening on".* address=(\S+)\n`).FindSubmatch(log)
	if address == nil {
		return nil
	}
	response, err := http.Get("http://" + string(address[1]) + "/api/v1/query?query=" + url.QueryEscape(expression))
	require.NoError(p.t, err)
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable {
		return nil
	}
	require.Equal(p.t, http.StatusOK, response.StatusCode, expression)
	type series struct{ Metric map[string]string }
	var answer struct{ Data struct{ Result []series } }
	require.NoError(p.t, json.NewDecoder(response.Body).Decode(&answer))
	return collect(answer.Data.Result, func(s series) map[string]string { return s.Metric })
}

// alerts lists the active alerts, each with its state and the name that it is about.
func (p *prometheus) alerts() []string {
	return collect(p.query("ALERTS"), func(labels map[string]string) string {
		return strings.TrimSpace(labels["alertstate"] + " " + labels["alertname"] + " " + labels["workflow"] + labels["task"])
	})
}

func (p *prometheus) awaitAlerts(wanted ...string) {
	p.t.Helper()
	harness.Until(p.t, "the alerts include "+strings.Join(wanted, ", "), func() bool {
		active := p.alerts()
		return !slices.ContainsFunc(wanted, func(alert string) bool { return !slices.Contains(active, alert) })
	})
}

// An alert that must hold for minutes is seen here as pending. The tests for promtool take it on to firing.
func TestARealPrometheusAlertsOnTheFirstTrouble(t *testing.T) {
	s := harness.Start(t, harness.ManualClock())
	putCall(s.Client, "pay", harness.NewHandler(t, harness.Fail("Declined", "no")).URL)
	putCall(s.Client, "mail", harness.DeadURL(t), `"paused":true`)
	s.PutWorkflow("saga", script(`try { await ctx.waitForEvent("never"); } finally { throw new Error("no refund"); }`))
	putTicker(s.Client, "orphan", "@hourly")
	p := startPrometheus(t, s)
	t.Parallel() // Only now, since Prometheus idles for some seconds before its first scrape.

	harness.Until(t, "Prometheus has scraped", func() bool { return len(p.query("satay_store_up")) > 0 })
	require.Len(t, p.query(`last_over_time(satay_runs_finished_total{status="failed"}[15m]) == 0`), 4)
	require.Empty(t, p.query(`ALERTS{alertname!="SatayDown"}`), "one slow scrape may leave only that one pending")

	requireFailure(t, "Declined", s.Execute("pay", "1"))
	s.PutWorkflow("brand_new", script(`throw new Error("at once");`))
	s.Execute("brand_new", "1")
	s.Post("/v1/runs/"+s.StartRun("saga", "1").ID+"/cancel", `{"graceful":true}`).Expect(http.StatusOK)
	s.StartRun("mail", "1")
	putCall(s.Client, "ship", harness.DeadURL(t), `"breaker":{"failures":1,"cooldown":7200}`)
	s.Put("/v1/workflows/ship", `{"steps":["ship"],"concurrency":1}`).Expect(http.StatusOK, http.StatusCreated)
	s.AwaitEvents(s.StartRun("ship", "1").ID, "TaskAttemptFailed", 1)
	s.StartRun("ship", "2")
	s.Delete("/v1/workflows/orphan").Expect(http.StatusNoContent)
	s.Advance(3600)

	p.awaitAlerts("firing SatayRunsFail pay", "firing SatayRunsFail brand_new", "firing SatayCleanUpFailed saga",
		"firing SatayCronFails", "pending SatayAttemptsFail pay", "pending SatayTaskLeftPaused mail",
		"pending SatayBreakerOpen ship", "pending SatayRunQueueLate ship")
	require.Len(t, p.query(`increase(satay_runs_finished_total{workflow="pay"}[15m]) > 0`), 1)
	require.Len(t, p.query(`last_over_time(ALERTS{alertname="SatayRunsFail"}[15m])`), 2)
	s.Kill()
	p.awaitAlerts("pending SatayDown")
}
