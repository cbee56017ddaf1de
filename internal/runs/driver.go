// Package runs drives live runs. It gives each a mailbox of inputs, has the machine decide, commits the step, and only
// then sends the attempts and tells the watchers.
//
// A run has a goroutine only while it has inputs. If a commit fails, the run drops what it replayed, but keeps its open
// requests and the outcomes that it holds, and tries again. Workflow code never runs inside a transaction.
package runs

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/report"
	"github.com/satay-go/satay/internal/store"
)

// Store is what the driver needs of a *store.Store.
type Store interface {
	Load(ctx context.Context, runID string) (*store.State, error)
	Commit(*store.Step) error
	PutOff(*store.PutOff) (time.Duration, error)
	Lease() *store.Lease
	Shared() bool

	// These read what an input needs before its step is decided.
	NextMessage(ctx context.Context, runID string, w *journal.Wait, taken map[int64]bool) (*journal.Message, error)
	Latest(ctx context.Context, runID string) (journal.Run, error)
	Undelivered(ctx context.Context, runID, item string) (bool, error)
	InputsUntil(ctx context.Context, runID string, until time.Time, limit int) ([]store.DueWork, error)
	Value(context.Context, *journal.Ref) ([]byte, error)
	Lanes(context.Context, journal.Lane) (*flow.Lanes, error)
	UsedIDs(ctx context.Context, runIDs ...string) ([]string, error)
}

// Request is an attempt to send, with the definition that its task had when the attempt was started.
type Request struct {
	*machine.Attempt
	RunID, Workflow string
	Task            *catalog.Task
}

// Sender makes attempts.
type Sender interface {
	// Send returns an outcome that may be committed, or anything once ctx has ended.
	Send(ctx context.Context, r *Request) journal.Outcome
}

// Cluster is this node's link to the others.
type Cluster interface {
	// Revision is the store's, as of the definitions and the clock that this node has in memory. Refresh updates them.
	Revision() int64
	Refresh(context.Context) error
	// WorkIsDue has every node's scheduler look at the scheduler table.
	WorkIsDue()
	// JournalGrew tells other nodes' watchers of a commit.
	JournalGrew(runID string, ended bool)
}

// Options are a Driver's parts and settings.
type Options struct {
	Store     Store
	Sender    Sender
	Cluster   Cluster
	Catalog   *catalog.Catalog
	Gate      *flow.Gate
	Admission *flow.Admission
	Watchers  *Watchers
	Report    *report.Reporter
	Machine   *machine.Config
	Clock     *clock.Clock
	// Alarm is set to the due time of each row that a step leaves in the scheduler table.
	Alarm *clock.Alarm
	Log   *slog.Logger
	// NameRun names a child or a successor, with an id that is not in used.
	NameRun func(startedBy string, seed uint64, identity string, used map[string]bool) journal.Epoch
	// ForkChild makes a plain child or successor of a fork into a fork of its twin. It may return a *BusyError.
	ForkChild func(ctx context.Context, fork *machine.ChildFork, plain *journal.NewRun, now time.Time) error
	// CacheBytes bounds the memory held for runs between their steps.
	CacheBytes int
}

// Driver is safe for concurrent use.
type Driver struct {
	opts Options

	// alive ends at Close, and with it every open request and every wait for the store.
	alive      context.Context
	kill       context.CancelCauseFunc
	goroutines goroutines
	// trial is full while a run that is suspected of killing the process runs its code.
	trial chan struct{}

	mu     sync.Mutex
	live   map[string]*run
	cache  cache
	closed bool
}

// New returns a driver. The store must have been joined.
func New(o *Options) *Driver {
	d := &Driver{opts: *o, trial: make(chan struct{}, 1), live: map[string]*run{}, cache: cache{budget: o.CacheBytes}}
	d.alive, d.kill = context.WithCancelCause(context.Background())
	d.goroutines.jobs, d.goroutines.closing = make(chan func()), d.alive.Done()
	return d
}

// Drain starts no more attempts, and waits until the outcomes of those in flight are committed or ctx ends. Then it
// releases everyone who waits for a run.
func (d *Driver) Drain(ctx context.Context) {
	d.opts.Gate.Drain(ctx)
	d.opts.Watchers.stop()
}

var errClosed = errors.New("the driver is closed")

// Closed reports whether a request's context has ended because its driver was closed.
func Closed(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errClosed) }

// Close abandons the attempts still in flight, which the next start will treat as lost in a crash.
func (d *Driver) Close() {
	d.opts.Watchers.stop()
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.kill(errClosed)
	d.opts.Machine.Sandbox.Abort() // After the kill, so that no step of a turn that this cuts short is committed.
	d.goroutines.Wait()
	for _, r := range d.live {
		r.forget()
	}
}
