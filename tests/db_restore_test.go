package tests

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

var otherKey = "--encryption-keys=" + strings.Repeat("A", 43) + "="

// failDB runs "satay db", requires this exit code, and returns the output.
func failDB(t *testing.T, s *harness.Server, code int, args ...string) string {
	t.Helper()
	out, err := s.DBCommand(args...).CombinedOutput()
	exit, ok := errors.AsType[*exec.ExitError](err)
	require.True(t, ok, "%v: %s", err, out)
	require.Equal(t, code, exit.ExitCode(), "%s", out)
	return string(out)
}

func TestARestoreWithPausedSendsNothingUntilRunsAreResumedAndKeepsTheOldStore(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite, harness.Keys("a"), harness.Env("SATAY_CLOCK=manual"))
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	s.PutTask("pay", h.URL, `"timeout":3600`)
	s.PutWorkflow("pay", script(`if (input === "timer") await ctx.sleep(30); return tasks.pay(input);`))
	putCron(s.Client, "pay", "* * * * *")
	live := map[string]string{"open": "", "timer": "", "queued": `,"delay":30`, "resumed": `,"delay":30`}
	for id, options := range live {
		s.StartRun("pay", harness.Quote(id), `"run_id":"`+id+`"`+options)
	}
	h.Await(1)
	s.Post("/v1/runs/resumed/pause", `{}`).Expect(http.StatusOK)
	backup := filepath.Join(t.TempDir(), "backup.db")
	s.RunDB("backup", "--to", backup)
	later := execute(s.Client, "later", `return 1;`)
	require.Contains(t, failDB(t, s, 1, "restore", "--from", backup), "stop it first")
	s.Kill()
	// The backup is a minute old, and was taken while a resume was on its way.
	require.NoError(t, execSQLiteFile(backup, `
		INSERT OR REPLACE INTO settings (name, value) VALUES ('manual_time', '1767225660000000');
		INSERT INTO work (run_id, item, state, task, due_at, data)
		VALUES ('resumed', '!0', 'input', 'pay', 1, '{"pause":{"paused":false}}')`))

	out := s.RunDB("restore", "--from", backup, "--paused")

	require.Contains(t, out, "4 live run(s) are paused")
	require.Contains(t, out, "wait for their next instants: pay.")
	gate.Open()
	s.Restart()
	s.Advance(30)
	require.Len(t, s.Runs("status=paused"), len(live))
	require.Len(t, s.Runs(""), len(live))
	require.Equal(t, 1, h.Count())
	for id := range live {
		s.Post("/v1/runs/"+id+"/resume", `{}`).Expect(http.StatusOK)
		requireResult(t, harness.Quote(id), s.Result(id))
	}
	require.Equal(t, 1+len(live), h.Count())

	// What the killed service had only in its log comes back with the store that was replaced.
	s.Stop()
	replaced, err := filepath.Glob(filepath.Join(s.DataDir(), "replaced-*", "satay.db"))
	require.NoError(t, err)
	require.Len(t, replaced, 1)
	require.FileExists(t, replaced[0]+"-wal")
	s.RunDB("restore", "--from", replaced[0])
	s.Restart()
	require.Equal(t, "completed", s.Run(later.ID).Status)
}

func TestABadBackupIsNotRestoredAndTheStoreStays(t *testing.T) {
	t.Parallel()
	s, dir := harness.Start(t, onSQLite, harness.Keys("a")), t.TempDir()
	run := execute(s.Client, "flow", `return 1;`)
	file := func(name string) string { return filepath.Join(dir, name) }
	s.RunDB("backup", "--to", file("sound"))
	s.Kill()
	sound, err := os.ReadFile(file("sound"))
	require.NoError(t, err)
	for name, data := range map[string][]byte{
		"empty": nil, "text": []byte(strings.Repeat("text\n", 99)), "cut": sound[:len(sound)/2], "changed": sound,
		"newer": sound,
	} {
		require.NoError(t, os.WriteFile(file(name), data, 0o600))
	}
	require.NoError(t, execSQLiteFile(file("changed"), `UPDATE journal SET inline = x'0102030405'`))
	require.NoError(t, execSQLiteFile(file("newer"), `
		INSERT INTO schema_steps VALUES (999, 999); UPDATE schema_migrations SET version = 999`))
	before := files(t, s)

	for name, says := range map[string]string{
		"missing": "find the backup", ".": "is a folder", "empty": "has been emptied", "text": "cannot be read",
		"cut": "malformed", "changed": `damaged: "run ` + run.ID, "newer": "too new",
	} {
		require.Contains(t, failDB(t, s, 1, "restore", "--from", file(name)), says)
	}
	require.Contains(t, failDB(t, s, 1, "restore", "--from", file("sound"), otherKey), "under the key(s)")
	require.Equal(t, before, files(t, s))
}

func TestCheckReadsAStoreInUseAndNamesWhatIsDamaged(t *testing.T) {
	t.Parallel()
	for driver, keys := range map[string]string{"sqlite3": "", "pgx": "a"} {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			url := ""
			if driver == "pgx" {
				url = pgtest.Shared(t).Database(t)
			}
			s := harness.Start(t, harness.Database(url), hookSecret, steadyLease, harness.Keys(keys))
			m := plantMarker(t, s, "m")
			s.PutWorkflow("two", script(`await ctx.sleep(0.001); await ctx.sleep(0.001); return input;`))
			for _, id := range []string{"first", "middle", "last", "inline", "whole"} {
				s.Execute("two", `"value"`, `"run_id":"`+id+`"`)
			}
			s.Execute("two", harness.Quote(strings.Repeat("y", 9000)), `"run_id":"blob"`)
			require.Contains(t, s.RunDB("check"), "found no damage")

			const firstRow = `(SELECT min(last_seq) FROM journal WHERE run_id = 'middle')`
			damage := `
				DELETE FROM journal WHERE run_id = 'first' AND first_seq = 1;
				DELETE FROM journal WHERE run_id = 'middle' AND first_seq = ` + firstRow + ` + 1;
				DELETE FROM journal WHERE run_id = 'last' AND last_seq = (SELECT last_seq FROM runs WHERE run_id = 'last');
				UPDATE journal SET inline = substr(inline, 2) WHERE run_id = 'inline';
				DELETE FROM blob_pieces WHERE hash IN (SELECT hash FROM blob_refs WHERE run_id IN ('blob', 'm_held'));
				UPDATE twins SET data = substr(data, 2);
				UPDATE inbox SET data = substr(data, 2) WHERE event_type = 'small';
				UPDATE work SET progress = substr(progress, 2);
				UPDATE crons SET data = substr(data, 2);
				UPDATE tasks SET definition = substr(definition, 1, 60) WHERE name = 'm_fail';
				UPDATE workflow_versions SET source = substr(source, 1, 60) WHERE name = 'two'`
			if url != "" {
				require.NoError(t, pgtest.Exec(url, damage))
				require.Contains(t, failDB(t, s, 1, "check", otherKey), "under the key(s)")
			} else {
				require.NoError(t, execSQLiteFile(databaseFile(s), damage))
			}

			var named []string
			for line := range strings.Lines(failDB(t, s, 6, "check")) {
				if strings.HasPrefix(line, "damaged: ") {
					named = append(named, strings.Split(line, `"`)[1])
				}
			}
			require.ElementsMatch(t, []string{
				"run first", "run middle", "run last", "run inline", "run blob", "run m_held", "run " + m.forks[0],
				"run m_main", "run m_progress", "cron m_cron", "task m_fail", "workflow two",
			}, named)
		})
	}
}

func execSQLiteFile(path, statements string) error {
	db, err := sql.Open("sqlite3", path)
	if err != nil {
		return err
	}
	_, err = db.Exec(statements)
	return errors.Join(err, db.Close())
}

func TestARestoreThatIsKilledAtAnyMomentLeavesTheOldStoreOrTheNewOnePaused(t *testing.T) {
	t.Parallel()
	harness.Long(t)
	s, backup := harness.Start(t, onSQLite), filepath.Join(t.TempDir(), "backup.db")
	s.PutWorkflow("waits", script(`await ctx.waitForEvent("go");`))
	const runs = 50
	for range runs {
		s.StartRun("waits", "null")
	}
	s.RunDB("backup", "--to", backup)
	s.Kill()
	began := time.Now()
	s.RunDB("restore", "--from", backup, "--paused")
	whole, random, restored := time.Since(began), harness.Random(t), 0
	const kills = 30
	for range kills {
		s.Restart()
		s.StartRun("waits", "null") // Only the old store has one that is not paused.
		before := len(s.Runs(""))
		s.Kill()
		restore := s.DBCommand("restore", "--from", backup, "--paused")
		require.NoError(t, restore.Start())
		kill := time.AfterFunc(time.Duration(random.Int64N(int64(whole*3/2))), func() { _ = restore.Process.Kill() })
		_ = restore.Wait() // It may have been killed.
		kill.Stop()

		s.Restart()
		require.Len(t, s.Runs("status=paused"), runs)
		require.Contains(t, []int{before, runs}, len(s.Runs("")))
		if len(s.Runs("")) == runs {
			restored++
		}
	}
	t.Logf("%d of %d restores took effect", restored, kills)
}

func TestCheckFindsNoDamageWhileRunsAreMadeAndDeleted(t *testing.T) {
	t.Parallel()
	harness.Long(t)
	s := harness.Start(t, steadyLease, harness.Keys("a"))
	harness.CLIBinary(t)
	s.PutWorkflow("flow", script(`await ctx.sleep(0); return [input, await ctx.waitForEvent("go")];`))
	loading, stop := context.WithCancel(t.Context())
	defer stop()
	var load errgroup.Group
	for client := range 4 {
		load.Go(func() (err error) {
			id := fmt.Sprint("r", client) // Each id is used again at once, with other values.
			for i := 0; i < 2000 && err == nil && loading.Err() == nil; i++ {
				value := harness.Quote(fmt.Sprint(i, letters([]int{1, 9000, 300_000}[i%3])))
				err = errors.Join(
					s.TryInto(nil, "POST", "/v1/runs", harness.StartBody("flow", value, `"run_id":"`+id+`"`)),
					s.TryInto(nil, "POST", harness.EventsPath(id), harness.EventBody("go", value)),
					s.TryInto(nil, "GET", "/v1/runs/"+id+"/result"+harness.Wait, ""),
					s.TryInto(nil, "DELETE", "/v1/runs/"+id, ""))
			}
			return err
		})
	}
	for range 100 {
		s.RunDB("check")
	}
	stop()
	require.NoError(t, load.Wait())
}
