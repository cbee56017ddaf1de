// Package clock tells the service's time, which is either the real one or a manual one that tests move.
package clock

import (
	"sync/atomic"
	"time"
)

// Origin is where manual time starts in a fresh store.
var Origin = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// Clock is safe for concurrent use. Its times are in UTC and whole microseconds, which is what the store keeps.
type Clock struct {
	manual bool
	micros atomic.Int64
}

// Real returns a clock that follows the host's.
func Real() *Clock { return &Clock{} }

// Manual returns a clock that stands at now until it is moved.
func Manual(now time.Time) *Clock {
	c := &Clock{manual: true}
	c.micros.Store(now.UnixMicro())
	return c
}

// IsManual reports whether time moves only on request.
func (c *Clock) IsManual() bool { return c.manual }

// Now returns the present time.
func (c *Clock) Now() time.Time {
	if c.manual {
		return time.UnixMicro(c.micros.Load()).UTC()
	}
	return time.UnixMicro(time.Now().UnixMicro()).UTC()
}

// MoveTo moves a manual clock forward to t. It never moves it back.
func (c *Clock) MoveTo(t time.Time) {
	for {
		old := c.micros.Load()
		if t.UnixMicro() <= old || c.micros.CompareAndSwap(old, t.UnixMicro()) {
			return
		}
	}
}
