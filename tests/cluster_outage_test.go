package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

func requireAway(t *testing.T, responses ...*harness.Response) {
	t.Helper()
	for _, response := range responses {
		response.Problem(http.StatusServiceUnavailable)
		require.NotEmpty(t, response.Header.Get("Retry-After"), "%s", response)
	}
}

// untilServed repeats a request for as long as it is answered with 503.
func untilServed(t *testing.T, request func() *harness.Response) (response *harness.Response) {
	t.Helper()
	harness.Until(t, "the request is served", func() bool {
		response = request()
		return response.Status != http.StatusServiceUnavailable
	})
	return response
}

// Under longLease, an answer that waited for the lease would come too late for the client.
func TestWhileTheDatabaseIsAwayRequestsAreRefusedAndOutcomesAreKept(t *testing.T) {
	clusterTest(t)
	s, link := startLinked(t)
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(s.Client, "work", h.URL, `"retries":0`)
	run := s.StartRun("work", "1")
	h.Await(1)

	link.Down()
	gate.Open()

	s.AwaitLog("a step could not be stored", run.ID)
	path := "/v1/runs/" + run.ID
	requireAway(t,
		s.Get("/readyz"), s.Post("/v1/runs", harness.StartBody("work", "2")), s.Get("/v1/runs"), s.Get(path),
		s.Get(path+"/result"+harness.Wait), s.Get(path+"/events/stream"), s.Post(path+"/cancel", ""),
		s.Post(path+"/events", harness.EventBody("go", "1")), s.Post(path+"/fork", ""), s.Delete(path),
		s.Put("/v1/tasks/other", `{"url":"`+h.URL+`"}`), s.Get("/v1/workflows/work"))
	s.Get("/healthz").Expect(http.StatusOK)

	link.Up()

	s.AwaitReadiness(true)
	requireResult(t, "1", s.Result(run.ID))
	require.Equal(t, 1, h.Count())
	require.Len(t, s.Runs(""), 1)
	require.NotContains(t, s.Log(), pgtest.Password)
}

func TestWhileTheDatabaseIsSilentRequestsAreRefusedAndAfterwardsRunsGoOn(t *testing.T) {
	clusterTest(t)
	s, link := startLinked(t, harness.Lease(shortLease))
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(s.Client, "work", h.URL, `"retries":0`)
	run := s.StartRun("work", "1")
	h.Await(1)

	link.Silence()
	gate.Open()

	requireAway(t, s.Post("/v1/runs", harness.StartBody("work", "2")), s.Get("/readyz"), s.Get("/v1/runs"))
	link.Up()
	requireResult(t, "1", untilServed(t, func() *harness.Response {
		return s.Get("/v1/runs/" + run.ID + "/result" + harness.Wait)
	}).Run())
}

// Under longLease, a probe that waited for the lease would come too late for the client.
func TestWhileTheDatabaseIsSilentTheProbeAndTheMetricsAnswer(t *testing.T) {
	clusterTest(t)
	s, link := startLinked(t)
	s.AwaitReadiness(true)

	link.Silence()

	requireAway(t, s.Get("/readyz"))
	require.Contains(t, s.Get("/metrics").Body, "\nsatay_store_up 0\n")
}

// That is what a failover leaves behind, or a firewall that has forgotten its connections.
func TestANodeWhoseConnectionsAllFallSilentMakesNewOnes(t *testing.T) {
	clusterTest(t)
	s, link := startLinked(t, harness.Lease(shortLease))
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(s.Client, "work", h.URL, `"retries":0`)
	run := s.StartRun("work", "1")
	h.Await(1)
	concurrently(t, 64, func(int) error { return s.TryInto(nil, http.MethodGet, "/v1/runs", "") })

	link.Silence()
	link.Up()
	gate.Open()

	requireResult(t, "1", untilServed(t, func() *harness.Response {
		return s.Get("/v1/runs/" + run.ID + "/result?wait=15")
	}).Run())
}

func TestANodeGivesUpOnOneConnectionThatFallsSilentInACommit(t *testing.T) {
	if harness.Setting(t, "SATAY_TEST_FAULTS", 0) == 0 {
		t.Skip("it waits for half a minute, so it is part of the long round: make faults")
	}
	clusterTest(t)
	s, link := startLinked(t, harness.Lease(shortLease))
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(s.Client, "work", h.URL, `"retries":0`)
	run := s.StartRun("work", `"the result"`)
	h.Await(1)

	silenced := link.SilenceAt("the result")
	gate.Open()
	silenced()

	requireResult(t, `"the result"`, s.Result(run.ID))
	require.Equal(t, 1, h.Count())
}

func TestReadsSurviveTheLossOfIdleConnections(t *testing.T) {
	clusterTest(t)
	s, link := startLinked(t)
	list := func(int) error { return s.TryInto(nil, http.MethodGet, "/v1/runs", "") }
	concurrently(t, 64, list)

	link.Cut()

	concurrently(t, 64, list)
}

func TestAStartWhoseCommitIsInDoubtRunsOnceWhenItIsSentAgain(t *testing.T) {
	clusterTest(t)
	s, link := startLinked(t)
	h := harness.NewHandler(t)
	putCall(s.Client, "work", h.URL, `"retries":0`)
	requireResult(t, "0", s.Execute("work", "0"))

	t.Run("the reply is lost", func(t *testing.T) {
		s, start := s.In(t), harness.StartBody("work", "1", `"run_id":"lost"`)
		link.LoseCommitReply()

		requireAway(t, s.Post("/v1/runs", start))

		requireResult(t, "1", s.Post("/v1/runs"+harness.Wait, start).Expect(http.StatusOK).Run())
	})
	t.Run("the commit arrives after the node has looked for it", func(t *testing.T) {
		s, start := s.In(t), harness.StartBody("work", "2", `"run_id":"late"`)
		_, deliver := link.DeliverLate(stepMessage)

		requireAway(t, s.Post("/v1/runs", start))
		requireResult(t, "3", s.Execute("work", "3"))
		deliver()

		requireResult(t, "2", s.Post("/v1/runs?wait=15", start).Run())
	})
	require.ElementsMatch(t, []string{"0", "1", "2", "3"}, bodies(h))
}

func TestPollingWakesARunWhoseNodeHearsNoNotifications(t *testing.T) {
	clusterTest(t)
	a, b, c := startPair(t)
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo), harness.Echo)
	a.PutTask("work", h.URL, `"timeout":600`)
	// The open request keeps the run with its owner, so the node that takes the event cannot deliver it.
	a.PutWorkflow("flow", script(`
		const [, got] = await Promise.all([tasks.work(0), ctx.waitForEvent("go").then((n) => tasks.work(n))]);
		return got;`))
	run := a.StartRun("flow", "null")
	h.Await(1)
	stream := b.Stream(run.ID)
	stream.Through("EventWaitStarted")
	const listeners = `FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'`
	harness.Until(t, "both nodes listen", func() bool {
		return len(pgtest.Column[int](t, c.url, `SELECT pid `+listeners)) == 2
	})

	// Each node loses its listening connection, and the one with which it tries again stays silent.
	silenced := collect(c.links, func(link *harness.Link) func() { return link.SilenceAt("LISTEN") })
	require.NoError(t, pgtest.Exec(c.url, `SELECT pg_terminate_backend(pid) `+listeners))
	for _, await := range silenced {
		await()
	}
	b.Send(run.ID, "go", "7")

	require.Equal(t, "7", h.Await(2)[1].Body)
	stream.Through("TaskCompleted")
	gate.Open()
	requireResult(t, "7", b.Result(run.ID))
}
