package webhook

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// spareTimeout is how long one idle HTTP/2 connection is kept for each origin. A server says which requests it has
	// taken before it closes one, but a load balancer may just drop it, commonly after 60 s.
	spareTimeout = 50 * time.Second
	// silenceTimeout is how long a connection may leave a request without any sign of life, and still be given more.
	// It may be dead or its handler only slow, so its open calls go on. A ping could tell, but some servers hang
	// up on a client that pings, and a busy one answers late.
	silenceTimeout = time.Second
	// sharedBytes bounds the bodies of the calls that share a connection. They share its flow-control window too, which
	// begins at 64 KiB, so a handler that is slow to read a larger body would hold up the others.
	sharedBytes = 32 << 10
)

// http2Pool keeps HTTP/2 connections, each an http.ClientConn. An http.Transport would send a request again after a
// reset with PROTOCOL_ERROR, though the handler may have acted on it.
type http2Pool struct {
	idleTimeout, spareTimeout, silenceTimeout time.Duration

	mu     sync.Mutex
	conns  map[origin][]*http2Conn
	closed bool
}

type http2Conn struct {
	origin origin
	client *http.ClientConn
	frames *frameWatcher

	// The pool's mutex guards these.
	calls, bytes int
	spare        bool // It is idle, and the one of its origin that is kept for long.
	expiry       *time.Timer
}

func newHTTP2Pool() *http2Pool {
	return &http2Pool{
		idleTimeout: idleTimeout, spareTimeout: spareTimeout, silenceTimeout: silenceTimeout,
		conns: map[origin][]*http2Conn{},
	}
}

// http2Transport speaks HTTP/2 on a connection that is already secured, which net/http must treat as unencrypted.
func http2Transport(secured net.Conn) *http.Transport {
	transport := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return secured, nil },
		Protocols:   new(http.Protocols),
		HTTP2:       &http.HTTP2Config{MaxReadFrameSize: maxFrameBytes, MaxDecoderHeaderTableSize: headerTableBytes},
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return transport
}

// offeredProtocols leaves out HTTP/2 if GODEBUG=http2client=0 has taken it out of net/http.
func offeredProtocols() []string {
	transport := http2Transport(nil)
	transport.CloseIdleConnections() // Any use makes it set up its protocols.
	if transport.TLSNextProto["h2"] == nil {
		return nil
	}
	return []string{"h2", "http/1.1"}
}

// take gives a stream on the oldest connection that has room for a body of that size, or nil.
func (p *http2Pool) take(o origin, size int) *http2Stream {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.conns[o] {
		fits := c.calls == 0 || c.bytes+size <= sharedBytes
		if fits && !c.frames.silentFor(p.silenceTimeout) && c.client.Reserve() == nil {
			return p.open(c, size)
		}
	}
	return nil
}

func (p *http2Pool) open(c *http2Conn, size int) *http2Stream {
	c.calls, c.bytes, c.spare = c.calls+1, c.bytes+size, false
	if c.expiry != nil {
		c.expiry.Stop()
	}
	return &http2Stream{pool: p, conn: c, size: size}
}

// add takes over a new connection, and gives its first stream. It waits for the handler's settings, since until then
// the client only guesses how many streams it may open.
func (p *http2Pool) add(ctx context.Context, o origin, socket, secured net.Conn, size int) (*http2Stream, error) {
	frames := watchFrames(socket, secured)
	client, err := http2Transport(frames).NewClientConn(ctx, "http", socket.RemoteAddr().String())
	if err == nil {
		select {
		case <-frames.ready:
			err = frames.failure
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err == nil && client.Reserve() != nil {
		err = unprocessedError{errors.New("it takes no requests on a new HTTP/2 connection")}
	}
	if err != nil {
		_ = frames.Close()
		return nil, err
	}
	c := &http2Conn{origin: o, client: client, frames: frames}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns[o] = append(p.conns[o], c)
	return p.open(c, size), nil
}

// release ends a stream's use of its connection. If it was the last and was abandoned, the connection is closed: it
// may be dead, and nothing else ends a write that the handler does not read.
func (p *http2Pool) release(s *http2Stream, abandoned bool) {
	c := s.conn
	c.frames.forget(&s.state)
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.calls, c.bytes = c.calls-1, c.bytes-s.size; c.calls > 0 {
		return
	}
	if abandoned || p.closed || c.client.Err() != nil {
		p.drop(c)
		return
	}
	c.spare = !slices.ContainsFunc(p.conns[c.origin], func(other *http2Conn) bool {
		return other.spare && other.client.Available() > 0
	})
	timeout := p.idleTimeout
	if c.spare {
		timeout = p.spareTimeout
	}
	if c.expiry == nil {
		c.expiry = time.AfterFunc(timeout, func() { p.expire(c) })
	} else {
		c.expiry.Reset(timeout)
	}
}

func (p *http2Pool) expire(c *http2Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.calls == 0 {
		p.drop(c)
	}
}

func (p *http2Pool) drop(c *http2Conn) {
	_ = c.frames.Close()
	if c.expiry != nil {
		c.expiry.Stop()
	}
	p.conns[c.origin] = slices.DeleteFunc(p.conns[c.origin], func(other *http2Conn) bool { return other == c })
	if len(p.conns[c.origin]) == 0 {
		delete(p.conns, c.origin)
	}
}

// close drops the idle connections at once, and the others when their calls end.
func (p *http2Pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, conns := range p.conns {
		for _, c := range slices.Clone(conns) {
			if c.calls == 0 {
				p.drop(c)
			}
		}
	}
}
