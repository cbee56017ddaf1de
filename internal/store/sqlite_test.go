package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestSQLiteSyncsEveryCommit(t *testing.T) {
	t.Parallel()
	s := openAt(t, store.Options{DataDir: filepath.Join(t.TempDir(), "odd ?#% name")})
	defer s.Close()
	for name, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "foreign_keys": "1"} {
		require.Equal(t, want, store.WriterPragma(t, s, name), name)
	}
}

func TestSQLiteRefusesASecondService(t *testing.T) {
	t.Parallel()
	where := store.Options{DataDir: t.TempDir()}
	s := openAt(t, where)
	_, err := store.Open(t.Context(), where)
	require.ErrorContains(t, err, "another service is already using")
	require.NoError(t, s.Close())
	require.NoError(t, openAt(t, where).Close())
}

func TestSQLiteLeavesAFileThatIsNoDatabaseAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path, text := filepath.Join(dir, "satay.db"), "these are somebody's notes, and no database"
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	_, err := store.Open(t.Context(), store.Options{DataDir: dir})
	require.ErrorContains(t, err, "not a database")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, text, string(kept))
}

func TestSQLiteTakesOverFromACrashedProcess(t *testing.T) {
	t.Parallel()
	where := store.Options{DataDir: t.TempDir()}
	s := openAt(t, where)
	inFlight := journal.Change{InFlight: 1, Owned: true}
	create(t, s, newRun("calling")).step(inFlight)
	create(t, s, newRun("due")).step(journal.Change{Put: []journal.Work{
		{Item: "@timer:0", State: journal.WorkTimer, DueAt: epoch},
	}})
	wait := journal.Work{Item: "@wait:x:0", State: journal.WorkTimer}
	create(t, s, newRun("parked")).step(journal.Change{Put: []journal.Work{wait}})
	require.NoError(t, s.Close())

	s = openAt(t, where)
	require.Equal(t, []string{"calling !resume"}, due(t, s, inputs))
	require.NoError(t, s.Leave(t.Context(), epoch))
	require.NoError(t, s.Close())

	s = openAt(t, where) // That stop was clean, and so is charged to nobody.
	defer s.Close()
	for id, crashes := range map[string]int{"calling": 1, "due": 1, "parked": 0} {
		state, err := s.Load(t.Context(), id)
		require.NoError(t, err)
		require.False(t, state.Foreign)
		require.Equal(t, crashes, state.Crashes, id)
	}
}
