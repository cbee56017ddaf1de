package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

type retryReport struct {
	Retried, Refused int
	Runs             []struct {
		RunID     string `json:"run_id"`
		RetriedAs string `json:"retried_as"`
		Code      string
		retryPlan
	}
}

func TestOneRequestMovesCancelledDunningRunsToMendedCodeWithTheTimeThatTheyHadLeft(t *testing.T) {
	t.Parallel()
	const runs, day = 199, 86400
	s := harness.Start(t, harness.ManualClock())
	charge, mail := harness.NewHandler(t, harness.Fail("Declined", "no funds")), harness.NewHandler(t)
	s.PutTask("a", charge.URL)
	s.PutTask("b", mail.URL)
	source := script(`await tasks.a(input).catch(() => {}); await ctx.sleep(14 * 86400); return tasks.b("draft")`)
	s.PutWorkflow("dunning", source)
	var ids []string
	for i := range runs { // Half of them begin a day later.
		if i == runs/2 {
			s.Advance(day)
		}
		ids = append(ids, s.StartRun("dunning", fmt.Sprint(i)).ID)
		s.Settle(ids[i])
	}
	s.Advance(12 * day)
	concurrently(t, runs, func(i int) error { return s.TryInto(nil, http.MethodPost, "/v1/runs/"+ids[i]+"/cancel", "") })
	s.Advance(30 * day)
	s.PutWorkflow("dunning", strings.Replace(source, "draft", "notice", 1))

	var report retryReport
	answer := s.Post("/v1/retries", `{"filter":{"status":"cancelled"},"code_version":"newest"}`)

	answer.Decode(&report)
	require.Equal(t, runs, report.Retried, "%s", answer)
	for _, run := range report.Runs {
		require.Equal(t, "cancel", run.Cut.Before)
		require.Empty(t, run.WouldSend)
	}
	for _, sent := range []int{0, runs / 2} {
		s.Advance(day - 1)
		require.Equal(t, sent, mail.Count())
		s.Advance(1)
		mail.Await(sent + runs/2)
	}
	for _, run := range report.Runs {
		requireResult(t, `"notice"`, s.Result(run.RetriedAs))
	}
	require.Equal(t, runs, charge.Count())
}

func TestABulkRetryByIDsActsOnThoseRunsAlone(t *testing.T) {
	t.Parallel()
	s := newStage(t, "a", "b", "c")
	s.PutWorkflow("flow", script(`try { await tasks.a(1) } catch (e) { await tasks[input](1); throw e }`))
	ids := map[string]string{}
	for name, task := range map[string]string{"alerted": `"b"`, "refunded": `"c"`, "left out": `"b"`} {
		s.begin("flow", task)
		s.play("fail a 1; ok")
		ids[name] = s.runID
	}

	var report retryReport
	body := fmt.Sprintf(`{"run_ids":[%q,%q,"gone",%[1]q],"harmless":["b"]}`, ids["alerted"], ids["refunded"])
	s.Post("/v1/retries", body).Expect(http.StatusOK).Decode(&report)

	require.Len(t, report.Runs, 3)
	require.Equal(t, []string{"", "MayHaveCompensatedError", "UnknownRunError"},
		[]string{report.Runs[0].Code, report.Runs[1].Code, report.Runs[2].Code})
	require.Equal(t, []sentCall{{ids["refunded"], "a:0", "a", true}}, report.Runs[1].WouldSend)
	require.Equal(t, report.Runs[0].RetriedAs, s.Run(ids["alerted"]).RetriedAs)
	require.Empty(t, s.Run(ids["left out"]).RetriedAs)
	for _, body := range []string{`{}`, `{"run_ids":[]}`, `{"run_ids":["x"],"filter":{"status":"failed"}}`} {
		s.Post("/v1/retries", body).Problem(http.StatusUnprocessableEntity)
	}
}

func TestEventsAndCancelsSentToASourceGoToItsRetry(t *testing.T) {
	t.Parallel()
	s := newStage(t, "a")
	s.PutWorkflow("flow", script(`await tasks.a(1); for (;;) await tasks.a(await ctx.waitForEvent("e"))`))
	s.begin("flow", "null")
	first := s.runID
	type eventReceipt struct {
		RunID    string `json:"run_id"`
		Repeated bool
	}
	send := func(payload string) (receipt eventReceipt) {
		s.Post(harness.EventsPath(first), harness.EventBody("e", payload), "Idempotency-Key: "+payload).
			Expect(http.StatusAccepted).Decode(&receipt)
		s.rest()
		return receipt
	}
	send("2")
	s.play("fail a 1; retry; fail a 1; retry; ok")

	require.True(t, send("2").Repeated)
	require.Equal(t, s.runID, send("3").RunID)
	s.play("ok")
	require.Equal(t, "a 1, a 2, a 3", s.sent())

	require.Equal(t, "failed", s.Post("/v1/runs/"+first+"/cancel?follow=false", "").Run().Status)
	cancelled := s.Cancel(first)
	require.Equal(t, []string{s.runID, "cancelled"}, []string{cancelled.ID, cancelled.Status})
}

func TestAForksDryRunShowsWhatWouldBeSentAgain(t *testing.T) {
	t.Parallel()
	s := newStage(t, "a", "b")
	s.PutWorkflow("child", script(`return tasks.b(1)`))
	s.PutWorkflow("flow", script(`await ctx.map(tasks.a, [1, 2, 3, 4, 5], { key: String }); await ctx.workflows.child()`))
	s.begin("flow", "null")
	s.play("ok")
	const beforeLast = `"before_task":"a","before_key":"5","dry_run":true`
	describe := func(call sentCall) string { return fmt.Sprint(call.Identity, " ", call.SameKey) }
	for members, want := range map[string]string{
		``:                      "a:key:1 false, a:key:2 false, a:key:3 false, a:key:4 false, a:key:5 false, b:0 false",
		`,"reuse_keys":true`:    "a:key:1 true, a:key:2 true, a:key:3 true, a:key:4 true, a:key:5 true, b:0 true",
		`,"reuse_results":true`: "a:key:5 false",
	} {
		var plan retryPlan
		s.Post("/v1/runs/"+s.runID+"/fork", "{"+beforeLast+members+"}").Expect(http.StatusOK).Decode(&plan)

		require.Equal(t, "a:key:5", plan.Cut.Before)
		require.Equal(t, want, strings.Join(collect(plan.WouldSend, describe), ", "), members)
	}
	require.Len(t, s.Runs(""), 2)
}

func TestAForkCutsBeforeTheFailureThatFromNames(t *testing.T) {
	t.Parallel()
	s := newStage(t, "a", "b")
	s.PutWorkflow("flow", script(`await tasks.a(1).catch(() => {}); await tasks.b(1)`))
	s.begin("flow", "null")
	s.play("fail a 1; fail b 1")
	for from, want := range map[string]string{"first_failure": "a:0 b:0", "last_failure": "b:0", "end": ""} {
		var plan retryPlan
		s.Post("/v1/runs/"+s.runID+"/fork", `{"dry_run":true,"from":"`+from+`"}`).Expect(http.StatusOK).Decode(&plan)

		require.Equal(t, want, strings.Join(collect(plan.WouldSend, func(c sentCall) string { return c.Identity }), " "))
	}
}

func TestMendedCodeChangesABodyThatAlsoHoldsTheTime(t *testing.T) {
	t.Parallel()
	s := newStage(t, "a")
	source := script("return ctx.map((n, o) => tasks.a({ n, at: `/wrong?t=${Date.now()}` }, o), [1, 2], " +
		"{ key: String, concurrency: 1, collect: true })")
	s.PutWorkflow("flow", source)
	s.begin("flow", "null")
	s.play("fail a 1; fail a 2; tick 5")
	s.PutWorkflow("flow", strings.Replace(source, "wrong", "right", 1))

	s.play(`retry {"code_version":"newest"}; ok`)

	require.Len(t, s.sentAgain(), 2)
	for _, pair := range s.sentAgain() {
		require.Contains(t, pair[1].Body, "/right?")
	}
}

func TestUnderWriteRedactionARetryKeepsResultsAndFirstBodies(t *testing.T) {
	t.Parallel()
	s := newStage(t, "a", "b")
	s.Restart(harness.Env("SATAY_WRITE_REDACTION=on"))
	s.PutWorkflow("flow", script(`const send = (task, n) => task({ n, at: Date.now(), token: "`+secret+`" });
		const all = await Promise.allSettled([
			ctx.map((n) => send(tasks.a, n), [1, 2], { key: String, concurrency: 1, collect: true }),
			send(tasks.b, 1).then(() => send(tasks.b, 2)),
		]);
		if (all[0].value.some((one) => one instanceof Error)) throw all[0].value[0];`))
	s.begin("flow", "null")

	s.play("fail a 1; tick 1; fail a 2; ok; tick 5; retry; ok; is completed")

	require.Equal(t, "a 1, a 2", s.sent())
	s.requireSentAsPlanned()
}
