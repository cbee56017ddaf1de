package store

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrLeaseLost is why nothing can be done from the end of a node's lease until it joins again.
var ErrLeaseLost = errors.New("this node's lease has run out")

// Lease is a node's right to own runs. One that has ended is never renewed: the node joins again under a new name.
type Lease struct {
	node string
	// Since is when the node joined, on the service's clock. It has been in touch with the store from then on.
	Since time.Time
	// held ends with the lease.
	held   context.Context
	cancel context.CancelFunc

	mu sync.Mutex
	// deadline is on this machine's clock, and never later than the database's. It is zero if the lease has no end.
	deadline time.Time
	expiry   *time.Timer
	// working ends with the lease, or when it is interrupted and replaced.
	working     context.Context
	stopWorking context.CancelFunc
}

func newLease(node string) *Lease {
	l := &Lease{node: node}
	l.held, l.cancel = context.WithCancel(context.Background())
	l.working, l.stopWorking = context.WithCancel(l.held)
	return l
}

// statements is the context for what is sent to the database now.
func (l *Lease) statements() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.working
}

// interrupt gives up on the statements that are under way now, unless they end within grace.
func (l *Lease) interrupt(grace time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	time.AfterFunc(grace, l.stopWorking)
	l.working, l.stopWorking = context.WithCancel(l.held)
}

// Lease returns the node's latest lease, or nil before Join.
func (s *Store) Lease() *Lease { return s.lease.Load() }

// Held reports whether no other node can have taken over yet. It reads the clock, so it is right even just after the
// process was frozen.
func (l *Lease) Held() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.heldLocked()
}

func (l *Lease) heldLocked() bool {
	if !l.deadline.IsZero() && !time.Now().Before(l.deadline) {
		l.cancel()
	}
	return l.held.Err() == nil
}

// extend moves the deadline of a lease that is still held.
func (l *Lease) extend(deadline time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.heldLocked() {
		return
	}
	if l.deadline = deadline; l.expiry != nil {
		l.expiry.Stop()
	}
	l.expiry = time.AfterFunc(time.Until(deadline), func() { l.Held() })
}

func (l *Lease) end() {
	if l != nil {
		l.cancel()
	}
}
