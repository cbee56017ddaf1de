package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/satay-go/satay/internal/api"
	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/cluster"
	"github.com/satay-go/satay/internal/engine"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/secrets"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
	"github.com/satay-go/satay/internal/webhook"
)

// parts is the service without its listener: what the API serves, and how to release it.
type parts struct {
	api.Options
	token   string // the admin token, or the first of them
	closers []func() error
	// offline is nil but in an Offline.
	offline *OfflineOptions
}

// close releases the parts, the last one made first.
func (p *parts) close() (err error) {
	for i := len(p.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, p.closers[i]())
	}
	return err
}

func (p *parts) onClose(release func()) {
	p.closers = append(p.closers, func() error { release(); return nil })
}

// assemble makes the parts. The caller closes them, also after an error.
func (p *parts) assemble(ctx context.Context, c *Config, logTo io.Writer) (err error) {
	p.Limits, p.NoAuth = c.limits(), c.open()
	if p.CORSOrigins, err = c.origins(); err != nil {
		return err
	}
	p.AllowReveal, p.OnFailure = bool(c.AllowReveal), c.OnFailure
	if p.Redactor, err = c.redactor(); err != nil {
		return err
	}
	p.Log, p.Metrics = newLog(c, p.Redactor, logTo), telemetry.New()
	source, err := secrets.Open(c.SecretsDir, p.Log)
	if err != nil {
		return err
	}
	secret := webhook.Secrets(source.Lookup)
	var (
		proxy      webhook.Proxy
		tracer     *telemetry.Tracer
		editDriver func(*runs.Options)
	)
	if p.offline != nil {
		editDriver = func(o *runs.Options) { o.Sender = offlineSender{p.offline} }
	} else if proxy, err = webhook.NewProxy(*httpproxy.FromEnvironment()); err != nil {
		return err
	} else if tracer, err = telemetry.OpenTracer(ctx, p.Log); err != nil {
		return err
	} else if tracer != nil {
		p.onClose(tracer.Close)
	}
	if err := p.openStore(ctx, c); err != nil {
		return err
	}
	alarm := clock.NewAlarm(p.Clock)
	p.keepLease(ctx, alarm, time.Duration(c.NodeLease))
	made, err := p.ownToken(ctx, c)
	if err != nil {
		return err
	}
	if err := p.admitTokens(c, made, secret); err != nil {
		return err
	}

	sandbox := script.New(script.Limits{
		Time: time.Duration(c.ScriptTimeout), MemoryBytes: int(c.MaxScriptMemory), ValueBytes: p.Limits.ValueBytes,
		ValueDepth: p.Limits.ValueDepth, KeyBytes: p.Limits.KeyBytes, MapItems: p.Limits.MapItems,
	})
	p.onClose(sandbox.Close)
	signer, err := c.signer()
	if err != nil {
		return err
	}
	sender := webhook.New(webhook.Options{
		Limits: p.Limits, Redactor: p.Redactor, Secret: secret, Signer: signer, AllowHosts: c.AllowHosts,
		WriteRedaction: bool(c.WriteRedaction), Proxy: proxy, TokenRequested: p.Metrics.TokenRequested,
	})
	p.onClose(sender.Close)
	p.Catalog, err = catalog.Open(ctx, catalog.Options{
		Store: p.Store, Sandbox: sandbox, Clock: p.Clock, Redactor: p.Redactor, WriteRedaction: bool(c.WriteRedaction),
		Limits: p.Limits, Secret: secret, Changed: alarm.Ring,
	})
	if err != nil {
		return err
	}
	for task, cause := range p.Catalog.UnusableSecrets() {
		p.Log.Warn("this node cannot fill in a task's secret, so its attempts will fail", "task", task, "error", cause)
	}
	for _, hook := range p.Catalog.Hooks() {
		if _, cause := p.Catalog.HookKeys(hook); cause != nil {
			p.Log.Warn("this node cannot read a hook's secret, so it will refuse deliveries", "hook", hook.Name, "error", cause)
		}
	}
	if _, exists := p.Catalog.Newest(c.OnFailure); !exists && c.OnFailure != "" {
		p.Log.Warn("--on-failure names no workflow, so failures start nothing until it is defined", "workflow", c.OnFailure)
	}

	running, err := engine.New(ctx, &engine.Options{
		Store: p.Store, Catalog: p.Catalog, Sandbox: sandbox, Webhook: sender, Redactor: p.Redactor, Clock: p.Clock,
		Alarm: alarm, Log: p.Log, Metrics: p.Metrics, Tracer: tracer, Limits: p.Limits,
		WriteRedaction: bool(c.WriteRedaction), EffectSafety: journal.EffectSafety(c.EffectSafety), Seed: c.Seed,
		CacheBytes: int(c.ScriptCache), QueuedStarts: int(c.MaxQueuedStarts), Retention: time.Duration(c.Retention),
		OnFailure: c.OnFailure, EditDriver: editDriver,
	})
	if err != nil {
		return err
	}
	p.Engine = *running
	p.onClose(p.Driver.Close)
	p.Metrics.WatchBacklog(p.backlog)
	p.Metrics.WatchStore(p.Store.Problems)
	p.warnOfEncryption(ctx)
	p.Metrics.WatchHooks(p.Catalog.HookedWorkflows)
	p.Metrics.WatchDefinitions(p.Catalog.Names)
	return nil
}

// openStore opens the store, sets the clock by it, and takes over the runs that the last process left in flight.
func (p *parts) openStore(ctx context.Context, c *Config) (err error) {
	keys, err := c.keys()
	if err != nil {
		return err
	}
	p.Store, err = store.Open(ctx, store.Options{
		DataDir: c.DataDir, DatabaseURL: c.DatabaseURL, Lease: time.Duration(c.NodeLease), Engine: script.EngineVersion,
		ManualClock: c.Clock == "manual", ReuseMoved: bool(c.ReuseMovedStore), Log: p.Log,
		ValueBytes: p.Limits.ValueBytes, Throwaway: p.offline != nil, Keys: keys,
	})
	if err != nil {
		return err
	}
	p.closers = append(p.closers, p.Store.Close)
	if p.Clock = clock.Real(); c.Clock == "manual" {
		now, err := p.Store.ManualTime(ctx, cmp.Or(p.offline, &OfflineOptions{Now: clock.Origin}).Now)
		if err != nil {
			return err
		}
		p.Clock = clock.Manual(now)
	}
	if err := p.Store.Join(ctx, p.Clock.Now()); err != nil {
		return err
	}
	if len(keys) > 0 {
		p.Log.Info("encryption is on", "key_ids", strings.Join(keys.IDs(), ","))
	}
	p.onClose(func() {
		if err := p.Store.Leave(ctx, p.Clock.Now()); err != nil {
			p.Log.Warn("could not hand over this node's runs, so they will be taken over as after a crash", "error", err)
		}
	})
	return nil
}

// warnOfEncryption tells the operator if not all is under the first key.
func (p *parts) warnOfEncryption(ctx context.Context) {
	switch state, _ := p.Store.Encryption(ctx); { // What is wrong with the store shows in its health.
	case state.Waiting:
		p.Log.Warn("another node lacks the first encryption key, so this one does not write with it yet")
	case state.Older:
		p.Log.Warn(`the store has values from before the first encryption key; run "satay db reencrypt"`)
	case state.Unscrubbed:
		p.Log.Warn(`the files' free space may hold old values; run "satay db reencrypt" without --keep-free-space`)
	}
}

// keepLease holds the lease from now until the parts are closed, however long the rest of the start or the stop takes.
func (p *parts) keepLease(ctx context.Context, alarm *clock.Alarm, lease time.Duration) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	options := &cluster.Options{Store: p.Store, Clock: p.Clock, Alarm: alarm, Log: p.Log}
	var keeping sync.WaitGroup
	keeping.Go(func() { cluster.KeepLease(ctx, options, lease) })
	p.onClose(func() { stop(); keeping.Wait() })
}

func newLog(c *Config, redactor *redaction.Redactor, to io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.LogLevel)) // The flag allows only levels.
	options := &slog.HandlerOptions{Level: level}
	if c.LogFormat == "json" {
		return slog.New(redactor.Handler(slog.NewJSONHandler(to, options)))
	}
	return slog.New(redactor.Handler(slog.NewTextHandler(to, options)))
}
