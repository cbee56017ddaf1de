package harness

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for anything. Only a failing test uses it up, so it allows for a loaded machine.
const Patience = 60 * time.Second

// Until waits for a condition to hold, and fails the test if it does not come to. what says what is awaited.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			require.FailNow(t, "gave up waiting until "+what)
		}
		time.Sleep(pause)
	}
}

// Long skips a test that CI has no time for, unless SATAY_TEST_LONG is set.
func Long(t testing.TB) {
	t.Helper()
	if Setting(t, "SATAY_TEST_LONG", 0) == 0 {
		t.Skip(`this test takes about a minute; "make test-long" runs it`)
	}
}

// Setting is the whole number in an environment variable of the tests, or else fallback.
func Setting(t testing.TB, name string, fallback int) int {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(text)
	require.NoError(t, err, name)
	return n
}

// Random is a source of random numbers whose seed is logged, and can be set with SATAY_TEST_SEED.
func Random(t testing.TB) *rand.Rand {
	t.Helper()
	seed := Setting(t, "SATAY_TEST_SEED", rand.IntN(1e9))
	t.Logf("SATAY_TEST_SEED=%d", seed)
	return rand.New(rand.NewPCG(uint64(seed), 0))
}
