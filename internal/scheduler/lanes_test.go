package scheduler

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/tests/harness"
)

// queueCalls creates a run that has a call of the task t queued in each of some lanes.
func queueCalls(t *testing.T, s *store.Store, runID string, lanes int, dueAt time.Time) {
	t.Helper()
	change := journal.Change{RunID: runID}
	for i := range lanes {
		change.Put = append(change.Put, journal.Work{
			Item: fmt.Sprint("t:", i), State: journal.WorkDue, Task: "t", Lane: fmt.Sprint(runID, i), DueAt: dueAt,
		})
	}
	created := journal.Event{
		Seq: 1, Time: clock.Origin, Body: journal.WorkflowCreated{WorkflowName: "w", EngineVersion: 1},
		Value: journal.JSON([]byte(`null`)),
	}
	run := journal.Run{ID: runID, Workflow: "w", CodeVersion: "src:1", CreatedAt: clock.Origin}
	require.NoError(t, s.Commit(&store.Step{
		Change: change, Workflow: "w", Began: true, LastSeq: 1, Now: clock.Origin,
		NewRun: &journal.NewRun{Run: run, Events: []journal.Event{created}},
	}))
}

// Another node begins the first run after this one has read the room. If the third were offered with the second, it
// could take the last slot.
func TestARunThatBeginsDuringAChoiceLeavesNoRoomForOneTooMany(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string]flow.Limits{"workflow": {Concurrency: 2}, "lane": {LaneConcurrency: 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, now := t.Context(), clock.Origin.Add(time.Hour)
			s, err := store.Open(ctx, store.Options{DataDir: t.TempDir(), Engine: 1})
			require.NoError(t, err)
			defer func() { require.NoError(t, s.Close()) }()
			require.NoError(t, s.Join(ctx, now))
			s.SetLimits(func(journal.Lane) flow.Limits { return limits }, func() time.Time { return now })
			for i, runID := range []string{"first", "second", "third"} {
				queueRun(t, s, runID, clock.Origin.Add(time.Duration(i+1)*time.Second))
			}
			c := New(&Options{Store: s, Alarm: clock.NewAlarm(clock.Manual(now))}).
				newChoice(store.Queue{State: journal.WorkQueued, Task: "w"}, now)
			require.NoError(t, c.findRoom(ctx))
			listed, err := s.ListedLanes(ctx, c.whole, 1)
			require.NoError(t, err)

			require.NoError(t, s.Commit(&store.Step{
				Change: journal.Change{
					RunID: "first", Drop: []string{journal.BeginItem}, Summary: &journal.Summary{Status: journal.Running},
				},
				Workflow: "w", Lane: "a", Version: 1, LastSeq: 1, Now: now,
			}))

			rows, err := c.readFront(ctx, &listed[0], c.room)
			if name == "workflow" {
				rows, err = c.fillRoom(ctx)
			}
			require.NoError(t, err)
			require.Len(t, rows, 1)
			require.Equal(t, "second", rows[0].RunID)
		})
	}
}

func queueRun(t *testing.T, s *store.Store, runID string, startAt time.Time) {
	t.Helper()
	created := journal.Event{
		Seq: 1, Time: clock.Origin, Value: journal.JSON([]byte(`null`)),
		Body: journal.WorkflowCreated{WorkflowName: "w", EngineVersion: 1, Lane: "a", StartAt: startAt},
	}
	run := journal.Run{ID: runID, Workflow: "w", CodeVersion: "src:1", CreatedAt: clock.Origin, Lane: "a"}
	require.NoError(t, s.Commit(&store.Step{
		Change: journal.Change{RunID: runID}, Workflow: "w", LastSeq: 1, Now: clock.Origin,
		NewRun: &journal.NewRun{Run: run, Events: []journal.Event{created}},
	}))
}

func TestAChoiceReadsAtMost4096Lanes(t *testing.T) {
	harness.Long(t)
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { // No time passes, so the runs stay put off.
		s, err := store.Open(t.Context(), store.Options{DataDir: t.TempDir(), Engine: 1})
		require.NoError(t, err)
		defer func() { require.NoError(t, s.Close()) }()
		now := clock.Origin
		require.NoError(t, s.Join(t.Context(), now))
		// With room for 10, the reads are of 18, 72, 288, 1152 and 4096 lanes.
		s.SetLimits(func(lane journal.Lane) flow.Limits {
			if lane.State == journal.WorkQueued {
				return flow.Limits{}
			}
			return flow.Limits{Concurrency: 10}
		}, func() time.Time { return now })
		alarm := clock.NewAlarm(clock.Manual(now))
		scheduler := New(&Options{Store: s, Gate: flow.NewGate(alarm), Alarm: alarm})
		chosenAfterPuttingOff := func(runID string, lanes int) []*store.DueWork {
			queueCalls(t, s, runID, lanes, now.Add(-time.Hour))
			_, err := s.PutOff(&store.PutOff{RunID: runID, Now: now})
			require.NoError(t, err)
			rows, err := scheduler.newChoice(store.Queue{State: journal.WorkDue, Task: "t"}, now).next(t.Context())
			require.NoError(t, err)
			return rows
		}
		queueCalls(t, s, "last", 1, now)

		rows := chosenAfterPuttingOff("many", 4095)
		require.Len(t, rows, 1)
		require.Equal(t, "last", rows[0].RunID)
		require.Empty(t, chosenAfterPuttingOff("more", 1))
	})
}
