package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/tests/harness"
)

// Starts go to workflows that queue, join and batch, while nodes are killed in mid-step and a limit keeps changing.
func TestKillsPassNoLanesLimitAndLoseNoStart(t *testing.T) {
	t.Parallel()
	t.Run("one node", func(t *testing.T) {
		t.Parallel()
		s := harness.Start(t)
		killLanes(t, s.Client, s)
	})
	t.Run("two nodes", func(t *testing.T) {
		clusterTest(t)
		a, b, c := startPair(t, harness.Lease(shortLease))
		killLanes(t, c.Client, a, b)
	})
}

func killLanes(t *testing.T, c *harness.Client, nodes ...*harness.Server) {
	h := harness.NewHandler(t, harness.Echo)
	c.PutTask("work", h.URL, `"lane":"{who}"`, `"lane_concurrency":1`, `"concurrency":4`, `"breaker":{}`)
	const queues = `await tasks.work(input); await tasks.work(input); return [input.n]`
	c.PutWorkflow("queues", script(queues), inLanes, `"lane_concurrency":1`, `"concurrency":3`)
	c.PutWorkflow("joins", script(`const m = await ctx.waitForEvent("m"); await tasks.work(input); return [m]`),
		inLanes, joins)
	c.PutWorkflow("batches", script(`await tasks.work(input[0]); return input.map((i) => i.n)`),
		inLanes, `"lane_concurrency":1`, `"batch":{"size":4,"period":0.05}`)
	workflows := []string{"queues", "joins", "batches"}

	var next atomic.Int64
	var stop atomic.Bool
	var clients errgroup.Group
	for range 6 {
		clients.Go(func() error {
			for !stop.Load() {
				n := next.Add(1) - 1
				body := harness.StartBody(workflows[n%3], fmt.Sprintf(`{"who":%d,"n":%d}`, n%5, n),
					fmt.Sprintf(`"idempotency_key":"%d"`, n), withMessage(fmt.Sprint(n)))
				// With the wait, a client adds work no faster than it is done.
				if err := untilAnswered(t, c, http.MethodPost, "/v1/runs?wait=0.05", body); err != nil {
					return err
				}
			}
			return nil
		})
	}
	random := harness.Random(t)
	for kill := range harness.Setting(t, "SATAY_TEST_KILLS", 3) {
		h.Await(h.Count() + 20 + random.IntN(30))
		nodes[random.IntN(len(nodes))].Restart()
		require.NoError(t, untilAnswered(t, c, http.MethodPut, "/v1/workflows/queues", harness.Object(
			`"source":`+harness.Quote(script(queues)), inLanes, `"lane_concurrency":1`, fmt.Sprint(`"concurrency":`, 2+kill%2))))
	}
	stop.Store(true)
	require.NoError(t, clients.Wait())
	for _, node := range nodes { // The checks take a 503 for a failure, so no stall of the machine may end a lease.
		node.Stop()
		node.Restart(harness.Lease(longLease))
	}
	var all []harness.Run
	harness.Until(t, "every run has ended", func() bool {
		before := len(all) // A run's end may have made another while the pages were read.
		all = c.Runs("")
		return len(all) == before && !slices.ContainsFunc(all, func(r harness.Run) bool { return r.FinishedAt.IsZero() }) &&
			c.Get("/v1/queues").Body == `{"queues":[]}`+"\n"
	})

	var handled []int
	for _, workflow := range workflows {
		inLane, runs := map[string][]harness.Run{}, c.Runs("workflow="+workflow)
		for _, run := range runs {
			var some []int
			require.NoError(t, json.Unmarshal(c.Result(run.ID).Result, &some))
			handled, inLane[run.Lane] = append(handled, some...), append(inLane[run.Lane], run)
		}
		for lane, runs := range inLane {
			requireOneAtATime(t, runs, h.Requests(), workflow+" "+lane)
		}
	}
	slices.Sort(handled)
	text, _ := json.Marshal(handled)
	require.Equal(t, numbers(int(next.Load())), string(text), "each start reaches code exactly once")
}

// requireOneAtATime requires that no run's first request came before the run before it had ended. The journal cannot
// show that: a start's first step is dated when it is decided, and gets its slot when it is stored.
func requireOneAtATime(t *testing.T, runs []harness.Run, requests []harness.Request, lane string) {
	began := map[string]time.Time{}
	for _, request := range slices.Backward(requests) {
		began[request.RunID()] = request.Time
	}
	slices.SortFunc(runs, func(a, b harness.Run) int { return began[a.ID].Compare(began[b.ID]) })
	for i := 1; i < len(runs); i++ {
		require.False(t, runs[i-1].FinishedAt.After(began[runs[i].ID]), "two runs at once in %s", lane)
	}
}

// untilAnswered repeats a request that a kill may cut off.
func untilAnswered(t *testing.T, c *harness.Client, method, path, body string) (err error) {
	var response *harness.Response
	harness.Until(t, "a node answers", func() bool {
		response, err = c.Try(t.Context(), method, path, body)
		return err == nil && response.Status != http.StatusServiceUnavailable
	})
	if response.Status >= http.StatusBadRequest {
		return fmt.Errorf("%s", response)
	}
	return nil
}
