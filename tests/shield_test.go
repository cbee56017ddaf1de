package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAShieldedTimerWaitAndChildWorkAfterAGracefulCancel(t *testing.T) {
	t.Parallel()
	s, report := harness.Start(t, harness.ManualClock()), harness.NewHandler(t)
	s.PutTask("report", report.URL)
	s.PutWorkflow("child", script(`return input;`))
	id := park(s.Client, "flow", `
		const shield = true, earlier = ctx.sleep(60, { shield });
		const seen = [await ctx.waitForAnyEvent(["never"]).catch((error) => error.name)];
		await Promise.all([earlier, ctx.sleep(120, { shield })]);
		seen.push((await ctx.waitForAnyEvent(["go"], { shield })).payload, await ctx.workflows.child(2, { shield }));
		await tasks.report([...seen, new Date()], { shield });`)

	cancelGracefully(s.Client, id)
	s.Send(id, "go", "1")
	s.Advance(119)
	require.Equal(t, "waiting", s.Run(id).Status)
	s.Advance(1)

	require.Equal(t, "cancelled", s.Result(id).Status)
	require.Equal(t, []string{`["CancelledError",1,2,"2026-01-01T00:02:00.000Z"]`}, bodies(report))
}
