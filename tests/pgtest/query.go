package pgtest

import (
	"context"
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Connect opens a connection that lasts until it is closed or the test ends.
func Connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Column returns the only column of a query's rows.
func Column[T any](t testing.TB, url, query string, args ...any) []T {
	t.Helper()
	conn := Connect(t, url)
	defer conn.Close(t.Context())
	rows, _ := conn.Query(t.Context(), query, args...) // The rows carry the error.
	column, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(t, err)
	return column
}

// Dump returns statements with which [Exec] makes a copy of a database in an empty one.
func (c *Cluster) Dump(t testing.TB, url string) string {
	t.Helper()
	out, err := c.command("pg_dump", "--inserts", "--no-owner", "--no-privileges", url).Output()
	require.NoError(t, err)
	return psqlCommand.ReplaceAllString(string(out), "")
}

// psqlCommand matches the lines of a dump that are meant for psql, and are no SQL.
var psqlCommand = regexp.MustCompile(`(?m)^\\(un)?restrict \w+\n`)
