package clock_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
)

func TestManualTimeOnlyMovesForward(t *testing.T) {
	t.Parallel()
	c := clock.Manual(clock.Origin)
	c.MoveTo(clock.Origin.Add(time.Hour))
	c.MoveTo(clock.Origin)
	require.Equal(t, clock.Origin.Add(time.Hour), c.Now())
}

func waited(t *testing.T, a *clock.Alarm) time.Duration {
	start := time.Now()
	a.Wait(t.Context(), time.Hour)
	return time.Since(start)
}

func TestAnAlarmRingsOnceAtTheEarliestTimeSet(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := clock.Real()
		a := clock.NewAlarm(c)
		a.Set(c.Now().Add(time.Minute))
		a.Set(c.Now().Add(2 * time.Minute))
		time.AfterFunc(time.Second, func() { a.Set(c.Now().Add(time.Second)) })
		require.Equal(t, 2*time.Second, waited(t, a))
		require.Equal(t, time.Hour, waited(t, a))
	})
}

func TestAnAlarmOnTheManualClockIgnoresRealTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		a := clock.NewAlarm(clock.Manual(clock.Origin))
		a.Set(clock.Origin.Add(time.Second))
		require.Equal(t, time.Hour, waited(t, a))
		a.Ring()
		require.Zero(t, waited(t, a))
	})
}
