package cluster

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/clock"
)

const longestBeat = 500 * time.Millisecond

// beatOf is the time between two renewals of a lease, and between two looks for dead nodes and missed news.
func beatOf(lease time.Duration) time.Duration { return min(lease/5, longestBeat) }

// KeepLease renews the node's lease, and joins again whenever it has run out, until ctx ends. It needs only the store,
// the clock, the alarm and the log, so it can begin as soon as the node has joined. It returns at once if the store is
// not shared.
func KeepLease(ctx context.Context, o *Options, lease time.Duration) {
	if !o.Store.Shared() {
		return
	}
	clock.Repeat(ctx, o.Log, "keep the lease", beatOf(lease), func(ctx context.Context) error {
		if o.Store.Lease().Held() {
			return o.Store.Renew()
		}
		if err := o.Store.Join(ctx, o.Clock.Now()); err != nil {
			return err
		}
		o.Log.Warn("this node's lease ran out, so its runs were given up; it has joined again")
		o.Alarm.Ring()
		return nil
	})
}

// TakeOver frees the runs of the nodes whose leases have run out.
func (n *Node) TakeOver(ctx context.Context) error {
	reaped, live, err := n.opts.Store.Reap(ctx, n.opts.Clock.Now())
	if n.alone.Store(live == 1); reaped > 0 {
		n.opts.Log.Warn("took over from dead nodes", "nodes", reaped)
		n.WorkIsDue()
	}
	return err
}
