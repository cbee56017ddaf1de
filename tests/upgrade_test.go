package tests

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func upgrade(c *harness.Client, runID, body string) *harness.Response {
	return c.Post("/v1/runs/"+runID+"/upgrade", body)
}

type checked struct {
	ID                  string `json:"run_id"`
	Verdict, Difference string
	Values              struct {
		Was     json.RawMessage
		WouldBe json.RawMessage `json:"would_be"`
	}
}

func checkCode(c *harness.Client, workflow, body, runID string) []checked {
	var report struct{ Runs []checked }
	c.Post("/v1/workflows/"+workflow+"/check",
		`{"source":`+harness.Quote(script(body))+`,"filter":{"id":"`+runID+`"}}`).Expect(http.StatusOK).Decode(&report)
	return report.Runs
}

func TestAnUpgradeMovesARunOnlyIfItsJournalAgrees(t *testing.T) {
	t.Parallel()
	s := newStage(t, "a", "b")
	s.PutWorkflow("child", script(`return tasks.b(input);`))
	const (
		approval = `await ctx.sleep(30); await ctx.waitForEvent("approved", { timeout: 3600 });`
		napping  = `await tasks.a(1); await ctx.sleep(60); return tasks.a(2);`
	)
	for _, c := range []struct{ name, old, before, new, verdict, names, after, sent string }{
		{
			"another wait", approval, "tick 30; tick 570", strings.Replace(approval, "approved", "accepted", 1),
			"other_calls", "@wait:approved:0", "send approved 1", "",
		},
		{
			"a change after the wait", approval, "tick 30; tick 570", approval + `await tasks.a(1);`,
			"same", "", "tick 3029; is waiting; tick 1; ok", "a 1",
		},
		{
			"a patch on both sides of the present", `await tasks.a(1); await ctx.sleep(60);`, "ok",
			`if (!ctx.patched("x")) await tasks.a(1); await ctx.sleep(60); if (ctx.patched("x")) await tasks.a(1);`,
			"same", "", "tick 60; ok", "a 1",
		},
		{
			"a patch ahead", napping, "ok", `await tasks.a(1); await ctx.sleep(60); await tasks.a(ctx.patched("x") ? 3 : 2);`,
			"same", "", "tick 60; ok", "a 1, a 3",
		},
		{
			"a patch that the old code had", `await tasks.a(ctx.patched("x")); await ctx.sleep(60);`, "ok",
			`await tasks.a(ctx.patched("x")); await ctx.sleep(60); await tasks.b(ctx.patched("x"));`,
			"same", "", "tick 60; ok", "a true, b true",
		},
		{
			"another input", napping, "ok", strings.Replace(napping, "a(1)", "a(9)", 1),
			"other_input", "a:0", "tick 60; ok", "a 1, a 2",
		},
		{
			"another length", napping, "ok", strings.Replace(napping, "60", "9", 1),
			"other_calls", "@timer:0", "tick 60; ok", "a 1, a 2",
		},
		{
			"another key", `await ctx.waitForEvent("e");`, "", `await ctx.waitForEvent("e", { key: 1 });`,
			"other_calls", "@wait:e:0", "send e 1", "",
		},
		{
			"a call beside the open one", `await ctx.sleep(60);`, "", `await Promise.all([ctx.sleep(60), tasks.a()]);`,
			"other_calls", "a:0", "tick 60", "",
		},
		{
			"an earlier end", `await ctx.sleep(60);`, "", `ctx.sleep(60); throw new RangeError();`,
			"other_result", "RangeError", "tick 60", "",
		},
		{
			"the clock and random numbers", `await tasks.a({ n: 1, at: [Date.now(), Math.random()] });`, "tick 5",
			`await tasks.a({ n: 1, at: [Date.now(), Math.random()] }); await tasks.b(2);`, "same", "", "ok", "a 1, b 2",
		},
		{
			"other state, values and labels", `ctx.setState(1); ctx.emit("e", 1); await ctx.sleep(60);`, "",
			`ctx.setLabels({ a: "b" }); ctx.emit("f", 2); await ctx.sleep(60); ctx.setState(2);`, "same", "", "tick 60", "",
		},
		{
			"a handler's later calls", `ctx.onEvent("e", tasks.a); await ctx.sleep(60);`, "send e 1; ok",
			`ctx.onEvent("e", (n) => tasks.a(n > 1 ? 9 : n)); await ctx.sleep(60);`,
			"same", "", "pause; send e 2; resume; ok; tick 60", "a 1, a 9",
		},
		{
			"a handler in place of a wait", `await Promise.race([ctx.waitForEvent("e"), ctx.sleep(60)]);`, "",
			`ctx.onEvent("e", () => 1); await ctx.sleep(60);`, "other_calls", "@wait:e:0", "tick 60", "",
		},
		{
			"an open child", `await ctx.workflows.child(1);`, "", `await tasks.a(await ctx.workflows.child(1));`,
			"same", "", "ok", "a 1, b 1",
		},
		{
			"an outcome kept by a pause", `await tasks.a(1); await tasks.a(100);`, "pause; ok a 1",
			`await tasks.a(1); await tasks.a(2);`, "same", "", "is paused; resume; ok", "a 1, a 2",
		},
		{
			"a wait that the old code had left", `await Promise.race([ctx.waitForEvent("e"), ctx.sleep(1)]);
			await ctx.sleep(60);`, "tick 1", `const e = ctx.waitForEvent("e"); await Promise.race([e, ctx.sleep(1)]);
			await Promise.race([e, ctx.sleep(60)]);`, "same", "", "send e 1", "",
		},
	} {
		t.Log(c.name)
		old := s.PutWorkflow("w", script(c.old)).CodeVersion
		s.begin("w", "null")
		s.play(c.before)
		before := s.Events(s.runID)

		found := checkCode(s.Client, "w", c.new, s.runID)[0]
		version := s.PutWorkflow("w", script(c.new)).CodeVersion
		dry := upgrade(s.Client, s.runID, `{"dry_run":true}`)
		require.Equal(t, before, s.Events(s.runID))
		answer := upgrade(s.Client, s.runID, "")

		require.Equal(t, c.verdict, found.Verdict, found.Difference)
		require.Equal(t, answer.Status, dry.Status)
		if c.verdict == "same" {
			require.Equal(t, version, answer.Expect(http.StatusOK).Run().CodeVersion)
			upgrade(s.Client, s.runID, "").Expect(http.StatusOK)
			require.Equal(t, []string{"WorkflowUpgraded"}, s.Events(s.runID)[len(before):].Types())
		} else {
			problem := answer.Problem(http.StatusConflict)
			require.Equal(t, "IncompatibleCodeError", problem.Code)
			require.Contains(t, problem.Detail, c.names)
			require.Equal(t, before, s.Events(s.runID))
			require.Equal(t, old, s.Run(s.runID).CodeVersion)
		}
		s.play(c.after + "; is completed")
		require.Equal(t, c.sent, s.sent())
		require.Equal(t, "RunEndedError", upgrade(s.Client, s.runID, "").Problem(http.StatusConflict).Code)
	}

	t.Log("a check of a run that has ended shows both values, redacted")
	s.PutWorkflow("w", script(`await tasks.a({ cents: 1, password: "p" }); return 1;`))
	s.begin("w", "null")
	s.play("ok")
	found := checkCode(s.Client, "w", `await tasks.a({ cents: 2, password: "p" });`, s.runID)[0]
	require.Regexp(t, `"cents":1.* .*"cents":2`, string(found.Values.Was)+" "+string(found.Values.WouldBe))
	require.NotContains(t, string(found.Values.Was)+string(found.Values.WouldBe), `"p"`)
	found = checkCode(s.Client, "w", `await tasks.a({ cents: 1, password: "p" }); return 2;`, s.runID)[0]
	require.Equal(t, "other_result 2", found.Verdict+" "+string(found.Values.WouldBe))

	t.Log("a queued run has passed no patch")
	s.PutWorkflow("w", script(`return "old";`))
	s.runID = s.StartRun("w", "null", `"delay":10`).ID
	s.PutWorkflow("w", script(`return [ctx.patched("x"), Date.now()];`))
	require.Equal(t, "queued", upgrade(s.Client, s.runID, "").Expect(http.StatusOK).Run().Status)
	s.Advance(10)
	run := s.Result(s.runID)
	requireResult(t, fmt.Sprintf("[true,%d]", run.FinishedAt.UnixMilli()), run)

	t.Log("a retry keeps the answers of its source, and a fork those that its copy depends on")
	const patched = `await tasks.a(ctx.patched("x")); await tasks.b(ctx.patched("x"));`
	for _, upgraded := range []bool{true, false} {
		s.PutWorkflow("w", script(`await tasks.a(false); await tasks.b(false);`))
		s.begin("w", "null")
		source := s.runID
		if s.PutWorkflow("w", script(patched)); upgraded {
			upgrade(s.Client, source, "").Expect(http.StatusOK)
		}
		s.play(`ok a false; fail b false; is failed; retry {"code_version":"newest"}; open b false; ok; is completed`)
		for cut, want := range map[string]string{"a": "a true, b true", "b": "b false"} {
			s.seen, s.runID = s.handler.Count(), s.StartFork(source, `"before_task":"`+cut+`"`).ID
			s.rest()
			s.play("ok; is completed")
			require.Equal(t, want, s.sent())
		}
	}
}

func TestAnUpgradeThatRacesAnEventACallbackAndAKillLeavesOneJournal(t *testing.T) {
	t.Parallel()
	const (
		runs = 24
		body = `const [a, e] = await Promise.all([tasks.a(input), ctx.waitForEvent("e")]); await ctx.sleep(60);`
	)
	s := newStage(t, "a")
	s.PutWorkflow("w", script(body+`return "old";`))
	for n := range runs {
		s.StartRun("w", fmt.Sprint(n), fmt.Sprintf(`"run_id":"r%d"`, n))
	}
	for n := range runs {
		s.AwaitEvents(fmt.Sprint("r", n), "TaskAttemptAccepted", 1)
	}
	s.PutWorkflow("w", script(body+`return a + e;`))
	var answered atomic.Int64
	sendAll := func(racing *sync.WaitGroup) {
		try := func(path, body string, headers ...string) {
			racing.Go(func() {
				_, _ = s.Try(t.Context(), "POST", path, body, headers...) // What the kill cuts short is sent again.
				answered.Add(1)
			})
		}
		for n, r := range s.handler.Requests() {
			if try(callbackPath(r), `{"result":`+r.Body+`}`); n == 0 {
				try("/v1/upgrades", `{"filter":{"workflow":"w"}}`)
			}
			try("/v1/runs/"+r.RunID()+"/events", harness.EventBody("e", "100"), "Idempotency-Key: k")
		}
	}
	var racing sync.WaitGroup
	sendAll(&racing)
	harness.Until(t, "some requests are answered", func() bool { return answered.Load() > runs/4 })
	s.Kill()
	racing.Wait()
	s.Restart()
	sendAll(&racing)
	racing.Wait()

	for n := range runs {
		s.AwaitEvents(fmt.Sprint("r", n), "TimerCreated", 1)
	}
	s.Advance(60)
	for n := range runs {
		id := fmt.Sprint("r", n)
		requireResult(t, fmt.Sprint(n+100), s.Result(id))
		require.Len(t, s.Events(id).Of("WorkflowUpgraded"), 1)
	}
	require.Equal(t, runs, s.handler.Count())
}

func TestAnyNodeUpgradesAndPausesARunThatAnotherOwns(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t)
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	a.PutTask("slow", h.URL)
	a.PutWorkflow("w", script(`await tasks.slow(1); return "old";`))
	id := a.StartRun("w", "null").ID
	h.Await(1)

	a.PutWorkflow("w", script(`await tasks.slow(2);`))
	upgrade(b.Client, id, "").Problem(http.StatusConflict)
	version := a.PutWorkflow("w", script(`await tasks.slow(1); return "new";`)).CodeVersion
	require.Equal(t, version, upgrade(b.Client, id, "").Expect(http.StatusOK).Run().CodeVersion)
	require.Equal(t, "paused", b.Post("/v1/runs/"+id+"/pause", "").Expect(http.StatusOK).Run().Status)
	gate.Open()
	a.Stop()
	b.Post("/v1/runs/"+id+"/resume", "").Expect(http.StatusOK)

	requireResult(t, `"new"`, b.Result(id))
	require.Equal(t, 1, h.Count())
}

// editAtRandom changes one place of a workflow that an outageWriter wrote. It may or may not be one that a run is past.
func editAtRandom(random *rand.Rand, body string, round int) string {
	edits := [][2]string{
		{"tasks.a(", "tasks.b("}, {"tasks.b(", "tasks.a("}, {"sleep(10)", "sleep(11)"}, {"000 + n", "500 + n"},
		{"tasks.a(", fmt.Sprintf(`tasks[ctx.patched("p%d") ? "b" : "a"](`, round)},
		{"tasks.b(", fmt.Sprintf(`tasks[ctx.patched("p%d") ? "a" : "b"](`, round)},
		{"await ", "await await "}, {"Promise.all(", "Promise.race("},
		{"return [", fmt.Sprintf(`if (ctx.patched("p%d")) await tasks.a(%d); return [`, round, -1-round)},
	}
	for {
		edit := edits[random.IntN(len(edits))]
		places := regexp.MustCompile(regexp.QuoteMeta(edit[0])).FindAllStringIndex(body, -1)
		if len(places) == 0 {
			continue
		}
		at := places[random.IntN(len(places))]
		if !strings.Contains(body[max(0, at[0]-16):at[0]], `"e"`) { // The test must still know the keys of its events.
			return body[:at[0]] + edit[1] + body[at[1]:]
		}
	}
}

// SATAY_TEST_PROGRAMS sets how many workflows are tried.
func TestRandomEditsAreRefusedOrLeaveAJournalThatReplays(t *testing.T) {
	t.Parallel()
	random, s := harness.Random(t), newStage(t, "a", "b", "c")
	s.PutWorkflow("child", script(`return tasks.a(input)`))
	moved, refused := 0, 0
	for range harness.Setting(t, "SATAY_TEST_PROGRAMS", volume(8)+1) {
		w := &outageWriter{random: random}
		first, second := w.promise(1, []int{0}), w.promise(1, []int{0})
		body := "const n = 0;\nreturn [await " + first + ",\nawait " + second + ", await tasks.b(0)];"
		s.PutWorkflow("program", script(body))
		s.begin("program", "null")
		for _, key := range w.events {
			s.Send(s.runID, "e", key, `"key":"`+key+`"`)
		}
		history, paused := body, false
		for round := 0; s.Settle(s.runID).FinishedAt.IsZero(); round++ {
			require.Less(t, round, 2000, "the run never ends: %s", history)
			switch open, luck := s.unanswered(), random.IntN(10); {
			case luck < 2:
				edited, before := editAtRandom(random, body, round), s.Events(s.runID)
				s.PutWorkflow("program", script(edited))
				if answer := upgrade(s.Client, s.runID, ""); answer.Status == http.StatusOK {
					body, history, moved = edited, history+"\n\n"+edited, moved+1
				} else {
					require.Equal(t, "IncompatibleCodeError", answer.Problem(http.StatusConflict).Code)
					require.Equal(t, before, s.Events(s.runID))
					refused++
				}
			case luck == 2 || paused && luck == 3:
				paused = !paused
				s.play(map[bool]string{true: "pause", false: "resume"}[paused])
			case len(open) == 0 || luck == 4:
				s.Advance(6)
			default:
				r := open[random.IntN(len(open))]
				s.answered[callbackPath(r)] = true
				// A call that has lost a race may be over.
				s.Post(callbackPath(r), `{"result":`+r.Body+`}`).Expect(http.StatusOK, http.StatusConflict)
			}
			require.False(t, s.Run(s.runID).Pause.Diverged, history)
		}
		require.Equal(t, "completed", s.Run(s.runID).Status, "%s\n%s", s.outcome(), history)
		keys := map[string]bool{}
		for _, r := range s.requests() {
			require.False(t, keys[r.Key()], "%s was sent twice: %s", callName(r), history)
			keys[r.Key()] = true
		}
		require.Equal(t, "same", checkCode(s.Client, "program", body, s.runID)[0].Verdict, history)

		// A fork from any event replays, and so does the retry of that.
		events := s.Events(s.runID)
		last := slices.IndexFunc(events.Types(), func(name string) bool { return name == "TaskScheduled" })
		last += random.IntN(len(events) - 3 - last)
		s.PutWorkflow("program", script(body))
		fork := s.Post("/v1/runs/"+s.runID+"/fork", fmt.Sprintf(`{"fork_point_seq":%d}`, last))
		if fork.Status != http.StatusCreated {
			require.Equal(t, "InvalidCutError", fork.Problem(http.StatusUnprocessableEntity).Code, history)
			continue
		}
		s.Cancel(fork.Run().ID)
		retry := s.Post("/v1/runs/"+fork.Run().ID+"/retry", `{"force":true}`).Expect(http.StatusCreated).Run()
		require.Contains(t, []string{"running", "waiting"}, s.Settle(retry.ID).Status, history)
		s.Cancel(retry.ID)
		harness.Until(t, "the children have ended", func() bool { return len(s.Runs("status=running&status=waiting")) == 0 })
	}
	t.Logf("%d upgrades were made, and %d refused", moved, refused)
}
