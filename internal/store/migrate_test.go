package store_test

import (
	"io/fs"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/migrations"
	"github.com/satay-go/satay/tests/pgtest"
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

// asReleased has the schema and the rows that version 1 would have left, but for a last statement.
func asReleased(last string) string {
	undo := `DELETE FROM schema_steps WHERE version = 2; DELETE FROM settings WHERE name = 'clock';
		UPDATE schema_migrations SET version = 1; UPDATE nodes SET expires_at = 0; DROP INDEX work_by_period;
		DROP INDEX IF EXISTS work_in_order;`
	for _, column := range []string{
		"nodes DROP schema_version", "events DROP checksum", "twins DROP checksum", "inbox DROP checksum",
		"crons DROP checksum", "crons DROP next_wall", "runs DROP put_off_until", "runs DROP faults",
		"runs DROP inbox_id",
	} {
		undo += "ALTER TABLE " + column + ";"
	}
	return undo + last
}

func TestAKillBeforeTheSecondMigrationCommittedNeedsNoPerson(t *testing.T) {
	t.Parallel()
	s := openAt(t, damaged(t, asReleased(`UPDATE schema_migrations SET version = 2, dirty = TRUE`)))
	defer s.Close()
	run, err := s.Run(t.Context(), "kept")
	require.NoError(t, err)
	require.Equal(t, "1", string(run.Result))
}

func TestReleasedTimersAndInputsJoinTheirWorkflowsQueues(t *testing.T) {
	t.Parallel()
	s := openAt(t, damaged(t, asReleased(`INSERT INTO work (run_id, item, state, task, due_at)
		VALUES ('kept', 't', 'timer', '', 0), ('kept', '!1', 'input', '', 0), ('kept', 'x:0', 'due', 'x', 0)`)))
	defer s.Close()

	require.Equal(t, []string{"kept t"}, due(t, s, timers))
	require.Equal(t, []string{"kept !1"}, due(t, s, inputs))
	require.Equal(t, []string{"kept x:0"}, due(t, s, store.Queue{State: journal.WorkDue, Task: "x"}))
}

func TestTheManualClockIsRefusedOnAReleasedStoreWithRunsThatItCannotHaveMade(t *testing.T) {
	t.Parallel()
	const aSecondLater = `UPDATE runs SET created_at = created_at + 1000000;`
	for last, refused := range map[string]bool{
		``:           false,
		aSecondLater: true,
		aSecondLater + `INSERT INTO settings SELECT 'manual_time', CAST(created_at AS TEXT) FROM runs`: false,
	} {
		where := damaged(t, asReleased(last))
		where.ManualClock = true
		s, err := store.Open(t.Context(), where)
		require.NoError(t, err)
		require.Equal(t, refused, s.Join(t.Context(), epoch) != nil, last)
		require.NoError(t, s.Close())
	}
}

func TestTheFirstReleaseAndThisOneNeverShareAStore(t *testing.T) {
	t.Parallel()
	where := damaged(t, asReleased(`UPDATE nodes SET expires_at = 9000000000000000`))
	if onPostgres {
		_, err := store.Open(t.Context(), where)
		require.ErrorContains(t, err, "1 node(s) of an older release hold a lease")
		require.NoError(t, pgtest.Exec(where.DatabaseURL, `UPDATE nodes SET expires_at = 1`))
	}

	s := openAt(t, where)
	defer s.Close()

	require.Equal(t, 1, store.CountRows(t, s, "schema_steps WHERE version = 2 AND oldest_usable = 2"))
	if onPostgres {
		const joinAsReleased = `INSERT INTO nodes (node_id, expires_at) VALUES ('thawed', 9000000000000000)`
		require.ErrorContains(t, pgtest.Exec(where.DatabaseURL, joinAsReleased), "this_node_must_be_upgraded")
	}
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
