package cli_test

import (
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// views reads all that the API shows, by path. Of the run that is left out, it reads nothing.
func views(s *harness.Server, leftOut string) map[string]string {
	paths := []string{"/v1/tasks", "/v1/workflows", "/v1/workflows/pause/versions", "/v1/clock", "/v1/runs",
		"/v1/runs?limit=2", "/v1/runs?label=team:pay", "/v1/crons"}
	for _, run := range s.Runs("") {
		if run.ID == leftOut {
			continue
		}
		base := "/v1/runs/" + run.ID
		paths = append(paths, base, base+"/events", base+"/timeline", base+"/tree", base+"/compare?to="+run.ID)
		for _, event := range s.Events(run.ID).Of("TaskScheduled") {
			paths = append(paths, base+"/tasks/"+url.PathEscape(event.Identity()))
		}
	}
	all := map[string]string{}
	for _, path := range paths {
		all[path] = s.Get(path).Expect(200).Body
	}
	return all
}

func TestACopyOfAKilledStoreShowsTheSameAndCarriesOn(t *testing.T) {
	t.Parallel()
	target := pgtest.Shared(t).Database(t)
	s := onSQLite(t, harness.ManualClock(), harness.NoToken())
	token, err := os.ReadFile(filepath.Join(s.DataDir(), "token"))
	require.NoError(t, err)
	s.Client = s.WithToken(strings.TrimSpace(string(token)))

	gate := harness.NewGate()
	echo, slow := harness.NewHandler(t), harness.NewHandler(t, gate.Then(harness.Echo))
	s.PutTask("echo", echo.URL)
	s.PutTask("slow", slow.URL)
	s.PutTask("flaky", harness.NewHandler(t, harness.Fail("Busy", "later"), harness.Echo).URL, `"retries":1`)
	for _, name := range []string{"echo", "slow", "flaky"} {
		s.PutSteps(name, name)
	}
	s.PutWorkflow("fail", script(`throw new Error("no \u0000 é")`))
	s.PutWorkflow("nap", script(`await ctx.sleep(3600); return "rested"`))
	s.PutWorkflow("parent", script(`return ctx.workflows.nap(null)`))
	s.PutWorkflow("pause", script(`return "an older version"`))
	s.PutWorkflow("pause", script(`return [await ctx.waitForEvent("go"), await tasks.echo(input)]`))
	s.PutWorkflow("mail", script(`await ctx.waitForEvent("go"); return ctx.waitForEvent("early")`))
	s.PutWorkflow("tick", script(`return ctx.scheduledAt`))
	s.Put("/v1/crons/tick", `{"cron":"1 * * * *","workflow":"tick","input":{"a":1}}`).Expect(201)
	s.Advance(90)

	large := harness.Quote(strings.Repeat("large ", 60_000))
	odd := `{"z":"\u0000","a":9007199254740993}`
	keyed := s.Execute("echo", odd, `"labels":{"team":"pay"}`, `"idempotency_key":"once"`)
	s.Execute("fail", "null")
	s.Cancel(s.StartRun("nap", "null").ID)
	source := s.StartRun("pause", large)
	s.Send(source.ID, "go", "1")
	s.Result(source.ID)
	fork := s.StartFork(source.ID, `"fork_point_seq":1`, `"reuse_results":true`)
	backingOff := s.StartRun("flaky", `"again"`)
	s.AwaitEvents(backingOff.ID, "TaskAttemptFailed", 1)
	parent, mail := s.StartRun("parent", "null"), s.StartRun("mail", "null")
	s.Post(harness.EventsPath(mail.ID), harness.EventBody("early", `"kept"`), "Idempotency-Key: sent").Expect(202)
	for _, run := range []harness.Run{fork, parent, mail} {
		s.AwaitStatus(run.ID, "waiting")
	}
	inFlight := s.StartRun("slow", `"held"`)
	slow.Await(1)
	before, journal := views(s, inFlight.ID), s.Events(inFlight.ID)
	s.Kill()

	out := satay(t, 0, "db", "copy", "--from", s.DataDir(), "--to", target)
	require.Regexp(t, `(?m)^runs +11$`, out)
	require.NotRegexp(t, `(?m)^(blobs|crons|inbox|labels|receipts|twins|waits|work) +0$`, out, "the test must fill these")

	s.Restart(harness.Database(target), harness.DataDir(t.TempDir()))
	require.Equal(t, before, views(s, inFlight.ID))

	gate.Open()
	require.Equal(t, `"held"`, string(s.Result(inFlight.ID).Result))
	require.Equal(t, journal, s.Events(inFlight.ID)[:len(journal)])
	require.Len(t, s.Events(inFlight.ID).Of("WorkflowResumed"), 1)
	require.Equal(t, slow.Requests()[0].Key(), slow.Requests()[1].Key())
	s.Send(fork.ID, "go", "2")
	s.Send(mail.ID, "go", "null")
	s.Advance(3600)
	for id, want := range map[string]string{
		fork.ID: "[2," + large + "]", mail.ID: `"kept"`, parent.ID: `"rested"`, backingOff.ID: `"again"`,
	} {
		require.Equal(t, want, string(s.Result(id).Result))
	}
	ticks := s.Runs("label=cron:tick")
	require.Len(t, ticks, 2)
	require.Equal(t, `"2026-01-01T01:01:00.000Z"`, string(s.Result(ticks[0].ID).Result))
	require.Equal(t, 2, echo.Count(), "the fork reuses the result of its twin")
	require.Equal(t, keyed.ID, s.Execute("echo", odd, `"labels":{"team":"pay"}`, `"idempotency_key":"once"`).ID)
	newest := s.Execute("echo", "1", `"run_id":"newest"`)
	require.Equal(t, newest.ID, s.Runs("")[0].ID)
}

// stoppedStore returns the data directory of a service that has made one run.
func stoppedStore(t *testing.T) string {
	s := onSQLite(t)
	s.PutWorkflow("one", script(`return 1`))
	s.Execute("one", "null")
	s.Stop()
	return s.DataDir()
}

func alter(t *testing.T, dataDir, statements string) {
	db, err := sql.Open("sqlite3", filepath.Join(dataDir, "satay.db"))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	require.NoError(t, err)
}

func count(t *testing.T, databaseURL, rows string) (n int) {
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM "+rows).Scan(&n))
	return n
}

const tables = "pg_tables WHERE schemaname = 'public'"

func TestACopyFromAWrongSourceChangesNothing(t *testing.T) {
	t.Parallel()
	target := pgtest.Shared(t).Database(t)
	refused := func(from, want string) {
		t.Helper()
		require.Contains(t, satay(t, 1, "db", "copy", "--from", from, "--to", target), want)
		require.Zero(t, count(t, target, tables), want)
	}
	refused(onSQLite(t).DataDir(), "stop it first")
	empty := t.TempDir()
	refused(empty, "there is no store in")
	refused(filepath.Join(empty, "missing"), "there is no store in")
	require.Empty(t, files(t, empty))

	dir := stoppedStore(t)
	for _, c := range []struct{ change, undo, want string }{
		{`INSERT INTO schema_steps VALUES (999, 1)`, `DELETE FROM schema_steps WHERE version = 999`, "too new"},
		{`UPDATE schema_steps SET version = -version`, `UPDATE schema_steps SET version = -version`, "is older"},
		{`ALTER TABLE runs ADD extra TEXT`, `ALTER TABLE runs DROP extra`, `the column "extra" of "runs"`},
		{`CREATE TABLE notes (body TEXT)`, `DROP TABLE notes`, `the column "body" of "notes"`},
		// PostgreSQL refuses this row, after most tables have been filled.
		{`INSERT INTO workflows (name, code_version) VALUES ('bad', CAST(x'ff' AS TEXT))`,
			`DELETE FROM workflows WHERE name = 'bad'`, "copy the table workflows"},
	} {
		alter(t, dir, c.change)
		refused(dir, c.want)
		alter(t, dir, c.undo)
	}
	satay(t, 0, "db", "copy", "--from", dir, "--to", target)
}

func TestACopyToAWrongTargetChangesNothing(t *testing.T) {
	t.Parallel()
	cluster, dir := pgtest.Shared(t), stoppedStore(t)
	foreign, used, filled := cluster.Database(t), cluster.Database(t), cluster.Database(t)
	require.NoError(t, pgtest.Exec(foreign, `CREATE TABLE orders (id INT)`))
	harness.Start(t, harness.Database(used), harness.Flags("--node-lease=1m"))
	satay(t, 0, "db", "copy", "--from", stoppedStore(t), "--to", filled)
	stored, err := os.ReadFile(filepath.Join(dir, "satay.db"))
	require.NoError(t, err)

	for target, want := range map[string]string{
		foreign: `is not empty: it has 1 table(s), such as "orders"`,
		filled:  "is not empty",
		used:    "in use by 1 node(s)",
		strings.Replace(filled, "@", "-wrong@", 1):  "password authentication failed",
		strings.Replace(filled, "@", "/x@", 1):      "cannot be read",
		strings.Replace(filled, "?", "_absent?", 1): "does not exist",
		strings.TrimPrefix(filled, "postgres://"):   "must start with postgres://",
	} {
		require.Contains(t, satay(t, 1, "db", "copy", "--from", dir, "--to", target), want)
	}
	require.Equal(t, []int{1, 0, 1}, []int{count(t, foreign, tables), count(t, used, "runs"), count(t, filled, "runs")})
	after, err := os.ReadFile(filepath.Join(dir, "satay.db"))
	require.NoError(t, err)
	require.Equal(t, stored, after)
}

func TestACopiedStoreIsNeitherServedNorCopiedAgainUnlessTheOperatorInsists(t *testing.T) {
	t.Parallel()
	cluster, dir := pgtest.Shared(t), stoppedStore(t)
	first, second := cluster.Database(t), cluster.Database(t)
	satay(t, 0, "db", "copy", "--from", dir, "--to", first)

	s := harness.New(t, harness.Database(""), harness.DataDir(dir))
	s.Launch()
	harness.Until(t, "the server ends or listens", func() bool { return s.Exited() || s.Stdout() != "" })
	require.Empty(t, s.Stdout())
	require.NotZero(t, s.Wait())
	require.Regexp(t, `was moved .* --reuse-moved-store`, s.Log())
	require.NotContains(t, s.Log(), pgtest.Password)
	require.Contains(t, satay(t, 1, "db", "copy", "--from", dir, "--to", second), "--reuse-moved-store")

	satay(t, 0, "db", "copy", "--from", dir, "--to", second, "--reuse-moved-store")
	require.Zero(t, count(t, second, "settings WHERE name = 'moved'"))
	s.Restart(harness.Env("SATAY_REUSE_MOVED_STORE=on"))
	s.Restart(harness.Env("SATAY_REUSE_MOVED_STORE=off"))
	require.Len(t, s.Runs(""), 1)
}

func TestACopyThatReadsBackWrongIsNotCommitted(t *testing.T) {
	t.Parallel()
	target := pgtest.Shared(t).Database(t)
	require.NoError(t, pgtest.Exec(target, `
		CREATE FUNCTION shift() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.first_seq = 0; RETURN NEW; END';
		CREATE FUNCTION plant() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
			IF to_regclass('journal') IS NOT NULL THEN
				CREATE OR REPLACE TRIGGER shift BEFORE INSERT ON journal FOR EACH ROW EXECUTE FUNCTION shift();
			END IF;
		END $$;
		CREATE EVENT TRIGGER plant ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION plant()`))
	require.Contains(t, satay(t, 1, "db", "copy", "--from", stoppedStore(t), "--to", target), "do not read the same")
	require.Zero(t, count(t, target, tables))
}
