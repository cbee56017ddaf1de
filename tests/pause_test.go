package tests

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAPausedRunStartsNothingAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := newStage(t, "a", "b")
	s.PutWorkflow("child", script(`return tasks.b(input);`))
	for _, c := range []struct{ name, body, moves, sent string }{
		{"a callback", `await tasks.a(1); await tasks.a(2);`, "pause; ok a 1; open; is paused; resume; ok", "a 1, a 2"},
		{"a timer", `await ctx.sleep(9); await tasks.a(1);`, "pause; tick 99; open; resume; ok", "a 1"},
		{"a timer that is not due", `await ctx.sleep(9);`, "pause; pause; resume; resume; tick 8; is waiting; tick 1", ""},
		{
			"an event that beats its timeout", `await tasks.a(await ctx.waitForEvent("e", { timeout: 9 }));`,
			"pause; send e 7; tick 99; open; resume; ok", "a 7",
		},
		{"a child", `await tasks.a(await ctx.workflows.child(1));`, "pause; ok b 1; open; resume; ok", "a 1, b 1"},
		{
			"a callback's timeout", `await tasks.a(1).catch(() => tasks.b(2));`,
			"pause; tick 31536001; is paused; resume; ok b 2", "a 1, b 2",
		},
		{
			"more outcomes than the scheduler offers at once, which all beat a timer",
			`const all = Promise.all(Array.from({ length: 36 }, () => tasks.a(1)));
			await tasks.b(await Promise.race([all.then(() => 1), ctx.sleep(9).then(() => 0)]));`,
			"pause; ok; tick 99; resume; ok", strings.Repeat("a 1, ", 36) + "b 1",
		},
		{
			"a graceful cancel",
			`try { await tasks.a(1); await tasks.a(2); } finally { await tasks.b(3, { shield: true }); }`,
			"pause; ok a 1; cancel; open; is paused; resume; ok", "a 1, b 3",
		},
		{"a plain cancel", `await tasks.a(1); await tasks.a(2);`, "pause; ok a 1; kill", "a 1"},
		{"a retry of that", `await tasks.a(1); await ctx.sleep(9);`, "ok; pause; kill; retry; is waiting; tick 9", ""},
	} {
		t.Log(c.name)
		s.PutWorkflow("w", script(c.body))
		s.begin("w", "null")
		s.play(c.moves)
		run := s.Run(s.runID)
		require.Equal(t, strings.Contains(c.name, "cancel"), run.Status == "cancelled", s.outcome())
		require.False(t, run.FinishedAt.IsZero())
		require.Equal(t, c.sent, s.sent())
		require.Equal(t, "RunEndedError", s.Post("/v1/runs/"+s.runID+"/pause", "").Problem(http.StatusConflict).Code)
	}
}

type changeReport struct {
	Matched, Changed, Unchanged, Refused int
	More                                 bool
}

func TestPausedRunsHoldUpNoOthers(t *testing.T) {
	t.Parallel()
	s, gate := harness.Start(t, harness.ManualClock()), harness.NewGate()
	do := func(verb string, ids ...string) {
		for _, id := range ids {
			s.Post("/v1/runs/"+id+"/"+verb, "").Expect(http.StatusOK)
		}
	}
	start := func(workflow string, ids ...string) {
		for _, id := range ids {
			s.StartRun(workflow, harness.Quote(id), `"run_id":"`+id+`"`)
		}
	}

	t.Log("an outcome frees its slot and outlives a kill, and a queued call lets others by")
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	s.PutTask("one", h.URL, `"concurrency":1`)
	s.PutWorkflow("call", script(`return tasks.one(input);`))
	start("call", "sent", "behind", "last")
	h.Await(1)
	do("pause", "sent", "behind")
	gate.Open()
	requireResult(t, `"last"`, s.Result("last"))
	s.Restart()
	s.Advance(1)
	require.Equal(t, 2, h.Count())
	do("resume", "sent", "behind")
	requireResult(t, `"sent"`, s.Result("sent"))
	requireResult(t, `"behind"`, s.Result("behind"))
	require.Equal(t, 3, h.Count())

	t.Log("an attempt that a kill loses frees its slot too")
	lost := harness.NewHandler(t, harness.Hang, harness.Echo)
	s.PutTask("one", lost.URL, `"concurrency":1`)
	start("call", "lost", "next")
	lost.Await(1)
	do("pause", "lost")
	s.Restart()
	requireResult(t, `"next"`, s.Result("next"))
	require.Equal(t, 2, lost.Count())
	do("resume", "lost")
	requireResult(t, `"lost"`, s.Result("lost"))

	t.Log("a run that has begun keeps its slot, a queued one takes none, and an event for any run passes them by")
	s.PutWorkflow("wait", script(`return ctx.waitForEvent("e");`), `"concurrency":2`)
	start("wait", "w1", "w2", "w3", "w4")
	do("pause", "w1", "w3")
	send := func(payload string) {
		s.Post("/v1/events", harness.EventBody("e", payload)).Expect(http.StatusAccepted)
	}
	send("1")
	requireResult(t, "1", s.Result("w2"))
	s.AwaitStatus("w4", "waiting")
	do("resume", "w3")
	s.Advance(1)
	require.Equal(t, "queued", s.Run("w3").Status)
	do("pause", "w3", "w4")
	send("2")
	do("resume", "w1")
	requireResult(t, "2", s.Result("w1"))

	t.Log("no start is merged into a paused run, and a parent waits for a paused child")
	s.PutWorkflow("batch", script(`return input;`), `"batch":{"size":2,"period":60}`)
	start("batch", "b1")
	do("pause", "b1")
	start("batch", "b2")
	s.Advance(60)
	requireResult(t, `["b2"]`, s.Result("b2"))
	require.Equal(t, "paused", s.Run("b1").Status)
	do("resume", "b1")
	requireResult(t, `["b1"]`, s.Result("b1"))
	s.PutWorkflow("parent", script(`return ctx.workflows.wait();`))
	start("parent", "p")
	child := s.AwaitChildren("p", 1)[0]
	do("pause", child)
	s.AwaitStatus("p", "waiting")

	t.Log("filters and bulk requests")
	ids := func(query string) []string { return collect(s.Runs(query), func(r harness.Run) string { return r.ID }) }
	require.Equal(t, []string{child, "p", "w4", "w3"}, ids("status=paused&status=waiting&status=paused&limit=1"))
	require.Equal(t, []string{"p"}, ids("status=waiting"))
	require.Equal(t, []string{child}, ids("parent_run_id=p"))
	require.Equal(t, []string{"behind"}, ids("id=hind"))
	require.Equal(t, []string{"lost", "last"}, ids("id=l&code_version="+s.Run("lost").CodeVersion))
	bulk := func(route, body string) (report changeReport) {
		s.Post("/v1/"+route, body).Expect(http.StatusOK).Decode(&report)
		return report
	}
	require.Equal(t, changeReport{Matched: 3, Changed: 3}, bulk("resumptions", `{"filter":{"workflow":"wait"}}`))
	require.Equal(t, changeReport{Matched: 4, Changed: 1, Unchanged: 2, Refused: 1},
		bulk("cancellations", `{"run_ids":["w1","w2","w3","none"],"dry_run":true}`))
	require.Equal(t, changeReport{Matched: 2, Changed: 2, More: true},
		bulk("pauses", `{"filter":{"workflow":"wait"},"limit":2}`))
	require.Equal(t, changeReport{Matched: 1, Changed: 1}, bulk("pauses", `{"filter":{"workflow":"wait"},"limit":2}`))
	require.Equal(t, changeReport{Matched: 3, Changed: 3}, bulk("cancellations", `{"filter":{"workflow":"wait"}}`))
	require.Equal(t, "failed", s.Result("p").Status)

	t.Log("an id stands for its run's retry too")
	retry := s.Post("/v1/runs/w3/retry", "").Expect(http.StatusCreated).Run().ID
	require.Zero(t, bulk("cancellations", `{"filter":{"id":"w3","status":"cancelled"}}`).Changed)
	for _, c := range [][2]string{{"pauses", "paused"}, {"resumptions", "waiting"}, {"cancellations", "cancelled"}} {
		require.Equal(t, changeReport{Matched: 1, Changed: 1}, bulk(c[0], `{"run_ids":["w3"]}`))
		s.AwaitStatus(retry, c[1])
	}
	s.Post("/v1/pauses", `{"filter":{}}`).Problem(http.StatusUnprocessableEntity)
}

func TestAPausedCallThatHasCalledBackDoesNotRetakeItsSlotByAHeartbeat(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, harness.ManualClock()), harness.NewHandler(t, accept)
	putCall(s.Client, "long", h.URL, callbackMode, `"concurrency":1`, `"timeout":100`, `"heartbeat_timeout":40`)
	paused := s.StartRun("long", "1").ID
	s.AwaitEvents(paused, "TaskAttemptAccepted", 1)
	url := callbackPath(h.Requests()[0])
	s.Post("/v1/runs/"+paused+"/pause", "").Expect(http.StatusOK)
	s.Post(url, `{"result":7}`).Expect(http.StatusOK)
	s.Advance(1)
	s.Post(url+"/heartbeat", "").Expect(http.StatusOK)
	s.Advance(1)

	s.AwaitEvents(s.StartRun("long", "2").ID, "TaskAttemptAccepted", 1)

	s.Post("/v1/runs/"+paused+"/resume", "").Expect(http.StatusOK)
	requireResult(t, "7", s.Result(paused))
}
