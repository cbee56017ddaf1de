package tests

import (
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/powercut"
)

// SATAY_TEST_CUTS sets the number of kills, of which three in four take the power too. The others leave writes that a
// later process can read though they were never synced. PostgreSQL's power is cut in cluster_faults_test.go.
func TestPowerCutsUnderLoadLoseNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	s := harness.New(t, onSQLite, forLoad)
	disk, lost := powercut.New(t, s.DataDir()), 0
	s.Launch(harness.Env(disk.Env...))

	killUnderLoad(t, s, harness.Setting(t, "SATAY_TEST_CUTS", 7), func(random *rand.Rand) {
		if random.IntN(4) > 0 {
			lost += disk.Cut(t, random)
		}
	})

	t.Logf("%d unsynced writes were lost", lost)
}

func TestAPowerCutTakesAnAcknowledgedStartOnlyIfSyncsDoNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite)
	s.PutWorkflow("w", script(`await ctx.waitForEvent("never");`))
	disk := powercut.New(t, s.DataDir())
	startAndCut := func(variables ...string) *harness.Response {
		s.Restart(harness.Env(variables...))
		id := s.StartRun("w", "null").ID
		s.Kill()
		disk.Cut(t, nil)
		s.Restart()
		return s.Get("/v1/runs/" + id)
	}

	startAndCut(disk.Env...).Expect(http.StatusOK)
	startAndCut(powercut.IgnoreSyncs).Expect(http.StatusNotFound)
}
