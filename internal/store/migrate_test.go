package store_test

import (
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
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
	create(t, s, newRun("kept")).complete(`1`, epoch)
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
	s := openAt(t, planted(t, `CREATE TABLE schema_migrations (version BIGINT, dirty BOOLEAN);
		INSERT INTO schema_migrations VALUES (1, TRUE)`))
	defer s.Close()
	create(t, s, newRun("new"))
}

// planted makes a database with nothing but statements.
func planted(t *testing.T, statements string) store.Options {
	t.Helper()
	where := place(t)
	if onPostgres {
		require.NoError(t, pgtest.Exec(where.DatabaseURL, statements))
		return where
	}
	db, err := sql.Open("sqlite3", filepath.Join(where.DataDir, "satay.db")+"?_synchronous=OFF")
	require.NoError(t, err)
	_, err = db.Exec(statements)
	require.NoError(t, errors.Join(err, db.Close()))
	return where
}

// jsonLiteral is SQL for the bytes of a text.
func jsonLiteral(text string) string { return bytesLiteral(hex.EncodeToString([]byte(text))) }

// releasedRun is SQL for a run of format 1 that has completed with a result.
func releasedRun(id, result string) string {
	return fmt.Sprintf(`
		INSERT INTO runs (run_id, workflow, code_version, engine, status, version, last_seq, created_at, finished_at)
		VALUES ('%[1]s', 'w', 'src:1', 1, 'completed', 2, 2, %[2]d, %[2]d);
		INSERT INTO events (run_id, seq, type, ts, payload, value)
		VALUES ('%[1]s', 1, 'WorkflowCreated', %[2]d, %s, %s), ('%[1]s', 2, 'WorkflowCompleted', %[2]d, %[5]s, %s);`,
		id, epoch.UnixMicro(), jsonLiteral(`{"workflow_name":"w","engine_version":1}`), jsonLiteral(`null`),
		jsonLiteral(`{}`), jsonLiteral(result))
}

// released makes a store of format 1 with the run "kept", and applies statements to it.
func released(t *testing.T, statements string) store.Options {
	t.Helper()
	dialect := "sqlite"
	if onPostgres {
		dialect = "postgres"
	}
	schema, err := fs.ReadFile(migrations.Files, dialect+"/0001_init.up.sql")
	require.NoError(t, err)
	return planted(t, string(schema)+`
		CREATE TABLE schema_migrations (version BIGINT, dirty BOOLEAN); INSERT INTO schema_migrations VALUES (1, FALSE);
		INSERT INTO nodes (node_id, expires_at) VALUES ('old', 0);`+releasedRun("kept", `1`)+statements)
}

func TestAKillBeforeTheSecondMigrationCommittedNeedsNoPerson(t *testing.T) {
	t.Parallel()
	s := openAt(t, released(t, `UPDATE schema_migrations SET version = 2, dirty = TRUE`))
	defer s.Close()
	run, err := s.Run(t.Context(), "kept")
	require.NoError(t, err)
	require.Equal(t, "1", text(t, s, run.Result))
}

func TestReleasedTimersAndInputsJoinTheirWorkflowsQueues(t *testing.T) {
	t.Parallel()
	s := openAt(t, released(t, `INSERT INTO work (run_id, item, state, task, due_at)
		VALUES ('kept', 't', 'timer', '', 0), ('kept', '!1', 'input', '', 0), ('kept', 'x:0', 'due', 'x', 0)`))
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
		where := released(t, last)
		where.ManualClock = true
		s, err := store.Open(t.Context(), where)
		require.NoError(t, err)
		require.Equal(t, refused, s.Join(t.Context(), epoch) != nil, last)
		require.NoError(t, s.Close())
	}
}

func TestTheFirstReleaseAndThisOneNeverShareAStore(t *testing.T) {
	t.Parallel()
	where := released(t, `UPDATE nodes SET expires_at = 9000000000000000`)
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
