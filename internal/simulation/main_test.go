package simulation

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/tests/pgtest"
)

const (
	defaultSeeds = 16
	// postgresEvery says which seeds are played on PostgreSQL, where one costs several times as much.
	postgresEvery = 10
	// seedsForEveryFault is from how many seeds on even the rarest fault must have come up.
	seedsForEveryFault = 1000
)

// firstSharedHistory is that of the first seed on PostgreSQL, once it has been played. That takes seconds.
var firstSharedHistory string

func TestMain(m *testing.M) {
	script.New(scriptLimits).Close() // What all sandboxes share must be made outside any bubble.
	defer pgtest.Close()
	m.Run()
}

// SATAY_TEST_SEEDS says how many seeds to play, and -run 'TestSimulation$/^seed=17$' plays one of them again.
func TestSimulation(t *testing.T) {
	var (
		players errgroup.Group
		mu      sync.Mutex
	)
	players.SetLimit(runtime.GOMAXPROCS(0))
	played, total := 0, map[fault]int{}
	for seed, seeds := 1, seedCount(t); seed <= seeds && !t.Failed(); seed++ {
		players.Go(func() error {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				s := simulate(t, seed)
				mu.Lock()
				defer mu.Unlock()
				for f, count := range s.injected {
					total[f] += count
				}
				if played++; seed == postgresEvery {
					firstSharedHistory = s.history.String()
				}
			})
			return nil
		})
	}
	require.NoError(t, players.Wait())
	for _, f := range faults {
		t.Logf("%8d  %s", total[f], f)
		require.False(t, total[f] == 0 && played >= seedsForEveryFault, "no seed had this fault: %s", f)
	}
}

// The history has every event that was committed and every request that was sent, in order.
func TestOneSeedGivesOneHistory(t *testing.T) {
	previous := ""
	for i := range 2 + min(seedCount(t)/40, 100) {
		seed := postgresEvery + i
		history := firstSharedHistory
		if i > 0 || history == "" {
			history = simulate(t, seed).history.String()
		}
		require.Equal(t, history, simulate(t, seed).history.String(), "seed %d", seed)
		require.NotEqual(t, previous, history, "seed %d", seed)
		previous = history
	}
}

func seedCount(t *testing.T) int {
	text := os.Getenv("SATAY_TEST_SEEDS")
	if text == "" {
		return defaultSeeds
	}
	count, err := strconv.Atoi(text)
	require.NoError(t, err, "SATAY_TEST_SEEDS")
	return count
}
