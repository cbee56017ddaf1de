// Package engine wires together the packages that run workflows. It has no rules of its own.
package engine

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/satay-go/satay/internal/calls"
	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/cluster"
	"github.com/satay-go/satay/internal/feeds"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/hooks"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/recovery"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/report"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/scheduler"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
	"github.com/satay-go/satay/internal/webhook"
)

// Options are what an engine is made from. The caller keeps ownership of every part.
type Options struct {
	// Store must have been joined.
	Store    *store.Store
	Catalog  *catalog.Catalog
	Sandbox  *script.Sandbox
	Webhook  *webhook.Sender
	Redactor *redaction.Redactor
	Clock    *clock.Clock
	Alarm    *clock.Alarm
	Log      *slog.Logger
	Metrics  *telemetry.Metrics
	// Tracer is nil when tracing is off.
	Tracer *telemetry.Tracer

	Limits         journal.Limits
	WriteRedaction bool
	// EffectSafety is the mode of a run whose start names none.
	EffectSafety journal.EffectSafety
	// OnFailure is the failure handler of the workflows that name none, or "".
	OnFailure string
	// Seed, if set, makes run ids, jitter and workflows' random numbers repeat from one fresh store to the next.
	Seed *uint64
	// CacheBytes bounds the memory held for runs between their steps.
	CacheBytes int
	// QueuedStarts is how many starts of one workflow may wait for their first step before more are refused.
	QueuedStarts int
	// Retention is how long a run is kept after its end, or 0 for ever.
	Retention time.Duration
	// EditDriver and EditScheduler, if set, may put something else in place of their parts, as a simulation does.
	EditDriver    func(*runs.Options)
	EditScheduler func(*scheduler.Options)
}

// Engine is the parts that others call. Nothing runs by itself until the Scheduler, the Cluster and the Hooks are Run.
// The caller must Close the Driver.
type Engine struct {
	Driver    *runs.Driver
	Watchers  *runs.Watchers
	Cluster   *cluster.Node
	Scheduler *scheduler.Scheduler
	Starts    *starts.Service
	Signals   *signals.Service
	Calls     *calls.Service
	Recovery  *recovery.Service
	Hooks     *hooks.Service
	Feeds     *feeds.Service
}

// New returns an engine.
func New(ctx context.Context, o *Options) (*Engine, error) {
	secret, err := o.Store.GetOrInitSetting(ctx, "callback_key", rand.Text())
	if err != nil {
		return nil, err
	}
	names, err := starts.NewNames(ctx, o.Store, o.Seed, secret)
	if err != nil {
		return nil, err
	}
	config := &machine.Config{Sandbox: o.Sandbox, Limits: o.Limits, Redactor: o.Redactor, OnFailure: o.OnFailure}
	config.Values.Load = func(ref *journal.Ref) ([]byte, error) { return o.Store.Value(context.Background(), ref) }
	if o.WriteRedaction {
		config.Values.Scrub = o.Redactor
	}
	gate := flow.NewGate(o.Alarm)
	admission := flow.NewAdmission(o.QueuedStarts)
	sources := &recovery.Sources{Store: o.Store, Catalog: o.Catalog, Machine: config}

	e := &Engine{Watchers: runs.NewWatchers(o.Store)}
	e.Cluster, err = cluster.New(ctx, &cluster.Options{
		Store: o.Store, Catalog: o.Catalog, Watchers: e.Watchers, Redactor: o.Redactor, Clock: o.Clock,
		Alarm: o.Alarm, Log: o.Log,
	})
	if err != nil {
		return nil, err
	}
	e.Signals = &signals.Service{
		Store: o.Store, Watchers: e.Watchers, Cluster: e.Cluster, Values: &config.Values, Clock: o.Clock, Limits: o.Limits,
	}
	e.Calls = &calls.Service{
		Webhook: o.Webhook, Store: o.Store, Catalog: o.Catalog, Signals: e.Signals, Cluster: e.Cluster,
		Values: &config.Values, Clock: o.Clock, Metrics: o.Metrics, Tracer: o.Tracer, CallbackKey: []byte(secret),
	}
	driving := &runs.Options{
		Store: o.Store, Sender: e.Calls, Cluster: e.Cluster, Catalog: o.Catalog, Gate: gate, Admission: admission,
		Watchers: e.Watchers, Machine: config, Clock: o.Clock, Alarm: o.Alarm, Log: o.Log, NameRun: names.Descendant,
		ForkChild: sources.ForkChild, CacheBytes: o.CacheBytes,
		Report: &report.Reporter{
			Store: o.Store, Catalog: o.Catalog, Redactor: o.Redactor, Log: o.Log, Metrics: o.Metrics, Tracer: o.Tracer,
		},
	}
	if o.EditDriver != nil {
		o.EditDriver(driving)
	}
	e.Driver = runs.New(driving)
	e.Starts = &starts.Service{
		Store: o.Store, Catalog: o.Catalog, Driver: e.Driver, Watchers: e.Watchers, Cluster: e.Cluster,
		Admission: admission, Gate: gate, Names: names, Machine: config, Clock: o.Clock, Log: o.Log, Metrics: o.Metrics,
		Signals: e.Signals, EffectSafety: o.EffectSafety,
	}
	e.Hooks = &hooks.Service{
		Store: o.Store, Catalog: o.Catalog, Starts: e.Starts, Clock: o.Clock, Limits: o.Limits, Log: o.Log,
		Metrics: o.Metrics,
	}
	e.Feeds = feeds.New(&feeds.Options{
		Store: o.Store, Watchers: e.Watchers, Clock: o.Clock, Limits: o.Limits, Secret: secret,
	})
	e.Recovery = &recovery.Service{Sources: sources, Starts: e.Starts, Signals: e.Signals, Clock: o.Clock}
	scheduling := &scheduler.Options{
		Store: o.Store, Driver: e.Driver, Watchers: e.Watchers, Cluster: e.Cluster, Starts: e.Starts, Signals: e.Signals,
		Admission: admission, Gate: gate, Clock: o.Clock, Alarm: o.Alarm, Log: o.Log, Metrics: o.Metrics,
		Retention: o.Retention,
	}
	if o.EditScheduler != nil {
		o.EditScheduler(scheduling)
	}
	e.Scheduler = scheduler.New(scheduling)
	return e, nil
}
