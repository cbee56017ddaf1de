package tally_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/tally"
)

func TestAWindowOfAnyLengthIsCutAtRoundTimes(t *testing.T) {
	const day = 24 * time.Hour
	end := time.Date(2026, 3, 4, 5, 6, 7, 8000, time.UTC)
	for _, c := range []struct {
		from    time.Time
		periods int
		step    time.Duration
	}{
		{end.Add(-time.Hour), 61, time.Minute},
		{end.Add(-64 * time.Minute), 65, time.Minute},
		{end.Add(-day), 49, 30 * time.Minute},
		{end.Add(-30 * day), 61, 12 * time.Hour},
		{end.Add(-65 * day), 34, 2 * day},
		{time.Time{}, 65, 11558 * day},
	} {
		periods := tally.Divide(c.from.UnixMicro(), end.UnixMicro())
		require.Len(t, periods, c.periods, c.from)
		require.Equal(t, c.step.Microseconds(), periods[1].Until-periods[1].From, c.from)
		require.Zero(t, periods[1].From%c.step.Microseconds())
		require.Same(t, &periods[1], periods.At(periods[0].Until))
	}
}
