package store_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// batches sweeps all that had ended by epoch, and gives the size of each batch and the number of runs kept.
func batches(t *testing.T, s *store.Store) (sizes []int, kept int) {
	t.Helper()
	sweep := s.Sweep(epoch)
	for more := true; more; {
		deleted, further, err := sweep.Next(t.Context())
		require.NoError(t, err)
		sizes, more = append(sizes, deleted), further
	}
	return sizes, sweep.Kept
}

func TestASweepGetsPastMoreThanABatchOfRunsThatAreNeeded(t *testing.T) {
	t.Parallel()
	s := open(t)
	parent := create(t, s, newRun("parent"))
	for i := range 70 {
		child := newRun("child" + strconv.Itoa(i))
		child.Run.ParentRunID, child.Chain = "parent", child.Run.ID
		create(t, s, child).complete(`1`, epoch)
	}
	create(t, s, newRun("free")).complete(`1`, epoch)
	create(t, s, newRun("young")).complete(`1`, epoch.Add(time.Microsecond))

	sizes, kept := batches(t, s)
	require.Equal(t, []int{0, 1}, sizes)
	require.Equal(t, 70, kept)

	parent.complete(`1`, epoch)
	require.NoError(t, s.DeleteRun(t.Context(), "parent"))
	create(t, s, newRun("parent")) // It has the id, but not the children.
	sizes, kept = batches(t, s)
	require.Equal(t, []int{64, 6}, sizes)
	require.Zero(t, kept)
	require.Equal(t, 2, store.CountRows(t, s, "runs"))
}

func TestLongJournalsAreSweptInSmallerBatches(t *testing.T) {
	t.Parallel()
	s := open(t)
	for _, id := range []string{"a", "b", "c"} {
		run := create(t, s, newRun(id))
		run.seq = 3000
		run.complete(`1`, epoch)
	}
	sizes, _ := batches(t, s)
	require.Equal(t, []int{2, 1}, sizes)
}

func TestAnOldEventStaysWhileARunWaitsForIt(t *testing.T) {
	t.Parallel()
	s := open(t)
	wait := journal.Wait{Item: "wait:0", Types: []string{"awaited"}}
	create(t, s, newRun("a")).step(journal.Change{Waits: []journal.WaitChange{{Wait: wait, Opened: true}}})
	for _, eventType := range []string{"awaited", "other"} {
		send(t, s, &store.Delivery{Message: journal.Message{Type: eventType, Payload: raw(`null`), ReceivedAt: epoch}})
	}

	_, err := s.ExpireMessages(t.Context(), epoch)

	require.NoError(t, err)
	require.Equal(t, 1, store.CountRows(t, s, "inbox"))
	require.Equal(t, 1, store.CountRows(t, s, "inbox WHERE event_type = 'awaited'"))
}

func TestANodeWhoseClockIsAheadGoesByTheSharedDatabases(t *testing.T) {
	t.Parallel()
	s, ahead := open(t), time.Now().Add(24*time.Hour)

	now, err := s.NoLaterThanNow(t.Context(), ahead)

	require.NoError(t, err)
	require.Equal(t, onPostgres, now.Before(ahead.Add(-time.Hour)))
}
