package simulation

import (
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/engine"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/scheduler"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

// leaseLength is more than any seed takes, on either clock. Only a fault ends a lease.
const leaseLength = 24 * time.Hour

var (
	limits       = journal.DefaultLimits
	scriptLimits = script.Limits{
		Time: time.Minute, MemoryBytes: 64 << 20, ValueBytes: limits.ValueBytes, ValueDepth: limits.ValueDepth,
		KeyBytes: limits.KeyBytes, MapItems: limits.MapItems,
	}
	metrics = telemetry.New()
)

// node is one process. The simulation does its background duties, each at a moment that the seed picks.
type node struct {
	*simulation
	id string

	*engine.Engine
	store   *store.Store
	catalog *catalog.Catalog
	sandbox *script.Sandbox
	clock   *clock.Clock
	driving *runs.Options

	lease *lease
	// rejoined says that it has had another lease.
	rejoined       bool
	thawsAt        int
	draining, dead bool
	// gone is closed at its end, which releases its goroutines.
	gone chan struct{}
	// requests are the goroutines of clients that wait for the driver.
	requests sync.WaitGroup
}

type lease struct {
	*store.Lease
	// nodeID names its row. It is random, so it must stay out of the history.
	nodeID string
	// lost says that it has run out for the database. Held says whether its node knows.
	lost bool
}

func (s *simulation) startNode() {
	n := &node{simulation: s, id: s.name("node"), clock: clock.Manual(s.now), gone: make(chan struct{})}
	ctx, redactor := s.t.Context(), redaction.New(redaction.DefaultPatterns, nil)
	var err error
	n.store, err = store.Open(ctx, store.Options{
		DataDir: s.db.dataDir, DatabaseURL: s.db.url, Lease: leaseLength, Engine: script.EngineVersion, ManualClock: true,
		Keys: keys,
	})
	require.NoError(s.t, err)
	n.join()
	n.sandbox = script.New(scriptLimits)
	n.catalog, err = catalog.Open(ctx, catalog.Options{
		Store: n.store, Sandbox: n.sandbox, Clock: n.clock, Redactor: redactor, Limits: limits,
	})
	require.NoError(s.t, err)

	// These hold no machine, one, and all. With a size in between, what is evicted would depend on the script's heap.
	cacheBytes := 1 << 30
	if s.chance(2) {
		cacheBytes = pick(s, 0, 2)
		s.note(tinyCache)
	}
	n.Engine, err = engine.New(ctx, &engine.Options{
		Store: n.store, Catalog: n.catalog, Sandbox: n.sandbox, Redactor: redactor, Clock: n.clock,
		Alarm: clock.NewAlarm(n.clock), Log: s.log, Metrics: metrics, Limits: limits, WriteRedaction: s.writeRedaction,
		EffectSafety: journal.SafetyOff, Seed: &s.seed, CacheBytes: cacheBytes, QueuedStarts: 100,
		EditDriver: func(o *runs.Options) {
			n.driving = o
			o.Store, o.Sender, o.Cluster = faultyStore{o.Store, n}, handler{n}, orderedCluster{o.Cluster, n}
		},
		EditScheduler: func(o *scheduler.Options) { o.Driver = offerQueue{n} },
	})
	require.NoError(s.t, err)
	s.nodes = append(s.nodes, n)
	s.logf("%s starts", n.id)
}

func (n *node) join() {
	before := n.db.nodeIDs(n.t)
	require.NoError(n.t, n.store.Join(n.t.Context(), n.clock.Now()))
	added := slices.DeleteFunc(n.db.nodeIDs(n.t), func(id string) bool { return slices.Contains(before, id) })
	n.rejoined, n.lease = n.lease != nil, &lease{Lease: n.store.Lease(), nodeID: added[0]}
}

// close ends the process. Nothing more of it reaches the database but, with leave, its goodbye.
func (n *node) close(leave bool) {
	n.dead = true
	n.nodes = slices.DeleteFunc(n.nodes, func(other *node) bool { return other == n })
	n.jobs = slices.DeleteFunc(n.jobs, func(j job) bool { return j.node == n })
	close(n.gone)
	n.Driver.Close()
	n.requests.Wait()
	n.sandbox.Close()
	if leave {
		n.expectSuccess(n.store.Leave(n.t.Context(), n.clock.Now()))
	}
	require.NoError(n.t, n.store.Close())
}

// expectSuccess is for what may fail only for want of a lease.
func (n *node) expectSuccess(err error) {
	if !n.lease.lost {
		require.NoError(n.t, err)
	}
}

func (n *node) refresh() { n.expectSuccess(n.Cluster.Refresh(n.t.Context())) }

// workingNode gives one that clients and handlers can reach, or nil.
func (s *simulation) workingNode() *node {
	working := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n.frozen() || n.lease.lost })
	if len(working) == 0 {
		return nil
	}
	return pick(s, working...)
}

// laterOnAnyNode queues a job that waits for a working node.
func (s *simulation) laterOnAnyNode(do func(*node)) {
	s.later(nil, func() {
		if n := s.workingNode(); n != nil {
			do(n)
		} else {
			s.laterOnAnyNode(do)
		}
	})
}

// schedule has the node's scheduler make one pass, and reports whether that offered anything.
func (n *node) schedule() bool {
	if n.frozen() {
		return false
	}
	before := len(n.offers)
	_, err := n.Scheduler.Pass(n.t.Context())
	n.expectSuccess(err)
	n.settle()
	return len(n.offers) > before
}

// offer is a row that a scheduler has read.
type offer = *store.DueWork

// offerQueue stands between a scheduler and its driver.
type offerQueue struct{ *node }

func (q offerQueue) Offer(work *store.DueWork, done func()) {
	// A signal's name is random, but sorts in the order in which the signals were made.
	q.arrive("offer "+work.RunID+" "+work.Item, func() {
		q.offers = append(q.offers, work)
		q.later(q.node, func() { q.Driver.Offer(work, done) })
		if q.inject(duplicateOffer, 10) {
			pick(q.simulation, q.nodes...).offerAgain(work)
		}
	})
}

func (n *node) offerAgain(work offer) { n.later(n, func() { n.Driver.Offer(work, func() {}) }) }

// orderedCluster holds a run at the end of each step until the step's requests have begun. One that finds its lease
// gone goes straight back to the run's mailbox, and would race with the run's next look at that.
type orderedCluster struct {
	runs.Cluster
	node *node
}

func (c orderedCluster) JournalGrew(runID string, ended bool) {
	_ = c.node.await("stepped "+runID, func(answer func(error)) { answer(nil) })
	c.Cluster.JournalGrew(runID, ended)
}
