package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
)

const (
	postgresReaders = 8
	postgresWriters = 4
	connectTimeout  = 5 * time.Second
	// planLife is how long a connection keeps the plans of its prepared statements.
	planLife = 2 * time.Second

	// databaseNow is the database's clock, which is the only one that all nodes share.
	databaseNow = `CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)`

	// commitDurably has a transaction wait for the disk, and for a synchronous standby if there is one.
	commitDurably = `CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')
		THEN set_config('synchronous_commit', 'on', true) END`

	// lockSpace is the first half of every advisory lock's key. Names are hashed to lockBuckets second halves, since
	// PostgreSQL has room for only some thousands of locks; the one after those is for migrations.
	lockSpace   = 0x53415459
	lockBuckets = 256
)

// postgres is the dialect of a store that any number of nodes share.
type postgres struct {
	hosts *hosts
	// leases is one connection, so that renewing never waits behind other work.
	leases *sqlx.DB
	// idleLimit is how long a node may freeze in a transaction, holding locks, in milliseconds.
	idleLimit string
	bound     sync.Map // statements by their text with "?"
}

func (s *Store) openPostgres(ctx context.Context) error {
	config, err := postgresConfig(s.opts.DatabaseURL)
	if err != nil {
		return err
	}
	hosts := hostsOf(config)
	if err := migratePostgres(ctx, hosts, &conversion{log: s.opts.Log}); err != nil {
		return err
	}
	replanning := stdlib.OptionResetSession(dropOldPlans)
	s.reader = postgresPool(hosts, postgresReaders, replanning)
	s.writer = postgresPool(hosts, postgresWriters, replanning)
	s.dialect = &postgres{
		hosts: hosts, leases: postgresPool(hosts, 1),
		idleLimit: strconv.FormatInt(s.opts.Lease.Milliseconds()/2, 10),
	}
	return nil
}

// postgresConfig reads a database URL. Its errors never quote the URL, which may hold a password.
func postgresConfig(url string) (*pgx.ConnConfig, error) {
	const form = "postgres://USER:PASSWORD@HOST:5432/DATABASE"
	if !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, errors.New("the database URL must start with postgres://, as in " + form)
	}
	// In a password that has a bare / ? # or @, the parser would take part of it for the host, the port or the database,
	// and errors name those.
	_, rest, _ := strings.Cut(url, "://")
	query := strings.IndexByte(rest+"?", '?')
	at, end := strings.LastIndexByte(rest, '@'), strings.IndexAny(rest+"/", "/?#")
	misplaced := at > end && (at < query || !strings.Contains(rest[query:at], "="))
	// The parser ends the credentials at the first @ before any /, even if another follows or it is in an option.
	beforePath, _, _ := strings.Cut(rest, "/")
	if first := strings.IndexByte(beforePath, '@'); first > query || strings.Count(rest[:end], "@") > 1 {
		misplaced = true
	}
	config, err := pgx.ParseConfig(url)
	if err != nil || misplaced {
		return nil, errors.New("the database URL cannot be read; it looks like " + form + "?sslmode=require, with " +
			"characters such as @ : / ? # % in the password percent-encoded. Check its port, options and certificate files")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.ValidateConnect == nil { // A replica would answer reads with an older state.
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "satay"
	}
	return config, nil
}

// dropOldPlans is called before a connection is used again. A plan that was made while a table was nearly empty walks
// all of the table, or all of an index if that is forbidden, and PostgreSQL keeps it until the table is next analysed.
func dropOldPlans(ctx context.Context, conn *pgx.Conn) error {
	const key = "plans dropped at"
	data := conn.PgConn().CustomData()
	if at, _ := data[key].(time.Time); time.Since(at) < planLife {
		return nil
	}
	data[key] = time.Now()
	if _, err := conn.Exec(ctx, `DISCARD PLANS`); err != nil {
		return driver.ErrBadConn // The pool ignores any other error, and with this one takes another connection.
	}
	return nil
}

func postgresPool(h *hosts, size int, options ...stdlib.OptionOpenDB) *sqlx.DB {
	db := sqlx.NewDb(sql.OpenDB(connector{h, options}), "pgx")
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

// migratePostgres brings the schema up to date, while other nodes that are starting wait.
func migratePostgres(ctx context.Context, hosts *hosts, c *conversion) (err error) {
	db := postgresPool(hosts, 1)
	defer db.Close()
	for finished := false; !finished && err == nil; {
		err = withSchema(ctx, db, func(t *schemaTx) (err error) {
			finished, err = t.migrate(c)
			return err
		})
	}
	return err
}

func (*postgres) present() error { return nil }

func (d *postgres) close() error { return d.leases.Close() }

func (d *postgres) bind(query string) string {
	bound, ok := d.bound.Load(query)
	if !ok {
		bound = sqlx.Rebind(sqlx.DOLLAR, query)
		d.bound.Store(query, bound)
	}
	return bound.(string)
}

// begin makes its settings for the transaction alone, so that they hold behind a connection pooler too.
func (d *postgres) begin(t *tx) {
	t.queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	// A table may have grown since a plan was made, so none may scan a whole one.
	t.queue(`
		SELECT set_config('idle_in_transaction_session_timeout', ?, true), set_config('enable_seqscan', 'off', true),
			set_config('jit', 'off', true),
			`+commitDurably,
		d.idleLimit)
}

func (d *postgres) send(t *tx) (uncertain bool, err error) {
	pipeline := &pgx.Batch{QueuedQueries: make([]*pgx.QueuedQuery, 0, len(t.held))}
	for _, st := range t.held {
		queued := pipeline.Queue(d.bind(st.query), st.args...)
		switch {
		case st.scan != nil:
			queued.QueryRow(func(row pgx.Row) error { return st.scan(row) })
		case st.changed != nil:
			queued.Exec(func(tag pgconn.CommandTag) error { *st.changed = tag.RowsAffected(); return nil })
		}
	}
	err = t.conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(t.ctx, pipeline).Close() })
	// Only an error that the server reports, and survives, shows that it did not commit.
	refused, reported := errors.AsType[*pgconn.PgError](err)
	return err != nil && (!reported || refused.SeverityUnlocalized != "ERROR"), err
}

// fence names the connection after the node too, so that whoever takes over can end a transaction that is stuck.
func (d *postgres) fence(t *tx, lease *Lease, revision *int64) {
	t.held = append(t.held, statement{
		query: `
			SELECT ` + selectRevision + `, set_config('application_name', 'satay ' || node_id, true) FROM nodes
			WHERE node_id = ? AND expires_at > ` + databaseNow + ` FOR KEY SHARE`,
		args: []any{lease.node},
		scan: func(row interface{ Scan(dest ...any) error }) error {
			err := row.Scan(revision, nil)
			if errors.Is(err, pgx.ErrNoRows) {
				lease.end()
				return ErrLeaseLost
			}
			return err
		},
	})
}

func (d *postgres) lock(t *tx, names []string) {
	buckets := make([]int32, len(names))
	for i, name := range names {
		buckets[i] = int32(crc32.ChecksumIEEE([]byte(name)) % lockBuckets)
	}
	if slices.Sort(buckets); len(buckets) > 0 {
		t.queue(`SELECT pg_advisory_xact_lock(?, bucket) FROM unnest(CAST(? AS INTEGER[])) bucket`,
			lockSpace, slices.Compact(buckets))
	}
}

// claim does not wait for the disk: a claim that is lost costs nothing.
func (d *postgres) claim(ctx context.Context, s *Store, runIDs []string) (lost []string, err error) {
	node := s.Lease().node
	err = s.writer.SelectContext(ctx, &lost, d.bind(`
		WITH free AS (
			SELECT position FROM runs WHERE run_id = ANY(?) AND owner IS DISTINCT FROM ? AND `+ours+`
			FOR NO KEY UPDATE SKIP LOCKED
		), claimed AS (
			UPDATE runs SET owner = ? FROM free WHERE runs.position = free.position
			RETURNING run_id, set_config('synchronous_commit', 'off', true)
		)
		SELECT run_id FROM runs WHERE run_id = ANY(?) AND owner IS DISTINCT FROM ?
			AND run_id NOT IN (SELECT run_id FROM claimed)`), runIDs, node, node, node, runIDs, node)
	return lost, err
}
