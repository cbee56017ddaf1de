package runs

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestStartsQueueAndThenAreShedForTheirOwnWorkflowOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &admission{maxQueued: 2, queues: map[string]*startQueue{}}
		entered := make(chan func(), startsAtOnce+2)
		for range cap(entered) {
			go func() {
				leave, _ := a.enter("flooded")
				entered <- leave
			}()
		}
		synctest.Wait()
		require.Len(t, entered, startsAtOnce)

		_, err := a.enter("flooded")
		require.True(t, journal.Refused(err, journal.Unavailable))
		require.ErrorContains(t, err, "--max-queued-starts")
		leave, err := a.enter("other")
		require.NoError(t, err)
		leave()

		for range cap(entered) {
			(<-entered)()
		}
		require.Empty(t, a.queues)
	})
}
