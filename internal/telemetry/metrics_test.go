package telemetry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func scrape(m *Metrics) string {
	w := httptest.NewRecorder()
	m.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func TestRunsAndAttemptsAreCounted(t *testing.T) {
	t.Parallel()
	m := New()
	m.RunStarted("quote")
	m.RunStarted("quote")
	m.RunFinished("quote", journal.Failed)
	m.BeginAttempt("convert").End(Failed)
	m.BeginAttempt("convert")

	text := scrape(m)
	for _, line := range []string{
		`satay_runs_started_total{workflow="quote"} 2`,
		`satay_runs_finished_total{status="failed",workflow="quote"} 1`,
		`satay_runs_finished_total{status="completed",workflow="quote"} 0`,
		`satay_attempts_total{outcome="failed",task="convert"} 1`,
		`satay_attempt_duration_seconds_count{task="convert"} 1`,
		`satay_attempts_in_flight{task="convert"} 1`,
	} {
		require.Contains(t, text, "\n"+line+"\n")
	}
	require.Contains(t, text, "\ngo_goroutines ")
	require.Contains(t, text, "\nprocess_cpu_seconds_total ")
}

func TestNamesPastTheLimitShareOneSeries(t *testing.T) {
	t.Parallel()
	m := New()
	for i := range maxNames + 5 {
		m.RunStarted(fmt.Sprint("w", i))
	}
	m.RunStarted("w0")

	text := scrape(m)
	require.Equal(t, maxNames+1, strings.Count(text, "\nsatay_runs_started_total{"))
	require.Contains(t, text, `satay_runs_started_total{workflow="(other)"} 5`)
	require.Contains(t, text, `satay_runs_started_total{workflow="w0"} 2`)
}

func BenchmarkCountingARunOfThreeCalls(b *testing.B) {
	m := New()
	b.ReportAllocs()
	for b.Loop() {
		m.RunStarted("w")
		for range 3 {
			m.BeginAttempt("t").End(Completed)
		}
		m.RunFinished("w", journal.Completed)
	}
}

func BenchmarkCountingARequest(b *testing.B) {
	var routes []string
	for i := range 35 {
		routes = append(routes, fmt.Sprint("/v1/runs/{id}/action", i))
	}
	idle := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	handler := New().CountRequests(idle, append(routes, "/v1/runs"))
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/runs", nil)
	b.ReportAllocs()
	for b.Loop() {
		handler.ServeHTTP(w, r)
	}
}
