package store

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jmoiron/sqlx"
)

// This file keeps a node going when its connections to PostgreSQL break, or fall silent without breaking.

// A read or a transaction times out after patientLeases leases, or minPatience if that is longer. That matters only
// when a single connection falls silent: if they all do, Renew finds out much sooner.
const (
	patientLeases = 4
	minPatience   = 30 * time.Second
)

// bound gives the context for a read or a transaction. A caller that hangs up does not stop it, since that would cost
// a connection. The end of the node's lease does, and so does a database that has gone silent.
func (s *Store) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx = context.WithoutCancel(ctx)
	if !s.Shared() {
		return ctx, func() {}
	}
	if lease := s.Lease(); lease != nil {
		ctx = lease.statements()
	}
	return context.WithTimeout(ctx, max(patientLeases*s.opts.Lease, minPatience))
}

func (s *Store) read(ctx context.Context, query func(context.Context) error) error {
	ctx, cancel := s.bound(ctx)
	defer cancel()
	return s.readWithin(ctx, query)
}

// readWithin runs a query, and once more if its connection turns out to have broken since it was last used.
func (s *Store) readWithin(ctx context.Context, query func(context.Context) error) error {
	err := query(ctx)
	if s.Shared() && ctx.Err() == nil && broken(err) {
		dropIdle(s.reader)
		err = query(ctx)
	}
	s.health.note(err)
	return unavailable(err)
}

// broken reports whether an error is the loss of a connection that had been made.
func broken(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return false
	}
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.SeverityUnlocalized != "ERROR"
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// dropIdle closes idle connections, which have likely met the same fate as one that has just failed.
func dropIdle(pools ...*sqlx.DB) {
	for _, pool := range pools {
		pool.SetMaxIdleConns(0)
		pool.SetMaxIdleConns(pool.Stats().MaxOpenConnections)
	}
}

// uncertainCommit is whether a transaction of steps that this node gave up on may still be open in the database. It
// would hold its runs' locks, and could commit attempts after the node had looked for them, which nobody would send.
type uncertainCommit struct {
	open     atomic.Bool
	settling sync.Mutex
}

// awaitUncertainCommit returns once such a transaction has ended, one way or the other. No other transaction of steps
// may begin before that, and no run be loaded.
func (s *Store) awaitUncertainCommit(ctx context.Context) error {
	if !s.uncertain.open.Load() {
		return nil
	}
	// The context is taken first, so that those who queue here while the database is silent all give up together.
	ctx, cancel := s.bound(ctx)
	defer cancel()
	s.uncertain.settling.Lock()
	defer s.uncertain.settling.Unlock()
	if !s.uncertain.open.Load() {
		return nil
	}
	node := s.Lease().node
	_, err := s.tryWrite(ctx, func(t *tx) error {
		t.endStepsOf(node)
		t.queue(`SELECT 1 FROM nodes WHERE node_id = ? FOR UPDATE`, node) // It waits for the lock that fence took.
		return nil
	})
	s.uncertain.open.Store(err != nil)
	return unavailable(err)
}

// endStepsOf has PostgreSQL end a node's open transaction of steps. One that stopped in the middle of a message is not
// idle, so no timeout would.
func (t *tx) endStepsOf(node string) {
	t.queue(`
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = 'satay ' || ? AND usename = current_user`, node)
}
