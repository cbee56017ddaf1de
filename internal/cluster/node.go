// Package cluster keeps a node in step with the others that share its store: its lease, the take-over of dead nodes'
// runs, the definitions that it has in memory, and the news of commits. A node on SQLite is a cluster of one.
//
// PostgreSQL is the only coordinator; nodes never talk to each other. Every node looks for leases that have run out,
// and frees their runs. A clean stop does the same for its own. News only saves time: one poll a node covers all its
// watched runs.
package cluster

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/store"
)

// Options are a Node's parts.
type Options struct {
	Store    *store.Store
	Catalog  *catalog.Catalog
	Watchers *runs.Watchers
	Redactor *redaction.Redactor
	Clock    *clock.Clock
	Alarm    *clock.Alarm
	Log      *slog.Logger
}

// Node implements runs.Cluster. It is safe for concurrent use.
type Node struct {
	opts Options
	// tag marks this node's notifications.
	tag string
	// alone spares a node with no peers the cost of notifying.
	alone  atomic.Bool
	outbox outbox
	echoes echoes

	revision   atomic.Int64
	refreshing sync.Mutex
}

// New returns a node that hears from no other until Run.
func New(ctx context.Context, o *Options) (*Node, error) {
	n := &Node{opts: *o, tag: rand.Text()[:8]}
	if o.Store.Shared() {
		n.outbox.waiting = make(chan struct{}, 1)
	}
	return n, n.loadEchoes(ctx)
}

// Run takes over from dead nodes and exchanges news with live ones, until ctx ends. It returns at once if the store is
// not shared.
func (n *Node) Run(ctx context.Context, lease time.Duration) {
	if !n.opts.Store.Shared() {
		return
	}
	log, beat := n.opts.Log, beatOf(lease)
	var duties sync.WaitGroup
	duties.Go(func() { clock.Repeat(ctx, log, "look for dead nodes", beat, n.TakeOver) })
	duties.Go(func() { clock.Repeat(ctx, log, "poll watched runs", beat, n.poll) })
	duties.Go(func() { clock.Repeat(ctx, log, "notify other nodes", newsPause, n.tell) })
	duties.Go(func() { clock.Repeat(ctx, log, "listen to other nodes", beat, n.listen) })
	duties.Wait()
}

// Revision is the store's, as of the definitions and the clock in memory.
func (n *Node) Revision() int64 {
	if !n.opts.Store.Shared() {
		return n.opts.Store.LocalRevision()
	}
	return n.revision.Load()
}

// Refresh brings the definitions and the manual clock up to date with what other nodes have changed. Steps need not
// call it first, since the store refuses one that was decided without a change.
func (n *Node) Refresh(ctx context.Context) error {
	if !n.opts.Store.Shared() {
		return nil
	}
	revision, err := n.opts.Store.Revision(ctx)
	if err != nil || revision <= n.revision.Load() {
		return err
	}
	n.refreshing.Lock()
	defer n.refreshing.Unlock()
	if revision <= n.revision.Load() {
		return nil
	}
	if err := n.opts.Catalog.Reload(ctx); err != nil {
		return err
	}
	if err := n.loadEchoes(ctx); err != nil {
		return err
	}
	if n.opts.Clock.IsManual() {
		now, err := n.opts.Store.ManualTime(ctx, clock.Origin)
		if err != nil {
			return err
		}
		n.opts.Clock.MoveTo(now)
	}
	n.revision.Store(revision)
	n.opts.Alarm.Ring()
	return nil
}

// AwaitPeers returns when every other node has had a poll in which to learn of a change. It is for a change that they
// must know of without asking the store, as a hook's is.
func (n *Node) AwaitPeers(ctx context.Context) {
	const reloadTime = 200 * time.Millisecond
	if !n.opts.Store.Shared() {
		return
	}
	// alone may not know yet of a node that has just joined.
	if live, err := n.opts.Store.LiveNodes(ctx); err != nil || live > 1 {
		clock.Rest(ctx, longestBeat+reloadTime)
	}
}
