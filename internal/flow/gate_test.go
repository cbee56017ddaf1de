package flow

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
)

func full(t *testing.T, alarm *clock.Alarm) *Gate {
	g := NewGate(alarm)
	for range slotsPerTask {
		require.True(t, g.Admit("hung", false))
	}
	return g
}

func TestAFullTaskHoldsUpOnlyItself(t *testing.T) {
	t.Parallel()
	g := full(t, clock.NewAlarm(clock.Real()))
	require.False(t, g.Admit("hung", true))
	require.Zero(t, g.Room("hung"))
	require.True(t, g.Admit("healthy", false))
}

func TestAFreedSlotGoesToACallThatHasWaited(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		alarm := clock.NewAlarm(clock.Real())
		g := full(t, alarm)
		require.False(t, g.Admit("hung", false))
		g.Release("hung")
		start := time.Now()
		alarm.Wait(t.Context(), time.Hour)
		require.Zero(t, time.Since(start), "the scheduler is told at once")
		require.False(t, g.Admit("hung", false))
		require.True(t, g.Admit("hung", true))

		g.Release("hung")
		g.SetQueued(map[string]bool{})
		require.True(t, g.Admit("hung", false))
	})
}

func TestDrainWaitsForTakenSlotsAndAdmitsNoMore(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g := NewGate(clock.NewAlarm(clock.Real()))
		require.True(t, g.Admit("a", false))
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		g.Drain(brief)
		require.Equal(t, time.Second, time.Since(start))
		require.False(t, g.Admit("b", true))

		time.AfterFunc(time.Minute, func() { g.Release("a") })
		g.Drain(t.Context())
		require.Equal(t, time.Second+time.Minute, time.Since(start))
	})
}
