package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jmoiron/sqlx"

	"github.com/satay-go/satay/internal/values"
)

// maxTries bounds how often a transaction is run that fails without having committed, as in a deadlock.
const maxTries = 3

// tx is an open write transaction. Statements whose results are not needed at once are held back and sent together,
// which saves PostgreSQL a round trip for each. The first error sticks: nothing runs after it, and the commit
// returns it.
type tx struct {
	ctx     context.Context
	dialect dialect
	door    values.Door
	conn    *sqlx.Conn
	held    []statement
	err     error
}

// statement is SQL with "?" placeholders, and where its result goes.
type statement struct {
	query   string
	args    []any
	changed *int64 // the number of rows that it changed
	scan    func(row interface{ Scan(dest ...any) error }) error
}

// queue holds back a statement.
func (t *tx) queue(query string, args ...any) {
	t.held = append(t.held, statement{query: query, args: args})
}

// count holds back a statement. The next sync sets changed, unless nil, to the number of rows that it changed.
func (t *tx) count(changed *int64, query string, args ...any) {
	t.held = append(t.held, statement{query: query, args: args, changed: changed})
}

// sync runs what was held back.
func (t *tx) sync() error {
	if t.err == nil && len(t.held) > 0 {
		_, t.err = t.dialect.send(t)
	}
	clear(t.held)
	t.held = t.held[:0]
	return t.err
}

// exec runs a statement now, and returns the number of rows that it changed.
func (t *tx) exec(query string, args ...any) (changed int64, err error) {
	t.count(&changed, query, args...)
	err = t.sync()
	return changed, err
}

// get reads one row into dest. It returns sql.ErrNoRows as it is.
func (t *tx) get(dest any, query string, args ...any) error {
	if t.sync() != nil {
		return t.err
	}
	err := t.conn.GetContext(t.ctx, dest, t.dialect.bind(query), args...)
	if !errors.Is(err, sql.ErrNoRows) {
		t.err = err
	}
	return err
}

func (t *tx) selectAll(dest any, query string, args ...any) error {
	if t.sync() == nil {
		t.err = t.conn.SelectContext(t.ctx, dest, t.dialect.bind(query), args...)
	}
	return t.err
}

// write runs fn in a transaction of its own, and commits unless fn fails. fn may be run again.
func (s *Store) write(ctx context.Context, fn func(*tx) error) (err error) {
	ctx, cancel := s.bound(ctx)
	defer cancel()
	for range maxTries {
		var again bool
		if again, err = s.tryWrite(ctx, fn); !again {
			break
		}
	}
	return unavailable(err)
}

// tryWrite is one try of write. again says that the database failed it, and that it surely did not commit.
func (s *Store) tryWrite(ctx context.Context, fn func(*tx) error) (again bool, err error) {
	conn, err := s.writer.Connx(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	t := &tx{ctx: ctx, dialect: s.dialect, door: s.door(), conn: conn}
	s.dialect.begin(t)
	uncertain := false
	if err = fn(t); err == nil && t.err == nil {
		t.queue(`COMMIT`)
		if uncertain, t.err = s.dialect.send(t); t.err == nil {
			return false, nil
		}
	}
	// The database may have rolled back by itself. A connection that is left in a transaction is not used again.
	_, _ = conn.ExecContext(ctx, `ROLLBACK`)
	if t.err == nil {
		return false, err
	}
	if s.health.note(t.err); s.Shared() && broken(t.err) {
		dropIdle(s.writer)
	}
	return !uncertain && ctx.Err() == nil && !errors.Is(t.err, ErrLeaseLost), t.err
}
