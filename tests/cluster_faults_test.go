package tests

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// stepMessage is in the message with which a node commits a step that starts an attempt. It is how the
// stored form of TaskAttemptStarted begins: a CBOR map of two fields, with the kind 2 and then the body.
const stepMessage = "\xa2\x01\x02\x03"

// victim is what a fault may harm: one node of a cluster under load, its link, or the database.
type victim struct {
	*cluster
	t        *testing.T
	random   *rand.Rand
	postgres *pgtest.Cluster
	node     *harness.Server
	link     *harness.Link
}

// faults each do their harm and then let the cluster heal, without waiting until it has.
var faults = []struct {
	name string
	do   func(v *victim)
}{
	{"kill", func(v *victim) { v.node.Restart() }},
	{"freeze past the lease", func(v *victim) {
		thaw := v.Freeze(v.node)
		time.Sleep(shortLease)
		pause(v.random, shortLease/2)
		thaw()
	}},
	{"cut connections", func(v *victim) {
		v.link.Down()
		pause(v.random, shortLease/4)
		v.link.Up()
	}},
	{"lose commits' replies", func(v *victim) {
		for range 3 {
			v.link.LoseCommitReply()()
		}
	}},
	{"deliver a commit late", func(v *victim) {
		await, deliver := v.link.DeliverLate(stepMessage)
		await()
		pause(v.random, shortLease/10)
		deliver()
	}},
	{"black hole", func(v *victim) {
		v.link.Silence()
		pause(v.random, shortLease*3/2)
		v.link.Up()
	}},
	{"restart PostgreSQL", func(v *victim) {
		v.postgres.Crash()
		pause(v.random, shortLease)
		v.postgres.Restart(v.t)
	}},
	{"rolling restart", func(v *victim) { v.roll() }},
}

// roll stops and starts each node in turn.
func (c *cluster) roll() {
	for _, node := range c.nodes {
		node.Stop()
		node.Restart()
	}
}

// SATAY_TEST_FAULTS sets the number of faults. A seed repeats their plan, though not the machine's timing.
func TestFaultsUnderLoadOnThreeNodesLoseNothingAndRepeatNoCompletedCall(t *testing.T) {
	clusterTest(t)
	random, postgres := harness.Random(t), pgtest.Start(t)
	c := newCluster(t, postgres.Database(t), 3, harness.Lease(shortLease)).start()
	load := startLoad(t, c.Client)

	var plan []int
	done := map[string]int{}
	for range harness.Setting(t, "SATAY_TEST_FAULTS", len(faults)) {
		if len(plan) == 0 {
			plan = random.Perm(len(faults))
		}
		fault, i := faults[plan[0]], random.IntN(len(c.nodes))
		plan = plan[1:]
		load.awaitRequests(20 + random.IntN(100))
		t.Logf("%s node %d: %s", time.Now().Format(time.StampMilli), i, fault.name)
		fault.do(&victim{c, t, random, postgres, c.nodes[i], c.links[i]})
		done[fault.name]++
	}
	load.awaitRequests(100)
	load.stop()
	// The checker takes a 503 for a failure, so it reads from nodes whose leases no stall of the machine can end.
	c.awaitIdle(t)
	for _, node := range c.nodes {
		node.Stop()
	}
	c.nodes[0].Restart(harness.Lease(longLease))

	journals := load.finish()
	require.Positive(t, resumes(journals), "no fault found an attempt in flight")
	effects, repeats := requireEachEffectOnce(t, journals, load.handler.Requests())
	t.Logf("faults %v; %d effects, %d repeats absorbed by their keys, %d answers of 503, %d deadlocks since the restart",
		done, effects, repeats, load.refused.Load(), strings.Count(postgres.Log(), "deadlock detected"))
}

// awaitIdle waits until the nodes, as they are, have left no attempt in flight and nothing due undone. A restart would
// hide a run that is stuck with a live owner.
func (c *cluster) awaitIdle(t *testing.T) {
	t.Helper()
	harness.Until(t, "no run is running", func() bool {
		response := c.Get("/v1/runs?status=running")
		if response.Status == http.StatusServiceUnavailable {
			return false
		}
		var page struct{ Runs []harness.Run }
		response.Expect(http.StatusOK).Decode(&page)
		return len(page.Runs) == 0
	})
}

// requireEachEffectOnce plays the requests to a handler that applies an effect for each key that is new to it.
func requireEachEffectOnce(
	t *testing.T, journals map[string]harness.Journal, requests []harness.Request,
) (effects, repeats int) {
	t.Helper()
	keys, applied := map[string]int{}, map[string]int{}
	for _, r := range requests {
		if keys[r.Key()]++; keys[r.Key()] == 1 {
			applied[r.RunID()+" "+r.Identity()]++
		}
	}
	repeats = len(requests) - len(keys)
	for runID, journal := range journals {
		repeats -= len(journal.Of("TaskAttemptFailed"))
		for _, event := range journal.Of("TaskCompleted") {
			require.Equal(t, 1, applied[runID+" "+event.Identity()], "effects of %s in run %s", event.Identity(), runID)
			effects++
		}
	}
	return effects, repeats
}

func TestACleanRollingRestartUnderLoadResumesNothing(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 3).start()
	load := startLoad(t, c.Client)

	for _, node := range c.nodes {
		load.awaitRequests(100)
		node.Stop()
		node.Restart()
	}
	load.awaitRequests(100)

	require.Zero(t, resumes(load.finish()))
	for _, node := range c.nodes {
		require.Empty(t, node.LogLines("level=ERROR"))
	}
}
