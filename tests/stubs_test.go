package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestStubsTakeTheirTurnsAcrossARestartAndNothingIsSent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h := harness.NewHandler(t)
	s.PutTask("pay", h.URL, `"retries":1`)
	s.PutTask("real", h.URL)
	s.PutWorkflow("flow", script(`
		const first = await tasks.pay();
		await ctx.sleep(3600);
		const undefinedTask = await tasks.mail().catch((e) => [e.errorType, e.message]);
		return [first, await tasks.pay(), await tasks.pay(), undefinedTask, await tasks.real(5)];`))
	id := s.StartRun("flow", "null", `"stubs":{
		"pay":[{"error":{"type":"Busy"}},{"result":9007199254740993},{"result":null}],
		"real":"real",
		"mail":[{"error":{"type":"Bounced","message":"no such box"}}]}`).ID
	require.Equal(t, "waiting", s.Settle(id).Status)

	s.Restart()
	s.Advance(3600)

	requireResult(t, `[9007199254740993,null,null,["Bounced","no such box"],5]`, s.Settle(id))
	require.Equal(t, []string{"real:0"}, collect(h.Requests(), harness.Request.Identity))
}

func TestAStubMeetsTheRealRetryRulesAndAMisspeltOneSendsNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	const declined = `{"error":{"type":"card_error","message":"declined"}}`
	h := harness.NewHandler(t)
	s.PutTask("pay", h.URL, `"retries":5`, `"no_retry_statuses":[402]`)
	s.PutWorkflow("flow", script(`return tasks.pay().catch((e) => [e.errorType, e.message, e.status, e.body]);`))
	s.PutWorkflow("parent", script(`return ctx.workflows.flow().catch(() => "caught");`))

	requireResult(t, `["card_error","declined",402,`+declined+`]`, s.Settle(s.StartRun("flow", "null",
		`"stubs":{"pay":[{"error":{"status":503}},{"error":{"status":402,"body":`+declined+`}},{"result":1}]}`).ID))
	for _, workflow := range []string{"flow", "parent"} {
		run := s.Settle(s.StartRun(workflow, "null", `"stubs":{"pya":[{"result":1}]}`).ID)
		require.Equal(t, "failed", run.Status)
		require.Equal(t, "UnstubbedTaskError", run.Error.Type)
	}
	require.Zero(t, h.Count())
}

func TestChildrenSuccessorsAndForksInheritStubs(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("child", script(`return input ? [input, await tasks.pay()] : ctx.continueAsNew(await tasks.pay());`))
	s.PutWorkflow("flow", script(`return [await tasks.pay(), await tasks.pay(), await ctx.workflows.child()];`))

	source := s.Settle(s.StartRun("flow", "null", `"stubs":{"pay":[{"result":1},{"result":2}]}`).ID)

	requireResult(t, "[1,2,[1,1]]", source)
	requireResult(t, "[1,2,[1,1]]", s.Fork(source.ID, `"before_task":"pay"`, `"before_ordinal":1`))
}

func TestBadStubsAndStubsOnTheRealClockAreRefused(t *testing.T) {
	t.Parallel()
	requireRefused(t, harness.Start(t), map[string]badRequest{
		"real clock": badStart(`"stubs":{"work":[{"result":1}]}`, http.StatusConflict, "--clock"),
	})
	requireRefused(t, harness.Start(t, harness.ManualClock()), map[string]badRequest{
		"no outcomes": badStart(`"stubs":{"work":[]}`, 422, "stubs"),
		"no cause":    badStart(`"stubs":{"work":[{"error":{"body":1}}]}`, 422, "status"),
		"a word":      badStart(`"stubs":{"work":"rael"}`, 422, "real"),
		"neither":     badStart(`"stubs":{"work":[{}]}`, 422, "result"),
		"both":        badStart(`"stubs":{"work":[{"result":{"token":"`+secret+`"},"error":{"type":"E"}}]}`, 422, "result"),
		"deep":        badStart(`"stubs":{"work":[{"result":`+nested(201)+`}]}`, 422, "--max-value-depth"),
	})
}

func TestSettleDrivesChildrenThroughTheirRetriesAndStopsWhenTheyWait(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	busy := harness.Fail("Busy", "later")
	h := harness.NewHandler(t, busy, busy, harness.Echo, busy, harness.Echo)
	s.PutTask("work", h.URL, `"retries":2`)
	s.PutWorkflow("leaf", script(`await tasks.work(1); await ctx.sleep(86400); return tasks.work(2);`))
	s.PutWorkflow("middle", script(`return ctx.workflows.leaf();`))
	s.PutWorkflow("top", script(`return ctx.workflows.middle();`))
	id := s.StartRun("top", "null").ID

	require.Equal(t, "waiting", s.Settle(id).Status)

	require.Equal(t, 3, h.Count())
	require.Contains(t, s.Get("/v1/clock").Body, "2026-01-01T00:02:02Z")
	s.Advance(86400)
	requireResult(t, "2", s.Settle(id))
}
