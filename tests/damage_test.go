package tests

import (
	"bytes"
	"database/sql"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func databaseFile(s *harness.Server) string { return filepath.Join(s.DataDir(), "satay.db") }

// changeFile stops a server, and edits the bytes of its database.
func changeFile(t *testing.T, s *harness.Server, change func(file []byte)) {
	t.Helper()
	s.Stop()
	file, err := os.ReadFile(databaseFile(s))
	require.NoError(t, err)
	change(file)
	require.NoError(t, os.WriteFile(databaseFile(s), file, 0o600))
}

func openSQLite(t *testing.T, s *harness.Server) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite3", databaseFile(s))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// backUp runs "satay db backup" into an empty folder, and returns that and what the command said.
func backUp(t *testing.T, s *harness.Server) (dir, output string, err error) {
	t.Helper()
	dir = t.TempDir()
	out, err := exec.Command(harness.CLIBinary(t), "db", "backup", "--data-dir", s.DataDir(),
		"--to", filepath.Join(dir, "satay.db")).CombinedOutput()
	return dir, string(out), err
}

func requireNoBackup(t *testing.T, s *harness.Server, texts ...string) {
	t.Helper()
	dir, output, err := backUp(t, s)
	require.Error(t, err, output)
	require.NoFileExists(t, filepath.Join(dir, "satay.db"))
	for _, text := range append(texts, "damaged") {
		require.Contains(t, output, text)
	}
}

func requireDamaged(t *testing.T, s *harness.Server) {
	t.Helper()
	s.AwaitReadiness(false)
	require.Equal(t, "StoreDamagedError", s.Get("/readyz").Problem(http.StatusServiceUnavailable).Code)
	require.Contains(t, s.Get("/metrics").Body, "\nsatay_store_damaged 1\n")
}

func TestAChangedValueIsNeverSentAndHoldsUpOnlyItsRun(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, onSQLite), harness.NewHandler(t)
	s.PutTask("pay", h.URL)
	s.PutWorkflow("pay", script(`await ctx.waitForEvent("go"); return tasks.pay(input);`))
	sizes := map[string]int{"large": 400_000, "small": 100}
	for id, size := range sizes {
		s.StartRun("pay", harness.Quote("ACCOUNT-11"+strings.Repeat("x", size)), `"run_id":"`+id+`"`)
	}
	sound := s.StartRun("pay", `"sound"`)
	changeFile(t, s, func(file []byte) { copy(file, bytes.ReplaceAll(file, []byte("ACCOUNT-11"), []byte("account_99"))) })
	s.Restart()

	for id := range sizes {
		s.Send(id, "go", "null")
		harness.Until(t, "the run has tried its step", func() bool { return h.Count()+len(s.LogLines(id, "damaged")) > 0 })
		require.Zero(t, h.Count())
		read := s.Get("/v1/runs/" + id + "/events")
		require.Equal(t, "StoreDamagedError", read.Problem(http.StatusInternalServerError).Code)
		require.Empty(t, read.Header.Get("Retry-After"))
		require.Equal(t, "waiting", s.Run(id).Status)
	}
	requireDamaged(t, s)
	requireNoBackup(t, s, "run large", "run small")
	s.Send(sound.ID, "go", "null")
	requireResult(t, `"sound"`, s.Result(sound.ID))

	for id := range sizes {
		require.Equal(t, "cancelled", s.Cancel(id).Status)
		s.Delete("/v1/runs/" + id).Expect(http.StatusNoContent)
	}
	s.AwaitReadiness(true)
	_, output, err := backUp(t, s)
	require.NoError(t, err, output)
	require.Equal(t, 1, h.Count())
}

func TestAForkWithADamagedResultOfItsSourceStandsStillAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, onSQLite), harness.NewHandler(t)
	s.PutTask("pay", h.URL)
	s.PutWorkflow("pay", script(`
		await tasks.pay(0); await ctx.waitForEvent("go"); return tasks.pay(await tasks.pay("account"));`))
	source := s.StartRun("pay", "null")
	s.Send(source.ID, "go", "null")
	s.Result(source.ID)
	fork := s.StartFork(source.ID, `"before_task":"pay"`, `"before_ordinal":0`, `"reuse_results":true`)
	s.AwaitStatus(fork.ID, "waiting")
	changed, err := openSQLite(t, s).Exec(`
		UPDATE twins SET data = CAST(replace(data, '"account"', '"changed"') AS BLOB) WHERE instr(data, '"account"')`)
	require.NoError(t, err)
	rows, _ := changed.RowsAffected() // SQLite always knows.
	require.NotZero(t, rows)
	sent := h.Count()

	s.Send(fork.ID, "go", "null")
	s.AwaitLog("met a fault", fork.ID, "damaged")
	requireDamaged(t, s)

	require.Equal(t, "cancelled", s.Cancel(fork.ID).Status)
	s.Delete("/v1/runs/" + fork.ID).Expect(http.StatusNoContent)
	s.AwaitReadiness(true)
	require.Equal(t, sent, h.Count())
}

func TestAStoreWithAZeroedPageIsNotReadyAndGivesNoBackup(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite)
	run := execute(s.Client, "flow", `return 1;`)
	var page, size int
	db := openSQLite(t, s)
	root := db.QueryRow(`SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'journal'`)
	require.NoError(t, root.Scan(&page, &size))
	require.NoError(t, db.Close())
	changeFile(t, s, func(file []byte) { clear(file[(page-1)*size : page*size]) })

	s.Restart()

	requireDamaged(t, s)
	require.Equal(t, "StoreDamagedError", s.Get("/v1/runs/"+run.ID).Problem(http.StatusInternalServerError).Code)
	requireNoBackup(t, s)
}

func TestAnEmptiedStoreStopsTheStartAndKeepsItsLog(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite)
	execute(s.Client, "flow", `return 1;`)
	backup, output, err := backUp(t, s)
	require.NoError(t, err, output)
	s.Kill()
	log := files(t, s)[databaseFile(s)+"-wal"]

	require.NoError(t, os.Truncate(databaseFile(s), 0))
	require.Contains(t, refusedRestart(t, s), "has been emptied")
	requireNoBackup(t, s)
	require.NoError(t, os.Remove(databaseFile(s)))
	require.Contains(t, refusedRestart(t, s), "is missing, but its log")
	require.NoError(t, os.Rename(filepath.Join(backup, "satay.db"), databaseFile(s)))
	require.Contains(t, refusedRestart(t, s), "is the log of another store")
	require.Equal(t, digest(log), digest(files(t, s)[databaseFile(s)+"-wal"]))

	require.NoError(t, os.Remove(databaseFile(s)+"-wal"))
	s.Restart()
	require.Len(t, s.Runs(""), 1)

	require.NoError(t, os.Remove(databaseFile(s)))
	requireDamaged(t, s)
}
