package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"

	"github.com/satay-go/satay/internal/values"
)

// Copied is a table that Copy filled.
type Copied struct {
	Name string
	Rows int64
}

// Copy copies the stopped SQLite store in dataDir into a PostgreSQL database that has no tables, schema and all, in one
// transaction. It commits only if every table then reads the same on both sides. A token that is not empty becomes the
// one on which the nodes agree. The source is marked as moved, and one that has that mark is refused unless again is
// set.
//
// A killed service's row in nodes comes along with a lease that has run out, so the first node takes over from it.
func Copy(
	ctx context.Context, dataDir, databaseURL, token string, keys values.Keys, again bool,
) (copied []Copied, err error) {
	config, err := postgresConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dataDir, databaseFile)
	source, err := readSQLite(ctx, path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	lock := flock.New(filepath.Join(dataDir, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock the data directory: %w", err)
	case !locked:
		return nil, fmt.Errorf("a service is using %s; stop it first, or what it does after the copy would be lost", dataDir)
	}
	defer lock.Close()

	if !again {
		if err := refuseMoved(ctx, source); err != nil {
			return nil, err
		}
	}
	if token, err = sealToken(ctx, source, keys, token); err != nil {
		return nil, err
	}

	target := postgresPool(hostsOf(config), 1)
	defer target.Close()
	marked := false
	err = withSchema(ctx, target, func(t *schemaTx) error {
		tables, err := t.prepareCopy(source)
		if err != nil {
			return err
		}
		if err := checkSQLite(ctx, source); err != nil {
			return fmt.Errorf("check the source: %w", err)
		}
		for _, table := range tables {
			rows, err := t.copyTable(source, table)
			if err != nil {
				return fmt.Errorf("copy the table %s (the target is left as it was): %w", table.name, err)
			}
			copied = append(copied, Copied{table.name, rows})
		}
		_, err = t.ExecContext(ctx, unmarkMoved)
		if token != "" && err == nil {
			_, err = t.ExecContext(ctx, `INSERT INTO settings (name, value) VALUES ('token', $1)`, token)
		}
		if err == nil { // Before the commit, so that no kill leaves two stores that can be served.
			err = markMoved(ctx, path, config)
		}
		marked = err == nil
		return err
	})
	if err != nil && marked {
		err = fmt.Errorf("%w; the source is marked as moved, so if the target is empty, copy with --reuse-moved-store", err)
	}
	if err != nil {
		return nil, err
	}
	return copied, nil
}

// sealToken gives the token as the copy of a store may hold it: under one of the store's keys, if it has any.
func sealToken(ctx context.Context, source *sqlx.DB, keys values.Keys, token string) (string, error) {
	if version, err := schemaVersion(ctx, source); err != nil || version != knownSchema || token == "" {
		return token, err // prepareCopy refuses another version.
	}
	var inUse []string
	if err := source.SelectContext(ctx, &inUse, selectKeysInUse); err != nil {
		return "", fmt.Errorf("read the store's keys: %w", err)
	}
	var door values.Door
	if i := slices.IndexFunc(keys, func(k *values.Key) bool { return slices.Contains(inUse, k.ID()) }); i >= 0 {
		door.Writing = keys[i]
	}
	return door.SealText(secretSetting.at("token"), token), requireKeys(keys, inUse)
}

// prepareCopy gives an empty target the source's schema, and returns its tables.
func (t *schemaTx) prepareCopy(source *sqlx.DB) ([]table, error) {
	if err := t.requireEmpty(); err != nil {
		return nil, err
	}
	_, err := t.ExecContext(t.ctx, `
		SELECT set_config('statement_timeout', '0', true), set_config('idle_in_transaction_session_timeout', '0', true),
			`+commitDurably)
	if err != nil {
		return nil, fmt.Errorf("prepare the target: %w", err)
	}
	if _, err := t.migrate(&conversion{}); err != nil {
		return nil, err
	}
	has, sourceErr := schemaVersion(t.ctx, source)
	known, targetErr := schemaVersion(t.ctx, t)
	switch err := errors.Join(sourceErr, targetErr); {
	case err != nil:
		return nil, fmt.Errorf("read the schemas' versions: %w", err)
	case has > known:
		return nil, fmt.Errorf("the store's schema (version %d) is too new for this binary, which knows version %d; "+
			"copy it with a newer release of Satay", has, known)
	case has < known:
		return nil, fmt.Errorf("the store's schema (version %d) is older than this binary's (%d); start and stop this "+
			"release's service on it once, and copy it then", has, known)
	}
	return sameTables(t.ctx, source, t)
}

func (t *schemaTx) requireEmpty() error {
	var names []string
	err := t.SelectContext(t.ctx, &names, `SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1`)
	if err != nil {
		return fmt.Errorf("list the target's tables: %w", err)
	}
	if len(names) == 0 {
		return nil
	}
	var live int
	if t.Get(&live, `SELECT count(node_id) FROM nodes WHERE expires_at > `+databaseNow) == nil && live > 0 {
		return fmt.Errorf("the target database is in use by %d node(s); copy into a new database, and start nodes on it "+
			"afterwards", live)
	}
	return fmt.Errorf("the target database is not empty: it has %d table(s), such as %q; copy into a new database",
		len(names), names[0])
}

// copyTable streams a table's rows, checks them, and returns how many there are.
func (t *schemaTx) copyTable(source *sqlx.DB, table table) (int64, error) {
	// A migration may have put rows there, which the source has too.
	if _, err := t.ExecContext(t.ctx, `DELETE FROM `+quoted(table.name)); err != nil {
		return 0, err
	}
	rows, err := source.QueryxContext(t.ctx, table.selectAll())
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	err = t.conn.Raw(func(conn any) error {
		_, err := conn.(*stdlib.Conn).Conn().CopyFrom(t.ctx, pgx.Identifier{table.name}, table.columnNames(),
			pgx.CopyFromFunc(func() ([]any, error) {
				if !rows.Next() {
					return nil, rows.Err()
				}
				return rows.SliceScan()
			}))
		return err
	})
	if err != nil {
		return 0, err
	}
	if err := t.moveIdentities(source, table); err != nil {
		return 0, err
	}
	// Nodes would otherwise make their first plans for empty tables.
	if _, err := t.ExecContext(t.ctx, `ANALYZE `+quoted(table.name)); err != nil {
		return 0, err
	}
	return sameRows(t.ctx, source, t, table)
}

// moveIdentities makes new rows count on from the source's, also past deleted rows where SQLite would have.
func (t *schemaTx) moveIdentities(source *sqlx.DB, table table) error {
	var used int64
	err := source.GetContext(t.ctx, &used, `SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?`, table.name)
	if err != nil {
		return err
	}
	var columns []string
	err = t.SelectContext(t.ctx, &columns, `
		SELECT column_name FROM information_schema.columns
		WHERE table_schema = current_schema() AND table_name = $1 AND is_identity = 'YES'`, table.name)
	if err != nil {
		return err
	}
	for _, column := range columns {
		_, err := t.ExecContext(t.ctx, `SELECT setval(pg_get_serial_sequence($1, $2), greatest(max(`+quoted(column)+
			`), $3) + 1, false) FROM `+quoted(table.name), quoted(table.name), column, used)
		if err != nil {
			return err
		}
	}
	return nil
}
