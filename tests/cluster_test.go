package tests

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

const (
	// shortLease is for tests that wait for a lease to run out.
	shortLease = 2 * time.Second
	// longLease outlasts the tests' patience, so whatever happens under it did not wait for a lease.
	longLease = 3 * harness.Patience
)

// cluster is nodes on one PostgreSQL database, each behind a link of its own. Its client talks to any of them.
type cluster struct {
	*harness.Balancer

	url   string
	nodes []*harness.Server
	links []*harness.Link
}

// clusterTest begins a test that uses PostgreSQL whichever store the others use, and so needs no second round.
func clusterTest(t *testing.T) {
	t.Helper()
	if harness.OnPostgres() {
		t.Skip("the default round runs this test on PostgreSQL")
	}
	t.Parallel()
}

func newDatabase(t *testing.T) string {
	t.Helper()
	return pgtest.Shared(t).Database(t)
}

// newCluster prepares nodes without starting them. They have longLease unless an option says otherwise.
func newCluster(t *testing.T, url string, size int, options ...harness.Option) *cluster {
	t.Helper()
	c, token := &cluster{url: url}, rand.Text()
	for range size {
		link := harness.NewLink(t, url)
		own := []harness.Option{harness.Database(link.URL), harness.Token(token), harness.Lease(longLease)}
		c.nodes, c.links = append(c.nodes, harness.New(t, append(own, options...)...)), append(c.links, link)
	}
	c.Balancer = harness.NewBalancer(t, c.nodes...)
	return c
}

func (c *cluster) start() *cluster {
	for _, node := range c.nodes {
		node.Restart()
	}
	return c
}

// startPair starts two nodes on a new database.
func startPair(t *testing.T, options ...harness.Option) (a, b *harness.Server, c *cluster) {
	t.Helper()
	c = newCluster(t, newDatabase(t), 2, options...).start()
	return c.nodes[0], c.nodes[1], c
}

// startLinked starts one node on a new database.
func startLinked(t *testing.T, options ...harness.Option) (*harness.Server, *harness.Link) {
	t.Helper()
	c := newCluster(t, newDatabase(t), 1, options...).start()
	return c.nodes[0], c.links[0]
}

func attemptsOf(requests []harness.Request) []int { return collect(requests, harness.Request.Attempt) }
