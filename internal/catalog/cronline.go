package catalog

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	maxCronLine = 1000
	cronForm    = "write five fields (minute, hour, day of month, month, day of week with Sunday as 0, 7 or SUN), " +
		`as in "30 2 * * MON-FRI", or one of @hourly, @daily, @weekly, @monthly and @yearly`
	dayOfMonthField, dayOfWeekField = 2, 4
	// bothDays is the bit by which the library marks a day field as "*". A day must then match both fields.
	bothDays = 1 << 63
	// longestGapYears is the most that can lie between two matches: those of a 29 February on one day of the week.
	longestGapYears = 40
)

// ErrNeverFires is the refusal of a line that no day matches.
var ErrNeverFires = invalid("cron never fires, as none of its months has such a day; change the day or the month")

var (
	// fieldSizes is how many values each field of a line has.
	fieldSizes = [...]int{60, 24, 31, 12, 7}
	weekdays   = []string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}
)

// parseLine reads a cron line as crontab(5) does, which the library does not quite do for the two day fields.
func parseLine(line string) (*cron.SpecSchedule, error) {
	line = strings.TrimSpace(line)
	switch {
	case len(line) > maxCronLine:
		return nil, invalid("cron is %d bytes, over the limit of %d; use ranges and steps", len(line), maxCronLine)
	case strings.HasPrefix(line, "TZ="), strings.HasPrefix(line, "CRON_TZ="):
		return nil, invalid("cron cannot start with TZ= or CRON_TZ=; give the zone as timezone")
	}
	fields := strings.Fields(line)
	hasFields := len(fields) == len(fieldSizes)
	if hasFields {
		line = strings.Join(append(fields[:dayOfWeekField:dayOfWeekField], withSundayAsZero(fields[dayOfWeekField])), " ")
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
	if err := checkItems(fields); err != nil {
		return nil, err
	}
	if hasFields {
		wall.Dom, wall.Dow = markStar(wall.Dom, fields[dayOfMonthField]), markStar(wall.Dow, fields[dayOfWeekField])
	}
	wall.Location = time.UTC
	if nextMatch(wall, time.Unix(0, 0)).IsZero() {
		return nil, ErrNeverFires
	}
	return wall, nil
}

// markStar goes by a day field's first character, as cron does, so "*/2" is a star and "1,*" is not.
func markStar(days uint64, field string) uint64 {
	if field[0] == '*' || field[0] == '?' {
		return days | bothDays
	}
	return days &^ bothDays
}

// withSundayAsZero writes out the days of each item that ends the week with Sunday, like 7, 5-7 or SAT-SUN. The
// library knows Sunday only as the first day. Whatever is wrong is left for it to report.
func withSundayAsZero(field string) string {
	var items []string
	for item := range strings.SplitSeq(field, ",") {
		values, stepText, hasStep := strings.Cut(item, "/")
		from, to, isRange := strings.Cut(values, "-")
		first, last, step := weekday(from), weekday(to), 1
		if !isRange {
			last = first
		} else if last == 0 && first > 0 {
			last = len(weekdays)
		}
		if hasStep {
			step, _ = strconv.Atoi(stepText)
		}
		if last != len(weekdays) || first < 0 || first > last || step < 1 {
			items = append(items, item)
			continue
		}
		for day := first; day <= last; day += min(step, last+1) {
			items = append(items, strconv.Itoa(day%len(weekdays)))
		}
	}
	return strings.Join(items, ",")
}

// weekday reads a day's number or name, or gives -1.
func weekday(text string) int {
	if day, err := strconv.Atoi(text); err == nil {
		return day
	}
	return slices.Index(weekdays, strings.ToUpper(text))
}

// checkItems refuses what the library reads without complaint, and then fires more often than the line seems to say.
func checkItems(fields []string) error {
	for i, field := range fields {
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

// nextMatch returns the first time after the given one that a line matches, or zero if there is none.
func nextMatch(wall *cron.SpecSchedule, after time.Time) time.Time {
	// The library looks only five years ahead.
	for years := 0; years <= longestGapYears; years += 4 {
		if next := wall.Next(after.AddDate(years, 0, 0)); !next.IsZero() {
			return next
		}
	}
	return time.Time{}
}
