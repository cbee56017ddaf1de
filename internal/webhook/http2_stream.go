package webhook

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptrace"
	"time"
)

// endTimeout is how long the frame that ends a stream may lag behind a body of known length. Without the wait such a
// stream is reset, and servers hang up on a client that resets many.
const endTimeout = 100 * time.Millisecond

// unprocessedError is the failure of a request that no handler can have acted on: none of it was written, or the server
// turned it away in one of the two ways for which RFC 9113, section 8.7, promises that.
type unprocessedError struct{ error }

// http2Stream is one request over HTTP/2, and the body of its answer.
type http2Stream struct {
	pool  *http2Pool
	conn  *http2Conn
	size  int // what it counts for against sharedBytes
	state streamState

	ctx     context.Context // the request's, with its deadline
	cancel  context.CancelFunc
	written chan struct{} // closed when no more of the request will be written
	unwatch func() bool   // false if the request's context has ended the stream
	body    io.ReadCloser
	left    int64 // of the body's stated length
	// sized says that the answer states its length, complete that it has been read to its end, and success that its
	// status is 2xx.
	sized, complete, success bool
}

// roundTrip sends a request once. The caller must close the answer's body.
func (s *http2Stream) roundTrip(request *http.Request, deadline time.Time) (*http.Response, error) {
	s.ctx, s.cancel = context.WithDeadline(request.Context(), deadline)
	s.written = make(chan struct{})
	request = request.WithContext(httptrace.WithClientTrace(s.ctx, &httptrace.ClientTrace{
		WroteHeaderField: func(name string, _ []string) {
			if name == ":method" {
				s.conn.frames.willOpen(&s.state)
			}
		},
		WroteRequest: func(httptrace.WroteRequestInfo) { close(s.written) },
	}))
	request.Body, _ = request.GetBody() // An earlier try may have read some. It is in memory, so this cannot fail.
	response, err := s.conn.client.RoundTrip(request)
	if err != nil {
		err = s.classifyError(err)
		s.pool.release(s, s.ctx.Err() != nil)
		s.cancel()
		return nil, err
	}
	if response.StatusCode == http.StatusNoContent || response.StatusCode == http.StatusNotModified {
		response.ContentLength = 0 // These have no body, whatever length they state.
	}
	s.body, s.left, s.success = response.Body, response.ContentLength, response.StatusCode/100 == 2
	if s.sized = s.left >= 0; !s.sized {
		s.left = math.MaxInt64
	}
	s.complete, response.Body = s.left == 0, s
	// The client does not watch the context while it waits to write.
	s.unwatch = context.AfterFunc(s.ctx, s.abandon)
	// The client's own limit is far higher, because it enforces that by closing the connection on all its calls.
	if headerBytes(response.Header) > maxHeaderBytes {
		err = s.classifyError(errLongHeaders)
		_ = s.Close() // It cannot fail.
		return nil, err
	}
	return response, nil
}

// classifyError adds what the frames show to the error of a request that got no usable headers.
func (s *http2Stream) classifyError(err error) error {
	switch state := s.conn.frames.state(&s.state); {
	case s.ctx.Err() != nil:
		return err
	case state.status/100 == 2:
		return badHeadersError{state.status, unreadableError(err.Error())}
	case !state.written || state.refused:
		return unprocessedError{err}
	default:
		return err
	}
}

func headerBytes(header http.Header) (size int) {
	for name, values := range header {
		for _, value := range values {
			size += len(name) + len(": \r\n") + len(value)
		}
	}
	return size
}

// Read stops at the stated length, as over HTTP/1.1, so that what follows a whole answer cannot fail it.
func (s *http2Stream) Read(p []byte) (int, error) {
	if s.complete {
		return 0, io.EOF
	}
	n, err := s.body.Read(p[:min(int64(len(p)), s.left)])
	s.left -= int64(n)
	if err != nil && !s.sized && s.ctx.Err() == nil && s.conn.frames.state(&s.state).sawTrailers {
		err = io.EOF // Only the trailers can be at fault, and they are not used.
	}
	s.complete = s.left == 0 || errors.Is(err, io.EOF)
	return n, err
}

// Close stops the request's write at once after a failure. After a success it lets the write finish, within the
// attempt's deadline, since a handler may answer first and read later.
func (s *http2Stream) Close() error {
	defer s.cancel()
	if s.complete && s.success {
		select {
		case <-s.written:
		case <-s.ctx.Done():
		}
	}
	if s.complete && s.sized {
		late := time.AfterFunc(endTimeout, func() { _ = s.body.Close() })
		_, _ = s.body.Read(make([]byte, 1))
		late.Stop()
	}
	select {
	case <-s.written:
		_ = s.body.Close() // It returns once the stream's place on the connection is free.
		if s.unwatch() {
			s.pool.release(s, false)
		}
	default:
		if s.unwatch() {
			go s.abandon() // The write may be stuck, and closing the body would wait for it.
		}
	}
	return nil
}

// abandon releases the stream first, since that may close the connection and so end a write that blocks Close.
func (s *http2Stream) abandon() {
	s.pool.release(s, true)
	_ = s.body.Close()
}
