package store_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestARunThatIsPutOffIsPassedOverUntilItIsCancelled(t *testing.T) {
	t.Parallel()
	s := open(t)
	for _, id := range []string{"faulty", "sound"} {
		create(t, s, newRun(id)).step(journal.Change{Put: []journal.Work{
			{Item: "t", State: journal.WorkTimer, DueAt: epoch}, {Item: "x:0", State: journal.WorkInFlight, Task: "x"},
		}})
	}
	answers := []store.Answer{{Call: "x:0", Attempt: 1, Outcome: journal.Outcome{Result: []byte(`"<\u00e9>"`)}}}
	putOff := func() time.Duration {
		pause, err := s.PutOff(&store.PutOff{RunID: "faulty", Now: epoch, Answers: answers})
		require.NoError(t, err)
		return pause
	}

	var pauses []float64
	for range 8 {
		store.Exec(t, s, `UPDATE runs SET put_off_until = put_off_until - `+
			`CASE WHEN faults > 6 THEN 60000000 ELSE 1000000 << CAST(faults - 1 AS INTEGER) END`)
		pauses = append(pauses, putOff().Seconds())
	}

	require.Equal(t, []float64{1, 2, 4, 8, 16, 32, 60, 60}, pauses)
	require.Equal(t, []string{"sound t"}, due(t, s, timers))
	require.Empty(t, due(t, s, inputs))
	limitTasks(s, 3)
	require.Equal(t, 1, slotsTaken(t, s, "x"))
	state, err := s.Load(t.Context(), "faulty")
	require.NoError(t, err)
	require.Equal(t, answers, state.Answers)

	_, err = s.Signal("faulty", journal.Cancel{}, epoch)
	require.NoError(t, err)
	require.Len(t, due(t, s, inputs), 2)
}

func TestTheRunsThatAStepMakesAreOfferedInTheOrderOfTheirMaking(t *testing.T) {
	t.Parallel()
	s := open(t)
	create(t, s, newRun("parent")).step(journal.Change{
		NewRuns: []journal.NewRun{*newRun("c"), *newRun("a"), *newRun("b")},
	})

	require.Equal(t, []string{"c !advance", "a !advance", "b !advance"}, due(t, s, inputs))
}

func TestEachWorkflowHasItsOwnQueuesAndAnIdleOneIsLeftOut(t *testing.T) {
	t.Parallel()
	s := open(t)
	const year = 365 * 24 * time.Hour
	for workflow, dueIn := range map[string][]time.Duration{
		"behind": {-year, -time.Minute, 0, year}, "due": {0, 0}, "soon": {11 * time.Second}, "idle": {20 * time.Second, year},
	} {
		step := firstStep(newRun(workflow))
		step.Workflow, step.NewRun.Run.Workflow = workflow, workflow
		step.Put = []journal.Work{{Item: "wait", State: journal.WorkTimer}}
		for i, in := range dueIn {
			step.Put = append(step.Put, journal.Work{Item: strconv.Itoa(i), State: journal.WorkTimer, DueAt: epoch.Add(in)})
		}
		require.NoError(t, s.Commit(step))
	}
	for _, runID := range []string{"due", "idle"} {
		_, err := s.Signal(runID, journal.Cancel{}, epoch)
		require.NoError(t, err)
	}

	heads, err := s.Queues(t.Context(), epoch.Add(11*time.Second))

	require.NoError(t, err)
	require.Equal(t, map[store.Queue]time.Time{
		{State: journal.WorkTimer, Task: "behind"}: epoch.Add(-year),
		{State: journal.WorkTimer, Task: "due"}:    epoch,
		{State: journal.WorkTimer, Task: "soon"}:   epoch.Add(11 * time.Second),
		{State: journal.WorkInput, Task: "due"}:    epoch,
		{State: journal.WorkInput, Task: "idle"}:   epoch,
	}, heads)
	require.Equal(t, []string{"due 0", "due 1"}, due(t, s, store.Queue{State: journal.WorkTimer, Task: "due"}))
}
