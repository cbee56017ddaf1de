package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"

	"github.com/golang-migrate/migrate/v4/database"
	"github.com/jmoiron/sqlx"
)

// schemaTx is a transaction that has a PostgreSQL database's schema to itself: nodes that start wait for its end.
//
// It is also the migrator's driver. The library's own takes a lock for its session, which a pooler in transaction mode
// leaves held by a connection that nobody owns, and it cannot share a transaction with a copy.
type schemaTx struct {
	*sqlx.Tx
	ctx  context.Context
	conn *sqlx.Conn
}

var _ database.Driver = (*schemaTx)(nil)

// withSchema runs fn in a schemaTx, and commits unless it fails.
func withSchema(ctx context.Context, db *sqlx.DB, fn func(*schemaTx) error) error {
	conn, err := db.Connx(ctx)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL (check the database URL, and that the server is up): %w", err)
	}
	defer conn.Close()
	t := &schemaTx{ctx: ctx, conn: conn}
	// At a stricter level, it would not see what was committed while it waited for its turn.
	t.Tx, err = conn.BeginTxx(context.WithoutCancel(ctx), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return fmt.Errorf("begin a transaction on PostgreSQL: %w", err)
	}
	defer func() { _ = t.Rollback() }()
	var encoding string
	err = t.GetContext(ctx, &encoding, `SELECT current_setting('server_encoding') FROM pg_advisory_xact_lock($1, $2)`,
		lockSpace, lockBuckets)
	if err != nil {
		return fmt.Errorf("wait for other nodes to migrate: %w", err)
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database's encoding is %s, which cannot hold all keys; create it with ENCODING 'UTF8'",
			encoding)
	}
	if err := fn(t); err != nil {
		return err
	}
	if err := t.Commit(); err != nil {
		return fmt.Errorf("commit (if the connection broke, it may have happened all the same): %w", err)
	}
	return nil
}

// migrate is migrateUp in this transaction.
func (t *schemaTx) migrate(c *conversion) (finished bool, err error) {
	var exists bool
	err = t.GetContext(t.ctx, &exists, `SELECT to_regclass('schema_migrations') IS NOT NULL`)
	if err == nil && !exists {
		_, err = t.ExecContext(t.ctx, `CREATE TABLE schema_migrations (version BIGINT PRIMARY KEY, dirty BOOLEAN NOT NULL)`)
	}
	if err != nil {
		return false, fmt.Errorf("prepare the database (its user must be allowed to create tables): %w", err)
	}
	if err := t.refuseBesideFirstRelease(); err != nil {
		return false, err
	}
	return migrateUp(t, t, "postgres", func() (bool, error) {
		// The planner takes the narrow range of keys that a batch deletes for a large part of the table.
		if _, err := t.ExecContext(t.ctx, `SET LOCAL enable_seqscan = off; SET LOCAL jit = off`); err != nil {
			return false, err
		}
		return c.next(t.ctx, t.Tx)
	})
}

// refuseBesideFirstRelease fails while a node of schema version 1 holds a lease. Such a node is not safe beside a newer
// one: it consumes signals, and strips fields of tasks, that it does not know.
func (t *schemaTx) refuseBesideFirstRelease() error {
	version, dirty, err := t.Version()
	if err != nil || version != 1 || dirty {
		return err
	}
	var live int
	// The lock keeps such a node from joining between this count and the migration's commit.
	_, err = t.ExecContext(t.ctx, `LOCK TABLE nodes IN ACCESS EXCLUSIVE MODE`)
	if err == nil {
		err = t.GetContext(t.ctx, &live, `SELECT count(*) FROM nodes WHERE expires_at > `+databaseNow)
	}
	if err != nil {
		return fmt.Errorf("look for nodes of an older release: %w", err)
	}
	if live > 0 {
		return fmt.Errorf("%d node(s) of an older release hold a lease on this database, and cannot run beside this one; "+
			"stop them all, then start this one. The lease of a node that was killed ends after its --node-lease", live)
	}
	return nil
}

// Get reads one row. The transaction outlives its failure, as on a table that is not there yet.
func (t *schemaTx) Get(dest any, query string, args ...any) error {
	if _, err := t.ExecContext(t.ctx, `SAVEPOINT before_get`); err != nil {
		return err
	}
	err := t.GetContext(t.ctx, dest, query, args...)
	_, undone := t.ExecContext(t.ctx, `ROLLBACK TO before_get; RELEASE before_get`)
	return errors.Join(err, undone)
}

func (t *schemaTx) Run(migration io.Reader) error {
	statements, err := io.ReadAll(migration)
	if err == nil {
		_, err = t.ExecContext(t.ctx, string(statements))
	}
	return err
}

func (t *schemaTx) Version() (version int, dirty bool, err error) {
	err = t.QueryRowContext(t.ctx, `SELECT version, dirty FROM schema_migrations`).Scan(&version, &dirty)
	if errors.Is(err, sql.ErrNoRows) {
		return database.NilVersion, false, nil
	}
	return version, dirty, err
}

func (t *schemaTx) SetVersion(version int, dirty bool) error {
	_, err := t.ExecContext(t.ctx, `DELETE FROM schema_migrations`)
	if err == nil && version != database.NilVersion {
		_, err = t.ExecContext(t.ctx, `INSERT INTO schema_migrations (version, dirty) VALUES ($1, $2)`, version, dirty)
	}
	return err
}

func (*schemaTx) Lock() error                          { return nil }
func (*schemaTx) Unlock() error                        { return nil }
func (*schemaTx) Close() error                         { return nil }
func (*schemaTx) Drop() error                          { return errors.ErrUnsupported }
func (*schemaTx) Open(string) (database.Driver, error) { return nil, errors.ErrUnsupported }
