package journal

import (
	"encoding/json"
	"time"
)

// MaxRetryAfter caps the delay that a handler can ask for.
const MaxRetryAfter = 24 * time.Hour

// Outcome is how one attempt ended: with Result, or with Error.
type Outcome struct {
	Result json.RawMessage
	Error  *Error
	Status int             // if the handler answered
	Body   json.RawMessage // of a failure, if the handler answered with JSON of at most 64 KiB
	Usage  json.RawMessage // a JSON array, or nil
	// Echoed lists the task's secrets that Result or Body repeats. Reads must hide them before the outcome is stored.
	Echoed []string
	// BodyEchoes lists the sensitive values that Body, or the headers in Result, repeat under harmless names. Only this
	// run has to hide them.
	BodyEchoes []string
	// Accepted says that the attempt has not ended: its handler will call back.
	Accepted bool
	// Final says that the failure must not be retried.
	Final bool
	// TokenRefused says that the handler answered 401 to an OAuth token, and that the next attempt will have a new one.
	TokenRefused bool
	// TokenOutage says that nothing was sent because the server that gives tokens is down or overloaded.
	TokenOutage bool
	// RetryAfter and RetryAt are the two forms of the handler's floor under the next delay. At most one is set.
	RetryAfter time.Duration
	RetryAt    time.Time
}

// RetryFloor is the least delay that the handler asked for.
func (o *Outcome) RetryFloor(now time.Time) time.Duration {
	floor := o.RetryAfter
	if !o.RetryAt.IsZero() {
		floor = o.RetryAt.Sub(now)
	}
	return min(max(floor, 0), MaxRetryAfter).Truncate(time.Microsecond)
}
