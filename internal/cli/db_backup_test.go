package cli_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/tests/harness"
)

func TestABackupUnderLoadRestoresAndCarriesOn(t *testing.T) {
	t.Parallel()
	s, gate := onSQLite(t), harness.NewGate()
	slow := harness.NewHandler(t, gate.Then(harness.Echo))
	s.PutTask("slow", slow.URL, `"timeout":3600`)
	s.PutSteps("slow", "slow")
	s.PutTask("echo", harness.NewHandler(t).URL)
	s.PutSteps("three", "echo", "echo", "echo")
	inFlight := s.StartRun("slow", `"held"`)
	slow.Await(1)

	// Run n has the id and the input n. Each client goes on until the backup is over, or has made its share.
	const clients, share = 4, 2000
	loading, stop := context.WithCancel(t.Context())
	defer stop()
	var load errgroup.Group
	var started atomic.Int64
	for range clients {
		load.Go(func() (err error) {
			for i := 0; i < share && err == nil && loading.Err() == nil; i++ {
				n := strconv.FormatInt(started.Add(1), 10)
				err = s.TryInto(nil, "POST", "/v1/runs"+harness.Wait, harness.StartBody("three", n, `"run_id":"`+n+`"`))
			}
			return err
		})
	}
	dir := t.TempDir()
	backup := filepath.Join(dir, "satay.db")
	harness.Until(t, "the load is under way", func() bool { return started.Load() > 50 })
	acknowledged := s.Runs("workflow=three")
	require.Contains(t, satay(t, 0, "db", "backup", "--data-dir", s.DataDir(), "--to", backup), "Wrote and checked")
	stop()
	require.NoError(t, load.Wait())
	s.Kill()

	require.Equal(t, []string{"satay.db"}, files(t, dir))
	info, err := os.Stat(backup)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	gate.Open()
	s.Restart(harness.DataDir(dir))
	require.Equal(t, `"held"`, string(s.Result(inFlight.ID).Result))
	require.Equal(t, slow.Requests()[0].Key(), slow.Requests()[1].Key())
	var restored []string
	for _, run := range s.Runs("workflow=three") {
		restored = append(restored, run.ID)
		require.Equal(t, run.ID, string(s.Result(run.ID).Result))
		journal := s.Events(run.ID)
		require.Len(t, journal.Of("TaskCompleted"), 3)
		require.Equal(t, len(journal), journal[len(journal)-1].Seq)
	}
	for _, run := range acknowledged {
		require.Contains(t, restored, run.ID)
	}
}

func TestABackupIsRefusedAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s, dir := onSQLite(t), t.TempDir()
	old, fresh := filepath.Join(dir, "old.db"), filepath.Join(dir, "new.db")
	require.NoError(t, os.WriteFile(old, []byte("precious"), 0o600))
	notAStore := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(notAStore, "satay.db"), []byte("some other file"), 0o600))

	for want, c := range map[string]struct{ from, to string }{
		"exists already":                     {s.DataDir(), old},
		"there is no store in":               {filepath.Join(dir, "missing"), fresh},
		"cannot be read as a Satay store":    {notAStore, fresh},
		"make a file in the backup's folder": {s.DataDir(), filepath.Join(dir, "missing", "new.db")},
	} {
		require.Contains(t, satay(t, 1, "db", "backup", "--data-dir", c.from, "--to", c.to), want)
		require.Equal(t, []string{"old.db"}, files(t, dir), want)
	}
	kept, err := os.ReadFile(old)
	require.NoError(t, err)
	require.Equal(t, "precious", string(kept))
}

func TestADamagedStoreGivesNoBackup(t *testing.T) {
	t.Parallel()
	dir, to := stoppedStore(t), t.TempDir()
	alter(t, dir, `
		PRAGMA writable_schema = ON;
		UPDATE sqlite_schema SET rootpage = 100000 WHERE name = 'journal'`)
	satay(t, 1, "db", "backup", "--data-dir", dir, "--to", filepath.Join(to, "new.db"))
	require.Empty(t, files(t, to))
}
