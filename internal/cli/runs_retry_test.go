package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestOneCommandMovesCancelledRunsToMendedCode(t *testing.T) {
	t.Parallel()
	const runs, day = 199, 24 * 60 * 60
	s := harness.Start(t, harness.ManualClock())
	charge := harness.NewHandler(t, harness.Fail("Declined", "no funds"))
	s.PutTask("charge", charge.URL)
	dunning := script(`await tasks.charge(input).catch(() => {}); await ctx.sleep(14 * 86400); return "faulty";`)
	s.PutWorkflow("dunning", dunning)
	var ids []string
	for i := range runs {
		ids = append(ids, s.StartRun("dunning", fmt.Sprint(i)).ID)
	}
	await := func(status string) {
		harness.Until(t, "all are "+status, func() bool { return len(s.Runs("limit=1000&status="+status)) == runs })
	}
	await("waiting")
	s.Advance(13 * day)
	for _, id := range ids {
		s.Cancel(id)
	}
	s.PutWorkflow("dunning", strings.Replace(dunning, "faulty", "mended", 1))

	out := satay(t, 0, "runs", "retry", "--all", "--workflow=dunning", "--status=cancelled", "--code-version=newest",
		"--url", s.URL(), "--token", s.Token())

	require.Contains(t, out, `
CUT                SENT AGAIN  FOR
before the cancel  nothing     all 199 that are retried

199 matched, 199 retried, 0 refused.
`)
	s.Advance(day - 1)
	await("waiting")
	s.Advance(1)
	await("completed")
	require.Equal(t, `"mended"`, string(s.Run(s.Run(ids[0]).RetriedAs).Result))
	require.Equal(t, runs, charge.Count())
}
