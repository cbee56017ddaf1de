package studio_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestARunIsStartedAndCancelled(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("first", script(`return 1;`))
	s.PutWorkflow("hold", script(`await ctx.sleep(3600);`))
	b := open(t, s)

	b.click("button", "Start a run")
	b.choose("Workflow", "hold")
	for typed, cause := range map[string]string{`{"a": 1,}`: "not JSON", `{“a”: 1}`: "straight quotes"} {
		b.fill("Input", typed)
		b.submit("Start")
		b.see("dialog [role=alert]", cause)
		require.Equal(t, typed, eval[string](b, `() => document.querySelector("textarea").value`))
	}
	b.fill("Input", "\ufeff{\r\n\t\"a\": 1\r\n}\r\n")
	b.fill("Labels", "team: ops\nurgent")
	b.submit("Start")
	b.see("dialog [role=alert]", "Line 2 of the labels")
	require.Empty(t, s.Runs(""))
	b.fill("Labels", " team : ops \r\n\r\nlink:http://x\r\n")
	b.submit("Start")
	b.seeStatus("waiting")
	b.see(".notice", "Sleeping. It wakes in")
	b.see(".section", "Run input", `"a": 1`)
	runs := s.Runs("workflow=hold&label=team:ops&label=link:http://x")
	require.Len(t, runs, 1)

	b.click(".page-head button", "Cancel")
	b.fill("Reason", "started by mistake")
	b.submit("Cancel the run")
	b.seeStatus("cancelled")
	b.see(".notice", "Cancelled: started by mistake")
	require.Contains(t, s.Timeline(runs[0].ID), "reason=started by mistake")
}

func TestAQueuedRunSaysWhatItWaitsForAndThenShowsTheInputThatItGot(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--clock", "manual"))
	s.PutTask("index", harness.NewHandler(t).URL, `"lane": "{doc}", "paused": true`)
	s.Put("/v1/workflows/reindex", `{"steps": ["index"], "lane": "{doc}", "debounce": {"period": 60}}`).Expect(200, 201)
	s.StartRun("reindex", `{"doc": "menu", "edit": "early"}`)
	s.Post("/v1/runs", `{"workflow": "reindex", "input": {"doc": "menu", "edit": "late"}}`).Expect(200)
	b := open(t, s)

	b.click(".segments a", "queued")
	b.click("a.tag", "lane menu")
	b.click("a.row-link", "reindex")
	b.seeStatus("queued")
	b.see(".facts", "Lane", "menu")
	b.see(".page-head button", "Cancel")
	b.see(".notice", "It waits for the starts in its lane to go quiet")
	b.see(".section", "First start's input", "early")

	s.Advance(60)
	b.seeStatus("running")
	b.see(".section", "Run input", "late")
	b.click(".lane", "index")
	b.see(".panel", "menu", "It waits for its task to be resumed")
}

func TestAForkTakesAnEditedInputAndIsComparedWithItsSource(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	rate := harness.NewHandler(t, harness.OK("1.35"))
	s.PutTask("fetch_rate", rate.URL)
	s.PutTask("convert", harness.NewHandler(t).URL)
	s.PutWorkflow("quote", script(`return tasks.convert({ rate: await tasks.fetch_rate("USD"), amount: input });`))
	source := s.Execute("quote", "100")
	b := open(t, s)

	b.visit("/runs/" + source.ID + "?step=convert:0")
	b.click(".panel button", "Fork from here")
	b.fill("Input", "250")
	b.submit("Fork")
	fork := b.followFork(source.ID)
	b.seeStatus("completed")
	require.Equal(t, `{"rate":1.35,"amount":250}`, string(s.Run(fork).Result))
	require.Equal(t, 1, rate.Count())

	b.click(".page-head a", "Compare")
	b.see(".compared summary", "fetch_rate:0", "reused")
	b.see(".compared summary", "convert:0", "changed")
	b.count(2, ".compared .side-a mark", `"amount": 100`)
	b.count(2, ".compared .side-b mark", `"amount": 250`)
	b.count(4, ".compared mark")
}

func TestAComparisonOfSeveralPagesListsEveryStepAndOpensALateOne(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("sink", harness.NewHandler(t, harness.OK("1")).URL)
	s.PutWorkflow("long", script(`
		for (const value of ["x".repeat(2 << 20), "same", { amount: input }]) await tasks.sink(value);`))
	first, second := s.Execute("long", "100"), s.Execute("long", "250")
	b := open(t, s)

	b.visit("/compare?a=" + first.ID + "&b=" + second.ID)

	b.see(".toolbar .tag", "2 same")
	b.see(".compared summary", "sink:2", "changed")
	b.count(1, ".compared .side-a mark", `"amount": 100`)
	b.count(1, ".compared .side-b mark", `"amount": 250`)
}

func TestARetryAfterCompensationOrOfADeletedChildMustBeForced(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("ship", harness.NewHandler(t, harness.Fail("Lost", "no van"), harness.OK("1")).URL)
	s.PutTask("refund", harness.NewHandler(t).URL)
	s.PutWorkflow("saga", script(`try { return await tasks.ship(1); } catch (e) { await tasks.refund(1); throw e; }`))
	failed := s.Execute("saga", "null")
	s.PutWorkflow("child", script(`throw new Error("no");`))
	s.PutWorkflow("parent", script(`return ctx.workflows.child(1);`))
	parent := s.Execute("parent", "null")
	s.Delete("/v1/runs/" + s.Runs("workflow=child")[0].ID).Expect(204)
	b := open(t, s)
	b.expect("409")
	force := func(id, reason, caution string) {
		b.visit("/runs/" + id)
		b.click(".page-head button", "Retry")
		b.see("dialog [role=alert]", "then force the retry")
		b.see("dialog", reason)
		b.see("dialog [type=submit][aria-disabled=true]")
		require.Empty(t, s.Runs("forked_from="+id))
		b.click("dialog label", "Force the retry", caution)
		b.submit("Retry")
		b.followFork(id)
	}

	force(failed.ID, "keys that they had: ship:0", "still counts as done")
	b.seeStatus("completed")
	force(parent.ID, "has been deleted", "deleted child")
	b.visit("/runs/" + parent.ID)
	b.see(".notice", "has been retried")
}

func TestARetryShowsAHeldCallAndIsNotForcedOntoOtherCode(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	slow := harness.NewHandler(t, harness.Hang)
	s.PutTask("slow", slow.URL, `"timeout":3600`)
	const race = `await Promise.race([tasks.slow(), ctx.sleep(60)]); await ctx.waitForEvent("go");`
	s.PutWorkflow("flow", script(race+`throw new Error("a bug");`))
	id := s.StartRun("flow", "null").ID
	slow.Await(1)
	s.Advance(60)
	s.Send(id, "go", "1")
	s.AwaitStatus(id, "failed")
	mended := s.PutWorkflow("flow", script(race+`await ctx.waitForEvent("more");`))
	b := open(t, s)
	b.expect("409")

	b.visit("/runs/" + id)
	b.click(".page-head button", "Retry")
	b.see("dialog [role=alert]", "only end the same way")
	b.click("dialog label", "Force the retry", "only end the same way")
	b.choose("Workflow version", mended.CodeVersion)
	b.see("dialog button.primary", "Retry")
	b.submit("Retry")
	b.followFork(id)

	b.click(".lane", "slow", "held")
	b.see(".panel", "held", "lost a race")
	require.Equal(t, 1, slow.Count())
}

func TestAnOpenRunShowsARetryThatSomeoneElseAskedFor(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("flow", script(`throw new Error("no");`))
	failed := s.Execute("flow", "null")
	b := open(t, s)
	b.visit("/runs/" + failed.ID)
	b.see(".page-head button", "Retry")

	s.Post("/v1/runs/"+failed.ID+"/retry", `{"force":true}`).Expect(201)

	b.see(".notice", "has been retried")
}

func TestDefinitionsAreShownAndATaskIsPaused(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h := harness.NewHandler(t)
	s.PutTask("mail", h.URL)
	old := s.PutWorkflow("digest", script(`return "the first version";`))
	s.Advance(60)
	s.PutWorkflow("digest", script(`return tasks.mail("the second version");`))
	s.Put("/v1/crons/morning", `{"cron":"31 6 * * *","workflow":"digest"}`).Expect(201)
	b := open(t, s)

	b.click("nav a", "Crons")
	b.see("tr", "morning", "31 6 * * *", "in 6h 30m")
	b.click("tr a", "digest")
	b.see(".source", `return tasks.mail("the second version");`)
	b.click(".versions a", old.CodeVersion[len("src:"):][:8])
	b.see(".source", "the first version")

	b.click("nav a", "Tasks")
	b.click("tr button", "Pause")
	b.submit("Pause")
	b.see("tr", "mail", "paused")
	run := s.StartRun("digest", "null")
	b.visit("/runs/" + run.ID)
	b.see(".notice", "mail is paused")
	require.Zero(t, h.Count())
	b.click(".notice a", "See the task")
	b.click("button", "Resume")
	b.submit("Resume")
	b.seeStatus("active")
	require.Equal(t, "completed", s.Result(run.ID).Status)
}
