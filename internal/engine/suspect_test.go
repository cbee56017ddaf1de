package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/engine"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

// losingStrikes makes every run a suspect. It stores each strike, and then fails as if the reply had been lost.
type losingStrikes struct {
	runs.Store
	toLose int
}

func (s *losingStrikes) Load(ctx context.Context, runID string) (*store.State, error) {
	state, err := s.Store.Load(ctx, runID)
	if err == nil {
		state.Crashes = 2
	}
	return state, err
}

func (s *losingStrikes) Commit(step *store.Step) error {
	if err := s.Store.Commit(step); err != nil || step.Strikes == 0 || s.toLose == 0 {
		return err
	}
	s.toLose--
	return errors.New("the reply was lost")
}

func TestAStrikeWhoseReplyWasLostDoesNotCountAgainstARun(t *testing.T) {
	ctx, now, limits := t.Context(), clock.Real(), journal.DefaultLimits
	stored, err := store.Open(ctx, store.Options{DataDir: t.TempDir(), Engine: script.EngineVersion})
	require.NoError(t, err)
	defer stored.Close()
	require.NoError(t, stored.Join(ctx, now.Now()))
	sandbox := script.New(script.Limits{
		Time: time.Minute, MemoryBytes: 64 << 20, ValueBytes: limits.ValueBytes, ValueDepth: limits.ValueDepth,
	})
	defer sandbox.Close()
	redactor := redaction.New(redaction.DefaultPatterns, nil)
	definitions, err := catalog.Open(ctx, catalog.Options{
		Store: stored, Sandbox: sandbox, Clock: now, Redactor: redactor, Limits: limits,
	})
	require.NoError(t, err)
	_, _, err = definitions.PutWorkflow(ctx, "nap", `export default (_, ctx) => ctx.sleep(0.001)`, nil, &flow.Workflow{})
	require.NoError(t, err)
	losing := &losingStrikes{toLose: 5}
	e, err := engine.New(ctx, &engine.Options{
		Store: stored, Catalog: definitions, Sandbox: sandbox, Redactor: redactor, Clock: now, Alarm: clock.NewAlarm(now),
		Log: slog.New(slog.DiscardHandler), Metrics: telemetry.New(), Limits: limits, EffectSafety: journal.SafetyOff,
		QueuedStarts: 1, EditDriver: func(o *runs.Options) { losing.Store, o.Store = o.Store, losing },
	})
	require.NoError(t, err)
	defer e.Driver.Close()
	run, _, err := e.Starts.Start(ctx, starts.Request{Workflow: "nap", Input: journal.Null})
	require.NoError(t, err)

	var scheduler sync.WaitGroup
	defer scheduler.Wait()
	scheduling, stop := context.WithCancel(ctx)
	defer stop()
	scheduler.Go(func() { e.Scheduler.Run(scheduling) })
	run, err = e.Watchers.Await(ctx, run.ID, time.Minute)

	require.NoError(t, err)
	require.Nil(t, run.Error)
	require.Equal(t, journal.Completed, run.Status)
	require.Zero(t, losing.toLose)
}
