package released

import (
	"archive/zip"
	"database/sql"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// A fixture is a zip file that holds a record, and either a data directory or a dump.
const (
	recordFile = "record.json"
	dataFolder = "data"
	dumpFile   = "dump.sql"
	sqliteFile = "satay.db"
)

// record is all that the test knows of a store, so the runs of later fixtures are free to differ from the earlier ones.
type record struct {
	// HandlerURL is where the stored tasks point.
	HandlerURL string `json:"handler_url"`
	// RunIDs names every run in the store.
	RunIDs []string `json:"run_ids"`
	// Answers has what the release answered to a GET of each path, just before it was killed.
	Answers map[string]json.RawMessage `json:"answers"`
	// Sent has the requests that the handlers had got by then.
	Sent []call `json:"sent"`
	// Prompts are what the runs need from outside to go on: events, callbacks' reports and retries.
	Prompts []prompt `json:"prompts"`
	// Outcome is what came of it when the release itself finished a copy of the store.
	Outcome outcome `json:"outcome"`
}

// prompt is a POST to the API.
type prompt struct {
	Path    string   `json:"path"`
	Body    string   `json:"body"`
	Headers []string `json:"headers,omitempty"`
	Status  int      `json:"status"`
}

// fixtureName is that of the fixtures for the store under test.
func fixtureName() string {
	if harness.OnPostgres() {
		return "postgres.zip"
	}
	return "sqlite.zip"
}

func readFixture(t *testing.T, path string) (fs.FS, record) {
	t.Helper()
	files, err := zip.OpenReader(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = files.Close() })
	data, err := fs.ReadFile(files, recordFile)
	require.NoError(t, err)
	var r record
	require.NoError(t, json.Unmarshal(data, &r))
	return files, r
}

// writeFixture packs the store in dir, with its record.
func writeFixture(t *testing.T, path, dir string, r record) {
	t.Helper()
	data, err := json.Marshal(r)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, recordFile), data, 0o644))
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(dir)))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}

// storeCopy is a PostgreSQL database or a data directory.
type storeCopy struct{ url, dir string }

// option has a server use the copy.
func (c storeCopy) option() harness.Option {
	if c.url != "" {
		return harness.Database(c.url)
	}
	return harness.DataDir(c.dir)
}

// restore makes a copy of a fixture's store.
//
// The tasks are pointed at the test's handlers by SQL, because a server resends what was in flight as soon as it
// starts, and the port that they name may be anyone's by now.
func restore(t *testing.T, files fs.FS, oldURL, newURL string) storeCopy {
	t.Helper()
	repoint := "UPDATE tasks SET definition = replace(definition, '" + oldURL + "', '" + newURL + "')"
	if harness.OnPostgres() {
		dump, err := fs.ReadFile(files, dumpFile)
		require.NoError(t, err)
		url := pgtest.Shared(t).Database(t)
		require.NoError(t, pgtest.Exec(url, string(dump)))
		// A lease goes by the database's clock, and the killed node's must be over whatever date that shows.
		require.NoError(t, pgtest.Exec(url, repoint+"; UPDATE nodes SET expires_at = 0"))
		return storeCopy{url: url}
	}
	data, err := fs.Sub(files, dataFolder)
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), dataFolder)
	require.NoError(t, os.CopyFS(dir, data))
	execSQLite(t, dir, repoint)
	return storeCopy{dir: dir}
}

func execSQLite(t *testing.T, dataDir, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(dataDir, sqliteFile)+"?mode=rw")
	require.NoError(t, err)
	_, err = db.Exec(statement)
	require.NoError(t, err)
	require.NoError(t, db.Close())
}
