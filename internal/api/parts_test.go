package api

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/engine"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/webhook"
)

// nowhere sends no request. It is for fuzz targets, whose tasks may have any URL.
type nowhere struct{}

func (nowhere) Send(context.Context, *runs.Request) journal.Outcome {
	return journal.Outcome{Error: journal.Errorf(journal.ConnectionError, "these tests call no handler")}
}

// withParts gives the fixture a real store, catalog, engine and scheduler.
func withParts(t testing.TB) func(*Options) {
	return func(o *Options) {
		var err error
		o.Store, err = store.Open(t.Context(), store.Options{DataDir: t.TempDir(), Engine: script.EngineVersion})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, o.Store.Close()) })
		require.NoError(t, o.Store.Join(t.Context(), o.Clock.Now()))

		sandbox := script.New(script.Limits{
			Time: time.Minute, MemoryBytes: 64 << 20, ValueBytes: o.Limits.ValueBytes, ValueDepth: o.Limits.ValueDepth,
			KeyBytes: o.Limits.KeyBytes, MapItems: o.Limits.MapItems,
		})
		t.Cleanup(sandbox.Close)
		o.Catalog, err = catalog.Open(t.Context(), catalog.Options{
			Store: o.Store, Sandbox: sandbox, Clock: o.Clock, Redactor: o.Redactor, Limits: o.Limits,
			Secret: func(string) (string, bool) { return "whsec_c2lnbmluZy1rZXktb2YtMjQtYnl0ZXMh", true },
		})
		require.NoError(t, err)

		sender := webhook.New(webhook.Options{
			Limits: o.Limits, Redactor: o.Redactor, Secret: func(string) (string, bool) { return "", false },
		})
		t.Cleanup(sender.Close)
		made, err := engine.New(t.Context(), &engine.Options{
			Store: o.Store, Catalog: o.Catalog, Sandbox: sandbox, Webhook: sender, Redactor: o.Redactor, Clock: o.Clock,
			Alarm: clock.NewAlarm(o.Clock), Log: o.Log, Metrics: o.Metrics, Limits: o.Limits,
			EffectSafety: journal.SafetyWarn, CacheBytes: 64 << 20,
			EditDriver: func(o *runs.Options) {
				if _, fuzzed := t.(*testing.F); fuzzed {
					o.Sender = nowhere{}
				}
			},
		})
		require.NoError(t, err)
		o.Engine = *made
		t.Cleanup(o.Driver.Close)

		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { o.Scheduler.Run(ctx) })
		t.Cleanup(func() { stop(); running.Wait() })
	}
}
