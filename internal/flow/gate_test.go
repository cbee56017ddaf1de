package flow

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
)

var hung, other = journal.CallLane("hung", ""), journal.CallLane("other", "")

func full(t *testing.T, alarm *clock.Alarm) *Gate {
	g := NewGate(alarm)
	for range slotsPerTask {
		require.True(t, g.Admit(hung, &Limits{}, false))
	}
	return g
}

func TestAFullTaskHoldsUpOnlyItself(t *testing.T) {
	t.Parallel()
	g := full(t, clock.NewAlarm(clock.Real()))
	require.False(t, g.Admit(hung, &Limits{}, true))
	_, free := g.Slots("hung", &Limits{})
	require.Zero(t, free)
	require.True(t, g.Admit(other, &Limits{}, false))
}

func TestAFreedSlotGoesToACallThatHasWaited(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		alarm := clock.NewAlarm(clock.Real())
		g := full(t, alarm)
		require.False(t, g.Admit(hung, &Limits{}, false))
		g.Release("hung")
		start := time.Now()
		alarm.Wait(t.Context(), time.Hour)
		require.Zero(t, time.Since(start), "the scheduler is told at once")
		require.False(t, g.Admit(hung, &Limits{}, false))
		require.True(t, g.Admit(hung, &Limits{}, true))

		g.Release("hung")
		g.SetBacklog(map[journal.Lane]bool{})
		require.True(t, g.Admit(hung, &Limits{}, false))
	})
}

func TestDrainWaitsForTakenSlotsAndAdmitsNoMore(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g := NewGate(clock.NewAlarm(clock.Real()))
		require.True(t, g.Admit(hung, &Limits{}, false))
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		g.Drain(brief)
		require.Equal(t, time.Second, time.Since(start))
		require.False(t, g.Admit(other, &Limits{}, true))

		time.AfterFunc(time.Minute, func() { g.Release("hung") })
		g.Drain(t.Context())
		require.Equal(t, time.Second+time.Minute, time.Since(start))
	})
}

func TestAPausedTaskHasNoRoomAndALimitedOneAlwaysQueues(t *testing.T) {
	t.Parallel()
	g := NewGate(clock.NewAlarm(clock.Real()))
	require.False(t, g.Admit(hung, &Limits{Paused: true}, true))
	require.False(t, g.Admit(other, &Limits{Concurrency: 5}, false))
	require.True(t, g.Admit(other, &Limits{Concurrency: 5}, true))
}

func TestACallQueuesOnlyInALaneThatWasFull(t *testing.T) {
	t.Parallel()
	g, limits := NewGate(clock.NewAlarm(clock.Real())), &Limits{LaneConcurrency: 1}
	g.Refused(journal.CallLane("t", "a"))
	require.False(t, g.Admit(journal.CallLane("t", "a"), limits, false))
	require.True(t, g.Admit(journal.CallLane("t", "b"), limits, false))
}

func TestOneBusyLaneTooManyHasTheOthersForgotten(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { // No time passes, so no lane stops being busy by itself.
		g := NewGate(clock.NewAlarm(clock.Real()))
		g.Refused(hung)
		for i := range maxBusy - 1 {
			g.Refused(journal.CallLane("t", strconv.Itoa(i)))
		}
		require.True(t, g.IsBusy(hung))

		g.Refused(other)

		require.False(t, g.IsBusy(hung))
		require.True(t, g.IsBusy(other))
		require.Len(t, g.busy, 1)
	})
}
