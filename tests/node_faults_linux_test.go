package tests

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/satay-go/satay/tests/harness"
)

// hungry is code that is within the default memory limit, and more than a node has after starve. It would hide a
// failed allocation if it were told of one.
const hungry = `let fed = true; try { new ArrayBuffer(200 << 20); } catch { fed = false; }`

// starve has the system refuse a server more than 150 MiB beyond what it has, until feed is called.
func starve(t *testing.T, s *harness.Server) (feed func()) {
	t.Helper()
	if harness.Race() {
		t.Skip("the race detector maps memory of its own")
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	require.NoError(t, err)
	usedKiB, err := strconv.ParseUint(string(regexp.MustCompile(`VmData:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)
	require.NoError(t, err)
	var old unix.Rlimit
	require.NoError(t, unix.Prlimit(s.PID(), unix.RLIMIT_DATA, nil, &old))
	low := unix.Rlimit{Cur: usedKiB<<10 + 150<<20, Max: old.Max}
	require.NoError(t, unix.Prlimit(s.PID(), unix.RLIMIT_DATA, &low, nil))
	return func() { require.NoError(t, unix.Prlimit(s.PID(), unix.RLIMIT_DATA, &old, nil)) }
}

// awaitFault waits until a run has been put off, and requires that it has not ended instead.
func awaitFault(t *testing.T, s *harness.Server, runID, cause string) {
	t.Helper()
	harness.Until(t, "the run's step has met a fault", func() bool {
		require.Contains(t, []string{"running", "waiting"}, s.Run(runID).Status)
		return len(s.LogLines("met a fault", runID, cause)) > 0
	})
}

func TestARunThatIsRefusedMemoryGoesOnLaterAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t)
	putCall(s.Client, "pay", h.URL, `"concurrency":2`)
	s.PutWorkflow("hungry", script(`
		const paid = [1, 2, 3].map((n) => tasks.pay(n)); await Promise.race(paid);`+hungry+`
		return [fed, await Promise.all(paid)];`))
	s.PutWorkflow("at-once", script(hungry))
	feed := starve(t, s)

	run := s.StartRun("hungry", "null")
	awaitFault(t, s, run.ID, "refused memory")
	doomed := s.StartRun("hungry", "null")
	awaitFault(t, s, doomed.ID, "refused memory")

	require.Len(t, s.Events(run.ID).Of("TaskCompleted"), 1, "the outcome that the code choked on is stored")
	requireResult(t, "4", s.Execute("pay", "4"))
	require.Equal(t, "cancelled", s.Cancel(doomed.ID).Status)
	refused := s.Post("/v1/runs", harness.StartBody("at-once", "null")).Problem(http.StatusServiceUnavailable)
	require.Equal(t, "NodeFaultError", refused.Code)
	require.NotContains(t, s.Get("/metrics").Body, "\nsatay_step_faults_total 0\n")
	require.Less(t, len(s.LogLines("met a fault", run.ID)), 30)

	feed()

	requireResult(t, "[true,[1,2,3]]", s.Result(run.ID))
	require.Len(t, s.Events(run.ID).Of("TaskAttemptStarted"), 3)
}

func TestARestartRepeatsNoCallThatAFaultedRunHadTheAnswerTo(t *testing.T) {
	t.Parallel()
	s, h, late := harness.Start(t, harness.Flags("--write-redaction", "on")), harness.NewHandler(t), harness.NewGate()
	declined := harness.NewHandler(t, late.Then(harness.Reply(402, `{"code":"funds","token":"`+secret+`"}`)))
	s.PutTask("pay", h.URL)
	s.PutTask("decline", declined.URL)
	s.PutWorkflow("hungry", script(`
		const paid = [tasks.pay(1), tasks.pay(2), tasks.pay(3), tasks.decline().catch((e) => e.body.code)];
		await Promise.race(paid);`+hungry+`return Promise.all(paid);`))
	starve(t, s)
	run := s.StartRun("hungry", "null")
	awaitFault(t, s, run.ID, "refused memory")
	h.Await(3)
	declined.Await(1)
	late.Open()

	s.Stop()
	if !harness.OnPostgres() {
		require.Empty(t, filesWith(t, s, secret))
	}
	s.Restart()

	requireResult(t, `[1,2,3,"funds"]`, s.Result(run.ID))
	require.Equal(t, 4, h.Count()+declined.Count())
	require.Empty(t, s.Events(run.ID).Of("WorkflowResumed"))
}

func TestASharedRunKeepsItsStoredAnswersWhenAParentLeavesIt(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, onSQLite), harness.NewHandler(t)
	s.PutTask("pay", h.URL)
	s.PutWorkflow("hungry", script(`
		const paid = [tasks.pay(1), tasks.pay(2)];
		await Promise.race(paid);`+hungry+`return Promise.all(paid);`))
	starve(t, s)
	run := s.StartRun("hungry", "null")
	awaitFault(t, s, run.ID, "refused memory")
	h.Await(2)
	s.Stop()
	_, err := openSQLite(t, s).Exec(`
		UPDATE runs SET shared = 1, put_off_until = NULL;
		INSERT INTO work (run_id, item, state, task, due_at, data)
		SELECT run_id, '!1', 'input', workflow, 0, '{"cancel":{"from_parent":true}}' FROM runs`)
	require.NoError(t, err)

	s.Restart()

	requireResult(t, "[1,2]", s.Result(run.ID))
	require.Equal(t, 2, h.Count())
}

func TestARunThatOneNodeCannotReplayIsTakenByAnother(t *testing.T) {
	clusterTest(t)
	database, token := harness.Database(newDatabase(t)), harness.Token("shared")
	strong := harness.Start(t, database, token)
	strong.PutWorkflow("flow", script(`
		new ArrayBuffer(16 << 20); await ctx.waitForEvent("go"); return "done";`))
	run := strong.StartRun("flow", "null")
	strong.Stop()
	weak := harness.Start(t, database, token, harness.Flags("--max-script-memory", "8MiB"))

	weak.Send(run.ID, "go", "null")
	awaitFault(t, weak, run.ID, "--max-script-memory")
	weak.Kill()
	strong.Restart()

	requireResult(t, `"done"`, strong.Result(run.ID))
}

func TestASuspectThatMeetsAFaultIsNotConvicted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite)
	s.PutWorkflow("flow", script(`await ctx.waitForEvent("go");`+hungry+`return fed;`))
	run := s.StartRun("flow", "null")
	feed := starve(t, s)
	_, err := openSQLite(t, s).Exec(`UPDATE runs SET crashes = 2, strikes = 4`)
	require.NoError(t, err)

	s.Send(run.ID, "go", "null")
	awaitFault(t, s, run.ID, "refused memory")
	feed()

	requireResult(t, "true", s.Result(run.ID))
}

func TestWhatOnlyANewerNodeKnowsIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite)
	s.PutTask("work", harness.NewHandler(t).URL)
	s.PutWorkflow("wait", script(`await ctx.waitForEvent("go");`))
	failed, waiting := execute(s.Client, "flow", `await tasks.work(); throw new Error("no");`), s.StartRun("wait", "null")
	db := openSQLite(t, s)
	_, err := db.Exec(`
		UPDATE runs SET engine = 99 WHERE run_id = ?;
		INSERT INTO work (run_id, item, state, task, due_at, data) VALUES (?, '!1', 'input', '', 0, '{"later":{}}')`,
		failed.ID, waiting.ID)
	require.NoError(t, err)
	const body, engineVersion = 3, uint64(3)
	editStoredEvent(t, db, failed.ID, 1, func(event map[int]any) { event[body].(map[any]any)[engineVersion] = 99 })

	for _, source := range []string{"", `await tasks.work();`} {
		if source != "" {
			s.PutWorkflow("flow", script(source))
		}
		for path, body := range map[string]string{"/retry": "", "/fork": `{"before_task":"work"}`} {
			problem := s.Post("/v1/runs/"+failed.ID+path, body).Problem(http.StatusServiceUnavailable)
			require.Contains(t, problem.Detail, "needs engine version 99")
		}
	}

	awaitFault(t, s, waiting.ID, "newer node")
	var left int
	require.NoError(t, db.QueryRow(`SELECT count(*) FROM work WHERE item = '!1'`).Scan(&left))
	require.Equal(t, 1, left)
}

func TestAnUnknownOrMalformedSignalIsKeptForARunThatHasEnded(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite)
	ended, db := execute(s.Client, "flow", `return 1;`), openSQLite(t, s)
	_, err := db.Exec(`
		INSERT INTO work (run_id, item, state, task, due_at, data)
		VALUES (?1, '!0', 'input', 'flow', 0, '{"cancel":7}'), (?1, '!1', 'input', 'flow', 0, '{"later":{}}'),
			(?1, '!2', 'input', 'flow', 0, '{"cancel":{}}')`, ended.ID)
	require.NoError(t, err)

	var left string
	harness.Until(t, "the known signal is gone, and the run is put off", func() bool {
		require.NoError(t, db.QueryRow(`
			SELECT coalesce(group_concat(item), '') FROM work JOIN runs USING (run_id)
			WHERE data IS NOT NULL AND put_off_until IS NOT NULL`).Scan(&left))
		return left != "" && !strings.Contains(left, "!2")
	})
	require.ElementsMatch(t, []string{"!0", "!1"}, strings.Split(left, ","))
}

func TestAJournalWithAnUnknownEventIsLeftToANewerNode(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite)
	s.PutWorkflow("wait", script(`return await ctx.waitForEvent("go");`))
	failed, waiting := execute(s.Client, "flow", `throw new Error("no");`), s.StartRun("wait", "null")
	before, db := s.Events(waiting.ID), openSQLite(t, s)
	const kind = 1
	unknown := func(event map[int]any) { event[kind] = 99 }
	editStoredEvent(t, db, failed.ID, len(s.Events(failed.ID)), unknown)
	undo := editStoredEvent(t, db, waiting.ID, len(before), unknown)

	problem := s.Post("/v1/runs/"+failed.ID+"/retry", "").Problem(http.StatusServiceUnavailable)
	require.Contains(t, problem.Detail, "only a newer node knows")
	s.Send(waiting.ID, "go", "7")
	awaitFault(t, s, waiting.ID, "an event of kind 99")

	// With the kind put back, this node stands in for the newer one.
	var length int
	require.NoError(t, db.QueryRow(`SELECT max(last_seq) FROM journal WHERE run_id = ?`, waiting.ID).Scan(&length))
	require.Len(t, before, length)
	undo()
	requireResult(t, "7", s.Result(waiting.ID))
}
