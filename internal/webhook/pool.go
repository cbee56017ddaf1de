package webhook

import (
	"cmp"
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
	proxies     *proxies
	idleTimeout time.Duration
	http2       *http2Pool

	mu     sync.Mutex
	idle   map[origin][]*http1Conn // each a stack, with the longest idle at the bottom
	sweep  *time.Timer             // nil while nothing is idle
	closed bool
}

// origin is what calls must have in common to share a connection.
type origin struct {
	scheme, host string
	tls          *tls.Config // the task's own, or nil
}

func newPool(hosts AllowList, proxy Proxy) *pool {
	return &pool{
		dial: hosts.dial, tls: newTLSConfig(), idleTimeout: idleTimeout, http2: newHTTP2Pool(),
		proxies: &proxies{choose: proxy, hosts: hosts, lookUp: net.DefaultResolver.LookupNetIP},
		idle:    map[origin][]*http1Conn{},
	}
}

// roundTrip lets a handler see a request at most once, and follows no redirect. The caller must close the answer's
// body. The deadline covers that body too. It is not in the request's context, since a deadline on a kept socket costs
// less than a context with a timer. config is the task's own, or nil.
func (p *pool) roundTrip(request *http.Request, config *tls.Config, deadline time.Time) (*http.Response, error) {
	size := int(request.ContentLength)
	for tries := 1; ; tries++ {
		response, err := p.try(request, config, deadline, size)
		if _, unprocessed := errors.AsType[unprocessedError](err); !unprocessed || tries == maxTries {
			return response, err
		}
		if tries > 1 {
			size = sharedBytes + 1 // It gets a connection to itself, since a server may take only a few on each.
		}
	}
}

func (p *pool) try(request *http.Request, config *tls.Config, deadline time.Time, size int) (*http.Response, error) {
	o := origin{request.URL.Scheme, request.URL.Host, config}
	if c := p.take(o); c != nil {
		return p.exchange(c, request, deadline)
	}
	if s := p.http2.take(o, size); s != nil {
		return s.roundTrip(request, deadline)
	}
	connecting, cancel := context.WithDeadline(request.Context(), deadline)
	defer cancel()
	l, protocol, err := p.connect(connecting, request.URL, config)
	if err != nil {
		return nil, err
	}
	if protocol != "h2" {
		return p.exchange(newHTTP1Conn(o, l), request, deadline)
	}
	s, err := p.http2.add(connecting, o, l.socket, l.stream, size)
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

// link is a new connection.
type link struct {
	socket    net.Conn
	stream    net.Conn // the socket, under any layers of TLS
	forwarder *url.URL // the proxy that reads each request on it and sends it on, or nil
}

// connect dials through the egress guard and any proxy, and does the TLS handshake, which chooses the protocol.
func (p *pool) connect(ctx context.Context, target *url.URL, config *tls.Config) (l link, protocol string, err error) {
	host, address := hostAndPort(target)
	var via *url.URL
	if p.proxies.choose != nil {
		via = p.proxies.choose(target)
	}
	if via != nil {
		l, err = p.proxies.connect(ctx, via, target, p.tls)
	} else {
		l.socket, err = p.dial(ctx, "tcp", address)
		l.stream = l.socket
	}
	if err != nil || target.Scheme != "https" {
		return l, "", err
	}
	if protocol, err = l.secure(ctx, cmp.Or(config, p.tls), host); err != nil {
		_ = l.socket.Close()
	}
	return l, protocol, err
}

func hostAndPort(u *url.URL) (host, address string) {
	host, err := idna.Lookup.ToASCII(u.Hostname())
	if err != nil {
		host = u.Hostname() // An IPv6 address, or a name with an underscore, is dialled as it is.
	}
	return host, net.JoinHostPort(host, cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// secure adds a layer of TLS.
func (l *link) secure(ctx context.Context, config *tls.Config, host string) (protocol string, err error) {
	config = config.Clone()
	config.ServerName = host
	secured := tls.Client(l.stream, config)
	l.stream, err = secured, secured.HandshakeContext(ctx)
	return secured.ConnectionState().NegotiatedProtocol, err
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
