// Package telemetry counts what the service does for Prometheus, and exports traces of runs by OTLP.
//
// Anyone may read the metrics, so their labels hold only task and workflow names and words of the service's own.
package telemetry

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/satay-go/satay/internal/journal"
)

// attemptBuckets are in seconds, from a handler on the same host to a slow model.
var attemptBuckets = []float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120}

// Outcome is how an attempt ended.
type Outcome int

// The outcomes of an attempt.
const (
	Completed Outcome = iota
	Failed
	Abandoned // its run ended, or the service stopped, before there was an answer
	Accepted  // its handler will call back
)

var outcomeLabels = [...]string{Completed: "completed", Failed: "failed", Abandoned: "abandoned", Accepted: "accepted"}

// Metrics is one service's metrics. It is safe for concurrent use.
type Metrics struct {
	registry   *prometheus.Registry
	workflows  byName[workflowSeries]
	tasks      byName[taskSeries]
	deliveries byName[deliverySeries]
	node       nodeSeries
	requests   *prometheus.CounterVec
	defined    func() (workflows, tasks []string)
	hooked     func() (workflows []string)

	tokensGiven, tokensFailed prometheus.Counter
	eventsSent, eventsExpired prometheus.Counter
	openFeeds                 prometheus.Gauge
}

type workflowSeries struct {
	started, cancelledWithError, missingHandler prometheus.Counter
	finished                                    map[journal.Status]prometheus.Counter
}

type taskSeries struct {
	ended    [len(outcomeLabels)]prometheus.Counter
	duration prometheus.Observer
	inFlight prometheus.Gauge
	failures prometheus.Counter
}

// New returns metrics that count from zero. It starts no goroutine: the process is looked at only when they are read.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.workflows.create = declareWorkflowSeries(promauto.With(m.registry))
	m.tasks.create = declareTaskSeries(promauto.With(m.registry))
	m.deliveries.create = declareDeliverySeries(promauto.With(m.registry))
	m.node = declareNodeSeries(promauto.With(m.registry))
	m.requests = declareRequestSeries(promauto.With(m.registry))
	tokens := promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{
		Name: "satay_oauth_token_requests_total", Help: "Requests for an OAuth token that ended.",
	}, []string{"outcome"})
	m.tokensGiven = tokens.WithLabelValues(outcomeLabels[Completed])
	m.tokensFailed = tokens.WithLabelValues(outcomeLabels[Failed])
	m.eventsSent = promauto.With(m.registry).NewCounter(prometheus.CounterOpts{
		Name: "satay_events_sent_total", Help: "Events that workflows sent.",
	})
	m.eventsExpired = promauto.With(m.registry).NewCounter(prometheus.CounterOpts{
		Name: "satay_events_expired_total", Help: "Stored events that were dropped unread at their ttl.",
	})
	m.openFeeds = promauto.With(m.registry).NewGauge(prometheus.GaugeOpts{
		Name: "satay_feeds_open", Help: "Feeds that clients have open on this node.",
	})
	return m
}

// FeedOpened counts a feed as open, until FeedClosed.
func (m *Metrics) FeedOpened() { m.openFeeds.Inc() }

// FeedClosed undoes FeedOpened.
func (m *Metrics) FeedClosed() { m.openFeeds.Dec() }

// declareWorkflowSeries returns what makes all the series of a workflow at once, so that its first failure is seen as
// an increase from zero.
func declareWorkflowSeries(declare promauto.Factory) func(string) *workflowSeries {
	started := declare.NewCounterVec(prometheus.CounterOpts{
		Name: "satay_runs_started_total", Help: "Runs started, including children, continuations, forks and retries.",
	}, []string{"workflow"})
	finished := declare.NewCounterVec(prometheus.CounterOpts{
		Name: "satay_runs_finished_total", Help: "Runs that ended.",
	}, []string{"workflow", "status"})
	cancelledWithError := declare.NewCounterVec(prometheus.CounterOpts{
		Name: "satay_runs_cancelled_with_error_total", Help: "Runs that ended with an error after a graceful cancel.",
	}, []string{"workflow"})
	missingHandler := declare.NewCounterVec(prometheus.CounterOpts{
		Name: "satay_failure_handlers_missing_total", Help: "Runs that failed while their failure handler was not defined.",
	}, []string{"workflow"})
	return func(name string) *workflowSeries {
		s := &workflowSeries{
			started: started.WithLabelValues(name), cancelledWithError: cancelledWithError.WithLabelValues(name),
			finished: map[journal.Status]prometheus.Counter{}, missingHandler: missingHandler.WithLabelValues(name),
		}
		for _, status := range []journal.Status{journal.Completed, journal.Failed, journal.Cancelled} {
			s.finished[status] = finished.WithLabelValues(name, string(status))
		}
		return s
	}
}

func declareTaskSeries(declare promauto.Factory) func(string) *taskSeries {
	ended := declare.NewCounterVec(prometheus.CounterOpts{
		Name: "satay_attempts_total", Help: "Requests to handlers that ended.",
	}, []string{"task", "outcome"})
	duration := declare.NewHistogramVec(prometheus.HistogramOpts{
		Name: "satay_attempt_duration_seconds", Help: "How long requests to handlers took.", Buckets: attemptBuckets,
	}, []string{"task"})
	inFlight := declare.NewGaugeVec(prometheus.GaugeOpts{
		Name: "satay_attempts_in_flight", Help: "Requests to handlers that are open.",
	}, []string{"task"})
	failures := declare.NewCounterVec(prometheus.CounterOpts{
		Name: "satay_attempt_failures_total", Help: "Attempts that failed, by their answer or later by their callback.",
	}, []string{"task"})
	return func(name string) *taskSeries {
		s := &taskSeries{
			duration: duration.WithLabelValues(name), inFlight: inFlight.WithLabelValues(name),
			failures: failures.WithLabelValues(name),
		}
		for outcome, label := range outcomeLabels {
			s.ended[outcome] = ended.WithLabelValues(name, label)
		}
		return s
	}
}

// WatchDefinitions has the series of the workflows and tasks that defined names exist from zero, since Prometheus sees
// no increase in a series' first sample. Call it before the metrics are served.
func (m *Metrics) WatchDefinitions(defined func() (workflows, tasks []string)) { m.defined = defined }

// Handler serves the metrics. It does not compress them, since a compressor takes more memory than they do.
func (m *Metrics) Handler() http.Handler {
	serve := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m.defined != nil {
			workflows, tasks := m.defined()
			m.workflows.declare(workflows)
			m.tasks.declare(tasks)
		}
		if m.hooked != nil {
			m.deliveries.declare(m.hooked())
		}
		serve.ServeHTTP(w, r)
	})
}

// RunStarted counts a new run.
func (m *Metrics) RunStarted(workflow string) { m.workflows.get(workflow).started.Inc() }

// RunFinished counts a run that reached a terminal status.
func (m *Metrics) RunFinished(workflow string, status journal.Status) {
	m.workflows.get(workflow).finished[status].Inc()
}

// CancelledWithError counts a run that may not have cleaned up, which its status does not show.
func (m *Metrics) CancelledWithError(workflow string) {
	m.workflows.get(workflow).cancelledWithError.Inc()
}

// FailureHandlerMissing counts a failed run whose on_failure names no workflow.
func (m *Metrics) FailureHandlerMissing(workflow string) {
	m.workflows.get(workflow).missingHandler.Inc()
}

// EventsSent counts events that a step has sent.
func (m *Metrics) EventsSent(events int) { m.eventsSent.Add(float64(events)) }

// EventsExpired counts events that were deleted for their ttl.
func (m *Metrics) EventsExpired(events int) { m.eventsExpired.Add(float64(events)) }

// AttemptFailed counts a failure that is on the journal.
func (m *Metrics) AttemptFailed(task string) { m.tasks.get(task).failures.Inc() }

// TokenRequested counts a request for an OAuth token.
func (m *Metrics) TokenRequested(err error) {
	if err != nil {
		m.tokensFailed.Inc()
	} else {
		m.tokensGiven.Inc()
	}
}

// Attempt is a request in flight. End must be called once.
type Attempt struct {
	series *taskSeries
	began  time.Time
}

// BeginAttempt counts a request as in flight. It is timed in real time, whatever the service's clock.
func (m *Metrics) BeginAttempt(task string) Attempt {
	series := m.tasks.get(task)
	series.inFlight.Inc()
	return Attempt{series: series, began: time.Now()}
}

// End counts the request's outcome and duration.
func (a Attempt) End(outcome Outcome) {
	a.series.inFlight.Dec()
	a.series.ended[outcome].Inc()
	a.series.duration.Observe(time.Since(a.began).Seconds())
}
