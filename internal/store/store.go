// Package store holds all of the service's SQL. Readers use a pool of connections. Steps go through one writer, which
// lets all that are ready share a transaction.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jmoiron/sqlx"

	"github.com/satay-go/satay/internal/journal"
)

// Options says where the store is.
type Options struct {
	DataDir string
}

// Store is safe for concurrent use. Whatever one of its methods reports as written is on disk.
type Store struct {
	reader *sqlx.DB
	writer *sqlx.DB
	unlock func() error
	// node names this process as the owner of runs.
	node string

	queue   chan *pending
	closing chan struct{}
	stopped sync.WaitGroup
}

// Open opens the store, making and migrating it as needed. It refuses one that another service has open.
func Open(_ context.Context, o Options) (*Store, error) {
	s := &Store{node: uuid.NewString(), queue: make(chan *pending, maxBatch), closing: make(chan struct{})}
	if err := s.openSQLite(o.DataDir); err != nil {
		return nil, err
	}
	s.stopped.Go(s.commitLoop)
	return s, nil
}

// Close releases the store. Later calls of its methods fail.
func (s *Store) Close() error {
	close(s.closing)
	s.stopped.Wait()
	return errors.Join(s.reader.Close(), s.writer.Close(), s.unlock())
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	var steps int
	return s.get(ctx, &steps, `SELECT count(*) FROM schema_steps`)
}

// get reads one row into dest. It returns sql.ErrNoRows as it is.
func (s *Store) get(ctx context.Context, dest any, query string, args ...any) error {
	return unavailable(s.reader.GetContext(context.WithoutCancel(ctx), dest, s.reader.Rebind(query), args...))
}

// selectAll reads all rows into the slice that dest points to.
func (s *Store) selectAll(ctx context.Context, dest any, query string, args ...any) error {
	return unavailable(s.reader.SelectContext(context.WithoutCancel(ctx), dest, s.reader.Rebind(query), args...))
}

// tx is an open write transaction. Its statements take "?" placeholders.
type tx struct{ *sqlx.Tx }

// exec runs a statement and returns the number of rows that it changed.
func (t tx) exec(query string, args ...any) (int64, error) {
	result, err := t.Exec(t.Rebind(query), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (t tx) get(dest any, query string, args ...any) error {
	return t.Get(dest, t.Rebind(query), args...)
}

func (t tx) selectAll(dest any, query string, args ...any) error {
	return t.Select(dest, t.Rebind(query), args...)
}

// write runs fn in a transaction of its own, and commits unless fn fails. A caller that hangs up does not stop it.
func (s *Store) write(ctx context.Context, fn func(tx) error) error {
	t, err := s.writer.BeginTxx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return unavailable(err)
	}
	if err := fn(tx{t}); err != nil {
		_ = t.Rollback() // The database may have rolled back by itself, and fn's error says why.
		return unavailable(err)
	}
	return unavailable(t.Commit())
}

// unavailable turns a driver's error into ours, and lets ours pass.
func unavailable(err error) error {
	var refusal *journal.Refusal
	if err == nil || errors.Is(err, sql.ErrNoRows) || errors.Is(err, ErrStale) || errors.As(err, &refusal) {
		return err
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
