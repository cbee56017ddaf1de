package scheduler

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func timersOf(workflow string) store.Queue {
	return store.Queue{State: journal.WorkTimer, Task: workflow}
}

// round is one pass over workflows that have the given numbers of timers out, and any number more due. It lists the
// turns as "workflow rows".
func round(t *testing.T, order *turns, out map[string]int) (taken []string) {
	t.Helper()
	inputs := store.Queue{State: journal.WorkInput, Task: "a"} // These are no concern of the timers.
	due, offered := map[store.Queue]time.Time{inputs: {}}, offers{inputs: rowsOut(window)}
	for workflow, rows := range out {
		due[timersOf(workflow)], offered[timersOf(workflow)] = time.Time{}, rowsOut(rows)
	}
	require.NoError(t, order.take(due, offered, func(q store.Queue, room int) (int, error) {
		if room > 0 {
			taken = append(taken, fmt.Sprint(q.Task, " ", room))
		}
		return room, nil
	}))
	return taken
}

func rowsOut(count int) map[row]chan struct{} {
	rows := map[row]chan struct{}{}
	for i := range count {
		rows[row{runID: strconv.Itoa(i)}] = nil
	}
	return rows
}

func TestWorkflowsGetEqualSharesWhateverOthersHold(t *testing.T) {
	t.Parallel()
	order := &turns{state: journal.WorkTimer}
	require.Empty(t, round(t, order, nil))
	require.Equal(t, []string{"a 32"}, round(t, order, map[string]int{"a": 0}))
	require.Empty(t, round(t, order, map[string]int{"a": 30}))
	require.Equal(t, []string{"b 16"}, round(t, order, map[string]int{"a": 32, "b": 0}))
	require.Equal(t, []string{"c 10", "a 6"}, round(t, order, map[string]int{"a": 4, "b": 16, "c": 0}))
	require.Equal(t, []string{"c 10", "d 10"}, round(t, order, map[string]int{"b": 16, "c": 0, "d": 0}))
}

func TestWorkflowsThatFindTheWindowFullGoFirstNextTime(t *testing.T) {
	t.Parallel()
	const workflows = 50
	order, out := &turns{state: journal.WorkTimer}, map[string]int{}
	for i := range workflows {
		out[fmt.Sprintf("w%02d", i)] = 0
	}
	var taken []string
	for range 4 {
		taken = append(taken, round(t, order, out)...)
	}

	require.Len(t, taken, 4*window/minShare)
	for i, turn := range taken {
		require.Equal(t, fmt.Sprintf("w%02d %d", i%workflows, minShare), turn)
	}
}
