package store_test

import (
	"io/fs"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/migrations"
)

// damaged makes a store with one run, applies statements to it, and closes it.
func damaged(t *testing.T, statements string) store.Options {
	where := place(t)
	s := openAt(t, where)
	create(t, s, opening("kept")).complete(`1`, epoch)
	store.Exec(t, s, statements)
	require.NoError(t, s.Close())
	return where
}

func TestAKillAfterAMigrationCommittedNeedsNoPerson(t *testing.T) {
	t.Parallel()
	s := openAt(t, damaged(t, `UPDATE schema_migrations SET dirty = TRUE`))
	defer s.Close()
	_, err := s.Run(t.Context(), "kept")
	require.NoError(t, err)
}

func TestAKillBeforeAMigrationCommittedNeedsNoPerson(t *testing.T) {
	t.Parallel()
	schema, err := fs.ReadFile(migrations.Files, "sqlite/0001_init.up.sql")
	require.NoError(t, err)
	undo := `UPDATE schema_migrations SET version = 1, dirty = TRUE;`
	for _, table := range regexp.MustCompile(`CREATE TABLE (\w+)`).FindAllSubmatch(schema, -1) {
		undo += "DROP TABLE " + string(table[1]) + ";"
	}
	s := openAt(t, damaged(t, undo))
	defer s.Close()
	create(t, s, opening("new"))
}

func TestASchemaThatIsTooNewIsRefused(t *testing.T) {
	t.Parallel()
	for name, statements := range map[string]string{
		"that says so":      `INSERT INTO schema_steps VALUES (999, 998); UPDATE schema_migrations SET version = 999`,
		"that says nothing": `UPDATE schema_migrations SET version = 999`,
	} {
		_, err := store.Open(t.Context(), damaged(t, statements))
		require.ErrorContains(t, err, "is too new for this binary", name)
	}
}

func TestANewerSchemaThatOnlyAddsIsUsed(t *testing.T) {
	t.Parallel()
	s := openAt(t, damaged(t, `INSERT INTO schema_steps VALUES (999, 1); UPDATE schema_migrations SET version = 999`))
	defer s.Close()
	_, err := s.Run(t.Context(), "kept")
	require.NoError(t, err)
}
