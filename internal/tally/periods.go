package tally

import (
	"sort"
	"time"
)

const (
	// mostSteps is how many steps may fit in a window. One that does not start at a round time has a period more.
	mostSteps = 64
	day       = 24 * time.Hour
)

var steps = []time.Duration{
	time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour,
	3 * time.Hour, 12 * time.Hour,
}

// Period is the outcomes of the runs that ended from From and before Until, in microseconds since 1970.
type Period struct {
	From, Until int64
	Outcomes
}

// Periods are the parts of a window, in order.
type Periods []Period

// Divide cuts a window at round times.
func Divide(from, until int64) (periods Periods) {
	step := stepFor(until - from)
	for from < until {
		next := min(RoundDown(from, step)+step, until)
		periods, from = append(periods, Period{From: from, Until: next}), next
	}
	return periods
}

// stepFor works in microseconds, since a window may be longer than a time.Duration can be.
func stepFor(length int64) int64 {
	for _, step := range steps {
		if length <= step.Microseconds()*mostSteps {
			return step.Microseconds()
		}
	}
	return ((length-1)/(day.Microseconds()*mostSteps) + 1) * day.Microseconds()
}

// RoundDown gives the latest multiple of step that is not after a time, which may be before 1970.
func RoundDown(at, step int64) int64 { return at - (at%step+step)%step }

// At gives the period of a time in the window.
func (p Periods) At(at int64) *Period {
	return &p[sort.Search(len(p), func(i int) bool { return at < p[i].Until })]
}
