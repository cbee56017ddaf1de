package api

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"
)

// detach sends what is held of an event stream, and takes its connection from net/http, whose buffers and goroutines
// would be most of the cost of an idle one. The writer that it gives redacts and paces as w does, and w sends no more.
// The caller must close the connection.
func (w *redactingWriter) detach() (*bareConn, *redactingWriter, error) {
	w.Header().Set("Transfer-Encoding", "identity") // The body then has no chunks, and ends with the connection.
	w.Flush()
	conn, _, err := http.NewResponseController(w.next).Hijack()
	if err != nil {
		return nil, nil, fmt.Errorf("take over the connection: %w", err)
	}
	w.detached = true
	bare := &bareConn{Conn: conn}
	bare.ctx, bare.cancel = context.WithCancel(context.Background())
	go bare.awaitHangUp()
	return bare, &redactingWriter{
		pacedWriter: pacedWriter{next: bare, stall: w.stall, answerBudget: w.answerBudget, sent: true},
		redactor:    w.redactor, role: w.role, revealed: w.revealed,
	}, nil
}

// bareConn is the http.ResponseWriter of an event stream whose head has been sent.
type bareConn struct {
	net.Conn
	// ctx ends when the client leaves, or a write fails.
	ctx    context.Context
	cancel context.CancelFunc
}

var streamHeader = http.Header{"Content-Type": {eventStreamType}}

func (*bareConn) Header() http.Header { return streamHeader }

func (*bareConn) WriteHeader(int) {}

func (c *bareConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		c.close()
	}
	return n, err
}

// awaitHangUp relies on a client's having nothing more to send.
func (c *bareConn) awaitHangUp() {
	_ = c.SetReadDeadline(time.Time{})
	_, _ = c.Read(make([]byte, 1))
	c.cancel()
}

func (c *bareConn) close() {
	c.cancel()
	_ = c.Close()
}
