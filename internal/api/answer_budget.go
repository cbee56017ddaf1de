package api

import (
	"slices"
	"sync"
	"time"
)

const (
	// answersSent is the budget, in bodies of the largest size, for the large answers that are being sent.
	answersSent = 8
	// defaultGrace is how long an answer is being sent before it may be dropped to make room.
	defaultGrace = time.Second
)

// answerBudget bounds the memory of large answers. They are built one at a time, which leaves the other processors
// to small requests. When there is no room to send one, the oldest that is still being sent is dropped.
type answerBudget struct {
	building chan struct{}
	limit    int
	grace    time.Duration

	mu      sync.Mutex
	used    int
	sending []*largeAnswer // oldest first
}

// largeAnswer is one that is being sent.
type largeAnswer struct {
	size  int
	since time.Time
	drop  func() // makes its write fail
	done  chan struct{}
}

func newAnswerBudget(largestBody int) *answerBudget {
	return &answerBudget{building: make(chan struct{}, 1), limit: answersSent * largestBody, grace: defaultGrace}
}

// reserve waits until there is room for size bytes. The caller must release it.
func (b *answerBudget) reserve(size int, drop func()) (release func()) {
	a := &largeAnswer{size: size, drop: drop, done: make(chan struct{})}
	for oldest := b.tryReserve(a); oldest != nil; oldest = b.tryReserve(a) {
		select {
		case <-oldest.done:
		case <-time.After(time.Until(oldest.since.Add(b.grace))):
			b.evict(oldest)
			<-oldest.done
		}
	}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.used -= size
		b.sending = slices.DeleteFunc(b.sending, func(other *largeAnswer) bool { return other == a })
		close(a.done)
	}
}

// tryReserve adds an answer to those being sent if there is room for it, and otherwise gives the oldest of them.
func (b *answerBudget) tryReserve(a *largeAnswer) (oldest *largeAnswer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.sending) > 0 && b.used+a.size > b.limit {
		return b.sending[0]
	}
	a.since, b.used, b.sending = time.Now(), b.used+a.size, append(b.sending, a)
	return nil
}

// evict drops an answer, unless it has just ended: its connection may be serving another request by now.
func (b *answerBudget) evict(a *largeAnswer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Contains(b.sending, a) {
		a.drop()
	}
}
