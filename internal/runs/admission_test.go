package runs

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestStartsQueueAndThenAreShedForTheirOwnWorkflowOnly(t *testing.T) {
	for stepping, atOnce := range map[int64]int{0: startsAtOnce, saturation: 1} {
		synctest.Test(t, func(t *testing.T) {
			a := &admission{maxQueued: 2, queues: map[string]*startQueue{}}
			a.stepping.Store(stepping)
			entered := make(chan error, atOnce+2)
			for range cap(entered) {
				go func() { entered <- a.enter("flooded") }()
			}
			synctest.Wait()
			require.Len(t, entered, atOnce)

			err := a.enter("flooded")
			require.True(t, journal.Refused(err, journal.Unavailable))
			require.ErrorContains(t, err, "--max-queued-starts")
			require.NoError(t, a.enter("other"))
			a.leave("other")

			for range cap(entered) {
				require.NoError(t, <-entered)
				a.leave("flooded")
			}
			require.Empty(t, a.queues)
		})
	}
}

func TestAStartDoesNotQueueForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &admission{maxQueued: 1, queues: map[string]*startQueue{}}
		a.stepping.Store(saturation)
		require.NoError(t, a.enter("stuck"))

		require.ErrorContains(t, a.enter("stuck"), "still queued")

		a.leave("stuck")
		require.Empty(t, a.queues)
	})
}
