package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/large"
)

const (
	// smallBodyBytes of each body are not charged, so that large bodies can never keep a small one out.
	smallBodyBytes = large.Bytes
	// These two budgets count bodies of the largest size. The second is smaller, since handling a body takes several
	// times its size in memory.
	bodiesReceived = 16
	bodiesHandled  = 2
	// deliveriesReceived is bodiesReceived for the budget of hooks, which anyone can fill.
	deliveriesReceived = 4
)

// bodyBudget bounds the memory of large request bodies. A body is charged to received as its bytes arrive, so a slow
// client holds only what it has sent, and is refused if that is full. A whole body then waits for room in handled.
type bodyBudget struct {
	received, handled *semaphore.Weighted
	handledBytes      int64
}

func newBodyBudget(largestBody int, received int64) bodyBudget {
	return bodyBudget{
		received:     semaphore.NewWeighted(received * int64(largestBody)),
		handled:      semaphore.NewWeighted(bodiesHandled * int64(largestBody)),
		handledBytes: bodiesHandled * int64(largestBody),
	}
}

// bodyCharge is what one request holds of the bodyBudget.
type bodyCharge struct {
	budget            *bodyBudget
	received, handled int64
}

func bodyChargeOf(c echo.Context) *bodyCharge {
	return &c.Response().Writer.(*redactingWriter).bodyCharge
}

// grow raises the charge to cover the size bytes that have arrived so far.
func (c *bodyCharge) grow(size int64) error {
	more := size - smallBodyBytes - c.received
	if more <= 0 {
		return nil
	}
	if !c.budget.received.TryAcquire(more) {
		return problemf(http.StatusServiceUnavailable, journal.OverloadedError,
			"too many large bodies are arriving at once, so this one was not taken; send it again later")
	}
	c.received += more
	return nil
}

// awaitHandling returns when the body may be handled.
func (c *bodyCharge) awaitHandling(ctx context.Context) error {
	if c.received == 0 {
		return nil
	}
	size := min(c.received, c.budget.handledBytes) // A deploy can be larger than the budget, and is then handled alone.
	if err := c.budget.handled.Acquire(ctx, size); err != nil {
		return err
	}
	c.handled = size
	return nil
}

func (c *bodyCharge) release() {
	if c.received > 0 {
		c.budget.received.Release(c.received)
		c.budget.handled.Release(c.handled)
		c.received, c.handled = 0, 0
	}
}

// chargedReader adds what is read to a request's bodyCharge.
type chargedReader struct {
	io.Reader
	charge *bodyCharge
	size   int64
}

func (r *chargedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.size += int64(n)
	if refusal := r.charge.grow(r.size); refusal != nil {
		return n, refusal
	}
	return n, err
}

// pacedBody gives each piece of a request's body a deadline of its own, which drops a client that has stalled and
// keeps one that is slow. net/http clears the deadline at the body's end.
type pacedBody struct {
	io.ReadCloser
	conn  *http.ResponseController
	stall time.Duration
	left  int // of the piece
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.left <= 0 {
		b.left = pieceBytes
		_ = b.conn.SetReadDeadline(time.Now().Add(b.stall)) // It fails only where there is no connection.
	}
	n, err := b.ReadCloser.Read(p)
	if b.left -= n; err != nil {
		b.left = pieceBytes // No deadline may be set after the end: it would cut short the wait for a run.
	}
	return n, err
}
