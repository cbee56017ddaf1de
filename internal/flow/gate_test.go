package flow

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
)

func newGate(c *clock.Clock, alarm *clock.Alarm, limits Limits) *Gate {
	return NewGate(Options{Clock: c, Alarm: alarm, Limits: func(string) Limits { return limits }})
}

func room(t *testing.T, g *Gate, task string) int {
	n, err := g.Room(t.Context(), task)
	require.NoError(t, err)
	return n
}

func full(t *testing.T, alarm *clock.Alarm) *Gate {
	g := newGate(clock.Real(), alarm, Limits{})
	for range slotsPerTask {
		require.True(t, g.Admit("hung", false))
	}
	return g
}

func TestAFullTaskHoldsUpOnlyItself(t *testing.T) {
	t.Parallel()
	g := full(t, clock.NewAlarm(clock.Real()))
	require.False(t, g.Admit("hung", true))
	require.Zero(t, room(t, g, "hung"))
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
		g := newGate(clock.Real(), clock.NewAlarm(clock.Real()), Limits{})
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

func TestAPausedTaskHasNoRoomAndALimitedOneAlwaysQueues(t *testing.T) {
	t.Parallel()
	c := clock.Real()
	paused := newGate(c, clock.NewAlarm(c), Limits{Paused: true})
	require.False(t, paused.Admit("t", true))
	require.Zero(t, room(t, paused, "t"))

	limited := newGate(c, clock.NewAlarm(c), Limits{Concurrency: 5})
	require.False(t, limited.Admit("t", false))
	require.True(t, limited.Admit("t", true))
}

func TestARateIsSpreadEvenlyAndSharedAmongNodes(t *testing.T) {
	t.Parallel()
	for nodes, every := range map[int]time.Duration{1: time.Second / 3, 3: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			c := clock.Real()
			alarm := clock.NewAlarm(c)
			g := newGate(c, alarm, Limits{Rate: 3})
			g.SetNodes(nodes)
			start := time.Now()
			for i := range 30 {
				for room(t, g, "t") == 0 {
					require.False(t, g.Admit("t", true))
					alarm.Wait(t.Context(), time.Hour)
				}
				require.True(t, g.Admit("t", true))
				require.InDelta(t, time.Duration(i)*every, time.Since(start), float64(time.Millisecond))
			}
		})
	}
}
