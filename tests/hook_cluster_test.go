package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestEveryNodeKnowsAHookAndItsRefusalAndNeedsNoStoreToRefuse(t *testing.T) {
	clusterTest(t)
	a, b, c := startPair(t, hookSecret)
	a.PutWorkflow("w", script(`return 1;`))
	putHook(a.Client, "h", "w")
	deliver(t, b.Client, "h", "{}", "started")

	const flood = 50
	began := time.Now()
	c.links[1].Down()
	for range flood {
		b.WithToken("wrong").Post("/hooks/h", "{}").Problem(http.StatusUnauthorized)
	}
	c.links[1].Up()
	harness.Until(t, "the other node shows the refusal", func() bool { return lastRefusal(a.Client, "h") != "" })
	require.LessOrEqual(t, len(b.LogLines("a hook refused a delivery")), 1+int(time.Since(began).Seconds()))

	a.Delete("/v1/hooks/h").Expect(http.StatusNoContent)
	b.WithToken(hookToken).Post("/hooks/h", "{}").Problem(http.StatusUnauthorized)
}

func TestUnderKillsOnTwoNodesEachDeliveryReachesCodeOnce(t *testing.T) {
	clusterTest(t)
	const senders, kills, betweenKills = 4, 4, 30
	a, _, c := startPair(t, hookSecret, harness.Lease(shortLease))
	// A run reads at most two events, so many deliveries are left unread and become runs of their own.
	source := script(`const seen = [input.body.n];
		for (let next; seen.length < 3 && (next = await ctx.waitForEvent("hook:h", { timeout: 0.02 })); ) {
			seen.push(next.body.n);
		}
		await ctx.sleep(0.01);
		return seen;`)
	a.Put("/v1/workflows/w", `{"lane":"{body.customer}","when_full":"join","source":`+harness.Quote(source)+`}`).
		Expect(http.StatusCreated)
	putHook(a.Client, "h", "w", `"id":"{body.n}"`)

	var (
		sent, acknowledged atomic.Int64
		stop               atomic.Bool
		sending            sync.WaitGroup
		outcomes           sync.Map
	)
	provider := c.WithToken(hookToken)
	send := func(n int64) { // As a provider does, it sends again until it gets a 200.
		for t.Context().Err() == nil {
			response, err := provider.Try(t.Context(), "POST", "/hooks/h", fmt.Sprintf(`{"n":%d,"customer":%d}`, n, n%5))
			if err == nil && response.Status == http.StatusOK {
				outcomes.Store(response.Header.Get("Satay-Delivery"), true)
				return
			}
			time.Sleep(10 * time.Millisecond) // This only paces the tries.
		}
	}
	t.Cleanup(sending.Wait)
	for range senders {
		sending.Go(func() {
			for !stop.Load() && t.Context().Err() == nil {
				n := sent.Add(1)
				var twice sync.WaitGroup
				if n%3 == 0 {
					twice.Go(func() { send(n) })
				}
				send(n)
				twice.Wait()
				acknowledged.Add(1)
			}
		})
	}
	for kill := range kills {
		goal := acknowledged.Load() + betweenKills
		harness.Until(t, "more deliveries are acknowledged", func() bool { return acknowledged.Load() >= goal })
		c.nodes[kill%2].Kill()
		if kill == kills-1 {
			stop.Store(true)
		}
		c.nodes[kill%2].Restart()
	}
	sending.Wait()

	var runs []harness.Run
	harness.Until(t, "every run has completed", func() bool {
		before := len(runs) // A run's end may have made another while the pages were read.
		runs = a.Runs("")
		return len(runs) == before && !slices.ContainsFunc(runs, func(r harness.Run) bool { return r.Status != "completed" })
	})
	var got, want []int64
	for _, run := range runs {
		var seen []int64
		require.NoError(t, json.Unmarshal(a.Run(run.ID).Result, &seen))
		got = append(got, seen...)
	}
	for n := range sent.Load() {
		want = append(want, n+1)
	}
	slices.Sort(got)
	require.Equal(t, want, got)
	for _, outcome := range []string{"started", "joined", "repeated"} {
		_, seen := outcomes.Load(outcome)
		require.True(t, seen, "no delivery was %s", outcome)
	}
	t.Logf("%d deliveries in %d runs", len(got), len(runs))
}
