package released

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestABackupOfAReleaseIsRestored(t *testing.T) {
	t.Parallel()
	if harness.OnPostgres() {
		t.Skip("only SQLite has such backups")
	}
	files, r := readFixture(t, filepath.Join("testdata", "5ace3e4", fixtureName()))
	h := newHandlers(t)
	backup := filepath.Join(t.TempDir(), "backup.db")
	execSQLite(t, restore(t, files, r.HandlerURL, h.URL).dir, "VACUUM INTO '"+backup+"'") // as the release does
	s := harness.New(t, manualClock)

	s.RunDB("restore", "--from", backup, "--paused")
	s.Restart()
	s.Advance(1)
	require.NotEmpty(t, s.Runs("status=paused"))
	require.Empty(t, s.Runs("status=running&status=waiting&status=queued"))
	require.Empty(t, h.calls())
	require.Contains(t, s.RunDB("check"), "found no damage")
	s.Stop()

	s.RunDB("restore", "--from", backup)
	// The release can still open it, which is how an upgrade is rolled back.
	placed, err := os.ReadFile(filepath.Join(s.DataDir(), sqliteFile))
	require.NoError(t, err)
	require.NotContains(t, string(placed), "CREATE TABLE journal")
	s.Restart()
	assertCarriesOn(t, s, h, r)
}
