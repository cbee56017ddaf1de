package flow

import (
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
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

func TestAWorkflowThatIsLateSlowsOnlyItsOwnStarts(t *testing.T) {
	e := &Engine{live: map[string]*run{}, admission: admission{queues: map[string]*startQueue{}}}
	e.SetLate(map[string]bool{"late": true})
	for i := range saturation {
		e.post(strconv.Itoa(i), input{offer: &store.Offer{Work: journal.Work{State: journal.WorkTimer, Task: "late"}}})
	}
	for _, workflow := range []string{"late", "other", "other"} {
		require.NoError(t, e.admission.enter(workflow))
	}
	require.True(t, journal.Refused(e.admission.enter("late"), journal.Unavailable))

	e.SetLate(nil)
	require.NoError(t, e.admission.enter("late"))
	for _, r := range e.live {
		require.Len(t, e.next(r), 1)
		require.Empty(t, e.next(r))
	}
	require.Zero(t, e.admission.stepping.Load())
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
