package tests

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// SATAY_TEST_KILLS sets the number of kills. A seed repeats the plan of kills, though not the machine's timing.
func TestKillsUnderLoadLoseNothingAndRepeatNoCompletedCall(t *testing.T) {
	t.Parallel()
	killUnderLoad(t, harness.New(t, forLoad), harness.Setting(t, "SATAY_TEST_KILLS", 12), func(*rand.Rand) {})
}

// killUnderLoad calls whileDown after each kill.
func killUnderLoad(t *testing.T, s *harness.Server, kills int, whileDown func(*rand.Rand)) {
	random, startUp := harness.Random(t), timeStart(t, s)
	load := startLoad(t, s.Client)

	for kill := range kills {
		if kill%4 == 3 {
			// This one falls while the service starts, or while it recovers from the kill before.
			s.Launch()
			pause(random, 2*startUp)
		} else {
			load.awaitRequests(1 + random.IntN(60))
			pause(random, 3*time.Millisecond)
		}
		s.Kill()
		whileDown(random)
		s.Restart()
	}

	require.Positive(t, resumes(load.finish()), "no kill found an attempt in flight")
}

// timeStart starts a server and returns how long that took.
func timeStart(t *testing.T, s *harness.Server) time.Duration {
	harness.Binary(t)
	began := time.Now()
	s.Restart()
	return time.Since(began)
}

// pause picks the moment of a fault. Nothing depends on what has happened by then.
func pause(random *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(random.Float64() * float64(longest)))
}

func TestARunWhoseCodeKeepsKillingTheServiceIsFailed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--script-timeout", "600s"))
	gate := harness.NewGate()
	held, trigger := harness.NewHandler(t, gate.Then(harness.Echo)), harness.NewHandler(t)
	putCall(s.Client, "innocent", held.URL, `"timeout":600`)
	s.PutTask("trigger", trigger.URL)
	s.PutWorkflow("deadly", script(`await tasks.trigger(); for (;;);`))
	innocent := s.StartRun("innocent", "1")
	held.Await(1)
	deadly := s.StartRun("deadly", "null")

	// The test plays the kernel, which would kill the service once this code had taken all the memory.
	for crash := 1; crash <= 2; crash++ {
		trigger.Await(crash)
		s.Restart()
	}
	for trial := 1; trial <= 5; trial++ {
		harness.Until(t, fmt.Sprint("the suspect's code runs for trial ", trial), func() bool {
			return len(s.LogLines("running a suspect run", deadly.ID)) == trial
		})
		require.Equal(t, "running", s.Run(deadly.ID).Status)
		s.Restart()
	}

	requireFailure(t, "LimitExceededError", s.Result(deadly.ID))
	gate.Open()
	requireResult(t, "1", s.Result(innocent.ID))
}
