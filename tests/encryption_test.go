package tests

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/values"
	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// marked is a set of runs and definitions that has a marker in every kind of value that a store keeps.
type marked struct {
	t            *testing.T
	s            *harness.Server
	name, marker string
	large        harness.Raw
	sink, later  *harness.Handler
	held         *harness.Handler
	forks        []string
}

func (m *marked) id(what string) string { return m.name + "_" + what }

// traces are the marker, and the hash by which a guess of the large value could be tested.
func (m *marked) traces() []string { return []string{m.marker, values.Hash([]byte(m.large))} }

func (m *marked) start(what string, input harness.Raw, members ...string) harness.Run {
	return m.s.StartRun(m.id(what), input, append(members, `"run_id":"`+m.id(what)+`"`)...)
}

func plantMarker(t *testing.T, s *harness.Server, name string) *marked {
	m := &marked{t: t, s: s, name: name, marker: "MARKER-" + strings.ToUpper(name) + "-7f3a"}
	value := harness.Quote(m.marker)
	m.large = harness.Quote(m.marker + strings.Repeat("0123456789", 30_000))
	gate := harness.NewGate()
	m.sink, m.later = harness.NewHandler(t, harness.Echo), harness.NewHandler(t, accept)
	m.held = harness.NewHandler(t, gate.Then(harness.OK(value)))
	s.PutTask(m.id("sink"), m.sink.URL, `"headers":{"X-Account":`+value+`}`)
	s.PutTask(m.id("fail"), harness.NewHandler(t, harness.Fail("Declined", m.marker)).URL, `"retries":0`)

	s.PutWorkflow(m.id("main"), script(fmt.Sprintf(`
		ctx.setState({ shown: %[2]s });
		ctx.emit("note", input.slice(0, 30));
		await tasks.%[1]s_sink(input);
		const refusal = await tasks.%[1]s_fail(%[2]s).catch((e) => e.message);
		await ctx.waitForEvent("go");
		return [refusal, await ctx.waitForEvent("small"), (await ctx.waitForEvent("large")).length];`, name, value)))
	m.start("main", m.large, `"idempotency_key":"once"`)
	s.AwaitStatus(m.id("main"), "waiting")
	m.sendOnce()
	s.Send(m.id("main"), "large", m.large)

	s.PutWorkflow(m.id("failing"), script(fmt.Sprintf(`
		const marker = await tasks.%s_sink(input.slice(0, %d));
		await ctx.waitForEvent("go");
		await tasks.%[1]s_sink(input);
		Promise.reject(new Error(marker));
		await ctx.sleep(0);
		throw new Error(marker);`, name, len(m.marker))))
	s.Send(m.start("failing", m.large).ID, "go", `null`)
	require.Equal(t, "failed", s.Result(m.id("failing")).Status)
	m.fork()

	// A paused run keeps a callback's result, and the answer to a request that was open.
	putCall(s.Client, m.id("callback"), m.later.URL, callbackMode, `"timeout":3600`)
	putCall(s.Client, m.id("progress"), m.later.URL, callbackMode, `"timeout":3600`)
	putCall(s.Client, m.id("held"), m.held.URL)
	for _, what := range []string{"callback", "progress"} {
		s.AwaitEvents(m.start(what, value).ID, "TaskAttemptAccepted", 1)
	}
	m.start("held", value)
	m.held.Await(1)
	for _, what := range []string{"callback", "held"} {
		s.Post("/v1/runs/"+m.id(what)+"/pause", `{"reason":`+value+`}`).Expect(http.StatusOK)
	}
	gate.Open()
	s.Post(callbackPath(m.later.Requests()[0]), `{"result":`+value+`}`).Expect(http.StatusOK, http.StatusAccepted)
	s.Post(callbackPath(m.later.Requests()[1])+"/heartbeat", `{"progress":`+value+`}`).Expect(http.StatusOK)

	s.PutWorkflow(m.id("joined"), script(`await ctx.waitForEvent("go"); return input;`),
		`"concurrency":1`, `"when_full":"join"`)
	s.AwaitStatus(m.start("joined", `1`).ID, "waiting")
	m.joinOnce()
	s.PutWorkflow(m.id("merged"), script(`return input;`), `"batch":{"size":3,"period":86400}`)
	m.start("merged", value)
	s.StartRun(m.id("merged"), m.large)

	s.PutWorkflow(m.id("cron"), script(`return input;`))
	putCron(s.Client, m.id("cron"), "0 0 29 2 *", `"input":`+value)
	putHook(s.Client, m.id("hook"), m.id("cron"))
	require.Equal(t, "completed",
		s.Result(deliver(t, s.Client, m.id("hook"), `{"card":`+value+`}`, "started")).Status)
	s.WithToken("wrong").Post("/hooks/"+m.id("hook"), value).Problem(http.StatusUnauthorized)
	return m
}

// fork makes a run that waits, with its source's large value and with what it remembers of its source's calls.
func (m *marked) fork() {
	run := m.s.StartFork(m.id("failing"), `"fork_point_seq":1`, `"reuse_results":true`)
	m.s.AwaitStatus(run.ID, "waiting")
	m.forks = append(m.forks, run.ID)
}

func (m *marked) sendOnce() {
	m.s.Post(harness.EventsPath(m.id("main")), harness.EventBody("small", harness.Quote(m.marker)),
		"Idempotency-Key: once").Expect(http.StatusAccepted)
}

func (m *marked) joinOnce() {
	value := harness.Quote(m.marker)
	run := m.s.StartRun(m.id("joined"), value, `"idempotency_key":"once"`,
		`"event":`+harness.EventBody("unread", value))
	require.Equal(m.t, m.id("joined"), run.ID)
}

// requireWhole takes each run to its end, which reads every value.
func (m *marked) requireWhole() {
	t, s, value := m.t, m.s, harness.Quote(m.marker)
	m.sendOnce()
	m.joinOnce()
	require.Equal(t, m.id("main"), m.start("main", m.large, `"idempotency_key":"once"`).ID)
	s.Send(m.id("main"), "go", `null`)
	require.JSONEq(t, fmt.Sprintf(`[%s,%[1]s,%d]`, value, len(m.large)-2), string(s.Result(m.id("main")).Result))
	require.Contains(t, s.Get("/v1/runs/"+m.id("main")).Body, m.marker)
	require.Equal(t, m.marker, m.sink.Requests()[0].Header.Get("X-Account"))
	require.Contains(t, s.Get("/v1/runs?status=failed&workflow="+m.id("failing")).Body, m.marker)
	for _, id := range m.forks {
		s.Send(id, "go", `null`)
		require.Equal(t, m.marker, s.Result(id).Error.Message)
	}

	require.Contains(t, s.Get("/v1/runs/"+m.id("progress")+"/tasks/"+m.id("progress")+":0").Body, `"progress":`+value)
	for _, what := range []string{"callback", "held"} {
		require.Contains(t, s.Get("/v1/runs/"+m.id(what)).Body, m.marker, "the reason for the pause")
		s.Post("/v1/runs/"+m.id(what)+"/resume", "").Expect(http.StatusOK)
		require.Equal(t, value, string(s.Result(m.id(what)).Result))
	}
	require.Equal(t, 1, m.held.Count())

	s.Send(m.id("joined"), "go", `null`) // The start whose event is unread is then made again.
	s.Result(m.id("joined"))
	again := s.Runs("workflow=" + m.id("joined"))[0]
	require.NotEqual(t, m.id("joined"), again.ID)
	s.Send(again.ID, "go", `null`)
	require.Equal(t, value, string(s.Result(again.ID).Result))
	s.StartRun(m.id("merged"), `3`)
	require.Equal(t, "["+value+","+m.large+",3]", string(s.Result(m.id("merged")).Result))
	require.Contains(t, s.Get("/v1/crons/"+m.id("cron")).Body, m.marker)
	require.NotEmpty(t, lastRefusal(s.Client, m.id("hook")))
}

func requireRefusedStart(t *testing.T, s *harness.Server, keys, says string) {
	t.Helper()
	before := len(s.Log())
	s.Launch(harness.Keys(keys))
	require.NotZero(t, s.Wait())
	require.Contains(t, s.Log()[before:], says)
}

func TestWithAKeyNoMarkerIsInAnyTableLogOrBackup(t *testing.T) {
	clusterTest(t)
	for _, driver := range []string{"sqlite3", "pgx"} {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t, hookSecret, steadyLease, harness.Env("SATAY_LOG_LEVEL=debug"))
			files, tables, url := s.DataDir(), s.DataDir(), filepath.Join(s.DataDir(), "satay.db")
			var postgres *pgtest.Cluster
			if driver == "pgx" {
				postgres = pgtest.Start(t)
				files, tables, url = postgres.Files(), filepath.Join(postgres.Files(), "base"), postgres.Database(t)
				s.Restart(harness.Database(url))
			} else {
				s.Restart()
			}
			old := plantMarker(t, s, "old")
			s.Stop()
			require.ElementsMatch(t, []string{
				"blob_pieces", "crons", "inbox", "journal", "runs", "tasks", "twins", "work", "workflow_versions",
			}, tablesWith(t, driver, url, old.marker))
			generated := firstColumn(t, driver, url, `
				SELECT value FROM settings WHERE name = 'callback_key' UNION ALL SELECT fingerprint FROM receipts
				UNION ALL SELECT fingerprint FROM joined_starts WHERE start_key = 'once'
				UNION ALL SELECT fingerprint FROM runs WHERE start_key = 'once'`)
			require.Len(t, generated, 4)

			logged := len(s.Log())
			s.Restart(harness.Keys("a"))
			s.AwaitLog("satay db reencrypt")
			awaitMetrics(t, s, "satay_encryption_incomplete 1")
			fresh := plantMarker(t, s, "fresh")
			old.fork() // It shares a large value that is still under no key.
			require.Empty(t, harness.FilesWith(t, files, fresh.traces()...))
			require.NotEmpty(t, harness.FilesWith(t, files, old.traces()...))

			if postgres != nil {
				require.NoError(t, pgtest.Exec(url, `ANALYZE`))
			}
			require.Contains(t, s.RunDB("reencrypt"), "All are under the first key")
			require.Empty(t, harness.FilesWith(t, tables, append(old.traces(), generated...)...))
			awaitMetrics(t, s, "satay_encryption_incomplete 0")
			backup := t.TempDir()
			if postgres == nil {
				s.RunDB("backup", "--to", filepath.Join(backup, "backup.db"))
				require.Empty(t, harness.FilesWith(t, backup, old.marker, fresh.marker))
			}

			s.Stop()
			// Each ciphertext names its key by these bytes.
			oldKey, err := hex.DecodeString(firstColumn(t, driver, url, `SELECT key_id FROM encryption_keys`)[0])
			require.NoError(t, err)
			requireRefusedStart(t, s, "", "the store is encrypted, and SATAY_ENCRYPTION_KEYS is not set")
			requireRefusedStart(t, s, "b", "add what is missing")
			s.Restart(harness.Keys("ba"))
			s.Stop()
			requireRefusedStart(t, s, "b", "add what is missing")
			s.Restart(harness.Keys("ba"))
			require.Contains(t, s.RunDB("reencrypt", "--keep-free-space"), "no longer needs")
			s.Restart(harness.Keys("b"))
			s.AwaitLog("without --keep-free-space")
			awaitMetrics(t, s, "satay_encryption_incomplete 1")
			require.NotEmpty(t, harness.FilesWith(t, tables, string(oldKey)))
			s.RunDB("reencrypt")
			require.Empty(t, harness.FilesWith(t, tables, string(oldKey)))
			s.Stop()
			s.Restart(harness.Keys("b"))
			old.requireWhole()
			fresh.requireWhole()
			s.Stop()
			require.Empty(t, harness.FilesWith(t, files, fresh.traces()...))
			require.NotContains(t, s.Log()[logged:], "MARKER")
		})
	}
}

func firstColumn(t *testing.T, driver, url, query string) (texts []string) {
	db, err := sql.Open(driver, url)
	require.NoError(t, err)
	defer db.Close()
	for _, row := range allRows(t, db, query) {
		texts = append(texts, string(row[0]))
	}
	return texts
}

func TestACiphertextThatIsMovedToAnotherRunIsDamage(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Database(""), harness.Keys("a"))
	s.PutWorkflow("w", script(`return input;`))
	rich, poor := s.Execute("w", `900`), s.Execute("w", `100`)
	s.Stop()
	firstColumn(t, "sqlite3", filepath.Join(s.DataDir(), "satay.db"), fmt.Sprintf(`
		UPDATE journal SET inline = (SELECT inline FROM journal j WHERE run_id = '%s' AND j.last_seq = journal.last_seq)
		WHERE run_id = '%s'`, rich.ID, poor.ID))
	s.Restart()
	require.Equal(t, `900`, string(s.Result(rich.ID).Result))
	answer := s.Get("/v1/runs/" + poor.ID + "/result")
	require.Contains(t, answer.Problem(http.StatusInternalServerError).Detail, "damaged")
}
