package api

import (
	"slices"
	"sync"
	"time"
)

const (
	// answersSent is the budget, in bodies of the largest size, for the large answers that are on their way.
	answersSent = 8
	// defaultGrace is how long an answer may keep its room from another that needs it.
	defaultGrace = time.Second
)

// outflow bounds the memory of large answers. They are built one at a time, which leaves the other processors to small
// requests. When there is no room to send one, the client that has been the longest at its own is dropped.
type outflow struct {
	building chan struct{}
	budget   int
	grace    time.Duration

	mu      sync.Mutex
	used    int
	sending []*delivery // oldest first
}

// delivery is a large answer on its way.
type delivery struct {
	size  int
	since time.Time
	drop  func() // makes its write fail
	done  chan struct{}
}

func newOutflow(largestBody int) *outflow {
	return &outflow{building: make(chan struct{}, 1), budget: answersSent * largestBody, grace: defaultGrace}
}

// enter waits for room, which the caller must leave.
func (o *outflow) enter(size int, drop func()) (leave func()) {
	d := &delivery{size: size, drop: drop, done: make(chan struct{})}
	for oldest := o.add(d); oldest != nil; oldest = o.add(d) {
		select {
		case <-oldest.done:
		case <-time.After(time.Until(oldest.since.Add(o.grace))):
			o.evict(oldest)
			<-oldest.done
		}
	}
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.used -= size
		o.sending = slices.DeleteFunc(o.sending, func(other *delivery) bool { return other == d })
		close(d.done)
	}
}

// add gives the oldest delivery if there is no room for d.
func (o *outflow) add(d *delivery) (oldest *delivery) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.sending) > 0 && o.used+d.size > o.budget {
		return o.sending[0]
	}
	d.since, o.used, o.sending = time.Now(), o.used+d.size, append(o.sending, d)
	return nil
}

// evict spares a delivery that has just ended, since its connection may be serving another request by now.
func (o *outflow) evict(d *delivery) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if slices.Contains(o.sending, d) {
		d.drop()
	}
}
