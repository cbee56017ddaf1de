package tests

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestWorkflowCodeCannotReachTheWorld(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)

	require.Contains(t, execute(s.Client, "flow", `await fetch("`+h.URL+`");`).Error.Message, "task")
	require.Contains(t, execute(s.Client, "flow", `setInterval(() => {}, 1);`).Error.Message, "sleep")
	for _, expression := range []string{`import("os")`, `require("fs")`, `process.env`, `std`, `os`} {
		require.Equal(t, "failed", execute(s.Client, "flow", "await "+expression+";").Status, expression)
	}
	require.Zero(t, h.Count())
}

func TestNothingThatARunDoesIsVisibleToAnother(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("flow", `
		let runs = 0;
		export default function () {
			const seen = [++runs, globalThis.left ?? null, [].left ?? null];
			try { globalThis.left = 1; } catch {}
			try { Array.prototype.left = 1; } catch {}
			return seen;
		}`)

	for range 10 {
		requireResult(t, `[1,null,null]`, s.Execute("flow", "null"))
	}
}

func TestDateIsTheTimeOfTheLatestEventInUTCWhateverTheHostsZone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(), harness.Env("TZ=Asia/Tokyo"))
	s.PutTask("flaky", harness.NewHandler(t, harness.Fail("Busy", "later"), harness.Echo).URL, `"retries":1`)
	s.PutWorkflow("flow", script(`
		const before = new Date();
		await tasks.flaky();
		const now = new Date();
		return [before, now, Date.now() - before, now.getHours(), now.getTimezoneOffset(), new Date(2026, 5, 1, 12)];`))

	run := s.Settle(s.StartRun("flow", "null").ID)

	requireResult(t, `["2026-01-01T00:00:00.000Z","2026-01-01T00:01:01.000Z",61000,0,0,"2026-06-01T12:00:00.000Z"]`, run)
	require.Contains(t, s.Timeline(run.ID), "2026-01-01T00:01:01+00:00")
	require.Contains(t, s.Get("/v1/runs/"+run.ID).Body, `"2026-01-01T00:00:00Z"`)
}

func TestTimeAndRandomnessAreTheSameOnReplayInAnotherZone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("TZ=America/New_York"))
	report := harness.NewHandler(t, harness.Hang, harness.Echo)
	s.PutTask("echo", harness.NewHandler(t).URL)
	s.PutTask("report", report.URL)
	s.PutWorkflow("flow", script(`
		const draw = () => [Math.random(), crypto.randomUUID(), Date.now(), new Date().toString()];
		const drawn = draw();
		await tasks.echo(1);
		drawn.push(...draw());
		await tasks.report(drawn);
		return drawn;`))
	run := s.StartRun("flow", "null")
	firstTime := report.Await(1)[0].Body

	s.Restart(harness.Env("TZ=Asia/Tokyo"))

	requireResult(t, firstTime, s.Result(run.ID))
	var drawn, other []json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(firstTime), &drawn))
	require.NoError(t, json.Unmarshal(s.Execute("flow", "null").Result, &other))
	require.Regexp(t, `^"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"$`, string(drawn[1]))
	require.Equal(t, fmt.Sprint(s.Events(run.ID).Of("TaskCompleted")[0].Time.UnixMilli()), string(drawn[6]))
	for i := range 2 {
		require.NotEqual(t, drawn[i], drawn[i+4], "each draw is new")
		require.NotEqual(t, drawn[i], other[i], "each run has its own seed")
	}
}

func TestEvictedScriptsReplayToTheSameResult(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--script-cache", "1"))
	h := harness.NewHandler(t)
	s.PutTask("echo", h.URL)

	run := execute(s.Client, "flow", `
		let same = 0;
		for (let i = 0; i < 20; i++) {
			const drawn = [Math.random(), Date.now()].join();
			console.log("turn-" + i + "-done");
			if (drawn === (await tasks.echo(drawn))) same++;
		}
		return same;`)

	requireResult(t, "20", run)
	require.Equal(t, 20, h.Count())
	s.Stop()
	require.Len(t, s.LogLines("turn-", "-done"), 20)
}

func TestAReplayThatDivergesPausesItsRunAndSendsNothingNew(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	recorded, other := harness.NewHandler(t, harness.Hang, harness.Echo), harness.NewHandler(t)
	s.PutTask("recorded", recorded.URL)
	s.PutTask("other", other.URL)
	// The memory limit is one of the few things that code can observe and an operator can change.
	s.PutWorkflow("flow", script(`
		let task = "recorded";
		try { new Uint8Array(16e6); } catch { task = "other"; }
		try { await tasks[task](); } catch { await tasks.other(); }`))
	run := s.StartRun("flow", "null")
	recorded.Await(1)

	s.Restart(harness.Flags("--max-script-memory", "8MiB"))

	s.AwaitStatus(run.ID, "paused")
	require.True(t, s.Run(run.ID).Pause.Diverged)
	require.Regexp(t, "NondeterminismError.*recorded:0.*other:0", s.Run(run.ID).Pause.Reason)
	require.Contains(t, s.Get("/metrics").Body, `satay_paused_runs{cause="divergence",workflow="flow"} 1`)

	s.Restart(harness.Flags("--max-script-memory", "64MiB"))
	s.Post("/v1/runs/"+run.ID+"/resume", "").Expect(200)

	require.Equal(t, "completed", s.Result(run.ID).Status)
	require.Equal(t, 2, recorded.Count(), "the outcome that led to the pause was kept")
	require.Zero(t, other.Count())
}

func TestConsoleLogIsWrittenOnceAndRedacted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Hang, harness.Echo)
	s.PutTask("work", h.URL)
	s.PutWorkflow("flow", script(`
		console.log("before-the-call", input);
		await tasks.work(1);
		console.log("after-the-call\nforged-line");`))
	run := s.StartRun("flow", `{"user":"ann","nested":{"password":"`+secret+`"}}`)
	h.Await(1)
	s.AwaitLog("before-the-call")

	s.Restart()
	requireResult(t, "null", s.Result(run.ID))
	fork := s.Fork(run.ID, `"before_task":"work"`)
	s.Stop()

	require.Len(t, s.LogLines("before-the-call"), 1, "neither a replay nor a fork's copied part writes it again")
	require.Len(t, s.LogLines("before-the-call", run.ID, "ann", mask), 1)
	require.Len(t, s.LogLines("after-the-call", "forged-line", run.ID), 1, "a line break in a message stays in its line")
	require.Len(t, s.LogLines("after-the-call", fork.ID), 1)
	require.NotContains(t, s.Log(), secret)
}
