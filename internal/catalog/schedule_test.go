package catalog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
)

const minutes = "2006-01-02 15:04"

func TestASchedulesInstantsInUTC(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		line, zone string
		// The first is where to begin.
		instants []string
	}{
		{"30 2 * * *", "America/New_York", []string{"2026-03-07 07:30", "2026-03-08 07:30", "2026-03-09 06:30"}},
		{"30 2,3 * * *", "America/New_York", []string{"2026-03-08 00:00", "2026-03-08 07:30", "2026-03-09 06:30"}},
		{"30 1 * * *", "America/New_York", []string{"2026-10-31 05:30", "2026-11-01 05:30", "2026-11-02 06:30"}},
		{"30 * * * *", "America/New_York", []string{"2026-11-01 05:30", "2026-11-01 06:30", "2026-11-01 07:30"}},
		// Here the clocks skip midnight, here they move by half an hour, and here they skipped a whole day.
		{"@daily", "America/Santiago", []string{"2026-09-05 04:00", "2026-09-06 04:00", "2026-09-07 03:00"}},
		{"15 2 * * *", "Australia/Lord_Howe", []string{"2026-10-02 15:45", "2026-10-03 15:45", "2026-10-04 15:15"}},
		{"0 12 * * *", "Pacific/Apia", []string{"2011-12-29 22:00", "2011-12-30 22:00", "2011-12-31 22:00"}},
		{"0 0 29 2 *", "UTC", []string{"2096-02-29 00:00", "2104-02-29 00:00"}},
		{"0 0 13 * FRI", "UTC", []string{"2026-01-08 00:00", "2026-01-09 00:00", "2026-01-13 00:00"}},
		{" 0\t9  * jan mon-fri\r\n", "Asia/Kathmandu", []string{"2026-01-02 03:15", "2026-01-05 03:15"}},
	} {
		schedule, err := catalog.ParseSchedule(c.line, c.zone)
		require.NoError(t, err, c.line)
		at, err := time.Parse(minutes, c.instants[0])
		require.NoError(t, err)
		for _, want := range c.instants[1:] {
			at = schedule.Next(at)
			require.Equal(t, want, at.Format(minutes), "%s in %s", c.line, c.zone)
		}
	}
}

// FuzzSchedule checks that a line is refused or else has instants, which are the same from wherever one looks.
func FuzzSchedule(f *testing.F) {
	for _, line := range []string{"*/15 * * * *", "30 2 * * *", "0,45 0-3 * * SUN", "0 0 29 2 *", "@weekly", "TZ=", ","} {
		f.Add(line, "America/New_York", int64(1772940000), uint32(90_000))
		f.Add(line, "Australia/Lord_Howe", int64(1775310000), uint32(4000))
		f.Add(line, "Europe/Paris", int64(2240524800), uint32(200_000))
	}
	f.Fuzz(func(t *testing.T, line, zone string, from int64, span uint32) {
		schedule, err := catalog.ParseSchedule(line, zone)
		if err != nil {
			require.True(t, journal.Refused(err, journal.Invalid), "%v", err)
			return
		}
		start := time.Unix(from&(1<<37-1), 0)
		instant := schedule.Next(start)
		require.True(t, instant.After(start))
		first, now := instant, instant.Add(time.Duration(span%300_000)*time.Second)
		for next := schedule.Next(instant); !next.After(now); instant, next = next, schedule.Next(next) {
			require.True(t, next.After(instant))
			require.Equal(t, next, schedule.Next(instant.Add(next.Sub(instant)/2)))
			require.Equal(t, next, schedule.Next(next.Add(-time.Nanosecond)))
		}
		require.Equal(t, instant, schedule.Latest(first, now))
	})
}
