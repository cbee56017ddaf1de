package webhook

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

const (
	maxHeaderBytes = 256 << 10
	// inlineBytes of a body fit into any socket's buffer. A longer one is written while the answer is awaited, since a
	// handler may answer without reading it.
	inlineBytes = 8 << 10
)

var errLongHeaders = fmt.Errorf("the answer's headers are over %d bytes", maxHeaderBytes)

// largeWriters write a long request in few system calls, and no idle connection has to keep so large a buffer.
var largeWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 128<<10) }}

// conn is an HTTP/1.1 connection to a handler. It carries one exchange at a time.
type conn struct {
	origin    origin
	socket    net.Conn // below any TLS
	stream    watchedReader
	limited   io.LimitedReader
	reader    *bufio.Reader
	out       io.Writer
	writer    *bufio.Writer // buffers out for short requests
	idleSince time.Time
}

func newConn(o origin, socket net.Conn, stream io.ReadWriter) *conn {
	// This hides a socket's ReadFrom, to which bufio would hand the body, and which allocates a buffer each time.
	out := struct{ io.Writer }{stream}
	c := &conn{origin: o, socket: socket, stream: watchedReader{Reader: stream}, out: out, writer: bufio.NewWriter(out)}
	c.limited.R = &c.stream
	c.reader = bufio.NewReader(&c.limited)
	return c
}

// close never blocks, as TLS's own goodbye could. Nothing is lost without it: every request states its length.
func (c *conn) close() { _ = c.socket.Close() }

// drained reports whether all that was taken from the socket has been used. TLS reads ahead, and may hold further
// records, such as the handler's goodbye, which the socket no longer shows.
func (c *conn) drained() bool {
	if c.origin.scheme != "https" {
		return c.reader.Buffered() == 0
	}
	_ = c.socket.SetReadDeadline(time.Now()) // If it is closed, the read says so.
	_, err := c.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// trip is one request and the body of its answer.
type trip struct {
	pool    *pool
	conn    *conn
	unwatch func() bool // false if the request's context has closed the connection
	writing chan error  // nil if the request was written before the answer was awaited
	unsent  error       // why the request was not written whole
	body    io.Reader
	// complete says that the answer has been read to its end, keepAlive that the handler takes another request, and
	// success that the status is 2xx.
	complete, keepAlive, success bool
}

// exchange sends a request once over HTTP/1.1. The caller must close the answer's body.
func (p *pool) exchange(c *conn, request *http.Request, deadline time.Time) (*http.Response, error) {
	_ = c.socket.SetDeadline(deadline) // If the socket is closed, the write and the read say so.
	ctx := request.Context()
	t := &trip{pool: p, conn: c, unwatch: context.AfterFunc(ctx, c.close)}
	var response *http.Response
	err := ctx.Err()
	if err == nil {
		t.write(request)
		response, err = c.readHead(request)
	}
	if err != nil {
		_ = t.Close() // It cannot fail.
		return nil, err
	}
	t.body, t.complete = response.Body, response.Body == http.NoBody
	t.keepAlive = !response.Close && response.StatusCode >= http.StatusOK
	t.success = response.StatusCode/100 == 2
	response.Body = t
	return response, nil
}

// write reports no failure. After one, reading gives the handler's early answer or else fails too.
func (t *trip) write(request *http.Request) {
	if request.ContentLength <= inlineBytes {
		t.unsent = writeRequest(t.conn.writer, request)
		return
	}
	t.writing = make(chan error, 1)
	go func() {
		writer := largeWriters.Get().(*bufio.Writer)
		writer.Reset(t.conn.out)
		err := writeRequest(writer, request)
		writer.Reset(nil)
		largeWriters.Put(writer)
		t.writing <- err
	}()
}

func writeRequest(writer *bufio.Writer, request *http.Request) error {
	if err := request.Write(writer); err != nil {
		return err
	}
	return writer.Flush()
}

// badHeadError is a 2xx whose headers cannot be read.
type badHeadError struct {
	status int
	cause  unreadableError
}

func (e badHeadError) Error() string { return e.cause.Error() }
func (e badHeadError) Unwrap() error { return e.cause }

// readHead passes over interim answers, such as 100 Continue.
func (c *conn) readHead(request *http.Request) (*http.Response, error) {
	c.limited.N = maxHeaderBytes
	for {
		start, err := c.reader.Peek(len("HTTP/1.1 200"))
		if err != nil && c.limited.N > 0 {
			return nil, err
		}
		status, _ := strconv.Atoi(string(start[min(len(start), len("HTTP/1.1 ")):])) // Junk gives 0.
		response, err := http.ReadResponse(c.reader, request)
		if err != nil && c.limited.N == 0 {
			err = errLongHeaders
		}
		switch {
		case err != nil && status/100 == 2 && (c.stream.err == nil || c.reader.Buffered() > 0): // It was not cut off.
			return nil, badHeadError{status, unreadableError(err.Error())}
		case err != nil:
			return nil, err
		case response.StatusCode/100 != 1 || response.StatusCode == http.StatusSwitchingProtocols:
			c.limited.N = math.MaxInt64
			return response, nil
		}
	}
}

func (t *trip) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	t.complete = t.complete || errors.Is(err, io.EOF)
	return n, err
}

// Close keeps the connection only if nothing of this exchange is left on it, in either direction.
func (t *trip) Close() error {
	if t.writing != nil {
		t.endWriting()
	}
	if t.unwatch() && t.unsent == nil && t.complete && t.keepAlive && t.conn.drained() {
		t.pool.put(t.conn)
	} else {
		t.conn.close()
	}
	return nil
}

// endWriting cuts short a request that the handler has refused. One that it has taken, it may read after answering, so
// that goes on until the handler hangs up, the deadline passes or the request's context ends.
func (t *trip) endWriting() {
	if !t.success || !t.complete {
		_ = t.conn.socket.SetWriteDeadline(time.Now()) // If it is closed, the write has ended.
	}
	t.unsent = <-t.writing
}
