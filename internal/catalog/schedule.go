package catalog

import (
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Zones work on a host that has none.
	"unicode"

	"github.com/robfig/cron/v3"
)

const (
	maxCronLine = 1000
	everyHour   = 1<<24 - 1
	cronForm    = "write five fields (minute, hour, day of month, month, day of week with Sunday as 0 or SUN), as in " +
		`"30 2 * * MON-FRI", or one of @hourly, @daily, @weekly, @monthly and @yearly`
)

// Schedule is the instants of a cron line in a time zone.
//
// A line that matches every hour follows real time through a change of the clocks. Any other fires once for each time
// on the wall: a time that is skipped fires as much later as the clocks jumped, and one that is repeated fires the
// first time.
type Schedule struct {
	// wall is in UTC and is given wall times, since the library skips or repeats a time when the clocks change.
	wall *cron.SpecSchedule
	zone *time.Location
}

// ParseSchedule reads a cron line and a zone's name. Its errors are Refusals.
func ParseSchedule(line, timezone string) (*Schedule, error) {
	line = strings.TrimSpace(line)
	switch {
	case len(line) > maxCronLine:
		return nil, invalid("cron is %d bytes, over the limit of %d; use ranges and steps", len(line), maxCronLine)
	case strings.HasPrefix(line, "TZ="), strings.HasPrefix(line, "CRON_TZ="):
		return nil, invalid("cron cannot start with TZ= or CRON_TZ=; give the zone as timezone")
	}
	parsed, err := cron.ParseStandard(line)
	if err != nil {
		return nil, invalid("cron cannot be read (%v); %s", err, cronForm)
	}
	wall, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, invalid("cron cannot use @every, which names no fixed times; %s", cronForm)
	}
	if slices.Contains([]uint64{wall.Minute, wall.Hour, wall.Dom, wall.Month, wall.Dow}, 0) {
		return nil, invalid("cron has a field with no value; %s", cronForm)
	}
	if err := checkItems(line); err != nil {
		return nil, err
	}
	wall.Location = time.UTC
	if wall.Next(time.Unix(0, 0)).IsZero() {
		return nil, invalid("cron never fires, as none of its months has such a day; change the day or the month")
	}
	if timezone == "Local" || timezone == "localtime" {
		return nil, invalid("timezone cannot be %s, which depends on the host; name one, such as Europe/Paris", timezone)
	}
	zone, err := time.LoadLocation(timezone)
	// IANA's names begin with a capital. Those that do not, like right/UTC, are files that only some nodes may have.
	if err != nil || strings.IndexFunc(timezone, unicode.IsLower) == 0 {
		return nil, invalid("timezone %.64q is not known; use an IANA name, such as UTC or America/New_York", timezone)
	}
	return &Schedule{wall, zone}, nil
}

// fieldSizes is how many values each field of a line has.
var fieldSizes = [...]int{60, 24, 31, 12, 7}

// checkItems refuses what the library reads without complaint, and then fires more often than the line seems to say.
func checkItems(line string) error {
	for i, field := range strings.Fields(line) {
		for item := range strings.SplitSeq(field, ",") {
			values, step, _ := strings.Cut(item, "/")
			if strings.HasPrefix(values, "*-") || strings.HasPrefix(values, "?-") {
				return invalid("cron has the range %.64q, which has no start; write one like 0-5, or a step like */5", item)
			}
			if n, _ := strconv.Atoi(step); n > fieldSizes[i] {
				return invalid("cron has the step %.64q in a field of %d values, and a step does not carry into the next "+
					"field; list the times, in several crons if need be", item, fieldSizes[i])
			}
		}
	}
	return nil
}

// Next returns the first instant after the given time, in UTC.
func (s *Schedule) Next(after time.Time) time.Time {
	for at := after; ; {
		start, end := at.In(s.zone).ZoneBounds()
		if !end.IsZero() && !end.After(at) {
			end = at.Add(time.Hour) // On the last day of a leap year, the bounds can be those of the day before.
		}
		if next := s.nextSince(start, after, s.offset(at)); end.IsZero() || next.Before(end) {
			return next.UTC()
		}
		at, after = end, end.Add(-time.Nanosecond)
	}
}

// nextSince is Next for as long as the zone keeps the offset that it has had since start.
func (s *Schedule) nextSince(start, after time.Time, offset time.Duration) time.Time {
	if start.IsZero() || s.wall.Hour&everyHour == everyHour {
		return s.nextOnWall(after, offset)
	}
	jump := offset - s.offset(start.Add(-time.Second))
	settled := start.Add(jump.Abs())
	if !after.Before(settled) {
		return s.nextOnWall(after, offset)
	}
	if jump < 0 {
		return s.nextOnWall(settled.Add(-time.Nanosecond), offset)
	}
	next := s.nextOnWall(after, offset)
	if skipped := s.nextOnWall(after, offset-jump); skipped.Before(settled) && skipped.Before(next) {
		return skipped
	}
	return next
}

// nextOnWall is Next in a zone that always has this offset.
func (s *Schedule) nextOnWall(after time.Time, offset time.Duration) time.Time {
	// The library looks five years ahead, and there can be eight between two leap days.
	for from := after.Add(offset).UTC(); ; from = from.AddDate(4, 0, 0) {
		if next := s.wall.Next(from); !next.IsZero() {
			return next.Add(-offset)
		}
	}
}

func (s *Schedule) offset(at time.Time) time.Duration {
	_, seconds := at.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// Latest returns the last instant that is not after now, given one that is not. It halves the time between the two, so
// years take a few dozen steps.
func (s *Schedule) Latest(instant, now time.Time) time.Time {
	for {
		next := s.Next(instant)
		if next.After(now) {
			return instant
		}
		middle := next.Add(now.Sub(next) / 2)
		if instant = s.Next(middle); instant.After(now) {
			instant, now = next, middle
		}
	}
}
