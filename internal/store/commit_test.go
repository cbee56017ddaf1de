package store_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestAStaleStepStoresNothing(t *testing.T) {
	t.Parallel()
	s := open(t)
	run := create(t, s, newRun("a"))
	stale := *run
	run.step(journal.Change{Events: []journal.Event{{Body: journal.WorkflowWaiting{}}}})

	err := stale.try(journal.Change{
		Events:  []journal.Event{{Body: journal.WorkflowResumed{}}},
		Put:     []journal.Work{{Item: "@timer:0", State: journal.WorkTimer, DueAt: epoch}},
		NewRuns: []journal.NewRun{*newRun("child")},
	})
	require.ErrorIs(t, err, store.ErrStale)
	events, err := s.Journal(t.Context(), "a")
	require.NoError(t, err)
	require.Len(t, events, 2)
	require.Equal(t, journal.WorkflowWaiting{}, events[1].Body)
	require.Empty(t, due(t, s, timers))
	_, err = s.Run(t.Context(), "child")
	requireRefusal(t, err, journal.NotFound, journal.UnknownRunError)
}

func TestOneOfManyConcurrentStartsTakesAKey(t *testing.T) {
	t.Parallel()
	s := open(t)
	errs := make([]error, 50)
	var starts sync.WaitGroup
	for i := range errs {
		starts.Go(func() {
			o := newRun(fmt.Sprint("run", i))
			o.StartKey, o.Fingerprint = "key", "print"
			errs[i] = s.Commit(firstStep(o))
		})
	}
	starts.Wait()

	found, err := s.FindStarted(t.Context(), "w", "key", "")
	require.NoError(t, err)
	require.Equal(t, "print", found.Fingerprint)
	for i, err := range errs {
		if found.Run.ID == fmt.Sprint("run", i) {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, store.ErrStale)
		}
	}
	other, err := s.FindStarted(t.Context(), "another workflow", "key", "")
	require.NoError(t, err)
	require.Nil(t, other)
}

func TestAStepThatBreaksTheDatabasesRulesFailsNoOther(t *testing.T) {
	t.Parallel()
	s := open(t)
	errs := make([]error, 100)
	var steps sync.WaitGroup
	for i := range errs {
		steps.Go(func() {
			step := firstStep(newRun(fmt.Sprint("run", i)))
			if i%10 == 0 {
				step.NewRuns = []journal.NewRun{*step.NewRun} // The same id twice.
			}
			errs[i] = s.Commit(step)
		})
	}
	steps.Wait()
	for i, err := range errs {
		_, readErr := s.Run(t.Context(), fmt.Sprint("run", i))
		require.Equal(t, i%10 == 0, err != nil, "step %d: %v", i, err)
		require.Equal(t, i%10 == 0, readErr != nil)
	}
}

func TestValuesComeBackAsTheyWentIn(t *testing.T) {
	t.Parallel()
	s := open(t)
	for i, value := range []string{
		`{"b":18446744073709551617,"a":135.0}`, `"a\u0000b\udc59<&>日本語"`, `"` + strings.Repeat("x", 300<<10) + `"`,
	} {
		run := create(t, s, newRun(fmt.Sprint("run", i)))
		run.complete(value, epoch)
		read, err := s.Run(t.Context(), run.id)
		require.NoError(t, err)
		require.Equal(t, value, text(t, s, read.Result))
		events, err := s.Journal(t.Context(), run.id)
		require.NoError(t, err)
		require.Equal(t, value, text(t, s, events[1].Value))
	}
}

func TestOnlyAValueOver8KiBLeavesItsRow(t *testing.T) {
	t.Parallel()
	s := open(t)
	for blobs, id := range []string{"at", "over"} {
		value := `"` + strings.Repeat("x", 8<<10-len(`""`)+blobs) + `"`

		create(t, s, newRun(id)).complete(value, epoch)

		require.Equal(t, blobs, countBlobs(t, s), id)
		run, err := s.Run(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, value, text(t, s, run.Result))
	}
}

func TestALargeValueLastsAsLongAsAnyRunThatUsesIt(t *testing.T) {
	t.Parallel()
	s := open(t)
	large := `"` + strings.Repeat("x", 300<<10) + `"`
	for _, id := range []string{"a", "b"} {
		create(t, s, newRun(id)).complete(large, epoch)
	}
	require.Equal(t, 1, countBlobs(t, s))

	require.NoError(t, s.DeleteRun(t.Context(), "a"))
	run, err := s.Run(t.Context(), "b")
	require.NoError(t, err)
	require.Equal(t, large, text(t, s, run.Result))

	require.NoError(t, s.DeleteRun(t.Context(), "b"))
	for _, table := range []string{"blob_pieces", "blob_refs", "journal", "runs"} {
		require.Zero(t, store.CountRows(t, s, table), table)
	}
}

func TestEventsComeInPagesOfBoundedSize(t *testing.T) {
	t.Parallel()
	s := open(t)
	run := create(t, s, newRun("a"))
	for i := range 4 {
		value := fmt.Sprintf(`"%d%s"`, i, strings.Repeat("x", 5<<20))
		run.step(journal.Change{Events: []journal.Event{{Body: journal.TaskCompleted{}, Value: raw(value)}}})
	}
	var pages []int
	for after, more := int64(0), true; more; {
		events, stillMore, err := s.Events(t.Context(), "a", after, 100)
		require.NoError(t, err)
		pages, after, more = append(pages, len(events)), events[len(events)-1].Seq, stillMore
	}
	require.Equal(t, []int{3, 2}, pages)
}

func TestARunIsRetriedOnce(t *testing.T) {
	t.Parallel()
	s := open(t)
	create(t, s, newRun("failed")).fail("Boom", epoch)
	first, second := newRun("first"), newRun("second")
	first.RetryOf, second.RetryOf = "failed", "failed"
	require.NoError(t, s.Commit(firstStep(first)))
	require.ErrorIs(t, s.Commit(firstStep(second)), store.ErrStale)
	run, err := s.Run(t.Context(), "failed")
	require.NoError(t, err)
	require.Equal(t, "first", run.RetriedAs)
}

func TestOneTasksQueueHidesNoOther(t *testing.T) {
	t.Parallel()
	s := open(t)
	work := []journal.Work{
		{Item: "quick:0", State: journal.WorkDue, Task: "quick", DueAt: epoch},
		{Item: "busy:0", State: journal.WorkInFlight, Task: "busy"},
		{Item: "@timer:0", State: journal.WorkTimer, DueAt: epoch.Add(time.Hour)},
		{Item: "@wait:x:0", State: journal.WorkTimer},
	}
	for i := range 500 {
		work = append(work, journal.Work{
			Item: fmt.Sprint("hung:", i), State: journal.WorkDue, Task: "hung", DueAt: epoch.Add(-time.Minute),
		})
	}
	create(t, s, newRun("a")).step(journal.Change{Put: work, Owned: true})

	heads, err := s.Queues(t.Context(), epoch.Add(time.Hour))
	require.NoError(t, err)
	quick := store.Queue{State: journal.WorkDue, Task: "quick"}
	require.Equal(t, map[store.Queue]time.Time{
		quick: epoch, {State: journal.WorkDue, Task: "hung"}: epoch.Add(-time.Minute), timers: epoch.Add(time.Hour),
	}, heads)
	require.Equal(t, []string{"a quick:0"}, due(t, s, quick))
}

func TestTheManualClockIsKept(t *testing.T) {
	t.Parallel()
	where := place(t)
	s := openAt(t, where)
	for range 2 {
		_, err := s.AdvanceManualTime(t.Context(), epoch, 1500*time.Millisecond)
		require.NoError(t, err)
	}
	require.NoError(t, s.Close())

	s = openAt(t, where)
	defer s.Close()
	now, err := s.ManualTime(t.Context(), epoch)
	require.NoError(t, err)
	require.Equal(t, epoch.Add(3*time.Second), now)
}

func TestARunOfANewerEngineIsLeftToAnotherNode(t *testing.T) {
	t.Parallel()
	s := open(t)
	o := newRun("a")
	o.Events[0].Body = journal.WorkflowCreated{EngineVersion: 2}
	create(t, s, o).step(journal.Change{Put: []journal.Work{{Item: "@timer:0", State: journal.WorkTimer, DueAt: epoch}}})
	require.Empty(t, due(t, s, timers))
	state, err := s.Load(t.Context(), "a")
	require.NoError(t, err)
	require.True(t, state.Foreign)
}

func TestTextThatNoRowCanHaveFindsNothing(t *testing.T) {
	t.Parallel()
	s := open(t)
	create(t, s, newRun("a"))
	for _, text := range []string{"a\x00", "\xff"} {
		_, err := s.Run(t.Context(), text)
		requireRefusal(t, err, journal.NotFound, journal.UnknownRunError)
		runs, _, err := s.ListRuns(t.Context(), store.RunFilter{ErrorType: text}, "", 1)
		require.NoError(t, err)
		require.Empty(t, runs)
	}
}

func TestLoadingALongJournalLeavesMostValuesInTheStore(t *testing.T) {
	t.Parallel()
	s := open(t)
	run := create(t, s, newRun("a"))
	events := []journal.Event{{Body: journal.TaskCompleted{}, Value: raw(strings.Repeat("1", 1<<20))}}
	for i := range 2500 {
		value := fmt.Sprint(i+1, strings.Repeat("0", 8000))
		events = append(events, journal.Event{Body: journal.TaskCompleted{}, Value: raw(value)})
	}
	run.step(journal.Change{Events: events})

	state, err := s.Load(t.Context(), "a")
	require.NoError(t, err)
	held := 0
	for i, e := range state.Events[1:] {
		held += len(e.Value.Data)
		require.Equal(t, string(events[i].Value.Data), text(t, s, e.Value))
	}
	require.Less(t, held, 9<<20)
}

func TestNoStepTakesATaskPastItsConcurrency(t *testing.T) {
	t.Parallel()
	s := open(t)
	limitTasks(s, 3)
	create(t, s, newRun("holder")).step(journal.Change{Put: []journal.Work{
		{Item: "t:0", State: journal.WorkCallback, Task: "t", DueAt: epoch},
	}})
	errs := make([]error, 20)
	var steps sync.WaitGroup
	for i := range errs {
		steps.Go(func() {
			step := firstStep(newRun(fmt.Sprint("run", i)))
			step.Put = []journal.Work{{Item: "t:0", State: journal.WorkInFlight, Task: "t"}}
			step.Takes = []store.Take{{Lane: journal.CallLane("t", "")}}
			errs[i] = s.Commit(step)
		})
	}
	steps.Wait()
	refused := slices.DeleteFunc(errs, func(err error) bool { return !errors.Is(err, store.ErrNoRoom) })
	require.Len(t, refused, 18)
	require.Equal(t, 3, slotsTaken(t, s, "t"))
	heads, err := s.Queues(t.Context(), epoch.Add(time.Hour))
	require.NoError(t, err)
	require.Equal(t, map[store.Queue]time.Time{{State: journal.WorkCallback, Task: "t"}: epoch}, heads)
}
