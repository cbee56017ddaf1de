package api

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// pieceBytes is how much of a body is written or read under one deadline.
const pieceBytes = 32 << 10

// pacedWriter sends a response that is ready to leave, within the bounds of the outflow.
type pacedWriter struct {
	next    http.ResponseWriter
	stall   time.Duration // how long the client may take to accept a piece of the body
	outflow *outflow

	status   int
	sent     bool // the status and headers have left
	building bool // it has the outflow's turn
	dropped  atomic.Bool
}

// takeTurn waits until a large answer may be built. The turn ends when that is sent.
func (w *pacedWriter) takeTurn(ctx context.Context) error {
	if w.building {
		return nil
	}
	select {
	case w.outflow.building <- struct{}{}:
		w.building = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *pacedWriter) endTurn() {
	if w.building {
		w.building = false
		<-w.outflow.building
	}
}

// sendPaced gives each piece a deadline of its own, which drops a client that has stalled and keeps one that is slow.
func (w *pacedWriter) sendPaced(body []byte) {
	if len(body) > smallBodyBytes {
		defer w.outflow.enter(len(body), func() {
			w.dropped.Store(true)
			w.allow(0)
		})()
	}
	w.endTurn()
	w.send(nil)
	w.extend()
	for piece := range slices.Chunk(body, pieceBytes) {
		if w.send(piece); len(piece) == pieceBytes {
			w.extend() // for the next piece, the flush or the end of the response
		}
	}
}

func (w *pacedWriter) extend() {
	if w.allow(w.stall); w.dropped.Load() {
		w.allow(0)
	}
}

func (w *pacedWriter) allow(d time.Duration) {
	// Only a writer that has no connection, and so cannot stall, takes no deadline.
	_ = http.NewResponseController(w.next).SetWriteDeadline(time.Now().Add(d))
}

func (w *pacedWriter) send(body []byte) {
	if !w.sent && w.status != 0 {
		w.next.WriteHeader(w.status)
	}
	w.sent = true
	if len(body) > 0 {
		// A failure means that the caller has left, so there is nobody to tell.
		_, _ = w.next.Write(body)
	}
}
