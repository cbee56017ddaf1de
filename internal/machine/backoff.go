package machine

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// backoffCeiling is the longest delay after the given failure, counted from 1, in seconds.
func backoffCeiling(p Policy, failure int) float64 {
	return min(p.BackoffCap, math.Ldexp(p.BackoffBase, failure-1)) // An overflow gives +Inf, and so the cap.
}

// backoff is the delay for a draw from [0, 1), in seconds, cut to whole microseconds.
func backoff(p Policy, failure int, draw float64) float64 {
	return math.Floor(backoffCeiling(p, failure)*draw*1e6) / 1e6
}

// jitter draws from [0, 1) by hashing, so that a delay depends on no other draw, and on no order of events.
func jitter(seed uint64, call string, attempt int) float64 {
	input := binary.BigEndian.AppendUint64(nil, seed)
	input = binary.AppendVarint(input, int64(attempt))
	sum := sha256.Sum256(append(input, call...))
	return float64(binary.BigEndian.Uint64(sum[:])>>11) / (1 << 53)
}

// nextDelay gives the seconds until a failed call's next attempt, or nil if it is to have none.
func (m *Machine) nextDelay(call *op, policy *Policy, outcome *journal.Outcome, breakerOpen bool) *float64 {
	left := call.firstAt.Add(duration(policy.RetryFor)).Sub(m.now).Seconds()
	switch giveUpAt := call.giveUpTime(policy); {
	case call.mayResend(outcome):
		return new(float64(outcome.RetryFloor(m.now).Microseconds()) / 1e6)
	case outcome.Final || slices.Contains(policy.NoRetryStatuses, outcome.Status):
		return nil
	case !giveUpAt.IsZero() && !giveUpAt.After(m.now):
		return nil
	case breakerOpen:
		return new(0.0) // It is the breaker that holds the call.
	case policy.RetryFor > 0 && left <= 0, policy.RetryFor == 0 && call.failures >= policy.Retries:
		return nil
	}
	delay := backoff(*policy, call.failures+1, jitter(m.state.seed(), call.name, call.attempts))
	if policy.RetryFor > 0 {
		delay = min(delay, left)
	}
	return new(max(delay, float64(outcome.RetryFloor(m.now).Microseconds())/1e6))
}

// mayResend reports whether a failure is owed to an OAuth token that ended early, through no fault of the call. If the
// new token is refused too, that is the handler's answer.
func (o *op) mayResend(outcome *journal.Outcome) bool {
	return outcome.TokenRefused && !o.resend && !outcome.Final
}

// giveUpTime is when a call reaches its breaker's max_hold, or zero if its task has no breaker.
func (o *op) giveUpTime(policy *Policy) time.Time {
	if policy.MaxHold == 0 || !o.giveUpAt.IsZero() {
		return o.giveUpAt
	}
	return o.firstAt.Add(duration(policy.MaxHold))
}
