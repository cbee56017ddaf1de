package tests

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// stepMessage is in the message with which a node commits a step that starts an attempt. It is how the
// stored form of TaskAttemptStarted begins: a CBOR map of two fields, with the kind 2 and then the body.
const stepMessage = "\xa2\x01\x02\x03"

// limitedStepMessage is the same for a task that has limits, and is there with encryption too. It is the state of the
// attempt's row, as an argument with its length.
const limitedStepMessage = "\x00\x00\x00\x09in_flight"

// stand is a cluster under load on a primary and its synchronous standby, both of which are in each node's URL.
type stand struct {
	*cluster
	t        *testing.T
	random   *rand.Rand
	postgres *pgtest.Pair
	// linksTo has the nodes' links to each server.
	linksTo map[*pgtest.Cluster][]*harness.Link
	load    *load
	// builds are the server's binaries, beginning with the one that is running. A short round has only that one.
	builds     []string
	lostWrites int
}

// victim is what a fault may harm: one node, its link to the primary, or the whole stand.
type victim struct {
	*stand
	node *harness.Server
	link *harness.Link
}

// shortRoundFaults is how many of the faults, from the first, a short round has.
const shortRoundFaults = 8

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
		await, deliver := v.link.DeliverLate(limitedStepMessage)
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
		v.postgres.Primary.Crash()
		pause(v.random, shortLease)
		v.postgres.Primary.Restart(v.t)
	}},
	{"rolling upgrade", func(v *victim) {
		slices.Reverse(v.builds)
		for _, node := range v.nodes {
			node.Stop()
			node.Restart(harness.Program(v.builds[0]))
			v.load.awaitRequests(10)
		}
	}},
	// Only the long round has a standby, and disks whose power can be cut.
	{"cut PostgreSQL's power", func(v *victim) {
		v.lostWrites += v.postgres.Standby.CutPower(v.t, v.random) + v.postgres.Primary.CutPower(v.t, v.random)
		v.postgres.Primary.Restart(v.t)
		v.postgres.Standby.Restart(v.t)
	}},
	{"fail over from a dead primary", func(v *victim) {
		v.postgres.Primary.Crash()
		v.failOver()
	}},
	{"fail over from a silent primary", func(v *victim) {
		links := v.linksTo[v.postgres.Primary]
		for _, link := range links {
			link.Silence()
		}
		v.failOver()
		for _, link := range links {
			link.Up()
		}
	}},
	{"fail over to a standby that was away", func(v *victim) {
		v.postgres.Standby.Crash() // The primary's commits wait from here on, and will be lost.
		pause(v.random, shortLease*3/2)
		v.postgres.Primary.Crash()
		v.postgres.Standby.Restart(v.t)
		v.failOver()
	}},
}

// failOver promotes the standby. The old primary stays as it is until the nodes are at work again.
func (s *stand) failOver() {
	s.postgres.Promote(s.t)
	s.load.awaitRequests(50)
	s.postgres.Rebuild(s.t)
}

func newStand(t *testing.T, long bool) *stand {
	s := &stand{t: t, random: harness.Random(t), builds: []string{harness.Binary(t)}}
	if long {
		s.postgres, s.builds = pgtest.StartPair(t), append(s.builds, harness.OtherBinary(t))
	} else {
		s.postgres = &pgtest.Pair{Primary: pgtest.Start(t)}
	}
	url := s.postgres.Primary.Database(t)
	s.cluster = newCluster(t, url, 3, harness.Lease(shortLease), forLoad)
	s.linksTo = map[*pgtest.Cluster][]*harness.Link{s.postgres.Primary: s.links}
	for i, node := range s.nodes {
		nodeURL := s.links[i].URL
		if long {
			second := harness.NewLink(t, s.postgres.AtStandby(url))
			s.linksTo[s.postgres.Standby] = append(s.linksTo[s.postgres.Standby], second)
			nodeURL = bothHosts(t, nodeURL, second.URL)
		}
		node.Restart(harness.Database(nodeURL))
	}
	s.load = startLoad(t, s.Client)
	return s
}

// SATAY_TEST_FAULTS sets the number of faults. A seed repeats their plan, though not the machine's timing.
func TestFaultsUnderLoadOnThreeNodesLoseNothingAndRepeatNoCompletedCall(t *testing.T) {
	clusterTest(t)
	kinds, count := len(faults), harness.Setting(t, "SATAY_TEST_FAULTS", 0)
	c := newStand(t, count > 0)
	if count == 0 {
		kinds, count = shortRoundFaults, shortRoundFaults
	}
	random, load := c.random, c.load

	var plan []int
	done := map[string]int{}
	for range count {
		if len(plan) == 0 {
			plan = random.Perm(kinds)
		}
		fault, i := faults[plan[0]], random.IntN(len(c.nodes))
		plan = plan[1:]
		load.awaitRequests(20 + random.IntN(60))
		t.Logf("%s node %d: %s", time.Now().Format(time.StampMilli), i, fault.name)
		fault.do(&victim{c, c.nodes[i], c.linksTo[c.postgres.Primary][i]})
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
	t.Logf("faults %v; %d answers of 503, %d unsynced writes lost", done, load.refused.Load(), c.lostWrites)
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

func TestACleanRollingRestartUnderLoadResumesNothing(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 3, forLoad).start()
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
