package machine

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestBackoffStaysUnderACeilingThatDoublesUpToTheCap(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	seconds := func() float64 { return math.Pow(10, random.Float64()*12-6) }
	for range 20 {
		p := Policy{BackoffBase: seconds(), BackoffCap: seconds()}
		want := min(p.BackoffBase, p.BackoffCap)
		for failure := 1; failure <= 10_000; failure++ {
			ceiling := backoffCeiling(p, failure)
			if ceiling != want || ceiling <= 0 || ceiling > p.BackoffCap {
				t.Fatalf("%+v, failure %d: the ceiling is %g, not %g", p, failure, ceiling, want)
			}
			for _, draw := range []float64{0, random.Float64(), math.Nextafter(1, 0)} {
				if delay := backoff(p, failure, draw); !(delay >= 0 && delay <= ceiling) {
					t.Fatalf("%+v, failure %d: the delay %g is outside [0, %g]", p, failure, delay, ceiling)
				}
			}
			want = min(2*want, p.BackoffCap)
		}
	}
}

func TestDelaysAreUniform(t *testing.T) {
	t.Parallel()
	const draws, buckets = 20_000, 20
	for name, draw := range map[string]func(int) float64{
		"across runs":     func(i int) float64 { return jitter(uint64(i), "pay:0", 1) },
		"across calls":    func(i int) float64 { return jitter(7, "pay:"+strconv.Itoa(i), 1) },
		"across attempts": func(i int) float64 { return jitter(7, "pay:0", i) },
	} {
		var counts [buckets]int
		for i := range draws {
			counts[int(backoff(Policy{BackoffBase: 1, BackoffCap: buckets}, 10, draw(i)))]++
		}
		for second, count := range counts {
			require.InEpsilon(t, draws/buckets, count, 0.15, "%s, second %d", name, second)
		}
	}
}

func TestRetryAfterGivesAFloorOfAtMostADay(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	now := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for range 1000 {
		seconds := random.Int64N(1<<random.IntN(33)) - 100
		want, asked := float64(min(max(seconds, 0), 86_400)), time.Duration(seconds)*time.Second
		require.Equal(t, want, (&journal.Outcome{RetryAfter: asked}).RetryFloor(now).Seconds())
		require.Equal(t, want, (&journal.Outcome{RetryAt: now.Add(asked)}).RetryFloor(now).Seconds())
	}
	require.Equal(t, 86_400.0, (&journal.Outcome{RetryAt: latest}).RetryFloor(now).Seconds())
}
