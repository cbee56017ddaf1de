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

// pacedWriter sends a response that is ready to leave, within the bounds of the answerBudget.
type pacedWriter struct {
	next         http.ResponseWriter
	stall        time.Duration // how long the client may take to accept a piece of the body
	answerBudget *answerBudget

	status   int
	sent     bool // the status and headers have left
	building bool // it holds the answerBudget's one slot for building
	dropped  atomic.Bool
}

// beginBuilding waits for the one slot in which a large answer is built. Sending the answer frees it.
func (w *pacedWriter) beginBuilding(ctx context.Context) error {
	if w.building {
		return nil
	}
	select {
	case w.answerBudget.building <- struct{}{}:
		w.building = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *pacedWriter) endBuilding() {
	if w.building {
		w.building = false
		<-w.answerBudget.building
	}
}

// sendPaced gives each piece a deadline of its own, which drops a client that has stalled and keeps one that is slow.
func (w *pacedWriter) sendPaced(body []byte) {
	if len(body) > smallBodyBytes {
		defer w.answerBudget.reserve(len(body), func() {
			w.dropped.Store(true)
			w.setDeadline(0)
		})()
	}
	w.endBuilding()
	w.send(nil)
	w.renewDeadline()
	for piece := range slices.Chunk(body, pieceBytes) {
		if w.send(piece); len(piece) == pieceBytes {
			w.renewDeadline() // A shorter piece is the last, and its deadline covers the flush too.
		}
	}
}

func (w *pacedWriter) renewDeadline() {
	if w.setDeadline(w.stall); w.dropped.Load() {
		w.setDeadline(0)
	}
}

func (w *pacedWriter) setDeadline(d time.Duration) {
	// It fails only for a writer that has no connection, and so cannot stall.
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
