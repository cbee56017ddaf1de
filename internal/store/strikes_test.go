package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestOnlyACrashLeavesAStrikeAgainstTheRunOnTrial(t *testing.T) {
	t.Parallel()
	for clean, want := range map[bool]int{true: 2, false: 3} {
		where := place(t)
		s := openAt(t, where)
		create(t, s, newRun("suspect"))
		require.NoError(t, s.Commit(&store.Step{
			Change:   journal.Change{RunID: "suspect", Owned: true, Put: []journal.Work{journal.AdvanceWork(epoch)}},
			Workflow: "w", Version: 1, LastSeq: 1, Crashes: 4, Strikes: 3, Now: epoch,
		}))
		if clean {
			require.NoError(t, s.Leave(t.Context(), epoch))
		}
		require.NoError(t, s.Close())

		s = openAt(t, where)
		state, err := s.Load(t.Context(), "suspect")
		require.NoError(t, err)
		require.Equal(t, want, state.Strikes, "clean=%t", clean)
		require.NoError(t, s.Close())
	}
}
