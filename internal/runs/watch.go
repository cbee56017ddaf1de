package runs

import (
	"context"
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
	owner   *watchers
	polled  int64 // the journal's length at the last poll; owner.mu guards it
}

// Close ends the subscription.
func (w *Watch) Close() {
	w.owner.mu.Lock()
	defer w.owner.mu.Unlock()
	if delete(w.owner.byRun[w.runID], w); len(w.owner.byRun[w.runID]) == 0 {
		delete(w.owner.byRun, w.runID)
	}
}

type watchers struct {
	mu    sync.Mutex
	byRun map[string]map[*Watch]struct{}
}

// wake tells a run's watchers that its journal grew. run is given if it is at hand, which spares them a read.
func (ws *watchers) wake(runID string, ended bool, run *journal.Run) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for w := range ws.byRun[runID] {
		if ended && run != nil {
			w.ended.Store(run)
		}
		w.wake(ended)
	}
}

// compare wakes the watchers of runs that have moved since the last poll.
func (ws *watchers) compare(runIDs []string, found map[string]store.Progress) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, runID := range runIDs {
		p := found[runID]
		for w := range ws.byRun[runID] {
			// A run that was seen before and is gone must have ended, to be deleted.
			if w.polled != p.LastSeq {
				w.polled = p.LastSeq
				w.wake(p.LastSeq == 0 || p.Status.Terminal())
			}
		}
	}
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
func (e *Engine) Watch(runID string) *Watch { return e.watch(runID, false) }

func (e *Engine) watch(runID string, endOnly bool) *Watch {
	ws := &e.watchers
	w := &Watch{Changed: make(chan struct{}, 1), Stopping: e.drained, runID: runID, endOnly: endOnly, owner: ws}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byRun == nil {
		ws.byRun = map[string]map[*Watch]struct{}{}
	}
	if ws.byRun[runID] == nil {
		ws.byRun[runID] = map[*Watch]struct{}{}
	}
	ws.byRun[runID][w] = struct{}{}
	return w
}

// Await returns a run once it has ended, or as it stands when wait has passed or the service stops.
func (e *Engine) Await(ctx context.Context, runID string, wait time.Duration) (journal.Run, error) {
	w := e.watch(runID, true)
	defer w.Close()
	run, err := e.opts.Store.Run(ctx, runID)
	if err != nil {
		return run, err
	}
	return e.await(ctx, w, &run, wait), nil
}

// await is Await for a run that was read, or made, after w subscribed. If the store cannot be read at the end, the
// answer is the run as it was then: the caller must still learn that it exists.
func (e *Engine) await(ctx context.Context, w *Watch, run *journal.Run, wait time.Duration) journal.Run {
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
	if latest, err := e.opts.Store.Run(ctx, run.ID); err == nil {
		return latest
	}
	return *run
}
