package catalog

import (
	"strings"
	"time"
	_ "time/tzdata" // Zones work on a host that has none.
	"unicode"

	"github.com/robfig/cron/v3"
)

const everyHour = 1<<24 - 1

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
	wall, err := parseLine(line)
	if err != nil {
		return nil, err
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
	if start.IsZero() || s.followsRealTime() {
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
	return nextMatch(s.wall, after.Add(offset).UTC()).Add(-offset)
}

func (s *Schedule) followsRealTime() bool { return s.wall.Hour&everyHour == everyHour }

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

// Wall returns what the zone's clocks show at an instant, as a time in UTC.
func (s *Schedule) Wall(instant time.Time) time.Time { return instant.UTC().Add(s.offset(instant)) }

// Reread returns the instant that this node's zone data gives for one that another node worked out, and for which
// that node's Wall gave wall. They differ only if the two have different data. A zero wall is not known.
func (s *Schedule) Reread(instant, wall time.Time) time.Time {
	if wall.IsZero() || wall.Equal(s.Wall(instant)) {
		return instant
	}
	if s.followsRealTime() {
		if s.has(instant) {
			return instant
		}
		return instant.Add(wall.Sub(s.Wall(instant)) % time.Hour)
	}
	own := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, s.zone)
	// For a time that the clocks skip, Date may give the instant before the jump.
	return own.Add(max(0, wall.Sub(s.Wall(own)))).UTC()
}

func (s *Schedule) has(instant time.Time) bool {
	return s.Next(instant.Add(-time.Nanosecond)).Equal(instant)
}

// FiresOn reports whether the schedule fires on the day of an instant, in its zone.
func (s *Schedule) FiresOn(instant time.Time) bool {
	const day = 24 * time.Hour
	midnight := s.Wall(instant).Truncate(day)
	return s.has(instant) || nextMatch(s.wall, midnight.Add(-time.Nanosecond)).Sub(midnight) < day
}
