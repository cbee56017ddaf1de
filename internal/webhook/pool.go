package webhook

import (
	"context"
	"crypto/tls"
	"net"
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
)

// pool keeps HTTP/1.1 connections between attempts. It stands in for http.Transport, which sends a request again when
// a reused connection breaks, and passes each exchange through two more goroutines.
//
// HTTP/2 is left out. A server that retires such a connection turns away the requests already written to it, and the
// only choices then are to send them again or to fail attempts that no handler saw.
type pool struct {
	dial        func(ctx context.Context, network, hostPort string) (net.Conn, error)
	tls         *tls.Config
	idleTimeout time.Duration

	mu     sync.Mutex
	idle   map[origin][]*conn // each a stack, with the longest idle at the bottom
	sweep  *time.Timer        // nil while nothing is idle
	closed bool
}

type origin struct{ scheme, host string }

func newPool(hosts AllowList) *pool {
	return &pool{dial: hosts.dial, tls: &tls.Config{}, idleTimeout: idleTimeout, idle: map[origin][]*conn{}}
}

// take gives an idle connection that is still open, or a new one.
func (p *pool) take(ctx context.Context, target *url.URL) (*conn, error) {
	o := origin{target.Scheme, target.Host}
	for c := p.pop(o); c != nil; c = p.pop(o) {
		if time.Since(c.idleSince) < p.idleTimeout && quiet(c.socket) {
			return c, nil
		}
		c.close()
	}
	return p.connect(ctx, o, target)
}

func (p *pool) pop(o origin) *conn {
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

func (p *pool) connect(ctx context.Context, o origin, target *url.URL) (*conn, error) {
	port := target.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[o.scheme]
	}
	host, err := idna.Lookup.ToASCII(target.Hostname())
	if err != nil {
		host = target.Hostname() // An IPv6 address, or a name with an underscore, is dialled as it is.
	}
	socket, err := p.dial(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	if o.scheme != "https" {
		return newConn(o, socket, socket), nil
	}
	config := p.tls.Clone()
	config.ServerName = host
	secured := tls.Client(socket, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return newConn(o, socket, secured), nil
}

// put keeps a connection whose exchange is over.
func (p *pool) put(c *conn) {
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
		p.idle[o] = slices.DeleteFunc(stack, func(c *conn) bool {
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
}
