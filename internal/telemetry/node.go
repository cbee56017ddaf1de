package telemetry

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// commitBuckets are in seconds, from a fast disk to a database in trouble.
var commitBuckets = []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5}

// nodeSeries tell how the service itself is doing, whatever its workflows do.
type nodeSeries struct {
	commitDuration                     prometheus.Observer
	failedCommits, resumes, lostLeases prometheus.Counter
	expiredRuns, faults                prometheus.Counter
	cronInstants                       *prometheus.CounterVec
}

func declareNodeSeries(declare promauto.Factory) nodeSeries {
	counter := func(name, help string) prometheus.Counter {
		return declare.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	declare.NewGauge(prometheus.GaugeOpts{
		Name: "satay_build_info", Help: "Always 1; the labels name the build.",
		ConstLabels: prometheus.Labels{"version": Version(), "goversion": runtime.Version()},
	}).Set(1)
	cronInstants := declare.NewCounterVec(prometheus.CounterOpts{
		Name: "satay_cron_instants_total", Help: "Instants of crons that this node dealt with, by outcome.",
	}, []string{"outcome"})
	for _, outcome := range []CronOutcome{CronStarted, CronSkipped, CronFailed} {
		cronInstants.WithLabelValues(string(outcome))
	}
	return nodeSeries{
		commitDuration: declare.NewHistogram(prometheus.HistogramOpts{
			Name: "satay_commit_duration_seconds", Help: "How long steps waited to be stored.", Buckets: commitBuckets,
		}),
		failedCommits: counter("satay_commit_failures_total", "Steps that the database failed to store."),
		resumes:       counter("satay_runs_resumed_total", "Times that a run went on after losing attempts with a node."),
		lostLeases:    counter("satay_leases_lost_total", "Times that this node's lease ran out."),
		expiredRuns:   counter("satay_runs_expired_total", "Runs that this node deleted for their age."),
		faults:        counter("satay_step_faults_total", "Steps that met a fault of the node or damage in the store."),
		cronInstants:  cronInstants,
	}
}

// Version is what the Go toolchain stamped into the binary: a tag, a commit's pseudo-version or "(devel)".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

// Committed times a step that was stored.
func (m *Metrics) Committed(took time.Duration) { m.node.commitDuration.Observe(took.Seconds()) }

// CommitFailed counts a step that the database could not store, as opposed to one that lost a race.
func (m *Metrics) CommitFailed() { m.node.failedCommits.Inc() }

// StepFaulted counts a step that could not be decided, through no fault of its workflow.
func (m *Metrics) StepFaulted() { m.node.faults.Inc() }

// WatchStore adds the series that say what is known to be wrong with the store. Call it at most once.
func (m *Metrics) WatchStore(problems func() (damaged, full bool)) {
	declare := promauto.With(m.registry)
	declare.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "satay_store_damaged", Help: "Whether this node has found a page or a value of the store to be damaged.",
	}, func() float64 { damaged, _ := problems(); return oneIf(damaged) })
	declare.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "satay_store_full", Help: "Whether the store has no room for this node's writes.",
	}, func() float64 { _, full := problems(); return oneIf(full) })
}

// RunResumed counts a run that went on after a crash or a take-over.
func (m *Metrics) RunResumed() { m.node.resumes.Inc() }

// LeaseLost counts a lease of this node that ran out.
func (m *Metrics) LeaseLost() { m.node.lostLeases.Inc() }

// RunsExpired counts runs that retention deleted.
func (m *Metrics) RunsExpired(runs int) { m.node.expiredRuns.Add(float64(runs)) }

// CronOutcome is what became of a cron's instant.
type CronOutcome string

// An instant is skipped for an overlap, and fails if its workflow has been deleted.
const (
	CronStarted CronOutcome = "started"
	CronSkipped CronOutcome = "skipped"
	CronFailed  CronOutcome = "failed"
)

// CronFired counts an instant of a cron.
func (m *Metrics) CronFired(outcome CronOutcome) {
	m.node.cronInstants.WithLabelValues(string(outcome)).Inc()
}
