package flow

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestStartsQueueAndThenAreShedForTheirOwnWorkflowOnly(t *testing.T) {
	for stepping, atOnce := range map[int64]int{0: startsAtOnce, saturation: startsOfBystander} {
		synctest.Test(t, func(t *testing.T) {
			a := NewAdmission(2)
			a.stepping.Store(stepping)
			entered := make(chan error, atOnce+2)
			for range cap(entered) {
				go func() { entered <- a.Enter("flooded") }()
			}
			synctest.Wait()
			require.Len(t, entered, atOnce)

			err := a.Enter("flooded")
			require.True(t, journal.Refused(err, journal.Unavailable))
			require.ErrorContains(t, err, "--max-queued-starts")
			require.NoError(t, a.Enter("other"))
			a.Leave("other")

			for range cap(entered) {
				require.NoError(t, <-entered)
				a.Leave("flooded")
			}
			require.Empty(t, a.queues)
		})
	}
}

func TestAWorkflowThatIsLateSlowsOnlyItsOwnStarts(t *testing.T) {
	a := NewAdmission(0)
	a.SetLate(map[string]bool{"late": true})
	for range saturation {
		require.False(t, a.BeginStepping("late"))
	}
	for _, workflow := range []string{"late", "other", "other"} {
		require.NoError(t, a.Enter(workflow))
	}
	require.True(t, journal.Refused(a.Enter("late"), journal.Unavailable))

	a.SetLate(nil)
	require.NoError(t, a.Enter("late"))
	for range saturation {
		require.True(t, a.BeginStepping("late"))
	}
	for range startsOfBystander - 2 {
		require.NoError(t, a.Enter("other"))
	}
	require.True(t, journal.Refused(a.Enter("other"), journal.Unavailable))
	a.EndStepping()
	require.NoError(t, a.Enter("other"))
}

func TestAStartDoesNotQueueForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := NewAdmission(1)
		a.SetLate(map[string]bool{"stuck": true})
		require.NoError(t, a.Enter("stuck"))

		require.ErrorContains(t, a.Enter("stuck"), "still queued")

		a.Leave("stuck")
		require.Empty(t, a.queues)
	})
}
