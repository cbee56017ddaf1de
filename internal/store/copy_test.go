package store_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/migrations"
)

// A copy refuses two schemas that differ in any table, column, type or NOT NULL.
func TestBothDialectsHaveTheSameTablesAndColumns(t *testing.T) {
	t.Parallel()
	if !onPostgres {
		t.Skip("needs both databases")
	}
	forSQLite, err := fs.ReadDir(migrations.Files, "sqlite")
	require.NoError(t, err)
	forPostgres, err := fs.ReadDir(migrations.Files, "postgres")
	require.NoError(t, err)
	require.Len(t, forPostgres, len(forSQLite))

	require.Len(t, forSQLite, store.KnownSchema)
	source := store.Options{DataDir: t.TempDir()}
	require.NoError(t, openAt(t, source).Close())
	copied, err := store.Copy(t.Context(), source.DataDir, place(t).DatabaseURL, "", nil, false)
	require.NoError(t, err)
	require.Contains(t, copied, store.Copied{Name: "schema_steps", Rows: int64(len(forSQLite))})
}

func TestACopyReusesNoPosition(t *testing.T) {
	t.Parallel()
	if !onPostgres {
		t.Skip("needs both databases")
	}
	source, target := store.Options{DataDir: t.TempDir()}, place(t)
	s := openAt(t, source)
	send(t, s, delivery("", `"kept"`))
	send(t, s, delivery("", `"gone"`))
	store.Exec(t, s, `DELETE FROM inbox WHERE position = 2`)
	require.NoError(t, s.Close())
	_, err := store.Copy(t.Context(), source.DataDir, target.DatabaseURL, "", nil, false)
	require.NoError(t, err)

	s = openAt(t, target)
	defer s.Close()
	send(t, s, delivery("", `"new"`))
	require.Equal(t, 2, store.CountRows(t, s, "inbox WHERE position IN (1, 3)"))
}
