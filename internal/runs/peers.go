package runs

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/store"
)

// News is what other nodes may want to know of this node's commits. They would find it all by polling, only later.
type News struct {
	// Work says that a row of the scheduler table may be due.
	Work bool
	// Runs holds the runs whose journals grew, and whether each has ended.
	Runs map[string]bool
}

// outbox gathers News until it is taken.
type outbox struct {
	waiting chan struct{} // nil on a store that is not shared

	mu   sync.Mutex
	news News
}

func (o *outbox) add(change func(*News)) {
	if o.waiting == nil {
		return
	}
	o.mu.Lock()
	if o.news.Runs == nil {
		o.news.Runs = map[string]bool{}
	}
	change(&o.news)
	o.mu.Unlock()
	select {
	case o.waiting <- struct{}{}:
	default:
	}
}

// NextNews waits until there is news, and takes it all. It gives none if ctx ends first.
func (e *Engine) NextNews(ctx context.Context) (news News) {
	select {
	case <-e.outbox.waiting:
	case <-ctx.Done():
	}
	e.outbox.mu.Lock()
	defer e.outbox.mu.Unlock()
	news, e.outbox.news = e.outbox.news, News{}
	return news
}

// WorkIsDue has this node's scheduler, and every other's, look at the scheduler table.
func (e *Engine) WorkIsDue() {
	e.opts.Alarm.Ring()
	e.outbox.add(func(n *News) { n.Work = true })
}

// Hear takes another node's news.
func (e *Engine) Hear(ctx context.Context, news *News) {
	for runID, ended := range news.Runs {
		e.watchers.wake(runID, ended, nil)
	}
	if news.Work {
		if e.opts.Clock.IsManual() {
			_ = e.Refresh(ctx) // The next poll tries again, and reports a failure.
		}
		e.opts.Alarm.Ring()
	}
}

// Poll finds out what news could have told, in two queries however many runs are watched.
func (e *Engine) Poll(ctx context.Context) error {
	if err := e.Refresh(ctx); err != nil {
		return err
	}
	e.watchers.mu.Lock()
	watched := slices.Collect(maps.Keys(e.watchers.byRun))
	e.watchers.mu.Unlock()
	if len(watched) == 0 {
		return nil
	}
	progress, err := e.opts.Store.Progress(ctx, watched)
	if err != nil {
		return err
	}
	found := make(map[string]store.Progress, len(progress))
	for _, p := range progress {
		found[p.RunID] = p
	}
	e.watchers.compare(watched, found)
	return nil
}

// Refresh brings the definitions and the manual clock up to date with what other nodes have changed. Steps need not
// call it first, since the store refuses one that was decided without a change.
func (e *Engine) Refresh(ctx context.Context) error {
	if !e.opts.Store.Shared() {
		return nil
	}
	revision, err := e.opts.Store.Revision(ctx)
	if err != nil || revision <= e.revision.Load() {
		return err
	}
	e.refreshing.Lock()
	defer e.refreshing.Unlock()
	if revision <= e.revision.Load() {
		return nil
	}
	if err := e.opts.Catalog.Reload(ctx); err != nil {
		return err
	}
	if err := e.loadEchoes(ctx); err != nil {
		return err
	}
	if e.opts.Clock.IsManual() {
		now, err := e.opts.Store.ManualTime(ctx, clock.Origin)
		if err != nil {
			return err
		}
		e.opts.Clock.MoveTo(now)
	}
	e.revision.Store(revision)
	e.opts.Alarm.Ring()
	return nil
}

// longJournal is the length from which a run stays with its node between steps.
const longJournal = 256

// keeps reports whether a run is to stay with this node though it has nothing in flight. Each move costs a replay, so
// a long run that went to whichever node was quickest would cost the square of its length.
func (e *Engine) keeps(r *run) bool {
	return e.opts.Store.Shared() && r.machine.Seq() >= longJournal && !r.world.betterElsewhere &&
		!r.machine.Run().Status.Terminal()
}

// basis is what a step relies on from before it is decided until it has acted.
type basis struct {
	revision int64
	lease    *store.Lease
}

func (e *Engine) basis() basis { return basis{e.revision.Load(), e.opts.Store.Lease()} }
