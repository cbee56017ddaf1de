package clock

import (
	"context"
	"sync"
	"time"
)

// Alarm wakes one waiter at the earliest time that anyone has set.
type Alarm struct {
	clock *Clock
	moved chan struct{}

	mu sync.Mutex
	at time.Time
}

// NewAlarm returns an alarm that is not set.
func NewAlarm(c *Clock) *Alarm { return &Alarm{clock: c, moved: make(chan struct{}, 1)} }

// Set makes the alarm ring at t, unless it is set to ring sooner.
func (a *Alarm) Set(t time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.at.IsZero() || t.Before(a.at) {
		a.at = t
		select {
		case a.moved <- struct{}{}:
		default:
		}
	}
}

// Ring makes the alarm ring now.
func (a *Alarm) Ring() { a.Set(a.clock.Now()) }

// Wait returns when the alarm rings, ctx ends, or longest has passed in real time. It leaves the alarm unset.
func (a *Alarm) Wait(ctx context.Context, longest time.Duration) {
	defer func() {
		a.mu.Lock()
		a.at = time.Time{}
		a.mu.Unlock()
	}()
	deadline := time.Now().Add(longest)
	for {
		a.mu.Lock()
		at := a.at
		a.mu.Unlock()
		left := time.Until(deadline)
		if until := at.Sub(a.clock.Now()); !at.IsZero() && (until <= 0 || !a.clock.manual) {
			left = min(left, until)
		}
		if left <= 0 {
			return
		}
		select {
		case <-a.moved:
		case <-time.After(left):
			return
		case <-ctx.Done():
			return
		}
	}
}
