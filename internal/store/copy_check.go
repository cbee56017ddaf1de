package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jmoiron/sqlx"
)

// These list a schema's columns in the same terms and order. The migrator's own table differs, and is left out.
const (
	sqliteColumns = `
		SELECT t.name AS table_name, c.name AS column_name,
			CASE c.type WHEN 'INTEGER' THEN 'bigint' WHEN 'BLOB' THEN 'bytea' WHEN 'REAL' THEN 'double precision'
				ELSE lower(c.type) END AS data_type,
			c."notnull" OR c.pk > 0 AS required
		FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*'
			AND t.name <> 'schema_migrations'
		ORDER BY 1, 2`
	postgresColumns = `
		SELECT table_name, column_name, data_type, is_nullable = 'NO' AS required FROM information_schema.columns
		WHERE table_schema = current_schema() AND table_name <> 'schema_migrations'
			AND table_name IN (SELECT tablename FROM pg_tables WHERE schemaname = current_schema())
		ORDER BY 1, 2`
)

type column struct {
	Table    string `db:"table_name"`
	Name     string `db:"column_name"`
	Type     string `db:"data_type"`
	Required bool   `db:"required"`
}

type table struct {
	name    string
	columns []column
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }

func (t table) columnNames() (names []string) {
	for _, c := range t.columns {
		names = append(names, c.Name)
	}
	return names
}

func (t table) selectAll() string {
	names := t.columnNames()
	for i, name := range names {
		names[i] = quoted(name)
	}
	return `SELECT ` + strings.Join(names, ", ") + ` FROM ` + quoted(t.name)
}

// sameTables returns the tables of the two databases, and fails if either has a column that the other lacks.
func sameTables(ctx context.Context, sqlite, postgres sqlx.QueryerContext) (tables []table, err error) {
	var source, target []column
	if err := sqlx.SelectContext(ctx, sqlite, &source, sqliteColumns); err != nil {
		return nil, fmt.Errorf("list the store's columns: %w", err)
	}
	if err := sqlx.SelectContext(ctx, postgres, &target, postgresColumns); err != nil {
		return nil, fmt.Errorf("list the target's columns: %w", err)
	}
	for _, c := range slices.Concat(source, target) {
		if !slices.Contains(source, c) || !slices.Contains(target, c) {
			return nil, fmt.Errorf("the store and Satay's schema for PostgreSQL differ in the column %q of %q; "+
				"if the store was changed by hand, undo that first", c.Name, c.Table)
		}
	}
	for _, c := range source {
		if len(tables) == 0 || tables[len(tables)-1].name != c.Table {
			tables = append(tables, table{name: c.Table})
		}
		last := &tables[len(tables)-1]
		last.columns = append(last.columns, c)
	}
	return tables, nil
}

// sameRows reads a table from both databases, and returns its number of rows if they agree.
func sameRows(ctx context.Context, source, target sqlx.QueryerContext, t table) (int64, error) {
	want, err := digestOf(ctx, source, t)
	if err != nil {
		return 0, fmt.Errorf("read the source again: %w", err)
	}
	got, err := digestOf(ctx, target, t)
	if err != nil {
		return 0, fmt.Errorf("read the copy back: %w", err)
	}
	if got != want {
		return 0, fmt.Errorf("the copy's %d row(s) do not read the same as the source's %d", got.rows, want.rows)
	}
	return got.rows, nil
}

// digest stands for a table's rows in any order, so that neither database has to sort: it adds up their SHA-256.
type digest struct {
	rows int64
	sum  [sha256.Size / 8]uint64
}

func digestOf(ctx context.Context, db sqlx.QueryerContext, t table) (d digest, err error) {
	rows, err := db.QueryxContext(ctx, t.selectAll())
	if err != nil {
		return d, err
	}
	defer rows.Close()
	hash := sha256.New()
	for rows.Next() {
		values, err := rows.SliceScan()
		if err != nil {
			return d, err
		}
		hash.Reset()
		for _, value := range values {
			switch value := value.(type) {
			case []byte:
				fmt.Fprintf(hash, "bytes %d:", len(value))
				hash.Write(value)
			default:
				fmt.Fprintf(hash, "%T %#[1]v;", value)
			}
		}
		sum := hash.Sum(nil)
		for i := range d.sum {
			d.sum[i] += binary.BigEndian.Uint64(sum[8*i:])
		}
		d.rows++
	}
	return d, rows.Err()
}
