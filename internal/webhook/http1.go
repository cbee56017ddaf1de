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
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"
)

const (
	maxHeaderBytes = 256 << 10
	// inlineBytes is the longest body that fits into any socket's buffer. A longer one is written by a goroutine while
	// the answer is awaited, since a handler may answer without reading it.
	inlineBytes = 8 << 10
)

var errLongHeaders = fmt.Errorf("the answer's headers are over %d bytes", maxHeaderBytes)

// largeWriters write a long request in few system calls, and no idle connection has to keep so large a buffer.
var largeWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 128<<10) }}

// http1Conn is an HTTP/1.1 connection to a handler. It carries one exchange at a time.
type http1Conn struct {
	origin    origin
	socket    net.Conn // below any TLS
	secured   bool
	forwarder *url.URL // as in link
	stream    watchedReader
	limited   io.LimitedReader
	reader    *bufio.Reader
	out       io.Writer
	writer    *bufio.Writer // buffers out for short requests
	idleSince time.Time
}

func newHTTP1Conn(o origin, l link) *http1Conn {
	// This hides a socket's ReadFrom, to which bufio would hand the body, and which allocates a buffer each time.
	out := struct{ io.Writer }{l.stream}
	c := &http1Conn{
		origin: o, socket: l.socket, secured: l.stream != l.socket, forwarder: l.forwarder,
		stream: watchedReader{Reader: l.stream}, out: out, writer: bufio.NewWriter(out),
	}
	c.limited.R = &c.stream
	c.reader = bufio.NewReader(&c.limited)
	return c
}

// close skips TLS's close_notify, whose write could block. No request needs it, since each states its length.
func (c *http1Conn) close() { _ = c.socket.Close() }

// drained reports whether all that was taken from the socket has been used. TLS reads ahead, and may hold further
// records, such as the handler's close_notify, which the socket no longer shows.
func (c *http1Conn) drained() bool {
	if !c.secured {
		return c.reader.Buffered() == 0
	}
	_ = c.socket.SetReadDeadline(time.Now()) // If it is closed, the read says so.
	_, err := c.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// http1Exchange is one request and the body of its answer.
type http1Exchange struct {
	pool     *pool
	conn     *http1Conn
	unwatch  func() bool // false if the request's context has closed the connection
	writing  chan error  // nil if the request was written before the answer was awaited
	writeErr error       // why the request was not written whole
	body     io.Reader
	// complete says that the answer has been read to its end, keepAlive that the handler takes another request, and
	// success that the status is 2xx.
	complete, keepAlive, success bool
}

// exchange sends a request once over HTTP/1.1. The caller must close the answer's body.
func (p *pool) exchange(c *http1Conn, request *http.Request, deadline time.Time) (*http.Response, error) {
	_ = c.socket.SetDeadline(deadline) // If the socket is closed, the write and the read say so.
	ctx := request.Context()
	e := &http1Exchange{pool: p, conn: c, unwatch: context.AfterFunc(ctx, c.close)}
	var response *http.Response
	err := ctx.Err()
	if err == nil {
		e.write(request)
		response, err = c.readHeaders(request)
	}
	if err != nil {
		_ = e.Close() // It cannot fail.
		return nil, err
	}
	e.body, e.complete = response.Body, response.Body == http.NoBody
	// Some proxies hang up after each answer without saying so, which would fail the next attempt.
	e.keepAlive = !response.Close && response.StatusCode >= http.StatusOK && c.forwarder == nil
	e.success = response.StatusCode/100 == 2
	response.Body = e
	return response, nil
}

// write reports no failure. After one, reading gives the handler's early answer or else fails too.
func (e *http1Exchange) write(request *http.Request) {
	if request.ContentLength <= inlineBytes {
		e.writeErr = e.conn.writeRequest(e.conn.writer, request)
		return
	}
	e.writing = make(chan error, 1)
	go func() {
		writer := largeWriters.Get().(*bufio.Writer)
		writer.Reset(e.conn.out)
		err := e.conn.writeRequest(writer, request)
		writer.Reset(nil)
		largeWriters.Put(writer)
		e.writing <- err
	}()
}

func (c *http1Conn) writeRequest(writer *bufio.Writer, request *http.Request) error {
	write := (*http.Request).Write
	if c.forwarder != nil {
		write = (*http.Request).WriteProxy
		authorizeProxy(request.Header, c.forwarder)
	}
	if err := write(request, writer); err != nil {
		return err
	}
	return writer.Flush()
}

// badHeadersError is a 2xx whose headers cannot be read.
type badHeadersError struct {
	status int
	cause  unreadableError
}

func (e badHeadersError) Error() string { return e.cause.Error() }
func (e badHeadersError) Unwrap() error { return e.cause }

// readHeaders passes over interim answers, such as 100 Continue.
func (c *http1Conn) readHeaders(request *http.Request) (*http.Response, error) {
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
			return nil, badHeadersError{status, unreadableError(err.Error())}
		case err != nil:
			return nil, err
		case response.StatusCode/100 != 1 || response.StatusCode == http.StatusSwitchingProtocols:
			c.limited.N = math.MaxInt64
			return response, nil
		}
	}
}

func (e *http1Exchange) Read(p []byte) (int, error) {
	n, err := e.body.Read(p)
	e.complete = e.complete || errors.Is(err, io.EOF)
	return n, err
}

// Close keeps the connection only if nothing of this exchange is left on it, in either direction.
func (e *http1Exchange) Close() error {
	if e.writing != nil {
		e.endWriting()
	}
	if e.unwatch() && e.writeErr == nil && e.complete && e.keepAlive && e.conn.drained() {
		e.pool.put(e.conn)
	} else {
		e.conn.close()
	}
	return nil
}

// endWriting waits for the goroutine that writes a long request. After a failure it stops the write at once. After a
// success it lets the write finish, within the attempt's deadline, since a handler may answer first and read later.
func (e *http1Exchange) endWriting() {
	if !e.success || !e.complete {
		_ = e.conn.socket.SetWriteDeadline(time.Now()) // If it is closed, the write has ended.
	}
	e.writeErr = <-e.writing
}
