package telemetry

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// backlogTimeout is well within Prometheus's usual ten seconds, so a silent database costs only these series.
	backlogTimeout = 3 * time.Second
	// backlogCacheTime is how long one reading serves. Anyone may ask for the metrics, and must not load the database.
	backlogCacheTime = time.Second
)

// Backlog is the work that is due and has not been taken up, on all nodes.
type Backlog struct {
	Tasks     []TaskQueue
	Workflows []Queue
	// Timers, Inputs and Callbacks say how long the oldest row of that kind has been due.
	Timers, Inputs, Callbacks time.Duration
	LiveNodes                 int
	Paused                    []PausedRuns
	// EncryptionIncomplete says that the node has a key, and that the store may have values that are not under it.
	EncryptionIncomplete bool
}

// PausedRuns counts one workflow's, and those of them whose replays diverged.
type PausedRuns struct {
	Workflow       string
	Runs, Diverged int
}

// Queue is the calls of one task, or the queued runs of one workflow, that are due.
type Queue struct {
	Name  string
	Due   int
	Delay time.Duration // of the oldest
}

// TaskQueue is a task's Queue.
type TaskQueue struct {
	Queue
	Paused, BreakerOpen bool
	// OpenLanes counts the lanes whose own breakers are open.
	OpenLanes int
}

var (
	storeUp = prometheus.NewDesc("satay_store_up",
		"Whether the database answered when the metrics were read.", nil, nil)
	encryptionIncomplete = prometheus.NewDesc("satay_encryption_incomplete",
		"Whether the node has a key, and the store may have values that are not under its first.", nil, nil)
	liveNodes = prometheus.NewDesc("satay_live_nodes",
		"Nodes that hold a lease.", nil, nil)
	schedulerDelay = prometheus.NewDesc("satay_scheduler_delay_seconds",
		"How long the oldest timer, input or callback timeout has been due.", []string{"kind"}, nil)
	queuedCalls = prometheus.NewDesc("satay_queued_calls",
		"Calls that are due and have not been sent.", []string{"task"}, nil)
	queueDelay = prometheus.NewDesc("satay_queue_delay_seconds",
		"How long the oldest queued call has been due.", []string{"task"}, nil)
	queuePaused = prometheus.NewDesc("satay_queue_paused",
		"Whether a task that has queued calls is paused.", []string{"task"}, nil)
	breakerOpen = prometheus.NewDesc("satay_breaker_open",
		"Whether the task's own breaker holds its calls.", []string{"task"}, nil)
	breakerOpenLanes = prometheus.NewDesc("satay_breaker_open_lanes",
		"Lanes whose own breakers hold their calls.", []string{"task"}, nil)
	queuedRuns = prometheus.NewDesc("satay_queued_runs",
		"Runs that are due and have not begun.", []string{"workflow"}, nil)
	pausedRuns = prometheus.NewDesc("satay_paused_runs",
		"Runs that are paused, by a request or because a replay diverged.", []string{"workflow", "cause"}, nil)
	runQueueDelay = prometheus.NewDesc("satay_run_queue_delay_seconds",
		"How long the oldest queued run has been due.", []string{"workflow"}, nil)
)

// WatchBacklog adds the series that read gives when the metrics are asked for. Call it at most once.
func (m *Metrics) WatchBacklog(read func(context.Context) (Backlog, error)) {
	m.registry.MustRegister(&backlogCollector{read: read})
}

type backlogCollector struct {
	read func(context.Context) (Backlog, error)

	mu      sync.Mutex
	readAt  time.Time
	backlog Backlog
	err     error
}

func (*backlogCollector) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		storeUp, liveNodes, schedulerDelay, queuedCalls, queueDelay, queuePaused, breakerOpen, breakerOpenLanes, queuedRuns,
		runQueueDelay, pausedRuns, encryptionIncomplete,
	} {
		to <- desc
	}
}

func (c *backlogCollector) Collect(to chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	backlog, err := c.recent()
	if gauge(storeUp, oneIf(err == nil)); err != nil {
		return
	}
	gauge(encryptionIncomplete, oneIf(backlog.EncryptionIncomplete))
	gauge(liveNodes, float64(backlog.LiveNodes))
	gauge(schedulerDelay, backlog.Timers.Seconds(), "timer")
	gauge(schedulerDelay, backlog.Inputs.Seconds(), "input")
	gauge(schedulerDelay, backlog.Callbacks.Seconds(), "callback")
	for _, paused := range backlog.Paused {
		gauge(pausedRuns, float64(paused.Runs-paused.Diverged), paused.Workflow, "request")
		gauge(pausedRuns, float64(paused.Diverged), paused.Workflow, "divergence")
	}
	for _, task := range backlog.Tasks {
		gauge(queuedCalls, float64(task.Due), task.Name)
		gauge(queueDelay, task.Delay.Seconds(), task.Name)
		gauge(queuePaused, oneIf(task.Paused), task.Name)
		gauge(breakerOpen, oneIf(task.BreakerOpen), task.Name)
		gauge(breakerOpenLanes, float64(task.OpenLanes), task.Name)
	}
	for _, workflow := range backlog.Workflows {
		gauge(queuedRuns, float64(workflow.Due), workflow.Name)
		gauge(runQueueDelay, workflow.Delay.Seconds(), workflow.Name)
	}
}

func (c *backlogCollector) recent() (Backlog, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= backlogCacheTime {
		ctx, cancel := context.WithTimeout(context.Background(), backlogTimeout)
		defer cancel()
		c.backlog, c.err = c.read(ctx)
		c.readAt = time.Now()
	}
	return c.backlog, c.err
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
