package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jmoiron/sqlx"
)

// A store that was copied to PostgreSQL has the setting "moved", which says where to. Serving both would repeat the
// unfinished runs.

const unmarkMoved = `DELETE FROM settings WHERE name = 'moved'`

// refuseMoved returns an error if the SQLite store has been moved.
func refuseMoved(ctx context.Context, db *sqlx.DB) error {
	var where string
	switch err := db.GetContext(ctx, &where, `SELECT value FROM settings WHERE name = 'moved'`); {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return fmt.Errorf("read the store's settings: %w", err)
	}
	return fmt.Errorf("the store was moved by \"satay db copy\" to %s, and using both would repeat its unfinished runs; "+
		"start the service with --database-url, or give --reuse-moved-store if no node will ever use that copy", where)
}

func markMoved(ctx context.Context, path string, to *pgx.ConnConfig) error {
	db, err := sqlx.Open("sqlite3", sqliteURL(path, "mode=rw&_synchronous=FULL"))
	if err == nil {
		_, err = db.ExecContext(ctx, `INSERT OR REPLACE INTO settings (name, value) VALUES ('moved', ?)`,
			fmt.Sprintf("the database %q on %q at %s", to.Database, to.Host, time.Now().UTC().Format(time.RFC3339)))
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		return fmt.Errorf("mark the source as moved (the target is left as it was): %w", err)
	}
	return nil
}
