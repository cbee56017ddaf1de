package machine

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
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

// retryFloor is the least delay that the handler asked for, in seconds.
func retryFloor(outcome *journal.Outcome, now time.Time) float64 {
	floor := outcome.RetryAfter
	if !outcome.RetryAt.IsZero() {
		floor = outcome.RetryAt.Sub(now)
	}
	return float64(min(max(floor, 0), journal.MaxRetryAfter).Microseconds()) / 1e6
}
