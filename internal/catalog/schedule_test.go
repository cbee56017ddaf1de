package catalog_test

import (
	"math/rand/v2"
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
		{"0 0 29 2 */7", "UTC", []string{"2060-02-29 00:00", "2088-02-29 00:00", "2128-02-29 00:00"}},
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

// The answers follow from the rules of crontab(5) and a calendar: 1 January 2027 is a Friday.
func TestTheDayFieldsAreReadAsInCrontab(t *testing.T) {
	t.Parallel()
	sundays, weekends := []int{3, 10, 17, 24, 31}, []int{2, 3, 9, 10, 16, 17, 23, 24, 30, 31}
	var everyDay []int
	for day := 1; day <= 31; day++ {
		everyDay = append(everyDay, day)
	}
	for days, want := range map[string][]int{
		// If neither field begins with a star, a day may match either.
		"1,15 * 5": {1, 8, 15, 22, 29}, "13 * FRI": {1, 8, 13, 15, 22, 29}, "1-7 * 0": {1, 2, 3, 4, 5, 6, 7, 10, 17, 24, 31},
		"1-31 * MON": everyDay, "5 * 0-7": everyDay, "1,* * MON": everyDay, "1-31/10 * MON": {1, 4, 11, 18, 21, 25, 31},
		// Otherwise it must match both.
		"1-7 * */7": {3}, "*/2 * FRI": {1, 15, 29}, "*/10 * MON": {11}, "*/7 * */5": {1, 8, 15, 22, 29},
		"*/10,2 * SAT": {2}, "15 * *": {15}, "* * MON": {4, 11, 18, 25}, "*/10 * *": {1, 11, 21, 31},
		"1-7 * */2": {2, 3, 5, 7},
		// Both 0 and 7 are Sunday.
		"* * 0": sundays, "* * 7": sundays, "* * sun": sundays, "* * 7-7": sundays, "* * SUN-SUN": sundays,
		"* * 0,7": sundays, "* * 0-7/7": sundays, "* * 6-7": weekends, "* * SAT-SUN": weekends, "* * sat,7": weekends,
		"* * 1-7": everyDay, "* * MON-SUN": everyDay, "* * 5-7/2": {1, 3, 8, 10, 15, 17, 22, 24, 29, 31},
		"* * 4-7/2": {2, 7, 9, 14, 16, 21, 23, 28, 30},
	} {
		schedule, err := catalog.ParseSchedule("0 9 "+days, "UTC")
		require.NoError(t, err, days)
		var got []int
		at := schedule.Next(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
		for ; at.Month() == time.January; at = schedule.Next(at) {
			got = append(got, at.Day())
		}
		require.Equal(t, want, got, days)
	}
	for _, days := range []string{"* * 8", "* * 5-8", "* * 7-1", "* * 5-7/0", "* * 5-7/x", "* * 1-7/8", "30 2 */2"} {
		_, err := catalog.ParseSchedule("0 9 "+days, "UTC")
		require.True(t, journal.Refused(err, journal.Invalid), "%s: %v", days, err)
	}
}

// Each pair of zones stands for two editions of one zone's data, of which either may fire any instant.
func TestNodesWithDifferentZoneDataFireEachTimeOnce(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, zones := range [][]string{
		{"America/New_York", "America/Panama"}, {"Asia/Kolkata", "Asia/Karachi"}, {"Europe/Paris", "Europe/Kyiv"},
	} {
		for line, want := range map[string]int{"30 2 * * *": 365, "30 1 * * *": 365, "0 9,10 * * *": 730, "0 0 * * MON": 52} {
			var nodes [2]*catalog.Schedule
			for i, zone := range zones {
				var err error
				nodes[i], err = catalog.ParseSchedule(line, zone)
				require.NoError(t, err)
			}
			next := nodes[0].Next(time.Date(2025, 12, 31, 17, 0, 0, 0, time.UTC))
			fired := 0
			for wall := nodes[0].Wall(next); wall.Year() == 2026; fired++ {
				node := nodes[random.IntN(2)]
				due := node.Reread(next, wall)
				require.True(t, node.FiresOn(due))
				next = node.Next(due)
				wall = node.Wall(next)
			}
			require.Equal(t, want, fired, "%s in %v", line, zones)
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
