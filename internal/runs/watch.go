package runs

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// Watch tells of commits to one run. Subscribe first and then read the store, and none can be missed.
type Watch struct {
	// Changed receives after one or more commits.
	Changed chan struct{}
	// Stopping is closed when the service will commit nothing more.
	Stopping <-chan struct{}

	runID   string
	endOnly bool
	ended   atomic.Pointer[journal.Run]
	owner   *Watchers
	polled  store.Progress // what the last poll found; owner.mu guards it
}

// Close ends the subscription.
func (w *Watch) Close() {
	w.owner.mu.Lock()
	defer w.owner.mu.Unlock()
	if delete(w.owner.byRun[w.runID], w); len(w.owner.byRun[w.runID]) == 0 {
		delete(w.owner.byRun, w.runID)
	}
}

// Watchers is all who wait for runs on this node. It is safe for concurrent use.
type Watchers struct {
	store *store.Store
	// stopping is closed when nothing more will happen to any run.
	stopping chan struct{}
	stopOnce sync.Once

	mu    sync.Mutex
	byRun map[string]map[*Watch]struct{}
}

// NewWatchers returns an empty set.
func NewWatchers(s *store.Store) *Watchers {
	return &Watchers{store: s, stopping: make(chan struct{}), byRun: map[string]map[*Watch]struct{}{}}
}

func (ws *Watchers) stop() { ws.stopOnce.Do(func() { close(ws.stopping) }) }

// Wake tells a run's watchers that another node has added to its journal.
func (ws *Watchers) Wake(runID string, ended bool) { ws.wake(runID, ended, nil) }

// wake tells a run's watchers that its journal grew. run is given if it is at hand, which spares them a read.
func (ws *Watchers) wake(runID string, ended bool, run *journal.Run) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for w := range ws.byRun[runID] {
		if ended && run != nil {
			w.ended.Store(run)
		}
		w.wake(ended)
	}
}

// Poll wakes the watchers of runs that have moved since the last poll, with one query however many there are.
func (ws *Watchers) Poll(ctx context.Context) error {
	ws.mu.Lock()
	runIDs := slices.Collect(maps.Keys(ws.byRun))
	ws.mu.Unlock()
	if len(runIDs) == 0 {
		return nil
	}
	progress, err := ws.store.Progress(ctx, runIDs)
	if err != nil {
		return err
	}
	found := make(map[string]store.Progress, len(progress))
	for _, p := range progress {
		found[p.RunID] = p
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, runID := range runIDs {
		p := found[runID]
		for w := range ws.byRun[runID] {
			// A run that was seen before and is gone must have ended, to be deleted.
			if w.polled != p {
				w.polled = p
				w.wake(p.LastSeq == 0 || p.Status.Terminal())
			}
		}
	}
	return nil
}

func (w *Watch) wake(ended bool) {
	if ended || !w.endOnly {
		select {
		case w.Changed <- struct{}{}:
		default:
		}
	}
}

// Watch subscribes to every commit that adds to a run's journal.
func (ws *Watchers) Watch(runID string) *Watch { return ws.watch(runID, false) }

// WatchEnd subscribes to the commit that ends a run.
func (ws *Watchers) WatchEnd(runID string) *Watch { return ws.watch(runID, true) }

func (ws *Watchers) watch(runID string, endOnly bool) *Watch {
	w := &Watch{Changed: make(chan struct{}, 1), Stopping: ws.stopping, runID: runID, endOnly: endOnly, owner: ws}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byRun[runID] == nil {
		ws.byRun[runID] = map[*Watch]struct{}{}
	}
	ws.byRun[runID][w] = struct{}{}
	return w
}

// Await returns a run once it has ended, or as it stands when wait has passed or the service stops.
func (ws *Watchers) Await(ctx context.Context, runID string, wait time.Duration) (journal.Run, error) {
	w := ws.WatchEnd(runID)
	defer w.Close()
	run, err := ws.store.Run(ctx, runID)
	if err != nil {
		return run, err
	}
	return w.Await(ctx, &run, wait), nil
}

// Await is Watchers.Await for a run that was read, or made, after w subscribed. If the store cannot be read at the end,
// the answer is the run as it was then: the caller must still learn that it exists.
func (w *Watch) Await(ctx context.Context, run *journal.Run, wait time.Duration) journal.Run {
	if wait <= 0 || run.Status.Terminal() {
		return *run
	}
	timeout := time.NewTimer(wait)
	defer timeout.Stop()
	select {
	case <-w.Changed:
	case <-timeout.C:
	case <-w.Stopping:
	case <-ctx.Done():
		return *run
	}
	if ended := w.ended.Load(); ended != nil {
		return *ended
	}
	if latest, err := w.owner.store.Run(ctx, run.ID); err == nil {
		return latest
	}
	return *run
}
