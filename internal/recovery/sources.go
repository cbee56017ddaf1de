package recovery

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/store"
)

// Sources reads the runs that forks are made of. It is the part of recovery that the engine calls on, for the children
// and successors of forks.
type Sources struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Machine *machine.Config
}

// Inherit makes a fresh child or successor of a fork into a fork of its twin. One whose twin is gone stays as it is.
func (s *Sources) Inherit(ctx context.Context, heir *machine.Heir, fresh *journal.Opening, now time.Time) error {
	draft, err := s.draftHeir(ctx, heir, fresh, now)
	switch {
	case err == nil:
		draft.Opening.Inbox = fresh.Inbox
		*fresh = *draft.Opening
	case journal.Refused(err, journal.NotFound):
	case journal.Refused(err, journal.Invalid): // Its code cannot even start, which the new run will find out and report.
	default:
		return err
	}
	return nil
}

func (s *Sources) draftHeir(
	ctx context.Context, heir *machine.Heir, fresh *journal.Opening, now time.Time,
) (*Draft, error) {
	var (
		twin journal.Run
		err  error
	)
	if heir.Retry && heir.SameInput {
		twin, err = s.Store.Furthest(ctx, heir.Source)
	} else if twin, err = s.Store.Run(ctx, heir.Source); err == nil && heir.Retry {
		// Another input means starting over, and each successor then finds its own twin.
		twin, err = s.Store.LastRetry(ctx, &twin)
	}
	if err != nil {
		return nil, err
	}
	if heir.Retry && !twin.Status.Terminal() {
		return nil, store.ErrStale // It was retried since the machine asked.
	}
	source, err := s.source(ctx, &twin)
	if err != nil {
		return nil, err
	}
	f := HeirFork(heir, fresh, &twin)
	if f.Code, err = runs.Code(ctx, s.Catalog, twin.Workflow, f.CodeVersion); err != nil {
		return nil, err
	}
	return f.Draft(s.Machine, source, now)
}

func (s *Sources) source(ctx context.Context, run *journal.Run) (source *Source, err error) {
	source = &Source{Run: *run}
	// The twins come first: if the run is deleted between the two reads, it is the second that says so.
	if run.ForkedFrom != "" {
		if source.Twins, err = s.Store.Twins(ctx, run.ID); err != nil {
			return nil, err
		}
	}
	if source.Events, err = s.Store.Journal(ctx, run.ID); err != nil {
		return nil, err
	}
	if run.Status.Terminal() && !source.Events[len(source.Events)-1].Time.Equal(run.FinishedAt) {
		return nil, journal.Refuse(journal.NotFound, journal.UnknownRunError,
			"run %s has just been deleted, and another has its id", run.ID)
	}
	// Under other code, a journal that a newer engine wrote could replay, and mean something else.
	if version := source.Events[0].Payload.EngineVersion; version > machine.EngineVersion {
		return nil, journal.Refuse(journal.Unavailable, journal.NodeFaultError,
			"the run needs engine version %d, and this node has %d; send the request to a newer node",
			version, machine.EngineVersion)
	}
	if err := runs.CheckEventTypes(source.Events); err != nil {
		return nil, err
	}
	source.Code, err = runs.Code(ctx, s.Catalog, run.Workflow, run.CodeVersion)
	return source, err
}
