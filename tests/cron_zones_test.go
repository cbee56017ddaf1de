package tests

import (
	"archive/zip"
	"database/sql"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// zoneData gives a server zone data in which Asia/Almaty has the rules of another zone.
func zoneData(t *testing.T, rules string) harness.Option {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	zones, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	defer zones.Close()
	data, err := fs.ReadFile(zones, rules)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "Asia"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Asia", "Almaty"), data, 0o600))
	return harness.Env("ZONEINFO=" + dir)
}

func TestTwoNodesWithDifferentZoneDataStartOneRunADay(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 2, harness.ManualClock())
	east, west := c.nodes[0], c.nodes[1]
	east.Restart(zoneData(t, "Etc/GMT-6"))
	west.Restart(zoneData(t, "Etc/GMT-5"))
	putTicker(east.Client, "bill", "0 9 * * *", `"timezone":"Asia/Almaty"`)

	// On the manual clock, the node that is asked to advance it fires the crons.
	advanceTo(t, west.Client, "2026-01-01 03:30")
	advanceTo(t, west.Client, "2026-01-01 12:00")
	advanceTo(t, east.Client, "2026-01-02 04:30")
	advanceTo(t, east.Client, "2026-01-03 03:30")
	putCron(west.Client, "bill", "0 9 * * *", `"timezone":"Asia/Almaty"`, `"input":"redeployed"`)
	advanceTo(t, west.Client, "2026-01-03 12:00")

	require.Equal(t, []string{"01-01 03:00", "01-02 04:00", "01-03 03:00"}, ticks(t, east.Client, "bill"))
}

func TestAStoredCronFiresOnlyOnTheDaysThatItsLineNames(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite, harness.ManualClock())
	putTicker(s.Client, "sunday", "@daily")
	putTicker(s.Client, "never", "@daily")
	s.Stop()
	// This is what a release that ORed these day fields has stored. The 2nd is a Friday.
	db, err := sql.Open("sqlite3", filepath.Join(s.DataDir(), "satay.db"))
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), `
		UPDATE crons SET line = iif(name = 'sunday', '0 0 1-7 * */7', '0 0 30 2 */2'), next_wall = NULL`)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	s.Restart()

	for day := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC); day.Day() < 12; day = day.AddDate(0, 0, 1) {
		advanceTo(t, s.Client, day.Format("2006-01-02 15:04"))
	}

	require.Equal(t, []string{"01-04 00:00"}, ticks(t, s.Client, "sunday"))
	require.Equal(t, cronState{}, getCron(s.Client, "never"), "it is paused, and has started nothing")
	s.AwaitLog("no day matches", "never")
	putTicker(s.Client, "weekend", "0 9 * * SAT-SUN")
}
