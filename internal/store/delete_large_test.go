package store_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func errorOf[T any](_ T, err error) error { return err }

// numbers is SQL for a table whose column n counts from 1 to last.
func numbers(last int) string {
	return fmt.Sprintf(
		`(WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < %d) SELECT n FROM c) c`, last)
}

// createLarge stores a completed fork with 9,002 events, 5,000 twins and 5,001 blobs, one of which another run has too.
func createLarge(t *testing.T, s *store.Store, id string) (result string) {
	t.Helper()
	o := newRun(id)
	o.Run.ForkedFrom, result = "gone", `"`+strings.Repeat("x", 300<<10)+`"`
	run := create(t, s, o)
	run.step(journal.Change{Events: slices.Repeat([]journal.Event{{Body: journal.WorkflowWaiting{}}}, 9000)})
	run.complete(result, epoch)
	store.Exec(t, s, `
		INSERT INTO twins (run_id, number, data) SELECT '`+id+`', n, `+bytesLiteral("00")+` FROM `+numbers(5000)+`;
		INSERT INTO blob_pieces (hash, number, data) SELECT '!' || number, 0, data FROM twins;
		INSERT INTO blob_refs (run_id, hash) SELECT '`+id+`', hash FROM blob_pieces WHERE hash LIKE '!%';
		INSERT INTO blob_refs (run_id, hash) VALUES ('other', '!1')`)
	return result
}

func requireOnlyTheSharedBlobIsLeft(t *testing.T, s *store.Store) {
	t.Helper()
	require.NoError(t, s.SweepBlobs(t.Context(), time.Now()))
	for table, rows := range map[string]int{"runs": 0, "journal": 0, "twins": 0, "blob_pieces": 1, "blob_refs": 1} {
		require.Equal(t, rows, store.CountRows(t, s, table), table)
	}
}

func TestALargeRunIsSweptInPiecesAndNoPartOfItsJournalPassesForTheWhole(t *testing.T) {
	t.Parallel()
	s := open(t)
	create(t, s, newRun("before")).complete(`1`, epoch)
	result := createLarge(t, s, "large")
	create(t, s, newRun("after")).complete(`1`, epoch)
	weight := func() int {
		events, err := strconv.Atoi(store.InWrite(t, s, `coalesce(sum(last_seq - first_seq + 1), 0) FROM journal`))
		require.NoError(t, err)
		return events + store.CountRows(t, s, "twins") + store.CountRows(t, s, "blob_refs")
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
		require.Equal(t, result, text(t, s, run.Result))
		require.ErrorIs(t, s.Commit(firstStep(newRun("large"))), store.ErrStale)
		_, _, pageErr := s.Events(t.Context(), "large", 0, 10)
		for _, err := range []error{
			pageErr, errorOf(s.Journal(t.Context(), "large")), errorOf(s.Outline(t.Context(), "large")),
		} {
			requireRefusal(t, err, journal.NotFound, journal.UnknownRunError)
		}
	}

	require.Equal(t, []int{1, 0, 0, 0, 0, 0, 0, 1, 1}, sizes)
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
	create(t, s, newRun("large")).complete(`"new"`, epoch)

	more, err = store.DeletePiece(s, t.Context(), "large", true)

	require.NoError(t, err)
	require.False(t, more)
	run, err := s.Run(t.Context(), "large")
	require.NoError(t, err)
	require.Equal(t, `"new"`, text(t, s, run.Result))
}

func TestAForkWithManyTwinsThatEndsInItsFirstStepIsDeletedWhole(t *testing.T) {
	t.Parallel()
	s := open(t)
	fork := newRun("fork")
	fork.Events = append(fork.Events, journal.Event{Seq: 2, Body: journal.RunForked{}})
	for i := range 5000 {
		fork.Twins = append(fork.Twins, journal.Twin{Number: i + 1})
	}
	step := firstStep(fork)
	step.Events, step.LastSeq = []journal.Event{{Seq: 3, Body: journal.WorkflowFailed{}}}, 3
	step.Summary = &journal.Summary{Status: journal.Failed, FinishedAt: epoch}
	require.NoError(t, s.Commit(step))

	more, err := store.DeletePiece(s, t.Context(), "fork", false)
	require.NoError(t, err)
	require.True(t, more)
	requireRefusal(t, errorOf(s.Journal(t.Context(), "fork")), journal.NotFound, journal.UnknownRunError)
	require.NoError(t, s.DeleteRun(t.Context(), "fork"))

	for _, table := range []string{"runs", "journal", "twins"} {
		require.Zero(t, store.CountRows(t, s, table), table)
	}
}

func TestARunThatHasLostItsJournalCanBeDeleted(t *testing.T) {
	t.Parallel()
	s := open(t)
	createLarge(t, s, "large")
	store.Exec(t, s, `DELETE FROM journal`)

	require.NoError(t, s.DeleteRun(t.Context(), "large"))

	requireOnlyTheSharedBlobIsLeft(t, s)
}
