package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"github.com/satay-go/satay/internal/journal"
)

const (
	// smallBodyBytes of each body are free, so that no number of large ones keeps a small one out.
	smallBodyBytes = 256 << 10
	// The budgets, in bodies of the largest size. Handling a body takes several times its size.
	bodiesReceived = 16
	bodiesHandled  = 2
)

// intake bounds the memory of large request bodies. They are charged as their bytes arrive, so a slow client holds only
// what it has sent, and are refused when there is no room. Once whole, they take turns at being handled.
type intake struct {
	received, handled *semaphore.Weighted
}

func newIntake(largestBody int) intake {
	return intake{
		received: semaphore.NewWeighted(bodiesReceived * int64(largestBody)),
		handled:  semaphore.NewWeighted(bodiesHandled * int64(largestBody)),
	}
}

// share is what one request holds of the intake.
type share struct {
	intake            *intake
	received, handled int64
}

func shareOf(c echo.Context) *share { return &c.Response().Writer.(*redactingWriter).share }

// grow notes that size bytes of the body have arrived.
func (s *share) grow(size int64) error {
	more := size - smallBodyBytes - s.received
	if more <= 0 {
		return nil
	}
	if !s.intake.received.TryAcquire(more) {
		return problemf(http.StatusServiceUnavailable, journal.OverloadedError,
			"too many large bodies are arriving at once, so this one was not taken; send it again later")
	}
	s.received += more
	return nil
}

// awaitTurn returns when the body may be handled.
func (s *share) awaitTurn(ctx context.Context) error {
	if s.received == 0 {
		return nil
	}
	if err := s.intake.handled.Acquire(ctx, s.received); err != nil {
		return err
	}
	s.handled = s.received
	return nil
}

func (s *share) release() {
	if s.received > 0 {
		s.intake.received.Release(s.received)
		s.intake.handled.Release(s.handled)
		s.received, s.handled = 0, 0
	}
}

// chargedReader charges a request's share for what is read.
type chargedReader struct {
	io.Reader
	share *share
	size  int64
}

func (r *chargedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.size += int64(n)
	if refusal := r.share.grow(r.size); refusal != nil {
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
		_ = b.conn.SetReadDeadline(time.Now().Add(b.stall)) // What has no connection cannot stall.
	}
	n, err := b.ReadCloser.Read(p)
	if b.left -= n; err != nil {
		b.left = pieceBytes // No deadline may be set after the end: it would cut short the wait for a run.
	}
	return n, err
}
