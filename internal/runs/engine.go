// Package runs drives live runs. It gives each a mailbox of inputs, has the machine decide, commits the step, and only
// then sends the attempts and tells the watchers.
package runs

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
	"github.com/satay-go/satay/internal/webhook"
)

// EngineVersion is the newest version of journal that this engine can drive.
const EngineVersion = machine.EngineVersion

// Options are an Engine's parts and settings.
type Options struct {
	Store    *store.Store
	Catalog  *catalog.Catalog
	Sender   *webhook.Sender
	Gate     *flow.Gate
	Clock    *clock.Clock
	Redactor *redaction.Redactor
	Log      *slog.Logger
	// Metrics counts runs and attempts. If it is nil, nobody can read the counts.
	Metrics *telemetry.Metrics
	// Tracer exports spans. If it is nil, a run's traceparent goes to its handlers as it is.
	Tracer *telemetry.Tracer
	// Alarm is set to the due time of each row that a step leaves in the scheduler table.
	Alarm   *clock.Alarm
	Machine machine.Config
	// Inherit makes a fresh child or successor of a fork into a fork of its twin.
	Inherit func(ctx context.Context, heir *machine.Heir, fresh *journal.Opening, now time.Time) error
	// EffectSafety is the mode of a run whose start names none.
	EffectSafety journal.EffectSafety
	// Seed, if set, makes run ids, jitter and workflows' random numbers repeat from one fresh store to the next.
	Seed *uint64
	// CacheBytes bounds the memory held for runs between their steps.
	CacheBytes int
	// QueuedStarts is how many starts of one workflow may wait for their first step before more are refused.
	QueuedStarts int
}

// Engine is safe for concurrent use.
type Engine struct {
	opts      metered
	names     *names
	watchers  watchers
	outbox    outbox
	admission admission
	echoes    echoes
	// revision is the store's, as of the definitions and the clock in memory.
	revision    atomic.Int64
	refreshing  sync.Mutex
	publicURL   string
	callbackKey []byte

	// alive ends at Close, and with it every open request and every wait for the store.
	alive context.Context
	kill  context.CancelFunc
	// drained is closed when nothing more will happen to any run, which releases those who wait for one.
	drained    chan struct{}
	drainOnce  sync.Once
	goroutines sync.WaitGroup
	// trial is held while a run that is suspected of killing the process runs its code.
	trial sync.Mutex

	mu     sync.Mutex
	live   map[string]*run
	cache  cache
	closed bool
}

// New returns an engine. The store must have been joined.
func New(ctx context.Context, o *Options) (*Engine, error) {
	e := &Engine{drained: make(chan struct{}), live: map[string]*run{}, cache: cache{budget: o.CacheBytes}}
	e.admission = admission{maxQueued: o.QueuedStarts, queues: map[string]*startQueue{}}
	key, err := o.Store.Agree(ctx, "callback_key", rand.Text())
	if err != nil {
		return nil, err
	}
	e.callbackKey = []byte(key)
	if e.names, err = newNames(ctx, o.Store, o.Seed, key); err != nil {
		return nil, err
	}
	if o.Store.Shared() {
		e.outbox.waiting = make(chan struct{}, 1)
	}
	e.alive, e.kill = context.WithCancel(context.WithoutCancel(ctx))
	e.opts = meter(e.alive, o)
	if err := e.loadEchoes(ctx); err != nil {
		e.kill()
		return nil, err
	}
	return e, nil
}

// Drain starts no more attempts, and waits until the outcomes of those in flight are committed or ctx ends. Then it
// releases everyone who waits for a run.
func (e *Engine) Drain(ctx context.Context) {
	e.opts.Gate.Drain(ctx)
	e.drainOnce.Do(func() { close(e.drained) })
}

// Close abandons the attempts still in flight, which the next start will treat as lost in a crash.
func (e *Engine) Close() {
	e.drainOnce.Do(func() { close(e.drained) })
	e.mu.Lock()
	e.closed = true
	e.mu.Unlock()
	e.kill()
	e.opts.Machine.Sandbox.Abort() // After the kill, so that no step of a turn that this cuts short is committed.
	e.goroutines.Wait()
	for _, r := range e.live {
		r.forget()
	}
}
