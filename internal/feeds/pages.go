package feeds

import (
	"context"
	"slices"
	"sync"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

const (
	// pageEvents is the most events that a reader holds at once. None of their values is over 8 KiB.
	pageEvents = 128
	// readsAtOnce leaves the store's other connections to requests and steps, however many readers a commit wakes.
	readsAtOnce = 2
)

// pageKey names the events of one run after a seq.
type pageKey struct {
	runID, nonce string
	after        int64
}

// page is some events, and their run as it was when or after they were read. Readers share it, and must not change it.
type page struct {
	link   store.Link
	events []journal.Event
	err    error
	done   chan struct{}
}

// pages reads journals for all readers. Those who want the same page while it waits for its turn share one read.
type pages struct {
	store *store.Store
	turns chan struct{}

	mu      sync.Mutex
	waiting map[pageKey]*page
}

func newPages(s *store.Store) *pages {
	return &pages{store: s, turns: make(chan struct{}, readsAtOnce), waiting: map[pageKey]*page{}}
}

// get gives a page whose read began after the call, and so has every commit that woke the caller.
func (ps *pages) get(ctx context.Context, key pageKey) (*page, error) {
	ps.mu.Lock()
	p := ps.waiting[key]
	if p == nil {
		p = &page{done: make(chan struct{})}
		ps.waiting[key] = p
		go ps.read(context.WithoutCancel(ctx), key, p) // The others still want it if this reader leaves.
	}
	ps.mu.Unlock()
	select {
	case <-p.done:
		return p, p.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (ps *pages) read(ctx context.Context, key pageKey, p *page) {
	defer close(p.done)
	ps.turns <- struct{}{}
	defer func() { <-ps.turns }()
	ps.mu.Lock()
	delete(ps.waiting, key)
	ps.mu.Unlock()

	if p.events, _, p.err = ps.store.Events(ctx, key.runID, key.after, pageEvents); p.err != nil {
		return
	}
	for i := range p.events {
		if e := &p.events[i]; !slices.Contains(shownKinds, journal.KindOf(e.Body)) {
			e.Value = journal.Value{}
		}
	}
	// The run is read second: if it is still the same one, the events were its own.
	if p.link, p.err = ps.store.Link(ctx, key.runID); p.err == nil && p.link.Nonce != key.nonce {
		p.err = runDeleted()
	}
}

// shownKinds are the events whose values a feed shows.
var shownKinds = []int{journal.KindOf(journal.WorkflowStateSet{}), journal.KindOf(journal.WorkflowEmitted{})}
