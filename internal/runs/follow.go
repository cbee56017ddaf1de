package runs

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// Follow goes from a run that was continued to the last run of its chain, and returns that once it has ended, or as it
// stands at the deadline or when the service stops. Any other run is returned as it is. With an error comes the last
// run that it saw live, or else the one given.
func (ws *Watchers) Follow(ctx context.Context, from *journal.Run, deadline time.Time) (journal.Run, error) {
	known := *from
	for run := known; ; {
		if run.ContinuedAs == "" {
			return run, nil
		}
		// Going straight to the newest run passes over deleted ones, and keeps up with a chain of any speed.
		last, err := ws.store.LastInChain(ctx, from.ID, run.ID)
		switch {
		case err != nil:
			return known, err
		case last.ContinuedAs != "":
			return known, journal.Refuse(journal.NotFound, journal.UnknownRunError,
				"run %s was continued, and the last run of its chain has been deleted; for this run alone, "+
					"add follow=false", from.ID)
		case !last.Status.Terminal():
			if known = last; !time.Now().Before(deadline) {
				return last, nil
			}
		}
		switch ended, err := ws.Await(ctx, last.ID, time.Until(deadline)); {
		case err == nil:
			run = ended
		case !journal.Refused(err, journal.NotFound): // If it has just been deleted, there may be a later one.
			return known, err
		}
	}
}
