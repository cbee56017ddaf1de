// Package starts is the one way in which a request or a cron makes a run. It checks the request, names the run, finds
// the one that an earlier request made, and has the driver store it. A child or successor is made by its parent's step,
// with the same names, the same first event and the same rows.
package starts

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

// Service is safe for concurrent use.
type Service struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Driver    *runs.Driver
	Watchers  *runs.Watchers
	Cluster   runs.Cluster
	Admission *flow.Admission
	Gate      *flow.Gate
	Signals   *signals.Service
	Names     *Names
	Machine   *machine.Config
	Clock     *clock.Clock
	Log       *slog.Logger
	Metrics   *telemetry.Metrics
	// EffectSafety is the mode of a run whose start names none.
	EffectSafety journal.EffectSafety
}

// Once is a request that makes a run unless an earlier one already has.
type Once struct {
	// Find returns the run that an earlier request made, or nil.
	Find func() (*journal.Run, error)
	// Make may replay code.
	Make func() (*journal.NewRun, machine.Code, error)
	// Wait is how long to hold the answer for the run's end.
	Wait time.Duration
}

// maxRaces bounds how often a request may lose: to a change of the definitions, or to another request whose run is
// then gone before it can be read.
const maxRaces = 20

// CreateOnce resolves a request to its run, and reports whether it made it. It has not if it joined one.
func (s *Service) CreateOnce(ctx context.Context, o Once) (run journal.Run, created bool, err error) {
	for range maxRaces {
		earlier, err := o.Find()
		if earlier != nil && err == nil {
			err = s.Store.ConfirmReads()
		}
		switch {
		case err != nil:
			return run, false, err
		case earlier != nil && (o.Wait <= 0 || earlier.Status.Terminal()):
			return *earlier, false, nil
		case earlier != nil:
			run, err = s.Watchers.Await(ctx, earlier.ID, o.Wait)
			return run, false, err
		}
		c := &runs.Creation{Revision: s.Cluster.Revision(), Code: &machine.Code{}}
		err = machine.Guarded(func() (err error) {
			c.NewRun, *c.Code, err = o.Make()
			return err
		})
		if err != nil {
			return run, false, err
		}
		if !s.mayBeginAtOnce(c.NewRun) {
			c.Code = nil
		}
		if run, err = s.create(ctx, c, o.Wait); !errors.Is(err, store.ErrStale) {
			return run, err == nil && c.Placed.Stored(), err
		}
		if err := s.Cluster.Refresh(ctx); err != nil {
			return run, false, err
		}
	}
	return run, false, journal.Refuse(journal.Unavailable, "ContendedError",
		"other requests keep changing what this one depends on; send this one again")
}

// mayBeginAtOnce reports whether a run is likely to get a slot, so that its first step is worth taking before it is
// stored. A shared retry never takes it then, as that step could not see the messages that the retry takes over.
func (s *Service) mayBeginAtOnce(n *journal.NewRun) bool {
	settings := s.Catalog.Settings(n.Run.Workflow)
	return !n.DueAt().After(n.Run.CreatedAt) && !n.Run.Shared && !settings.Merges() &&
		settings.WhenFull != flow.WhenFullJoin && !s.Gate.IsBusy(journal.RunLane(n.Run.Workflow, n.Run.Lane))
}

// create stores a run with its first step, once it is admitted, and waits for its end for up to wait.
func (s *Service) create(ctx context.Context, c *runs.Creation, wait time.Duration) (journal.Run, error) {
	workflow := c.NewRun.Run.Workflow
	if err := s.Admission.Enter(workflow); err != nil {
		return journal.Run{}, err
	}
	w := s.Watchers.WatchEnd(c.NewRun.Run.ID)
	defer w.Close()
	run, err := s.Driver.Create(c)
	if s.Admission.Leave(workflow); err != nil {
		return journal.Run{}, err
	}
	switch placed := &c.Placed; placed.Action {
	case flow.Reject:
		return journal.Run{}, journal.Refuse(journal.Conflict, journal.LaneBusyError, "%s", placed.Busy())
	case flow.Join, flow.Merge:
		return s.Watchers.Await(ctx, placed.RunID, wait)
	case flow.Queue:
		s.Gate.Refused(journal.RunLane(workflow, run.Lane))
	}
	return w.Await(ctx, &run, wait), nil
}
