package feeds

import (
	"context"

	"github.com/satay-go/satay/internal/store"
)

// A lineage is a run and, one after another, the runs that continue or retry it. Their positions only increase.

// place is a run of a lineage.
type place struct {
	link store.Link
	// original is the run that link retries, through any number of retries, or else link itself.
	original store.Link
}

// locate finds the first stored run of a lineage whose position is at least the given one, or else the last.
func (s *Service) locate(ctx context.Context, first *store.Link, position int64) (place, error) {
	p := place{*first, *first}
	for p.link.Position < position {
		next, found, err := s.after(ctx, &p.link, position)
		if !found {
			return p, err
		}
		if p.link.ContinuedAs != "" {
			p.original = next
		}
		p.link = next
	}
	return p, nil
}

// after gives the run that follows one in its lineage. Within a chain, it passes over the runs before a position, and
// over those that have been deleted.
func (s *Service) after(ctx context.Context, l *store.Link, position int64) (next store.Link, found bool, err error) {
	switch {
	case l.ContinuedAs != "":
		next, err = s.Store.LaterLink(ctx, l, position)
		found = err == nil
	case l.RetriedAs != "":
		next, err = s.Store.Link(ctx, l.RetriedAs)
		// If the retry was deleted, a stranger may have its id.
		found = err == nil && next.ForkedFrom == l.ID && next.Position > l.Position
	}
	if isGone(err) {
		err = nil
	}
	return next, found, err
}
