package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestOnlyAChainsCancelsMoveToTheSuccessorAndComeBeforeItsFirstStep(t *testing.T) {
	t.Parallel()
	withAndWithoutKey(t, moveCancels)
}

func moveCancels(t *testing.T, s *store.Store) {
	old := newRun("old")
	run, now := create(t, s, old), old.Run.CreatedAt
	_, outrun, err := s.SignalChain("old", journal.Cancel{Reason: `"graceful":true`, Graceful: true}, now)
	require.NoError(t, err)
	_, _, err = s.SignalChain("old", journal.Cancel{Reason: "late", Graceful: true}, now)
	require.NoError(t, err)
	_, err = s.Signal("old", journal.Cancel{Reason: "alone"}, now)
	require.NoError(t, err)

	next := newRun("new")
	next.Chain = "new"
	run.step(journal.Change{
		Summary: &journal.Summary{Status: journal.Completed, ContinuedAs: "new"}, NewRuns: []journal.NewRun{*next},
		Drop: []string{outrun},
	})

	offers, err := s.Front(t.Context(), inputs, 10)
	require.NoError(t, err)
	cancels := map[string][]journal.Signal{}
	for _, offer := range offers {
		cancels[offer.RunID] = append(cancels[offer.RunID], offer.Signal)
	}
	require.Equal(t, map[string][]journal.Signal{
		"old": {journal.Cancel{Reason: "alone"}},
		"new": {
			journal.Cancel{Reason: `"graceful":true`}, journal.Cancel{Reason: "late", Graceful: true}, journal.Advance{},
		},
	}, cancels)
}
