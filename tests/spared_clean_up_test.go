package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestACancelCanSpareACleanUp(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	gate := harness.NewGate()
	refund := harness.NewHandler(t, gate.Then(harness.OK("1")))
	s.PutTask("refund", refund.URL, `"timeout":3600`)
	s.PutWorkflow("saga", `export default async (_, ctx) => {
		try { await ctx.sleep(9e6); } finally { await ctx.tasks.refund(1, { shield: true }); } }`)
	for _, id := range []string{"refunding", "paused", "asleep", "asleep-too"} {
		s.AwaitStatus(s.StartRun("saga", "null", `"run_id":"`+id+`"`).ID, "waiting")
	}
	cancel := func(id, body string) string { return s.Post("/v1/runs/"+id+"/cancel", body).Expect(200).Run().Status }
	const sparing = `{"unless_cancelling":true}`
	s.Post("/v1/runs/paused/pause", "{}").Expect(200)
	cancel("paused", `{"graceful":true}`)
	cancel("refunding", `{"graceful":true}`)
	refund.Await(1)

	require.Equal(t, "running", cancel("refunding", sparing))
	require.Equal(t, "paused", cancel("paused", sparing))
	require.Equal(t, "cancelled", cancel("asleep", sparing))
	require.Contains(t, s.Post("/v1/cancellations",
		`{"filter":{"status":["running"]},"unless_cancelling":true,"dry_run":true}`).Expect(200).Body, `"unchanged"`)
	for _, dryRun := range []string{"true", "false"} {
		var report struct{ Runs []struct{ Outcome string } }
		s.Post("/v1/cancellations", `{"run_ids":["refunding","asleep-too"],"unless_cancelling":true,"dry_run":`+dryRun+`}`).
			Expect(200).Decode(&report)
		require.Equal(t, "unchanged", report.Runs[0].Outcome)
		require.NotEqual(t, "unchanged", report.Runs[1].Outcome)
	}
	require.Equal(t, "cancelled", s.Run("asleep-too").Status)

	gate.Open()
	s.Post("/v1/runs/paused/resume", "").Expect(200)
	for _, id := range []string{"refunding", "paused"} {
		s.AwaitStatus(id, "cancelled")
		require.Len(t, s.Events(id).Of("TaskCompleted"), 1, id)
	}
	require.Equal(t, 2, refund.Count())
}
