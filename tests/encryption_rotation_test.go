package tests

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// rotationLoad starts keyed runs, with small and large values, until it is stopped. Each waits for an event between
// two calls, so that it has rows under every key that it lives through.
type rotationLoad struct {
	started atomic.Int64
	stop    func()
}

func rotationInput(n int64) harness.Raw {
	return harness.Quote(fmt.Sprint(n, strings.Repeat("x", []int{10, 10, 10_000, 10, 300_000}[n%5])))
}

func startRotationLoad(t *testing.T, c *harness.Client) *rotationLoad {
	c.PutTask("echo", harness.NewHandler(t, harness.Echo).URL, `"retries":10`)
	c.PutWorkflow("w", script(`
		const first = await tasks.echo(input);
		await ctx.waitForEvent("go");
		return tasks.echo(first);`))
	load := &rotationLoad{}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for pace := time.Tick(25 * time.Millisecond); ctx.Err() == nil; <-pace {
			n := load.started.Load()
			body := harness.StartBody("w", rotationInput(n), fmt.Sprintf(`"run_id":"r%d"`, n))
			if answer, err := c.Try(ctx, "POST", "/v1/runs", body); err == nil && answer.Status < 300 {
				load.started.Add(1)
			}
		}
	})
	load.stop = func() { cancel(); running.Wait() }
	t.Cleanup(load.stop)
	return load
}

func (l *rotationLoad) awaitMore(t *testing.T, runs int64) {
	goal := l.started.Load() + runs
	harness.Until(t, "more runs have started", func() bool { return l.started.Load() >= goal })
}

func (l *rotationLoad) requireAllRight(t *testing.T, c *harness.Client) {
	for n := range l.started.Load() {
		c.Send(fmt.Sprint("r", n), "go", `null`)
	}
	for n := range l.started.Load() {
		run := c.Result(fmt.Sprint("r", n))
		require.True(t, rotationInput(n) == string(run.Result), "run %s is %s: %+v", run.ID, run.Status, run.Error)
	}
}

// reencryptUnderKills kills the command, and a node with it, at later and later moments, until it gets to its end.
func reencryptUnderKills(t *testing.T, s *harness.Server) {
	random := harness.Random(t)
	for life := 40 * time.Millisecond; life < harness.Patience; life *= 2 {
		cmd := s.DBCommand("reencrypt")
		require.NoError(t, cmd.Start())
		killer := time.AfterFunc(life+time.Duration(random.Int64N(int64(life))), func() { _ = cmd.Process.Kill() })
		err := cmd.Wait()
		if killer.Stop() {
			require.NoError(t, err)
			return
		}
		s.Restart()
	}
	require.Fail(t, "the command never ended")
}

func TestAKeyIsAddedAndRotatedUnderLoadAndKills(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Database(""))
	load := startRotationLoad(t, s.Client)
	for _, keys := range []string{"a", "ba"} {
		load.awaitMore(t, 5)
		s.Restart(harness.Keys(keys))
		load.awaitMore(t, 5)
		reencryptUnderKills(t, s)
	}
	load.stop()
	s.Restart(harness.Keys("b"))
	load.requireAllRight(t, s.Client)
}

func TestNodesWriteWithAKeyOnlyOnceAllHaveIt(t *testing.T) {
	clusterTest(t)
	url := newDatabase(t)
	c := newCluster(t, url, 2, harness.Lease(2*time.Second)).start()
	first, second := c.nodes[0], c.nodes[1]
	load := startRotationLoad(t, c.Client)
	listed := func() []string { return pgtest.Column[string](t, url, `SELECT key_id FROM encryption_keys`) }
	for round, keys := range []string{"a", "ba"} {
		first.Stop()
		first.Restart(harness.Keys(keys))
		load.awaitMore(t, 5)
		require.Len(t, listed(), round, "no value is under a key that the second node lacks")
		out, err := first.DBCommand("reencrypt").CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(out), "do not encrypt with the first key")

		second.Restart(harness.Keys(keys))
		harness.Until(t, "both nodes write with the new key", func() bool {
			return pgtest.Column[int](t, url, `
				SELECT count(*) FROM nodes WHERE writing_key = '' OR NOT starts_with(key_ids, writing_key)
					OR key_ids <> (SELECT key_ids FROM nodes ORDER BY length(key_ids) DESC LIMIT 1)`)[0] == 0
		})
		load.awaitMore(t, 3)
		reencryptUnderKills(t, second)
		require.Len(t, listed(), 1)
	}
	load.stop()
	first.Stop()
	second.Stop()
	requireRefusedStart(t, first, "a", "add what is missing")
	first.Restart(harness.Keys("b"))
	first.Get("/readyz").Expect(http.StatusOK)
	load.requireAllRight(t, first.Client)
}
