package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/idna"
)

const (
	// idleTimeout is shorter than that of common servers (gunicorn has 2 s), so that no attempt is sent on a
	// connection that the handler is just closing.
	idleTimeout      = time.Second
	idleConnsPerHost = 1024
	// tlsSessions is the number of hosts whose TLS session is kept, so that a new connection can resume it.
	tlsSessions = 1024
	// maxTries is how often one attempt sends a request that HTTP/2 servers refuse unprocessed.
	maxTries = 4
)

// pool opens the connections to handlers, and keeps those that speak HTTP/1.1 between attempts.
//
// net/http's client is not used for HTTP/1.1. It hides the status of an answer whose headers are malformed, so a
// 2xx would be sent again, and it stops writing a request to a handler that has answered before it reads.
type pool struct {
	dial        func(ctx context.Context, network, hostPort string) (net.Conn, error)
	tls         *tls.Config
	idleTimeout time.Duration
	http2       *http2Pool

	mu     sync.Mutex
	idle   map[origin][]*http1Conn // each a stack, with the longest idle at the bottom
	sweep  *time.Timer             // nil while nothing is idle
	closed bool
}

type origin struct{ scheme, host string }

func newPool(hosts AllowList) *pool {
	config := &tls.Config{NextProtos: offeredProtocols(), ClientSessionCache: tls.NewLRUClientSessionCache(tlsSessions)}
	return &pool{
		dial: hosts.dial, tls: config, idleTimeout: idleTimeout, http2: newHTTP2Pool(), idle: map[origin][]*http1Conn{},
	}
}

// roundTrip lets a handler see a request at most once, and follows no redirect. The caller must close the answer's
// body. The deadline covers that body too. It is not in the request's context, since a deadline on a kept socket costs
// less than a context with a timer.
func (p *pool) roundTrip(request *http.Request, deadline time.Time) (*http.Response, error) {
	size := int(request.ContentLength)
	for tries := 1; ; tries++ {
		response, err := p.try(request, deadline, size)
		if _, unprocessed := errors.AsType[unprocessedError](err); !unprocessed || tries == maxTries {
			return response, err
		}
		if tries > 1 {
			size = sharedBytes + 1 // It gets a connection to itself, since a server may take only a few on each.
		}
	}
}

func (p *pool) try(request *http.Request, deadline time.Time, size int) (*http.Response, error) {
	o := origin{request.URL.Scheme, request.URL.Host}
	if c := p.take(o); c != nil {
		return p.exchange(c, request, deadline)
	}
	if s := p.http2.take(o, size); s != nil {
		return s.roundTrip(request, deadline)
	}
	connecting, cancel := context.WithDeadline(request.Context(), deadline)
	defer cancel()
	socket, secured, err := p.connect(connecting, request.URL)
	switch {
	case err != nil:
		return nil, err
	case secured == nil:
		return p.exchange(newHTTP1Conn(o, socket, socket), request, deadline)
	case secured.ConnectionState().NegotiatedProtocol != "h2":
		return p.exchange(newHTTP1Conn(o, socket, secured), request, deadline)
	}
	s, err := p.http2.add(connecting, o, socket, secured, size)
	if err != nil {
		return nil, err
	}
	return s.roundTrip(request, deadline)
}

// take gives an idle connection that is still open, or nil.
func (p *pool) take(o origin) *http1Conn {
	for c := p.pop(o); c != nil; c = p.pop(o) {
		if time.Since(c.idleSince) < p.idleTimeout && openAndEmpty(c.socket) {
			return c
		}
		c.close()
	}
	return nil
}

func (p *pool) pop(o origin) *http1Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	stack := p.idle[o]
	if len(stack) == 0 {
		return nil
	}
	c := stack[len(stack)-1]
	p.idle[o] = slices.Delete(stack, len(stack)-1, len(stack))
	return c
}

// connect dials through the egress guard, and does the TLS handshake. For plain HTTP, secured is nil.
func (p *pool) connect(ctx context.Context, target *url.URL) (socket net.Conn, secured *tls.Conn, err error) {
	port := target.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[target.Scheme]
	}
	host, err := idna.Lookup.ToASCII(target.Hostname())
	if err != nil {
		host = target.Hostname() // An IPv6 address, or a name with an underscore, is dialled as it is.
	}
	socket, err = p.dial(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, nil, err
	}
	if target.Scheme != "https" {
		return socket, nil, nil
	}
	config := p.tls.Clone()
	config.ServerName = host
	secured = tls.Client(socket, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, nil, err
	}
	return socket, secured, nil
}

// put keeps a connection whose exchange is over.
func (p *pool) put(c *http1Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle[c.origin]) == idleConnsPerHost {
		c.close()
		return
	}
	c.idleSince = time.Now()
	p.idle[c.origin] = append(p.idle[c.origin], c)
	if p.sweep == nil {
		p.sweep = time.AfterFunc(p.idleTimeout, func() { p.closeIdle(p.idleTimeout) })
	}
}

// closeIdle closes the connections that have been idle for the given time.
func (p *pool) closeIdle(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for o, stack := range p.idle {
		p.idle[o] = slices.DeleteFunc(stack, func(c *http1Conn) bool {
			expired := time.Since(c.idleSince) >= age
			if expired {
				c.close()
			}
			return expired
		})
		if len(p.idle[o]) == 0 {
			delete(p.idle, o)
		}
	}
	switch {
	case len(p.idle) > 0:
		p.sweep.Reset(p.idleTimeout / 2)
	case p.sweep != nil:
		p.sweep.Stop()
		p.sweep = nil
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.closeIdle(0)
	p.http2.close()
}
