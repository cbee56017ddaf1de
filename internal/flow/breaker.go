package flow

import (
	"net/http"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// The defaults of a Breaker.
const (
	DefaultFailures = 5
	DefaultCooldown = 30
	DefaultMaxHold  = 12 * 60 * 60
)

// Breaker holds a task's calls while its handler is down. It is stored as this JSON. Times are in seconds.
type Breaker struct {
	Failures int     `json:"failures"`
	Cooldown float64 `json:"cooldown"`
	MaxHold  float64 `json:"max_hold"`
}

// BreakerState is the breaker of one lane, or the task's own. It is the zero value until an attempt fails.
type BreakerState struct {
	// Failures counts those in a row. ProbeAt is when the next attempt may go out, and zero unless the breaker is open.
	Failures int       `json:"failures,omitempty"`
	ProbeAt  time.Time `json:"probe_at,omitzero"`
	// Successes counts the task's, as of the last one here.
	Successes int64 `json:"successes,omitempty"`
	// These are for the task's own breaker: the lane of the first of the Failures, and whether any other had one.
	FirstLane string `json:"first_lane,omitempty"`
	Several   bool   `json:"several,omitempty"`
	// ForgetAt is when every call that has failed so far has been given up.
	ForgetAt time.Time `json:"forget_at,omitzero"`
}

// Open reports whether calls are held.
func (b *BreakerState) Open() bool { return !b.ProbeAt.IsZero() }

// ShowsOutage reports whether an outcome is of the kind that opens a breaker.
func ShowsOutage(o *journal.Outcome) bool {
	if o.Error == nil {
		return false
	}
	return o.Status == http.StatusTooManyRequests || o.Status >= http.StatusInternalServerError ||
		o.Error.Type == journal.ConnectionError || o.Error.Type == journal.TimeoutError || o.TokenOutage
}

// Report is how an attempt ended, as a breaker sees it.
type Report struct {
	Lane journal.Lane
	// Failed says that it ShowsOutage. Any other answer shows that the handler is up.
	Failed bool
	// RetryAt is when the handler asked to be tried again, or zero.
	RetryAt time.Time
	// Earlier has the task's Successes as of the call's first and latest earlier failures, or is nil if it had none.
	Earlier *Marks
	// Open is the answer that the step was decided on.
	Open bool
}

// Marks are two counts of a task's successes.
type Marks struct{ First, Latest int64 }

// isOwnFault reports whether a failure says nothing new of the handler: it has served others since the call first
// failed, and the call is in this row of failures already. So one bad input cannot open a breaker by its retries.
func (r *Report) isOwnFault(b *BreakerState) bool {
	return r.Earlier != nil && b.Successes > r.Earlier.First && b.Successes <= r.Earlier.Latest
}

// Report moves both breakers on, and reports whether the attempt's failure is to use no retry, as one of them is open.
func (ls *Lanes) Report(r *Report, now time.Time) (open bool) {
	lane, whole, settings := &ls.Lane.Breaker, &ls.Whole.Breaker, ls.Limits.Breaker
	if !r.Failed {
		if whole.ForgetAt.After(now) {
			*whole = BreakerState{Successes: whole.Successes + 1, ForgetAt: whole.ForgetAt}
		} else {
			*whole = BreakerState{}
		}
		if *lane != (BreakerState{}) {
			*lane = BreakerState{Successes: whole.Successes, ForgetAt: lane.ForgetAt}
		}
		return false
	}
	lane.ForgetAt = now.Add(Seconds(settings.MaxHold))
	whole.ForgetAt = lane.ForgetAt
	if !lane.Open() && !whole.Open() {
		ls.count(r, now.Add(Seconds(settings.Cooldown)))
	}
	for _, b := range []*BreakerState{lane, whole} {
		if b.Open() && !r.RetryAt.IsZero() {
			b.ProbeAt = r.RetryAt
		}
	}
	return lane.Open() || whole.Open()
}

// count adds a failure to two breakers that are closed, and opens one that has had enough.
func (ls *Lanes) count(r *Report, probeAt time.Time) {
	lane, whole, enough := &ls.Lane.Breaker, &ls.Whole.Breaker, ls.Limits.Breaker.Failures
	if !r.isOwnFault(lane) {
		lane.Failures++
	}
	if !r.isOwnFault(whole) {
		if whole.Failures++; whole.Failures == 1 {
			whole.FirstLane = r.Lane.Key
		}
		whole.Several = whole.Several || whole.FirstLane != r.Lane.Key
	}
	switch {
	case whole.Several && whole.Failures >= enough:
		whole.ProbeAt = probeAt
	case lane.Failures >= enough:
		if lane.ProbeAt = probeAt; !whole.Several {
			whole.Failures = 0 // One lane's outage says nothing of the others.
		}
	}
}
