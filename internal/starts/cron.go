package starts

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

// cronLabel is the label that holds the name of the cron that started a run.
const cronLabel = "cron"

// firing is a decision about one instant of a cron.
type firing struct {
	store.Firing
	outcome telemetry.CronOutcome
	// run is nil if none is to be started.
	run *journal.NewRun
	// obstacle is the run that kept another from being started.
	obstacle string
	// failure is why none could be.
	failure string
}

// FireCron deals with the latest instant of a cron that is due. It does nothing if none is, or if the cron changes
// meanwhile, as when another node gets there first.
//
// The run is stored before any of its code runs. So a workflow that kills the process is failed like any other, where
// it would otherwise be fired anew at every start.
func (s *Service) FireCron(ctx context.Context, name string) error {
	cron, err := s.Store.Cron(ctx, name)
	if err != nil || cron == nil || cron.NextAt.IsZero() || cron.NextAt.After(s.Clock.Now()) {
		return err
	}
	schedule, err := catalog.ParseSchedule(cron.Line, cron.Timezone)
	if errors.Is(err, catalog.ErrNeverFires) {
		s.Log.Error("cron is paused, as no day matches its line; put it again with another", "cron", name)
		return s.moveCronOn(cron, store.NextInstant{})
	} else if err != nil {
		return err
	}
	if err := s.Cluster.Refresh(ctx); err != nil {
		return err
	}
	now, revision := s.Clock.Now(), s.Cluster.Revision()
	due := schedule.Reread(cron.NextAt, cron.NextWall)
	latest := schedule.Latest(due, now)
	next := store.NextInstant{NextAt: schedule.Next(latest)}
	next.NextWall = schedule.Wall(next.NextAt)
	if !schedule.FiresOn(latest) { // An earlier release, which read the day fields otherwise, has set this instant.
		return s.moveCronOn(cron, next)
	}
	f := &firing{Firing: store.Firing{Cron: cron, Instant: cron.NextAt, NextInstant: next, LastRunID: cron.LastRunID}}
	if latest.After(due) && latest.After(cron.NextAt) {
		f.Instant = latest
	}
	if err := s.decideFiring(ctx, f, now); err != nil {
		return err
	}
	if f.run == nil {
		err = s.Store.SkipFiring(&f.Firing)
	} else {
		c := &runs.Creation{NewRun: f.run, Revision: revision, Firing: &f.Firing}
		if _, err = s.Driver.Create(c); !c.Placed.Stored() {
			f.outcome, f.obstacle = telemetry.CronSkipped, c.Placed.RunID
		}
	}
	if errors.Is(err, store.ErrStale) {
		return nil
	} else if err == nil {
		s.reportFiring(f)
	}
	return err
}

// SkipDueCrons moves each cron that is due on to its first instant from now, and returns their names.
func (s *Service) SkipDueCrons(ctx context.Context) (names []string, err error) {
	now := s.Clock.Now()
	if names, err = s.Store.DueCrons(ctx, now); err != nil {
		return nil, err
	}
	for _, name := range names {
		cron, err := s.Store.Cron(ctx, name)
		if err != nil {
			return nil, err
		}
		schedule, err := catalog.ParseSchedule(cron.Line, cron.Timezone)
		if errors.Is(err, catalog.ErrNeverFires) {
			continue // FireCron says so, and starts nothing.
		} else if err != nil {
			return nil, err
		}
		next := schedule.Next(now)
		if err := s.moveCronOn(cron, store.NextInstant{NextAt: next, NextWall: schedule.Wall(next)}); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// moveCronOn sets a cron's next instant, and starts no run.
func (s *Service) moveCronOn(cron *store.Cron, next store.NextInstant) error {
	err := s.Store.SkipFiring(&store.Firing{
		Cron: cron, Instant: cron.NextAt, NextInstant: next, LastRunID: cron.LastRunID,
	})
	if errors.Is(err, store.ErrStale) {
		return nil
	}
	return err
}

func (s *Service) decideFiring(ctx context.Context, f *firing, now time.Time) error {
	cron, key := f.Cron, catalog.CronKey(f.Cron.Name, f.Instant)
	f.outcome = telemetry.CronSkipped
	if cron.Overlap == catalog.OverlapSkip && cron.LastRunID != "" {
		switch last, err := s.Store.Furthest(ctx, cron.LastRunID); {
		case journal.Refused(err, journal.NotFound):
		case err != nil:
			return err
		case !last.Status.Terminal():
			f.obstacle = last.ID
			return nil
		}
	}
	// Somebody may have started this instant's run by hand.
	if earlier, err := s.Store.FindStarted(ctx, cron.Workflow, key, ""); err != nil {
		return err
	} else if earlier != nil {
		f.obstacle, f.LastRunID = earlier.Run.ID, earlier.Run.ID
		return nil
	}
	if _, ok := s.Catalog.Newest(cron.Workflow); !ok { // The deploy that stored the cron may not be in memory yet.
		if err := s.Catalog.Reload(ctx); err != nil {
			return err
		}
	}
	codeVersion, ok := s.Catalog.Newest(cron.Workflow)
	if !ok {
		f.outcome = telemetry.CronFailed
		f.failure = "its workflow has been deleted; put the workflow back or delete the cron"
		return nil
	}
	epoch, err := s.Names.instant(ctx, cron.Workflow, key, f.Instant)
	if err != nil {
		return err
	}
	n, err := machine.NewRun(s.Machine, &machine.Start{
		Workflow: cron.Workflow, Input: cron.Input, EffectSafety: s.EffectSafety, Keyed: true,
		Labels: map[string]string{cronLabel: cron.Name}, ScheduledAt: f.Instant,
		Settings:      s.Catalog.Settings(cron.Workflow),
		InputRedacted: bytes.Contains(cron.Input, []byte(`"`+redaction.Mask+`"`)), // No put may bring a mask of its own.
	}, codeVersion, epoch, now)
	if journal.Refused(err, journal.Invalid) {
		f.outcome, f.failure = telemetry.CronFailed, err.Error()
		return nil
	} else if err != nil {
		return err
	}
	n.StartKey, n.Fingerprint = key, s.Machine.Values.Fingerprint(cron.Workflow, cron.Input)
	f.run, f.LastRunID, f.outcome = n, n.Run.ID, telemetry.CronStarted
	return nil
}

func (s *Service) reportFiring(f *firing) {
	s.Metrics.CronFired(f.outcome)
	log := s.Log.With("cron", f.Cron.Name, "workflow", f.Cron.Workflow, "instant", f.Instant)
	if f.Instant.After(f.Cron.NextAt) {
		log.Warn("cron missed instants, and goes on from the latest", "first_missed", f.Cron.NextAt)
	}
	switch f.outcome {
	case telemetry.CronSkipped:
		log.Info("cron skipped an instant, as it has a run already", "run_id", f.obstacle)
	case telemetry.CronFailed:
		log.Error("cron started no run, as " + f.failure)
	case telemetry.CronStarted:
		log.Info("cron started a run", "run_id", f.run.Run.ID)
	}
}
