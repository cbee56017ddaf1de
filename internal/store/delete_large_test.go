package store_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func errorOf[T any](_ T, err error) error { return err }

// createLarge stores a completed fork with 9,002 events, 5,000 twins and 41 blobs, one of which another run has too.
func createLarge(t *testing.T, s *store.Store, id string) (result string) {
	t.Helper()
	o := opening(id)
	o.Run.ForkedFrom, result = "gone", `"`+strings.Repeat("x", 300<<10)+`"`
	run := create(t, s, o)
	run.step(journal.Change{Events: make([]journal.Event, 9000)})
	run.complete(result, epoch)
	numbers := func(n int) string {
		return fmt.Sprintf(
			`(WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < %d) SELECT n FROM c) c`, n)
	}
	store.Exec(t, s, `
		INSERT INTO twins (run_id, number, twin) SELECT '`+id+`', n, payload FROM `+numbers(5000)+`, events
			WHERE run_id = '`+id+`' AND seq = 1;
		INSERT INTO blobs (hash, data) SELECT 'z' || n, twin FROM `+numbers(40)+`, twins WHERE number = 1;
		INSERT INTO blob_refs (run_id, hash) SELECT '`+id+`', hash FROM blobs WHERE hash LIKE 'z%';
		INSERT INTO blob_refs (run_id, hash) VALUES ('other', 'z1')`)
	return result
}

func requireOnlyTheSharedBlobIsLeft(t *testing.T, s *store.Store) {
	t.Helper()
	for table, rows := range map[string]int{"runs": 0, "events": 0, "twins": 0, "blobs": 1, "blob_refs": 1} {
		require.Equal(t, rows, store.CountRows(t, s, table), table)
	}
}

func TestALargeRunIsSweptInPiecesAndNoPartOfItsJournalPassesForTheWhole(t *testing.T) {
	t.Parallel()
	s := open(t)
	create(t, s, opening("before")).complete(`1`, epoch)
	result := createLarge(t, s, "large")
	create(t, s, opening("after")).complete(`1`, epoch)
	weight := func() int {
		return store.CountRows(t, s, "events") + store.CountRows(t, s, "twins") + 256*store.CountRows(t, s, "blobs")
	}

	var sizes []int
	for sweep, more := s.Sweep(epoch), true; more; {
		before := weight()
		deleted, further, err := sweep.Next(t.Context())
		require.NoError(t, err)
		require.LessOrEqual(t, before-weight(), 4097)
		if sizes, more = append(sizes, deleted), further; deleted > 0 {
			continue
		}
		run, err := s.Run(t.Context(), "large")
		require.NoError(t, err)
		require.Equal(t, json.RawMessage(result), run.Result)
		require.ErrorIs(t, s.Commit(birth(opening("large"))), store.ErrStale)
		_, _, pageErr := s.Events(t.Context(), "large", 0, 10)
		for _, err := range []error{
			pageErr, errorOf(s.Journal(t.Context(), "large")), errorOf(s.Outline(t.Context(), "large")),
		} {
			requireRefusal(t, err, journal.NotFound, journal.UnknownRunError)
		}
	}

	require.Equal(t, []int{1, 0, 0, 0, 0, 0, 0, 0, 1, 1}, sizes)
	requireOnlyTheSharedBlobIsLeft(t, s)
}

func TestDeletingALargeRunFinishesWhatASweepBegan(t *testing.T) {
	t.Parallel()
	s := open(t)
	createLarge(t, s, "large")
	_, more, err := s.Sweep(epoch).Next(t.Context())
	require.NoError(t, err)
	require.True(t, more)

	require.NoError(t, s.DeleteRun(t.Context(), "large"))

	requireOnlyTheSharedBlobIsLeft(t, s)
}

func TestADeletionThatAnotherHasFinishedSparesANewRunOfItsID(t *testing.T) {
	t.Parallel()
	s := open(t)
	createLarge(t, s, "large")
	more, err := store.DeletePiece(s, t.Context(), "large", false)
	require.NoError(t, err)
	require.True(t, more)
	require.NoError(t, s.DeleteRun(t.Context(), "large"))
	create(t, s, opening("large")).complete(`"new"`, epoch)

	more, err = store.DeletePiece(s, t.Context(), "large", true)

	require.NoError(t, err)
	require.False(t, more)
	run, err := s.Run(t.Context(), "large")
	require.NoError(t, err)
	require.Equal(t, `"new"`, string(run.Result))
}
