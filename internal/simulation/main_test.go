package simulation

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/values"
	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

const (
	defaultSeeds = 16
	// postgresEvery says which seeds are played on PostgreSQL, where one costs many times as much.
	postgresEvery = 10
	// From the seed cheapFrom on, only one in postgresRarely is. Those that give way stay whole, and all others are short.
	cheapFrom, postgresRarely = 2000, 200
	// seedsForEveryFault is from how many seeds on PostgreSQL even the rarest fault, which needs it, must have come up.
	seedsForEveryFault = 100
	progressEvery      = 5000
)

// firstSharedHistory is that of the first seed on PostgreSQL, once it has been played. That takes seconds.
var firstSharedHistory string

// keys are those of SATAY_ENCRYPTION_KEYS.
var keys values.Keys

func onPostgres(seed int) bool {
	return seed%postgresRarely == 0 || seed < cheapFrom && seed%postgresEvery == 0
}

// isShort reports whether a seed plays only a quarter of its starts.
func isShort(seed int) bool { return seed >= cheapFrom && seed%postgresEvery != 0 }

func TestMain(m *testing.M) {
	var err error
	if keys, err = values.ParseKeys(os.Getenv("SATAY_ENCRYPTION_KEYS")); err != nil {
		panic(err)
	}
	debug.SetGCPercent(400)          // A history keeps little, so the collector would otherwise run all the time.
	script.New(scriptLimits).Close() // What all sandboxes share must be made outside any bubble.
	defer pgtest.Close()
	m.Run()
}

// SATAY_TEST_SEEDS says how many seeds to play, and SATAY_TEST_SEED which comes first.
func TestSimulation(t *testing.T) {
	var (
		players errgroup.Group
		mu      sync.Mutex
	)
	players.SetLimit(runtime.GOMAXPROCS(0))
	played, shared, total := 0, 0, map[fault]int{}
	first := harness.Setting(t, "SATAY_TEST_SEED", 1)
	for seed, end := first, first+seedCount(t); seed < end && !t.Failed(); seed++ {
		players.Go(func() error {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				s := simulate(t, seed)
				mu.Lock()
				defer mu.Unlock()
				for f, count := range s.injected {
					total[f] += count
				}
				if onPostgres(seed) {
					shared++
				}
				if played++; seed == postgresEvery {
					firstSharedHistory = s.history.String()
				}
				if played%progressEvery == 0 {
					fmt.Printf("%d seeds played\n", played)
				}
			})
			return nil
		})
	}
	require.NoError(t, players.Wait())
	for _, f := range faults {
		fmt.Printf("%8d  %s\n", total[f], f) // With -v, each seed would add two lines.
		require.False(t, total[f] == 0 && shared >= seedsForEveryFault, "no seed had this fault: %s", f)
	}
}

// The history has every event that was committed and every request that was sent, in order.
func TestOneSeedGivesOneHistory(t *testing.T) {
	previous := ""
	for i := range 2 + min(seedCount(t)/40, 50) {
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

func seedCount(t *testing.T) int { return harness.Setting(t, "SATAY_TEST_SEEDS", defaultSeeds) }
