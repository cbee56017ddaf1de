package tests

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAnotherNodeWaitsForARunAndStreamsIt(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t)
	gate := harness.NewGate()
	putCall(a.Client, "work", harness.NewHandler(t, gate.Then(harness.Echo)).URL)
	run := a.StartRun("work", "1")
	stream := b.Stream(run.ID)
	streamed := stream.Through("TaskAttemptStarted")
	b.Get("/v1/runs/" + run.ID + "/result?wait=0.05").Expect(http.StatusAccepted)

	gate.Open()

	requireResult(t, "1", b.Result(run.ID))
	require.Equal(t, a.Events(run.ID), append(streamed, stream.Rest()...))
}

func TestAnotherNodeCancelsARunAndItsChildren(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t)
	var open sync.WaitGroup
	open.Add(2)
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) { harness.Hang(w, r); open.Done() })
	putCall(a.Client, "work", h.URL, `"timeout":600`)
	a.PutWorkflow("flow", script(`await Promise.all([tasks.work(1), ctx.workflows.work(2)]);`))
	run := a.StartRun("flow", "null")
	h.Await(2)

	require.Equal(t, "cancelled", b.Cancel(run.ID).Status)

	require.Equal(t, "cancelled", b.Result(b.AwaitChildren(run.ID, 1)[0]).Status)
	open.Wait() // Both requests are hung up on.
	require.Equal(t, 2, h.Count())
}

func TestEventsByTypeAndKeyAreEachTakenOnceByWaitersOnSeveralNodes(t *testing.T) {
	clusterTest(t)
	const waiters = 30
	c := newCluster(t, newDatabase(t), 3).start()
	c.PutTask("hold", harness.NewHandler(t, harness.Hang).URL, `"timeout":600`)
	// The open request of every other run keeps it on the node that started it.
	c.PutWorkflow("flow", script(`
		if (input % 2) await Promise.race([tasks.hold(), null]);
		return [await ctx.waitForEvent("job", { key: "k" }), await ctx.waitForEvent("own")];`))

	// The starts race with the sends, and each event is sent twice under its key.
	concurrently(t, 3*waiters, func(i int) error {
		n := strconv.Itoa(i / 3)
		if i%3 == 0 {
			return c.TryInto(nil, http.MethodPost, "/v1/runs", harness.StartBody("flow", n, `"run_id":"r`+n+`"`))
		}
		return c.TryInto(nil, http.MethodPost, "/v1/events", harness.EventBody("job", n, `"key":"k"`), "Idempotency-Key: "+n)
	})

	taken := map[string]bool{}
	for i := range waiters {
		runID := fmt.Sprint("r", i)
		c.Send(runID, "own", strconv.Itoa(i))
		run := c.Result(runID)
		job := string(c.Events(runID).Of("ExternalEventReceived")[0].Payload.Event)
		requireResult(t, fmt.Sprintf("[%s,%d]", job, i), run)
		taken[job] = true
	}
	require.Len(t, taken, waiters)
	requireResult(t, "null", execute(c.Client, "rest", `return ctx.waitForEvent("job", { key: "k", timeout: 0.01 });`))
}

func TestKeyedRequestsThatRaceAcrossNodesMakeOneRun(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 3).start()
	h := harness.NewHandler(t, harness.Fail("Down", "for now"))
	putCall(c.Client, "work", h.URL)
	race := func(path, body string, headers ...string) (runID string) {
		responses := make([]*harness.Response, 9)
		concurrently(t, len(responses), func(i int) (err error) {
			responses[i], err = c.nodes[i%3].Try(t.Context(), http.MethodPost, path+harness.Wait, body, headers...)
			return err
		})
		created := 0
		for _, response := range responses {
			requireFailure(t, "Down", response.Run())
			require.Equal(t, responses[0].Run().ID, response.Run().ID)
			if response.Status == http.StatusCreated {
				created++
			}
		}
		require.Equal(t, 1, created, path)
		return responses[0].Run().ID
	}

	const rounds = 3
	for round := range rounds {
		key := fmt.Sprint("Idempotency-Key: k", round)
		keyed := race("/v1/runs", harness.StartBody("work", "1"), key)
		named := race("/v1/runs", harness.StartBody("work", "1", fmt.Sprintf(`"run_id":"r%d"`, round)))
		race("/v1/runs/"+keyed+"/fork", "", key)
		retry := race("/v1/runs/"+named+"/retry", "")
		require.Equal(t, retry, c.Run(named).RetriedAs)
		c.Post("/v1/runs", harness.StartBody("work", "2"), key).Problem(http.StatusUnprocessableEntity)
	}

	require.Len(t, c.Runs(""), 4*rounds)
	require.Equal(t, 4*rounds, h.Count())
}

// Each change is used at once, and there are several rounds, so a node that only learnt of it by polling would fail.
func TestADefinitionChangedOnOneNodeHoldsAtOnceOnAnother(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t)

	for round := range 5 {
		n := strconv.Itoa(round)
		name := "flow" + n
		a.PutWorkflow(name, script(`return "new";`))
		requireResult(t, `"new"`, b.Execute(name, "null"))

		a.PutTask("task"+n, harness.NewHandler(t, harness.OK(n)).URL)
		version := a.PutWorkflow(name, script(`return ctx.workflows.child`+n+`();`))
		a.PutSteps("child"+n, "task"+n)
		run := b.Execute(name, "null")
		requireResult(t, n, run)
		require.Equal(t, version.CodeVersion, run.CodeVersion)

		a.Delete("/v1/tasks/" + "task" + n).Expect(http.StatusNoContent)
		requireFailure(t, "UnknownTaskError", b.Execute("child"+n, "null"))

		a.Delete("/v1/workflows/" + name).Expect(http.StatusNoContent)
		b.Post("/v1/runs", harness.StartBody(name, "null")).Problem(http.StatusNotFound)

		a.PutSteps(name, "task"+n)
		b.Get("/v1/workflows/" + name).Expect(http.StatusOK)
	}
}

func TestAForkOnAnotherNodeIsJudgedByTheNewestVersion(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t)
	h := harness.NewHandler(t)
	a.PutTask("first", h.URL)
	a.PutTask("second", h.URL)
	a.PutSteps("flow", "first", "second")
	source := a.Execute("flow", "1")

	for round := range 5 {
		a.PutSteps("flow", "second", "first")
		b.Get("/v1/workflows/flow").Expect(http.StatusOK)
		a.PutWorkflow("flow", script(fmt.Sprintf(`await tasks.first(input); return tasks.second(%d);`, round)))

		requireResult(t, strconv.Itoa(round), b.Fork(source.ID, `"before_task":"second"`))
	}
}

func TestAURLHealedOnOneNodeIsUsedByTheOwnersNextAttempt(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t)
	gate := harness.NewGate()
	broken, healed := harness.NewHandler(t, gate.Then(harness.Fail("Gone", "moved"))), harness.NewHandler(t)
	putCall(a.Client, "work", broken.URL, `"retries":1`, quickBackoff)
	run := a.StartRun("work", "1")
	broken.Await(1)

	b.PutTask("work", healed.URL, `"retries":1`, quickBackoff)
	gate.Open()

	requireResult(t, "1", b.Result(run.ID))
	require.Equal(t, []int{2}, attemptsOf(healed.Requests()))
}

func TestNodesShareTheManualClock(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t, harness.ManualClock())
	busy := harness.Fail("Busy", "later")
	h := harness.NewHandler(t, busy, busy, harness.Echo)
	putCall(a.Client, "flaky", h.URL, `"retries":2`)
	a.PutTask("hold", harness.NewHandler(t, harness.Hang).URL, `"timeout":600`)
	a.PutWorkflow("nap", script(`await Promise.race([tasks.hold(), ctx.sleep(60)]); return new Date().toISOString();`))
	nap := a.StartRun("nap", "null")

	b.Advance(59)
	require.Equal(t, "running", b.Run(nap.ID).Status)
	require.Equal(t, b.Get("/v1/clock").Body, a.Get("/v1/clock").Body)
	b.Advance(1)
	requireResult(t, `"2026-01-01T00:01:00.000Z"`, b.Run(nap.ID))

	requireResult(t, "1", b.Settle(a.StartRun("flaky", "1").ID))
	require.Equal(t, []int{1, 2, 3}, attemptsOf(h.Requests()))
	// The nodes have the same seed, and must not make the same ids from it.
	require.NotEqual(t, a.Execute("flaky", "2").ID, b.Execute("flaky", "2").ID)
}
