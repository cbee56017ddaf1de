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

// Sources reads the runs that forks are made of. It is the part of recovery that the driver calls on, for the children
// and successors of forks.
type Sources struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Machine *machine.Config
}

// ForkChild makes a plain child or successor of a fork into a fork of its twin. One whose twin is gone stays as it is.
func (s *Sources) ForkChild(ctx context.Context, child *machine.ChildFork, plain *journal.NewRun, now time.Time) error {
	draft, err := s.draftChild(ctx, child, plain, now)
	switch {
	case err == nil:
		draft.NewRun.Inbox, draft.NewRun.Run.Shared = plain.Inbox, draft.NewRun.Run.Shared || plain.Run.Shared
		*plain = *draft.NewRun
	case journal.Refused(err, journal.NotFound):
	case journal.Refused(err, journal.Invalid): // Its code cannot even start, which the new run will find out and report.
	default:
		return err
	}
	return nil
}

func (s *Sources) draftChild(
	ctx context.Context, child *machine.ChildFork, plain *journal.NewRun, now time.Time,
) (*Draft, error) {
	twin, err := s.twinRun(ctx, child)
	if err != nil {
		return nil, err
	}
	source, err := s.source(ctx, &twin)
	if err != nil {
		return nil, err
	}
	f := ForkOfChild(child, plain, &twin)
	if f.Code, err = runs.Code(ctx, s.Catalog, twin.Workflow, f.CodeVersion); err != nil {
		return nil, err
	}
	return f.Draft(s.Machine, source, now)
}

// twinRun gives the run that a child is to be a fork of.
func (s *Sources) twinRun(ctx context.Context, child *machine.ChildFork) (journal.Run, error) {
	if !child.Retry {
		return s.Store.Run(ctx, child.Source)
	}
	twin, err := s.Store.Furthest(ctx, child.Source)
	if err == nil && twin.Status.Terminal() && !child.SameInput {
		// Another input means starting over, and each successor then finds its own twin.
		if twin, err = s.Store.Run(ctx, child.Source); err == nil {
			twin, err = s.Store.LastRetry(ctx, &twin)
		}
	}
	if err == nil && !twin.Status.Terminal() {
		err = &runs.BusyError{By: twin.ID}
	}
	return twin, err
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
	if version := journal.Created(source.Events).EngineVersion; version > machine.EngineVersion {
		return nil, journal.Refuse(journal.Unavailable, journal.NodeFaultError,
			"the run needs engine version %d, and this node has %d; send the request to a newer node",
			version, machine.EngineVersion)
	}
	source.Code, err = runs.Code(ctx, s.Catalog, run.Workflow, run.CodeVersion)
	return source, err
}
