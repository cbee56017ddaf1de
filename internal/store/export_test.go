package store

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// PostgresConfig lets tests read a database URL without connecting.
var PostgresConfig = postgresConfig

// KnownSchema lets a test hold the constant to the migrations.
const KnownSchema = knownSchema

// DeletePiece lets a test act between the transactions of a deletion.
var DeletePiece = (*Store).deletePiece

// InWrite gives the value of an expression inside one of the store's write transactions.
func InWrite(t *testing.T, s *Store, expression string) (value string) {
	t.Helper()
	require.NoError(t, s.write(t.Context(), func(tx *tx) error { return tx.get(&value, "SELECT "+expression) }))
	return value
}

// CountRows lets tests see that nothing is left behind in a table.
func CountRows(t *testing.T, s *Store, table string) (n int) {
	t.Helper()
	require.NoError(t, s.reader.Get(&n, "SELECT count(*) FROM "+table))
	return n
}

// Exec lets tests put the database into a state that only a crash or another release would.
func Exec(t testing.TB, s *Store, statements string) {
	t.Helper()
	_, err := s.writer.Exec(statements)
	require.NoError(t, err)
}

// KeptPlan leaves the store one reading connection, which keeps a plan from a statement's first use. The function that
// it returns gives the plan of the prepared statement that holds text and has one parameter.
func KeptPlan(t *testing.T, s *Store, text string) func() string {
	t.Helper()
	s.reader.SetMaxOpenConns(1)
	_, err := s.reader.Exec(`SET plan_cache_mode = force_generic_plan`)
	require.NoError(t, err)
	return func() (plan string) {
		var name string
		require.NoError(t, s.reader.Get(&name,
			`SELECT name FROM pg_prepared_statements WHERE strpos(statement, $1) > 0`, text))
		require.NoError(t, s.reader.Get(&plan, `EXPLAIN EXECUTE `+name+`(NULL)`))
		return plan
	}
}

// WriterPragma reads a setting of SQLite's writing connection.
func WriterPragma(t *testing.T, s *Store, name string) (value string) {
	t.Helper()
	require.NoError(t, s.writer.Get(&value, "PRAGMA "+name))
	return value
}

// Stage does the first half of Commit, which stages a step's blobs, and returns the second half.
func Stage(t *testing.T, s *Store, step *Step) (commit func() error) {
	t.Helper()
	rows, err := s.prepare(step)
	require.NoError(t, err)
	for _, b := range rows.blobs.blobs {
		b.name = s.door().Name(b.ref.Hash)
	}
	_, err = s.stage(&rows.blobs)
	require.NoError(t, err)
	return func() error {
		return s.writeWithBlobs(&pending{step: step, rows: rows, locks: rows.locks}, &rows.blobs)
	}
}

// Rewrite is the part of Reencrypt that comes after it has checked the keys, on a store that is open.
func Rewrite(t *testing.T, s *Store) error {
	t.Helper()
	return (&reencryption{Store: s}).rewrite(t.Context())
}
