package tests

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

const callbackMode = `"mode":"callback"`

// steadyLease keeps a stall of the test machine from looking like an outage.
var steadyLease = harness.Lease(longLease)

func accept(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }

// callbackPath is a request's callback URL without the address, which a restart changes.
func callbackPath(r harness.Request) string {
	return "/v1/callbacks/" + path.Base(r.Header.Get("Satay-Callback-Url"))
}

func TestACallbackOutlivesAKillAndAStopWithNoSecondRequest(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t, accept)
	putCall(s.Client, "long", h.URL, callbackMode, `"timeout":3600`)
	id := s.StartRun("long", "null").ID
	s.AwaitEvents(id, "TaskAttemptAccepted", 1)
	url := callbackPath(h.Requests()[0])
	require.Equal(t, s.URL()+url, h.Requests()[0].Header.Get("Satay-Callback-Url"))

	s.Restart()
	s.WithToken("").Post(url+"/heartbeat", "").Expect(http.StatusOK)
	s.Stop()
	s.Restart()
	s.WithToken("").Post(url, `{"result":7}`).Expect(http.StatusOK)

	requireResult(t, "7", s.Result(id))
	require.Equal(t, 1, h.Count())
	require.Empty(t, s.Events(id).Of("WorkflowResumed"))
}

func TestACallbackCompletesThroughAnotherNodeWhileTheSenderIsDead(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 2, harness.Flags("--public-url", "https://satay.example/base/"))
	a, b, h := c.nodes[0], c.nodes[1], harness.NewHandler(t, accept)
	a.Restart()
	putCall(a.Client, "long", h.URL, callbackMode, `"timeout":3600`)
	id := a.StartRun("long", "null").ID
	a.AwaitEvents(id, "TaskAttemptAccepted", 1)
	url := callbackPath(h.Requests()[0])
	require.Equal(t, "https://satay.example/base"+url, h.Requests()[0].Header.Get("Satay-Callback-Url"))

	a.Kill()
	b.Restart()
	b.WithToken("").Post(url, `{"result":7}`).Expect(http.StatusOK)

	requireResult(t, "7", b.Result(id))
	require.Equal(t, 1, h.Count())
	require.Empty(t, b.Events(id).Of("WorkflowResumed"))
}

func TestCallbacksThatRaceThroughTwoNodesAreEachTakenOnce(t *testing.T) {
	clusterTest(t)
	const calls = 20
	a, _, c := startPair(t)
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(accept), accept) // The first request stays open, so one node keeps the run.
	a.PutTask("long", h.URL, callbackMode, `"timeout":3600`)
	a.PutWorkflow("all", script(`return Promise.all(input.map((n) => tasks.long(n)));`))
	id := a.StartRun("all", numbers(calls)).ID
	requests := h.Await(calls)

	statuses := make([]int, 2*calls)
	concurrently(t, 2*calls, func(i int) error {
		body := fmt.Sprintf(`{"result":%d}`, i)
		response, err := c.nodes[i%2].Try(t.Context(), http.MethodPost, callbackPath(requests[i/2]), body)
		if err == nil {
			statuses[i] = response.Status
		}
		return err
	})

	require.Equal(t, "completed", c.Result(id).Status)
	outputs := map[string]string{}
	for _, event := range c.Events(id).Of("TaskCompleted") {
		outputs[event.Identity()] = string(event.Payload.Output)
	}
	for i, status := range statuses {
		want := http.StatusConflict
		if outputs[requests[i/2].Identity()] == fmt.Sprint(i) {
			want = http.StatusOK
		}
		require.Equal(t, want, status, "callback %d", i)
	}
	require.Equal(t, calls, h.Count())
}

func TestHeartbeatsPutOffTheirOwnTimeoutThroughARestartButNotTheTasks(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, harness.ManualClock(), steadyLease), harness.NewHandler(t, accept)
	putCall(s.Client, "long", h.URL, callbackMode, `"timeout":100`, `"heartbeat_timeout":40`)
	for _, id := range []string{"beating", "silent"} {
		s.Settle(s.StartRun("long", "null", `"run_id":"`+id+`"`).ID)
	}
	heartbeat := callbackPath(h.Requests()[0]) + "/heartbeat"

	s.Advance(39)
	require.Equal(t, "running", s.Run("silent").Status)
	s.Post(heartbeat, "").Expect(http.StatusOK)
	s.Advance(1)
	requireFailure(t, "TimeoutError", s.Run("silent"), "heartbeat_timeout")
	s.Stop()
	s.Restart()
	s.Advance(38)
	s.Post(heartbeat, "").Expect(http.StatusOK)
	s.Advance(21)
	require.Equal(t, "running", s.Run("beating").Status)
	s.Advance(1)

	requireFailure(t, "TimeoutError", s.Run("beating"), "did not call back")
	s.Post(heartbeat, "").Problem(http.StatusConflict)
	require.Equal(t, 2, h.Count())
}

func TestSilenceWhileTheServiceWasDownIsNotHeldAgainstAHandler(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, harness.ManualClock(), steadyLease), harness.NewHandler(t, accept)
	putCall(s.Client, "long", h.URL, callbackMode, `"timeout":3600`, `"heartbeat_timeout":40`)
	putCall(s.Client, "short", h.URL, callbackMode, `"timeout":50`, `"heartbeat_timeout":40`)
	for _, name := range []string{"long", "short"} {
		s.Settle(s.StartRun(name, "null", `"run_id":"`+name+`"`).ID)
	}
	s.Advance(39)

	s.Restart()

	s.Advance(39)
	require.Len(t, s.Runs("status=running"), 2)
	s.Post(callbackPath(h.Requests()[1])+"/heartbeat", "").Expect(http.StatusOK)
	s.Advance(1)
	requireFailure(t, "TimeoutError", s.Run("long"), "heartbeat_timeout")
	s.Advance(9)
	require.Equal(t, "running", s.Run("short").Status)
	s.Advance(1)
	requireFailure(t, "TimeoutError", s.Run("short"), "did not call back within its timeout of 50s")
}

func TestANodeThatHasJustStartedGivesHandlersTimeToReport(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, harness.ManualClock(), steadyLease), harness.NewHandler(t, accept)
	putCall(s.Client, "long", h.URL, callbackMode, `"timeout":600`)
	for _, id := range []string{"reports", "silent"} {
		s.Settle(s.StartRun("long", "null", `"run_id":"`+id+`"`).ID)
	}
	s.Advance(599)

	s.Restart()

	s.Advance(59)
	s.Post(callbackPath(h.Requests()[0]), `{"result":7}`).Expect(http.StatusOK)
	requireResult(t, "7", s.Result("reports"))
	require.Equal(t, "running", s.Run("silent").Status)
	s.Advance(1)
	requireFailure(t, "TimeoutError", s.Run("silent"), "did not call back")
}

func TestADeletedRunsCallbackURLDoesNotReachANewRunOfItsID(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock()) // The two runs have the same time and seed too.
	old := "/v1/callbacks/" + awaitCallback(t, s.Client, "order-1")
	s.Cancel("order-1")
	s.Delete("/v1/runs/order-1").Expect(http.StatusOK, http.StatusNoContent)
	s.Post(old, `{"result":"old"}`).Problem(http.StatusConflict)
	current := "/v1/callbacks/" + awaitCallback(t, s.Client, "order-1")

	s.Post(old, `{"result":"old"}`).Problem(http.StatusNotFound)
	s.Post(old, `{"error":{"type":"Old"},"attempt":1}`).Problem(http.StatusNotFound)
	s.Post(old+"/heartbeat", "").Problem(http.StatusNotFound)

	s.Post(current, `{"result":"new"}`).Expect(http.StatusOK)
	requireResult(t, `"new"`, s.Result("order-1"))
}

func TestSilenceWhileANodeHadNoLeaseIsNotHeldAgainstAHandler(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 1, harness.ManualClock(), harness.Lease(shortLease)).start()
	s, link, h := c.nodes[0], c.links[0], harness.NewHandler(t, accept)
	putCall(s.Client, "long", h.URL, callbackMode, `"timeout":3600`, `"heartbeat_timeout":40`)
	id := s.Settle(s.StartRun("long", "null").ID).ID
	s.Advance(39)

	link.Down()
	s.Post(callbackPath(h.Requests()[0])+"/heartbeat", "").Problem(http.StatusServiceUnavailable)
	harness.Until(t, "the lease has run out", func() bool {
		return len(pgtest.Column[string](t, c.url, `
			SELECT node_id FROM nodes WHERE expires_at > extract(epoch FROM clock_timestamp()) * 1000000`)) == 0
	})
	link.Up()
	s.AwaitLog("joined again")

	s.Advance(39)
	require.Equal(t, "running", s.Run(id).Status)
	require.Equal(t, 1, h.Count())
	harness.Until(t, "the silence counts", func() bool { s.Advance(40); return s.Run(id).Status != "running" })
	requireFailure(t, "TimeoutError", s.Run(id), "heartbeat_timeout")
}

func TestACallbackBeforeThe202IsAcceptedOnce(t *testing.T) {
	t.Parallel()
	s, gate := harness.Start(t), harness.NewGate()
	h := harness.NewHandler(t, gate.Then(accept))
	s.PutTask("long", h.URL, callbackMode, `"timeout":3600`)
	s.PutWorkflow("early", script(`const got = await tasks.long(); await ctx.waitForEvent("go"); return got;`))
	id := s.StartRun("early", "null").ID
	url := callbackPath(h.Await(1)[0])

	s.Post(url, `{"result":"first"}`).Expect(http.StatusOK)
	gate.Open()
	awaitMetrics(t, s, `satay_attempts_in_flight{task="long"} 0`)
	require.Equal(t, "CallEndedError", s.Post(url, `{"result":"second"}`).Problem(http.StatusConflict).Code)
	s.Send(id, "go", "{}")

	requireResult(t, `"first"`, s.Result(id))
	require.Len(t, s.Events(id).Of("TaskCompleted"), 1)
	require.Empty(t, s.Events(id).Of("TaskAttemptAccepted"))
}

func TestDuringTheSecondAttemptTheFirstsResultCountsAndItsErrorDoesNot(t *testing.T) {
	t.Parallel()
	for name, second := range map[string]http.HandlerFunc{"open": harness.Hang, "accepted": accept} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, h := harness.Start(t, harness.ManualClock()), harness.NewHandler(t, accept, second)
			putCall(s.Client, "long", h.URL, callbackMode, `"timeout":600`, `"retries":1`)
			id := s.Settle(s.StartRun("long", "null").ID).ID
			s.Advance(600)
			s.Advance(1)
			requests := h.Await(2)
			url := callbackPath(requests[0])
			require.Equal(t, url, callbackPath(requests[1]))
			if name == "accepted" {
				s.AwaitEvents(id, "TaskAttemptAccepted", 2)
			}

			s.Post(url, `{"error":{"type":"Late"},"attempt":1}`).Problem(http.StatusConflict)
			s.Post(url, `{"result":"first"}`).Expect(http.StatusOK)
			s.Post(url, `{"result":"second"}`).Problem(http.StatusConflict)

			requireResult(t, `"first"`, s.Result(id))
			require.Len(t, s.Events(id).Of("TaskAttemptFailed"), 1)
		})
	}
}

func TestACallbackAfterTheLastTimeoutOrACancelIs409AndChangesNothing(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, harness.ManualClock()), harness.NewHandler(t, accept)
	putCall(s.Client, "long", h.URL, callbackMode, `"timeout":600`)
	s.PutWorkflow("catches", script(`await tasks.long().catch(() => {}); await ctx.sleep(86400);`))
	for id, workflow := range map[string]string{"failed": "long", "waiting": "catches", "cancelled": "long"} {
		s.Settle(s.StartRun(workflow, "null", `"run_id":"`+id+`"`).ID)
	}
	s.Cancel("cancelled")
	s.Advance(600)

	for _, request := range h.Await(3) {
		id, url := request.RunID(), callbackPath(request)
		before := s.Events(id)
		s.Post(url, `{"result":1}`).Problem(http.StatusConflict)
		s.Post(url, `{"error":{"type":"Late"},"attempt":1}`).Problem(http.StatusConflict)
		require.Equal(t, before, s.Events(id))
		require.Equal(t, id, s.Run(id).Status)
	}
}

func TestACallbackTaskMayAlsoAnswerAtOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putCall(s.Client, "long", harness.NewHandler(t).URL, callbackMode)
	requireResult(t, "7", s.Execute("long", "7"))
}

func TestACallbacksResultSurvivesHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t, accept)
	s.PutTask("long", h.URL, callbackMode, `"timeout":3600`)
	s.PutWorkflow("keyed", script(`await tasks.long(null, { key: "é/?#".repeat(51) });`))
	large := harness.Quote(strings.Repeat("x", 300<<10))
	for sent, kept := range map[harness.Raw]harness.Raw{
		"{\r\n  \"b\": 1.50,\r\n  \"a\": [ 18446744073709551617 ]\r\n}": `{"b":1.50,"a":[18446744073709551617]}`,

		`"<&>\u0000\u00e9` + "\u2028" + `"`: `"<&>\u0000\u00e9` + "\u2028" + `"`,
		`{"a":1,"a":2}`:                     `{"a":1,"a":2}`,
		`"\ud800"`:                          `"\ud800"`,
		nested(200):                         nested(200),
		"[ " + large + " ]":                 "[" + large + "]",
	} {
		id := s.StartRun("keyed", "null", fmt.Sprintf(`"run_id":"%0128d"`, h.Count())).ID
		s.AwaitEvents(id, "TaskAttemptAccepted", 1)

		s.Post(callbackPath(h.Requests()[h.Count()-1]), "\ufeff"+`{"result": `+sent+"}\r\n").Expect(http.StatusOK)

		require.Equal(t, kept, string(s.AwaitEvents(id, "TaskCompleted", 1)[0].Payload.Output))
	}
}

func TestAHandlerThatQuotesItsCallbackURLDoesNotGiveItAway(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		url := r.Header.Get("Satay-Callback-Url")
		harness.Fail("Down", "cannot queue "+url, `Satay-Usage: {"for":"`+url+`"}`)(w, r)
	}, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no job for "+path.Base(r.Header.Get("Satay-Callback-Url")), http.StatusBadGateway)
	})
	putCall(s.Client, "long", h.URL, callbackMode, `"retries":1`, quickBackoff)

	run := s.Execute("long", "null")

	requireFailure(t, "HTTPError", run, "no job for "+mask)
	token := path.Base(callbackPath(h.Requests()[0]))
	require.NotContains(t, s.Get("/v1/runs/"+run.ID+"/events").Body, token)
	s.Stop()
	require.Empty(t, s.LogLines(token))
}

func TestARetryOfTheRunSendsTheSameKeyWithAnotherURL(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t, accept)
	putCall(s.Client, "long", h.URL, callbackMode, `"timeout":3600`)
	id := s.StartRun("long", "null").ID
	s.AwaitEvents(id, "TaskAttemptAccepted", 1)
	s.Cancel(id)

	retry := s.Post("/v1/runs/"+id+"/retry", "").Run().ID

	old, current := h.Await(2)[0], h.Requests()[1]
	require.Equal(t, old.Key(), current.Key())
	s.Post(callbackPath(old)+"/heartbeat", "").Problem(http.StatusConflict)
	s.Post(callbackPath(old), `{"result":1}`).Problem(http.StatusConflict)
	s.Post(callbackPath(current), `{"result":2}`).Expect(http.StatusOK)
	requireResult(t, "2", s.Result(retry))
}
