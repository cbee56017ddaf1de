package tests

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestUnderKillsOnTwoNodesEachSendMakesOneEventAndEachFailureOneHandlerRun(t *testing.T) {
	clusterTest(t)
	const starters, kills, betweenKills = 4, 2, 20
	a, _, c := startPair(t, harness.Lease(shortLease), harness.Flags("--on-failure=tell"))
	a.PutTask("echo", harness.NewHandler(t, harness.Echo).URL)
	a.PutWorkflow("w", script(`await ctx.sendEvent("began", { key: ctx.runId });
		await tasks.echo();
		await ctx.sendEvent("called", { runId: "collector", payload: ctx.runId });
		throw new Error("no");`))
	a.PutWorkflow("tell", script(`await ctx.sendEvent("told", { key: input.run_id }); throw new Error("nor this");`))
	// It continues as new while events are on their way to it.
	a.PutWorkflow("collector", script(`for (let i = 0; i < 3; i++) {
			await ctx.sendEvent("collected", { key: await ctx.waitForEvent("called") });
		}
		ctx.continueAsNew();`))
	a.StartRun("collector", "null", `"run_id":"collector"`)

	var (
		asked, acknowledged atomic.Int64
		stop                atomic.Bool
		starting            sync.WaitGroup
	)
	t.Cleanup(starting.Wait)
	for range starters {
		starting.Go(func() {
			for !stop.Load() && t.Context().Err() == nil {
				body := fmt.Sprintf(`{"workflow":"w","run_id":"r%d"}`, asked.Add(1))
				for t.Context().Err() == nil {
					if response, err := c.Try(t.Context(), "POST", "/v1/runs", body); err == nil && response.Status < 300 {
						break
					}
					time.Sleep(10 * time.Millisecond) // This only paces the tries.
				}
				acknowledged.Add(1)
			}
		})
	}
	for kill := range kills {
		goal := acknowledged.Load() + betweenKills
		harness.Until(t, "more starts are acknowledged", func() bool { return acknowledged.Load() >= goal })
		c.nodes[kill%2].Kill()
		stop.Store(kill == kills-1)
		c.nodes[kill%2].Restart()
	}
	starting.Wait()

	var want []string
	for n := range asked.Load() {
		want = append(want, fmt.Sprint("r", n+1))
	}
	slices.Sort(want)
	harness.Until(t, "all events are collected, and all handlers have failed", func() bool {
		return len(unreadEvents(a.Client, "limit=1000&event_type=collected")) >= len(want) &&
			len(a.Runs("workflow=tell&status=failed")) >= len(want)
	})
	keys := map[string][]string{}
	for _, event := range unreadEvents(a.Client, "limit=1000") {
		keys[event.Type] = append(keys[event.Type], event.Key)
	}
	require.Empty(t, keys["called"])
	for _, eventType := range []string{"began", "collected", "told"} {
		require.Equal(t, want, slices.Sorted(slices.Values(keys[eventType])), eventType)
	}
	require.Len(t, a.Runs("workflow=tell"), len(want))
	t.Logf("%d runs", len(want))
}
