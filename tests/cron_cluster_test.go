package tests

import (
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// afterAnOutage defines daily crons on the manual clock, whose start is long past, and starts all the nodes together on
// the real one. It requires one run of each cron, for its latest instant.
func afterAnOutage(t *testing.T, nodes ...*harness.Server) {
	t.Helper()
	const crons = 20
	latest := time.Now().UTC().Add(-12 * time.Hour).Truncate(time.Hour)
	first := nodes[0]
	first.Restart(harness.Env("SATAY_CLOCK=manual"))
	for i := range crons {
		putTicker(first.Client, "c"+strconv.Itoa(i), fmt.Sprintf("0 %d * * *", latest.Hour()), `"overlap":"allow"`)
	}
	first.Stop()

	for _, node := range nodes {
		node.Launch(harness.Env("SATAY_CLOCK=real"))
	}
	for _, node := range nodes {
		node.AwaitListening()
	}

	for i := range crons {
		name := "c" + strconv.Itoa(i)
		harness.Until(t, name+" has fired", func() bool { return getCron(first.Client, name).LastRunID != "" })
		require.Equal(t, []string{latest.Format("01-02 15:04")}, ticks(t, first.Client, name))
		require.Equal(t, latest.Add(24*time.Hour), getCron(first.Client, name).NextAt)
	}
}

func TestAfterAnOutageOnTheRealClockTheLatestInstantFires(t *testing.T) {
	t.Parallel()
	afterAnOutage(t, harness.New(t))
}

func TestThreeNodesThatStartTogetherFireAMissedInstantOnce(t *testing.T) {
	clusterTest(t)
	afterAnOutage(t, newCluster(t, newDatabase(t), 3).nodes...)
}

func TestThreeNodesFireEachInstantOnceThroughKillsAndLostReplies(t *testing.T) {
	clusterTest(t)
	const crons, instants = 5, 9
	c := newCluster(t, newDatabase(t), 3, harness.ManualClock(), harness.Lease(shortLease)).start()
	for i := range crons {
		putTicker(c.Client, "c"+strconv.Itoa(i), "@hourly", `"overlap":"allow"`)
	}
	// An advance may be cut short, and then another node's finishes what it began.
	advance := func(node *harness.Client, seconds int) error {
		return node.TryInto(new(any), "POST", "/v1/clock/advance", fmt.Sprintf(`{"seconds":%d}`, seconds))
	}

	var want []string
	for hour := 1; hour <= instants; hour++ {
		victim, link := c.nodes[hour%3], c.links[hour%3]
		advanceTo(t, c.Client, fmt.Sprintf("2026-01-01 %02d:59", hour-1))
		var racing sync.WaitGroup
		race := func(node *harness.Server) { racing.Go(func() { _ = advance(node.Client, 60) }) }
		switch hour {
		case 2, 4: // The node dies with its firing half sent.
			await := link.SilenceAt("UPDATE crons SET")
			victim.Restart() // A statement's text is sent only when a connection first uses it.
			race(victim)
			await()
			victim.Kill()
			link.Cut()
			victim.Restart()
		case 6:
			link.LoseCommitReply()
		}
		for _, node := range c.nodes {
			race(node)
		}
		if hour == 8 {
			victim.Kill()
			victim.Restart()
		}
		racing.Wait()
		harness.Until(t, "an advance is answered", func() bool { return advance(c.Client, 0) == nil })
		want = append(want, fmt.Sprintf("01-01 %02d:00", hour))
	}

	for i := range crons {
		require.Equal(t, want, ticks(t, c.Client, "c"+strconv.Itoa(i)))
	}
}
