package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/semaphore"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// Options says where the store is.
type Options struct {
	// DataDir holds the SQLite database, unless DatabaseURL names a PostgreSQL one.
	DataDir     string
	DatabaseURL string
	// Lease is how long a node on PostgreSQL may be silent before others take over its runs.
	Lease time.Duration
	// Engine is the newest engine version whose runs this node may take.
	Engine int
	// ValueBytes bounds the input that a batch of starts comes to.
	ValueBytes int
	// Throwaway says that the SQLite store will not outlive the process, so that no commit waits for the disk.
	Throwaway bool
	// ManualClock says that this node is on the manual clock.
	ManualClock bool
	// ReuseMoved opens a SQLite store that Copy has marked as moved, and takes the mark off.
	ReuseMoved bool
	// Keys encrypt the values, from Join on. Without any, a store that has been encrypted is refused.
	Keys values.Keys
	// Log is told how a long migration is getting on. It may be nil.
	Log *slog.Logger
}

// Store is safe for concurrent use. Whatever one of its methods reports as written is on disk.
type Store struct {
	opts      Options
	dialect   dialect
	reader    *sqlx.DB
	writer    *sqlx.DB
	lease     atomic.Pointer[Lease]
	uncertain uncertainCommit
	health    health
	limitsOf  func(journal.Lane) flow.Limits
	now       func() time.Time
	lastPlace atomic.Int64
	// redefined is the LocalRevision.
	redefined atomic.Int64
	// talliesAmiss says that Stats had to read many runs for which there should have been tallies.
	talliesAmiss atomic.Bool

	// writingKey changes only under sealing, and choosing keeps two changes apart.
	writingKey atomic.Pointer[values.Key]
	sealing    sync.RWMutex
	choosing   sync.Mutex

	writes       chan *pending
	queuedPieces *semaphore.Weighted
	stagedBytes  atomic.Int64
	closing      chan struct{}
	stopChecks   context.CancelFunc
	stopped      sync.WaitGroup
}

// dialect is all that differs between the databases. SQLite has one writer on one node, and so needs none of the care
// that several nodes do.
type dialect interface {
	// bind rewrites a statement's "?" placeholders.
	bind(query string) string
	// begin opens a write transaction.
	begin(t *tx)
	// send runs the statements that t has held back, and reports whether an error leaves open if they were committed.
	send(t *tx) (uncertain bool, err error)
	// fence fails the transaction unless the lease holds, keeps it from being taken over until the transaction ends,
	// and reads the revision.
	fence(t *tx, lease *Lease, revision *int64)
	// lock keeps other transactions that lock any of these names waiting until t ends.
	lock(t *tx, names []string)
	// claim makes this node the owner of those of the runs that have none and that no other is claiming. It returns
	// the ones that it could not get.
	claim(ctx context.Context, s *Store, runIDs []string) (lost []string, err error)
	// present fails if the database is known not to be the one that was opened.
	present() error
	close() error
}

// Open opens the store, making and migrating it as needed. It refuses a SQLite store that another service has open.
func Open(ctx context.Context, o Options) (*Store, error) {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	s := &Store{
		opts: o, writes: make(chan *pending, maxBatch), queuedPieces: semaphore.NewWeighted(queuedPieceBytes),
		closing: make(chan struct{}), limitsOf: func(journal.Lane) flow.Limits { return flow.Limits{} },
		now: time.Now,
	}
	open := s.openSQLite
	if s.Shared() {
		open = s.openPostgres
	}
	if err := open(ctx); err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return nil, fmt.Errorf("stopped while opening the store; the next start goes on from here: %w", ctx.Err())
	} else if err != nil {
		return nil, err
	}
	s.stopped.Go(s.commitLoop)
	ctx, s.stopChecks = context.WithCancel(context.WithoutCancel(ctx))
	s.stopped.Go(func() { s.recheckLoop(ctx) })
	s.stopped.Go(func() { s.keepSweepingBlobs(ctx) })
	if !s.Shared() {
		s.stopped.Go(func() { s.lookForDamage(ctx) })
	} else if s.Encrypts() {
		s.stopped.Go(func() { s.keepChoosingKey(ctx) })
	}
	return s, nil
}

// Shared reports whether other nodes may be using the store.
func (s *Store) Shared() bool { return s.opts.DatabaseURL != "" }

// Close releases the store. Later calls of its methods fail.
func (s *Store) Close() error {
	close(s.closing)
	s.stopChecks()
	s.Lease().end()
	s.stopped.Wait()
	return errors.Join(s.reader.Close(), s.writer.Close(), s.dialect.close())
}

// get reads one row into dest. It returns sql.ErrNoRows as it is.
func (s *Store) get(ctx context.Context, dest any, query string, args ...any) error {
	if slices.ContainsFunc(args, matchesNothing) {
		return sql.ErrNoRows
	}
	return s.read(ctx, func(ctx context.Context) error {
		return s.reader.GetContext(ctx, dest, s.dialect.bind(query), args...)
	})
}

// selectAll reads all rows into the slice that dest points to.
func (s *Store) selectAll(ctx context.Context, dest any, query string, args ...any) error {
	if slices.ContainsFunc(args, matchesNothing) {
		return nil
	}
	return s.read(ctx, func(ctx context.Context) error {
		return s.reader.SelectContext(ctx, dest, s.dialect.bind(query), args...)
	})
}

// matchesNothing reports whether an argument is text that no row has, and that PostgreSQL would refuse to look for.
func matchesNothing(arg any) bool {
	text, ok := arg.(string)
	return ok && (strings.Contains(text, "\x00") || !utf8.ValidString(text))
}

// unavailable turns a driver's error into ours, and lets ours pass.
func unavailable(err error) error {
	var refusal *journal.Refusal
	if err == nil || errors.Is(err, sql.ErrNoRows) || errors.Is(err, ErrStale) || errors.As(err, &refusal) {
		return err
	}
	switch {
	case isCorrupt(err):
		return corruptStore(err)
	case isFull(err):
		return fullStore(err)
	case errors.Is(err, context.Canceled):
		err = fmt.Errorf("%w, or the database has gone silent", ErrLeaseLost) // Nothing else cancels a statement.
	}
	return &journal.Refusal{
		Class:  journal.Unavailable,
		Code:   "StoreUnavailableError",
		Detail: "the database cannot be used right now (the service's log says why); send the request again shortly",
		Cause:  fmt.Errorf("database: %w", err),
	}
}

// micros is how a time is stored: the zero time as NULL.
func micros(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UnixMicro()
}

func fromMicros(us int64) time.Time { return time.UnixMicro(us).UTC() }

// orNull stores the empty string as NULL, which keeps it out of partial indexes.
func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// bytesOrNull stores nil as NULL, which the SQLite driver would not.
func bytesOrNull(b []byte) any {
	if b == nil {
		return nil
	}
	return b
}

// flag is how a boolean is stored.
func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}
