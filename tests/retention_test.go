package tests

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const day = 24 * 3600

// retaining is a service on the manual clock that keeps runs for 30 days.
type retaining struct {
	*harness.Server

	t  *testing.T
	db *sql.DB
}

func startRetaining(t *testing.T) *retaining {
	t.Helper()
	driver, url := "sqlite3", ""
	if harness.OnPostgres() {
		driver, url = "pgx", newDatabase(t)
	}
	s := harness.Start(t, harness.ManualClock(), harness.Database(url), harness.Flags("--retention", "30d"))
	if url == "" {
		url = "file:" + filepath.Join(s.DataDir(), "satay.db") + "?mode=ro"
	}
	db, err := sql.Open(driver, url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return &retaining{s, t, db}
}

func (s *retaining) rows(table string) (n int) {
	s.t.Helper()
	require.NoError(s.t, s.db.QueryRow("SELECT count(*) FROM "+table).Scan(&n))
	return n
}

func (s *retaining) requireRuns(ids ...string) {
	s.t.Helper()
	require.ElementsMatch(s.t, ids, runIDs(s.Runs("")))
}

// requireAllGoes lets the retention pass, and requires that nothing is left of any run.
func (s *retaining) requireAllGoes() {
	s.t.Helper()
	s.Advance(30 * day)
	for table := range strings.FieldsSeq("runs journal labels blob_pieces blob_refs twins work waits inbox receipts") {
		require.Zero(s.t, s.rows(table), table)
	}
}

func TestARunIsDeletedTheRetentionAfterItsEndAndALiveOneNever(t *testing.T) {
	t.Parallel()
	s := startRetaining(t)
	const keyed = `"idempotency_key":"k"`
	s.PutWorkflow("done", script(`return 1;`))
	completed := s.Execute("done", "1", keyed, `"labels":{"team":"a"}`).ID
	failed := execute(s.Client, "fail", `throw new Error("no");`).ID
	live := park(s.Client, "wait", `return ctx.waitForEvent("go");`)
	cancelled := s.StartRun("wait", "null").ID
	s.Post(harness.EventsPath(cancelled), harness.EventBody("unread", "1"), "Idempotency-Key: e").Expect(202)
	s.Advance(day)
	s.Cancel(cancelled)

	s.Advance(29*day - 1)
	s.requireRuns(completed, failed, live, cancelled)
	s.Advance(1)
	s.requireRuns(live, cancelled)

	s.Get("/v1/runs/" + completed + "/events").Problem(http.StatusNotFound)
	s.Post("/v1/runs", harness.StartBody("done", "2", keyed)).Expect(http.StatusCreated)
	s.Advance(1000 * day)
	s.requireRuns(live)
	awaitMetrics(t, s.Server, "satay_runs_expired_total 4")
	s.Send(live, "go", "7")
	requireResult(t, "7", s.Result(live))
	s.requireAllGoes()
}

func TestWithoutARetentionEverythingIsKept(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	run := execute(s.Client, "done", `return 1;`)
	s.Send("", "go", "2")

	s.Advance(36500 * day)

	requireResult(t, "1", s.Run(run.ID))
	requireResult(t, "2", execute(s.Client, "wait", `return ctx.waitForEvent("go");`))
}

func TestAForkAndItsLargeValuesReadWholeAfterItsSourceExpires(t *testing.T) {
	t.Parallel()
	s := startRetaining(t)
	h := harness.NewHandler(t)
	s.PutTask("echo", h.URL)
	s.PutWorkflow("flow", script(`
		const first = await tasks.echo(input);
		const go = await ctx.waitForEvent("go");
		return [first, await tasks.echo(input + "!"), go];`))
	text := strings.Repeat("large ", 50_000)
	source := s.StartRun("flow", harness.Quote(text)).ID
	s.Send(source, "go", "1")
	s.Result(source)
	cut := s.Events(source).Of("TaskCompleted")[0].Seq
	fork := s.StartFork(source, `"fork_point_seq":`+strconv.Itoa(cut), `"reuse_results":true`).ID
	s.AwaitStatus(fork, "waiting")
	journal := s.Events(fork)
	require.Equal(t, 3, s.rows("blob_pieces WHERE number = 0"))

	s.Advance(30 * day)
	s.Restart()

	s.requireRuns(fork)
	require.Equal(t, 2, s.rows("blob_pieces WHERE number = 0"), "only the source's result is the source's alone")
	require.Equal(t, journal, s.Events(fork))
	s.Send(fork, "go", "2")
	requireResult(t, `["`+text+`","`+text+`!",2]`, s.Result(fork))
	require.Equal(t, 2, h.Count())
	s.requireAllGoes()
}

func TestDescendantsStayForAsLongAsTheirParent(t *testing.T) {
	t.Parallel()
	s := startRetaining(t)
	h := harness.NewHandler(t, harness.Fail("Busy", "later"), harness.Echo)
	putCall(s.Client, "pay", h.URL)
	s.PutWorkflow("middle", script(`return ctx.workflows.pay(5);`))
	parent := park(s.Client, "parent", `
		const [paid] = await Promise.allSettled([ctx.workflows.middle(), ctx.sleep(40 * 86400)]);
		if (paid.reason) throw paid.reason;
		return paid.value;`)
	s.AwaitEvents(parent, "ChildWorkflowFailed", 1)
	other := execute(s.Client, "other", `return 1;`).ID
	family := runIDs(s.Runs(""))[1:]
	require.NotContains(t, family, other)

	s.Advance(39 * day)
	s.requireRuns(family...)
	s.Advance(day)
	require.Equal(t, "failed", s.Run(parent).Status)
	s.Advance(29 * day)

	retry := s.Post("/v1/runs/"+parent+"/retry", "").Run().ID
	s.AwaitEvents(retry, "ChildWorkflowCompleted", 1)
	require.Equal(t, h.Requests()[0].Key(), h.Requests()[1].Key())
	s.Cancel(retry)
	s.requireAllGoes()
}

func TestWhatAForkOfAForkHasYetToTakeOverStays(t *testing.T) {
	t.Parallel()
	const wait = `await ctx.waitForEvent("go");`
	for name, body := range map[string]string{
		"a child":     wait + `return ctx.workflows.pay(5);`,
		"a successor": `if (input) return tasks.pay(5);` + wait + `return ctx.continueAsNew(true);`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startRetaining(t)
			h := harness.NewHandler(t, harness.Fail("Busy", "later"), harness.Echo)
			putCall(s.Client, "pay", h.URL)
			source := park(s.Client, "flow", body)
			s.Send(source, "go", "1")
			h.Await(1)
			harness.Until(t, "all have ended", func() bool { return s.rows("runs WHERE finished_at IS NULL") == 0 })
			fork := s.StartFork(source, `"fork_point_seq":1`, `"reuse_keys":true`).ID
			if name == "a child" {
				s.Cancel(fork)
				fork = s.StartFork(fork, `"fork_point_seq":1`, `"reuse_keys":true`).ID
			}

			s.Advance(100 * day)

			s.Send(fork, "go", "1")
			requests := h.Await(2)
			require.Equal(t, requests[0].Key(), requests[1].Key())
			requireResult(t, "5", s.Result(requests[1].RunID()))
			s.Result(fork)
			s.requireAllGoes()
		})
	}
}

func TestAChildsOwnRetriesStayForItsParentsRetry(t *testing.T) {
	t.Parallel()
	s := startRetaining(t)
	busy := harness.Fail("Busy", "later")
	h := harness.NewHandler(t, busy, busy, harness.Echo)
	putCall(s.Client, "pay", h.URL)
	parent := park(s.Client, "parent", `
		const [paid] = await Promise.allSettled([ctx.workflows.pay(5), ctx.waitForEvent("go")]);
		if (paid.reason) throw paid.reason;
		return paid.value;`)
	child := s.Result(s.AwaitChildren(parent, 1)[0]).ID
	requireResult(t, "5", s.Retry(s.Retry(child).ID))

	s.Advance(100 * day)

	s.Send(parent, "go", "1")
	s.Result(parent)
	requireResult(t, "5", s.Retry(parent)) // The retry has the event too.
	require.Equal(t, 3, h.Count(), "the payment that the child's retry made is not made again")
	s.requireAllGoes()
}

func TestALiveChainKeepsItsFirstRunAndLosesThoseBetween(t *testing.T) {
	t.Parallel()
	s := startRetaining(t)
	s.PutWorkflow("account", script(`return input < 100 ? ctx.continueAsNew(input + 1) : ctx.waitForEvent("close");`))
	start := harness.StartBody("account", "0", `"run_id":"account-7"`)
	s.Post("/v1/runs", start).Expect(http.StatusCreated)
	note := func() string {
		return s.Post(harness.EventsPath("account-7"), harness.EventBody("note", "1"), "Idempotency-Key: n").Expect(202).Body
	}
	note()
	s.Advance(0)
	last := s.Runs("status=waiting")[0].ID

	s.Advance(30 * day)

	s.requireRuns("account-7", last)
	s.Post("/v1/runs", start).Expect(http.StatusOK)
	require.Contains(t, note(), `"repeated":true`)
	s.Send("account-7", "close", "1")
	requireResult(t, "1", s.Result(last))
	s.requireAllGoes()
}

func TestOnlyEventsForNoParticularRunExpireUnread(t *testing.T) {
	t.Parallel()
	s := startRetaining(t)
	id := park(s.Client, "flow", `
		await ctx.waitForEvent("go");
		return Promise.all(["mine", "old", "young"].map((type) => ctx.waitForEvent(type, { timeout: 0 })));`)
	send := func(eventType, key string) error {
		return s.TryInto(new(any), "POST", "/v1/events", harness.EventBody(eventType, "2"), "Idempotency-Key: "+key)
	}
	s.Send(id, "mine", "1")
	concurrently(t, 300, func(i int) error { return send("old", strconv.Itoa(i)) })
	s.Advance(1)
	require.NoError(t, send("young", "y"))

	s.Advance(30*day - 1)

	require.Equal(t, []int{2, 1}, []int{s.rows("inbox"), s.rows("receipts")})
	s.Send(id, "go", "1")
	requireResult(t, "[1,null,2]", s.Result(id))
	s.requireAllGoes()
}

func TestRetentionNeedsNoRequestOnTheRealClock(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("child", script(`return 1;`))
	execute(s.Client, "parent", `return ctx.map(ctx.workflows.child, [...Array(70).keys()], { key: (n) => n });`)
	live := park(s.Client, "wait", `return ctx.waitForEvent("go");`)

	s.Restart(harness.Env("SATAY_RETENTION=1s"))

	harness.Until(t, "only the live run is left", func() bool { return len(s.Runs("")) == 1 })
	require.Equal(t, "waiting", s.Run(live).Status)
}

func TestThreeNodesSweepTogetherWhileNewRunsTakeUpTheSameBlob(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 3, harness.ManualClock(), harness.Flags("--retention=1d")).start()
	c.PutWorkflow("echo", script(`return input;`))
	large := harness.Quote(strings.Repeat("large ", 50_000))
	start := func(id string, input harness.Raw) error {
		return c.TryInto(new(any), "POST", "/v1/runs"+harness.Wait, harness.StartBody("echo", input, `"run_id":"`+id+`"`))
	}
	concurrently(t, 200, func(i int) error { return start("small"+strconv.Itoa(i), "1") })
	for round := range 4 {
		id := "large" + strconv.Itoa(round)
		concurrently(t, 4, func(i int) error {
			if i == 3 {
				return start(id, large)
			}
			return c.nodes[i].TryInto(new(any), "POST", "/v1/clock/advance", `{"seconds":1}`)
		})
		c.Advance(day - 5)
		requireResult(t, large, c.Run(id))
		if round > 0 {
			require.Equal(t, []string{id}, runIDs(c.Runs("")))
		}
		c.Advance(2)
	}
	for _, node := range c.nodes {
		require.Empty(t, node.LogLines("could not"))
	}
}
