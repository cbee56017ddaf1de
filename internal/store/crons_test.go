package store_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestAFiringStoresItsRunAndMovesTheCronOnOrDoesNeither(t *testing.T) {
	t.Parallel()
	s := open(t)
	put := func() {
		_, err := s.PutCron(t.Context(), &store.Cron{Name: "c", Input: journal.Null},
			func(*store.Cron) store.NextInstant { return store.NextInstant{NextAt: epoch, NextWall: epoch} })
		require.NoError(t, err)
	}
	read := func() *store.Cron {
		cron, err := s.Cron(t.Context(), "c")
		require.NoError(t, err)
		return cron
	}
	fire := func(cron *store.Cron, runID string) error {
		step := firstStep(newRun(runID))
		step.Revision = math.MaxInt32 // so that only the cron can make it stale
		step.Put = []journal.Work{journal.AdvanceWork(epoch)}
		step.Firing = &store.Firing{
			Cron: cron, Instant: epoch, NextInstant: store.NextInstant{NextAt: epoch.Add(time.Hour)}, LastRunID: runID,
		}
		return s.Commit(step)
	}
	create(t, s, newRun("taken"))
	put()
	replaced := read()
	put()
	require.ErrorIs(t, fire(replaced, "a"), store.ErrStale)
	current := read()
	require.ErrorIs(t, fire(current, "taken"), store.ErrStale)
	require.Equal(t, current, read())

	require.NoError(t, fire(current, "b"))

	require.ErrorIs(t, fire(current, "c"), store.ErrStale, "a second node had read the same")
	fired := read()
	require.Equal(t, []any{epoch.Add(time.Hour), "b"}, []any{fired.NextAt, fired.LastRunID})
	_, err := s.DeleteCron(t.Context(), "c")
	require.NoError(t, err)
	require.ErrorIs(t, fire(fired, "d"), store.ErrStale)
	require.Equal(t, 2, store.CountRows(t, s, "runs"))
	require.Equal(t, []string{"b " + journal.AdvanceItem}, due(t, s, inputs))
}
