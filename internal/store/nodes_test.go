package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestADeadNodesAttemptsAreFoundWithoutRowsOfWork(t *testing.T) {
	t.Parallel()
	where := place(t)
	dead := openAt(t, where)
	attempting := journal.Change{InFlight: 2, Owned: true}
	first := firstStep(newRun("first-step"))
	first.InFlight, first.Owned = 1, true
	require.NoError(t, dead.Commit(first))
	create(t, dead, newRun("later-step")).step(attempting)
	answered := create(t, dead, newRun("answered"))
	answered.step(attempting)
	answered.step(journal.Change{})
	require.Zero(t, store.CountRows(t, dead, "work"))
	store.Exec(t, dead, `UPDATE nodes SET expires_at = 0`)
	require.NoError(t, dead.Close())

	s := openAt(t, where)
	defer s.Close()
	if onPostgres {
		create(t, s, newRun("alive")).step(attempting)
		_, _, err := s.Reap(t.Context(), epoch)
		require.NoError(t, err)
	}

	require.Equal(t, []string{"first-step !resume", "later-step !resume"}, due(t, s, inputs))
	for id, inFlight := range map[string]int{"first-step": 1, "later-step": 2, "answered": 0} {
		state, err := s.Load(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, []any{false, inFlight, min(inFlight, 1)}, []any{state.Foreign, state.InFlight, state.Crashes}, id)
	}
}
