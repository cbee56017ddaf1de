package store

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// CountRows lets tests see that nothing is left behind in a table.
func CountRows(t *testing.T, s *Store, table string) (n int) {
	t.Helper()
	require.NoError(t, s.reader.Get(&n, "SELECT count(*) FROM "+table))
	return n
}

// Exec lets tests put the database into a state that only a crash or another release would.
func Exec(t *testing.T, s *Store, statements string) {
	t.Helper()
	_, err := s.writer.Exec(statements)
	require.NoError(t, err)
}

// WriterPragma reads a setting of SQLite's writing connection.
func WriterPragma(t *testing.T, s *Store, name string) (value string) {
	t.Helper()
	require.NoError(t, s.writer.Get(&value, "PRAGMA "+name))
	return value
}
