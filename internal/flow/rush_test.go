package flow

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
)

func crowded(t *testing.T, queued bool) *Gate {
	g := NewGate(clock.NewAlarm(clock.Real()))
	for range crowdedFrom {
		require.Nil(t, g.Rush("hung"))
		require.True(t, g.Admit(hung, &Limits{}, queued))
	}
	return g
}

func TestARushLastsUntilTheTaskHasRoomAndNoBacklog(t *testing.T) {
	for _, backlog := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			g := crowded(t, false)
			g.SetBacklog(map[journal.Lane]bool{hung.Whole(): backlog})
			rush := g.Rush("hung")
			require.Nil(t, g.Rush("other"))
			for range crowdedFrom - crowdedUntil {
				require.NoError(t, rush.Err())
				g.Release("hung")
			}
			require.Equal(t, backlog, rush.Err() == nil)
			g.SetBacklog(map[journal.Lane]bool{})
			require.Error(t, rush.Err())
			require.Empty(t, g.crowds)
		})
	}
}

func TestACrowdThatStaysIsNoRush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := crowded(t, false)
		time.Sleep(maxRush + time.Millisecond)
		g.Release("hung")
		require.True(t, g.Admit(hung, &Limits{}, false))
		require.Error(t, g.Rush("hung").Err())
	})
}

func TestABacklogThatIsWorkedOffIsNoRush(t *testing.T) {
	require.Nil(t, crowded(t, true).Rush("hung"))
}

func TestARushHoldsOnlyAWorkflowThatIsFlooded(t *testing.T) {
	for waiting, want := range map[int]time.Duration{floodFrom - 1: 0, floodFrom: maxRush} {
		synctest.Test(t, func(t *testing.T) {
			g, a, began := crowded(t, false), NewAdmission(floodFrom), time.Now()
			a.stepping.Store(saturation)
			require.NoError(t, a.Enter("flooded"))
			entered := make(chan error, waiting)
			for range waiting {
				go func() { entered <- a.Enter("flooded") }()
			}
			synctest.Wait()

			a.Hold(g.Rush("hung"), "flooded")
			a.Hold(g.Rush("hung"), "other")
			a.Leave("flooded")
			require.NoError(t, a.Enter("other"))
			a.Leave("other")
			for range waiting {
				require.NoError(t, <-entered)
				require.Equal(t, want, time.Since(began))
				a.Leave("flooded")
			}
			require.Empty(t, a.queues)
		})
	}
}

func TestASlotIsReusedOnlyByACallThatNeedNotQueue(t *testing.T) {
	g := full(t, clock.NewAlarm(clock.Real()))
	require.True(t, g.MayReuse(hung, &Limits{}))
	require.False(t, g.MayReuse(hung, &Limits{Paused: true}))
	require.False(t, g.MayReuse(hung, &Limits{LaneRate: 1}))
	require.False(t, g.Admit(hung, &Limits{}, false))
	require.False(t, g.MayReuse(hung, &Limits{}), "another call is waiting")
}
