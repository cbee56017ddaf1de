package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestAStaleStepUsesUpNoRate(t *testing.T) {
	t.Parallel()
	s := open(t)
	run := create(t, s, newRun("run"))
	s.SetLimits(func(journal.Lane) flow.Limits { return flow.Limits{Rate: 1} }, func() time.Time { return epoch })
	take := func(version int64) error {
		return s.Commit(&store.Step{
			Change: journal.Change{RunID: run.id}, Workflow: "w", Version: version, LastSeq: run.seq, Now: epoch,
			Takes: []store.Take{{Lane: journal.CallLane("x", "ada")}},
		})
	}

	require.ErrorIs(t, take(run.version-1), store.ErrStale)
	require.NoError(t, take(run.version))
	require.ErrorIs(t, take(run.version+1), store.ErrNoRoom)
}

func TestARateCountsFromWhenAStalledStepIsStored(t *testing.T) {
	t.Parallel()
	s, now := open(t), epoch
	run := create(t, s, newRun("run"))
	s.SetLimits(func(journal.Lane) flow.Limits { return flow.Limits{Rate: 1} }, func() time.Time { return now })
	take := func(version int64, decided, stored time.Duration) error {
		now = epoch.Add(stored)
		return s.Commit(&store.Step{
			Change: journal.Change{RunID: run.id}, Workflow: "w", Version: version, LastSeq: run.seq,
			Now: epoch.Add(decided), Takes: []store.Take{{Lane: journal.CallLane("x", "ada")}},
		})
	}

	require.NoError(t, take(run.version, 0, 10*time.Second))
	require.ErrorIs(t, take(run.version+1, 5*time.Second, 10*time.Second), store.ErrNoRoom)
	require.NoError(t, take(run.version+1, 5*time.Second, 11*time.Second))
}

func TestACallWhoseAnswerWasStoredIsRetriedInItsLane(t *testing.T) {
	t.Parallel()
	s, lane := open(t), journal.CallLane("x", "ada")
	run := create(t, s, newRun("run"))
	_, err := s.PutOff(&store.PutOff{RunID: run.id, Now: epoch, Answers: []store.Answer{{Call: "x:0", Lane: lane}}})
	require.NoError(t, err)
	store.Exec(t, s, `UPDATE runs SET put_off_until = NULL`)

	run.step(journal.Change{
		Put: []journal.Work{{Item: "x:0", State: journal.WorkDue, Task: "x", Lane: "ada", DueAt: epoch}},
	})

	front, err := s.LaneFront(t.Context(), lane, 1, false, epoch)
	require.NoError(t, err)
	require.Len(t, front, 1)
}
