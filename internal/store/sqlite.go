package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/golang-migrate/migrate/v4/database/sqlite3"
	"github.com/jmoiron/sqlx"
)

const (
	databaseFile = "satay.db"
	lockFile     = "satay.lock"
	readers      = 4
	readerIdle   = time.Minute

	// The driver's default is synchronous=NORMAL, under which a power cut can undo an acknowledged commit.
	writerOptions = "_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_foreign_keys=on&_stmt_cache_size=128" +
		"&_mutex=no&_cache_size=-8000"
	readerOptions = "_query_only=on&_stmt_cache_size=64&_mutex=no"
)

var errInUse = errors.New("another service is already using")

// sqlite is the dialect of a store that one node has to itself.
type sqlite struct {
	directory *flock.Flock
	path      string
	file      os.FileInfo // as it was opened
}

func (sqlite) begin(t *tx)               { t.queue(`BEGIN IMMEDIATE`) }
func (sqlite) fence(*tx, *Lease, *int64) {}
func (sqlite) lock(*tx, []string)        {}
func (d sqlite) close() error            { return d.directory.Unlock() }

// opaque hides a statement's arguments from SQLite's planner. It would otherwise compile a prepared statement anew at
// each use, to suit their values, which takes five to ten times as long as running it. So a statement that needs a
// partial index must spell out the value in its condition.
var (
	opaque        = strings.NewReplacer("LIMIT ?", "LIMIT CAST(? AS INTEGER)", "?", "+?")
	opaqueQueries sync.Map // by their plain text
)

func (sqlite) bind(query string) string {
	bound, ok := opaqueQueries.Load(query)
	if !ok {
		bound = opaque.Replace(query)
		opaqueQueries.Store(query, bound)
	}
	return bound.(string)
}

func (sqlite) claim(context.Context, *Store, []string) ([]string, error) { return nil, nil }

// send goes past database/sql, which would copy the arguments of every statement.
func (sqlite) send(t *tx) (uncertain bool, err error) {
	err = t.conn.Raw(func(conn any) error {
		args := argumentLists.Get().(*[]driver.NamedValue)
		defer argumentLists.Put(args)
		for _, st := range t.held {
			if err := execSQLite(t.ctx, conn.(driver.ExecerContext), &st, args); err != nil {
				uncertain = st.query == `COMMIT`
				return err
			}
		}
		return nil
	})
	return uncertain, err
}

var argumentLists = sync.Pool{New: func() any { return new([]driver.NamedValue) }}

func execSQLite(ctx context.Context, conn driver.ExecerContext, st *statement, list *[]driver.NamedValue) error {
	*list = slices.Grow((*list)[:0], len(st.args))[:len(st.args)]
	defer clear(*list)
	for i, arg := range st.args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return err
		}
		(*list)[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	result, err := conn.ExecContext(ctx, sqlite{}.bind(st.query), *list)
	if err == nil && st.changed != nil {
		*st.changed, err = result.RowsAffected()
	}
	return err
}

func (s *Store) openSQLite(ctx context.Context) (err error) {
	dir, err := filepath.Abs(s.opts.DataDir)
	if err != nil {
		return fmt.Errorf("find the data directory: %w", err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the data directory (--data-dir): %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return fmt.Errorf("lock the data directory: %w", err)
	case !locked:
		return fmt.Errorf("%w %s; stop it, or give this one another --data-dir", errInUse, dir)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, lock.Unlock())
		}
	}()

	if exists(filepath.Join(dir, readyFolder)) {
		replaced, err := finishRestore(dir)
		if err != nil {
			return err
		}
		s.opts.Log.Warn("finished a restore that was cut short", "replaced_store", replaced)
	}
	path := filepath.Join(dir, databaseFile)
	if err := prepareFile(path); err != nil {
		return err
	}
	file, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("open the database: %w", err)
	}

	options := writerOptions
	if s.opts.Throwaway {
		options = strings.Replace(options, "_synchronous=FULL", "_synchronous=OFF", 1)
	}
	writer, err := sqlx.Connect("sqlite3", sqliteURL(path, options))
	if err != nil {
		return openError(path, err)
	}
	writer.SetMaxOpenConns(1)
	// Without a limit the log keeps the size that one large transaction once gave it.
	_, err = writer.Exec(`PRAGMA journal_size_limit = 67108864; PRAGMA wal_autocheckpoint = 4000`)
	if err == nil {
		err = migrateSQLite(ctx, writer, &conversion{log: s.opts.Log})
	}
	if err == nil && s.opts.ReuseMoved {
		_, err = writer.Exec(unmarkMoved)
	} else if err == nil {
		err = refuseMoved(ctx, writer)
	}
	if err == nil {
		s.reader, err = sqlx.Connect("sqlite3", sqliteURL(path, readerOptions))
	}
	if err != nil {
		return errors.Join(openError(path, err), writer.Close())
	}
	s.reader.SetMaxOpenConns(readers)
	s.reader.SetMaxIdleConns(readers)
	s.reader.SetConnMaxIdleTime(readerIdle)
	s.writer, s.dialect = writer, sqlite{lock, path, file}
	return nil
}

func migrateSQLite(ctx context.Context, db *sqlx.DB, c *conversion) error {
	driver, err := sqlite3.WithInstance(db.DB, &sqlite3.Config{})
	for finished := false; !finished && err == nil; {
		finished, err = migrateUp(db, driver, "sqlite", func() (bool, error) {
			tx, err := db.BeginTxx(ctx, nil)
			if err != nil {
				return false, err
			}
			defer func() { _ = tx.Rollback() }()
			finished, err := c.next(context.WithoutCancel(ctx), tx) // The driver starts a goroutine for each row otherwise.
			if err == nil {
				err = tx.Commit()
			}
			return finished && err == nil, err
		})
	}
	return err
}

func openError(path string, err error) error {
	if isCorrupt(err) {
		return fmt.Errorf("%s is damaged, or is no store; restore a backup with \"satay db restore\": %w", path, err)
	}
	return fmt.Errorf("open %s: %w", path, err)
}

func sqliteURL(path, options string) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options}).String()
}
