package harness

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Token gives the server an admin token that the test chose, so that several can have the same.
func Token(token string) Option {
	return func(c *config) { c.token = token }
}

// Lease sets how long a node may be silent before others take over its runs.
func Lease(lease time.Duration) Option { return Env("SATAY_NODE_LEASE=" + lease.String()) }

// Balancer is a client that sends each request to one of several nodes, picked at random from those that listen.
type Balancer struct {
	*Client

	frozen sync.Map
}

// NewBalancer balances among nodes that have the same token.
func NewBalancer(t testing.TB, nodes ...*Server) *Balancer {
	b := &Balancer{}
	b.Client = newClient(t, func() string {
		for _, i := range rand.Perm(len(nodes)) {
			if _, frozen := b.frozen.Load(nodes[i]); !frozen && nodes[i].URL() != "" {
				return nodes[i].URL()
			}
		}
		return ""
	}, nodes[0].Token())
	return b
}

// Freeze stops a node's process where it is, and sends it no new requests until it is thawed.
func (b *Balancer) Freeze(node *Server) (thaw func()) {
	node.Signal(syscall.SIGSTOP)
	b.frozen.Store(node, true)
	return func() {
		node.Signal(syscall.SIGCONT)
		b.frozen.Delete(node)
	}
}

// AwaitReadiness waits until the readiness probe says that the server is ready, or that it is not.
func (c *Client) AwaitReadiness(ready bool) {
	c.t.Helper()
	Until(c.t, "the server's readiness has changed", func() bool {
		return (c.Get("/readyz").Status == http.StatusOK) == ready
	})
}
