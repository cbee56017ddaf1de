package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestListsFilterAndPageNewestFirst(t *testing.T) {
	t.Parallel()
	s := open(t)
	start := func(id, workflow string, labels map[string]string) *handle {
		o := opening(id)
		o.Run.Workflow, o.Run.Labels = workflow, labels
		return create(t, s, o)
	}
	start("a", "pay", map[string]string{"team": "x", "env": "prod"}).complete(`1`, epoch.Add(time.Hour))
	start("b", "pay", map[string]string{"team": "x"}).fail("Declined", epoch.Add(2*time.Hour))
	start("c", "ship", map[string]string{"team": "y", "env": "prod"}).fail("Lost", epoch.Add(3*time.Hour))
	retry := opening("d")
	retry.RetryOf = "c"
	create(t, s, retry)

	yes, no := true, false
	for want, filter := range map[string]store.RunFilter{
		"dcba": {},
		"ba":   {Workflow: "pay"},
		"cb":   {Status: journal.Failed},
		"b":    {ErrorType: "Declined", FinishedAfter: epoch.Add(2 * time.Hour), FinishedBefore: epoch.Add(3 * time.Hour)},
		"ca":   {Labels: map[string]string{"env": "prod"}},
		"a":    {Labels: map[string]string{"env": "prod", "team": "x"}},
		"c":    {Retried: &yes},
		"dba":  {Retried: &no},
		"":     {Workflow: "pay' OR ''='"},
	} {
		got, cursor := "", ""
		for more := true; more; more = cursor != "" {
			page, next, err := s.ListRuns(t.Context(), filter, cursor, 1)
			require.NoError(t, err)
			for _, run := range page {
				got += run.ID
				require.Nil(t, run.Result)
			}
			cursor = next
		}
		require.Equal(t, want, got)
	}

	_, _, err := s.ListRuns(t.Context(), store.RunFilter{}, "no cursor", 1)
	requireRefusal(t, err, journal.Invalid, journal.ValidationError)
}

func TestDeletingFreesTheKeyAndLeavesLiveRunsAlone(t *testing.T) {
	t.Parallel()
	s := open(t)
	o := opening("a")
	o.StartKey, o.Run.Labels = "key", map[string]string{"team": "x"}
	run := create(t, s, o)
	requireRefusal(t, s.DeleteRun(t.Context(), "a"), journal.Conflict, journal.RunNotEndedError)
	run.complete(`1`, epoch)
	require.NoError(t, s.DeleteRun(t.Context(), "a"))
	requireRefusal(t, s.DeleteRun(t.Context(), "a"), journal.NotFound, journal.UnknownRunError)
	require.Zero(t, store.CountRows(t, s, "labels"))
	create(t, s, o)
}

func TestAChildStaysUntilItsParentHasReadItsEnd(t *testing.T) {
	t.Parallel()
	s := open(t)
	parent := create(t, s, opening("parent"))
	o := opening("child")
	o.Run.ParentRunID, o.Chain = "parent", "child"
	create(t, s, o).step(journal.Change{
		Summary: &journal.Summary{Status: journal.Cancelled},
		Signals: []journal.Signal{{To: "parent", Child: &journal.Parent{RunID: "parent", ChildRunID: "child"}}},
	})
	requireRefusal(t, s.DeleteRun(t.Context(), "child"), journal.Conflict, "RunAwaitedError")

	offers, err := s.Front(t.Context(), inputs, 10)
	require.NoError(t, err)
	require.Equal(t, "child", offers[0].Signal.Child.ChildRunID)
	parent.step(journal.Change{Drop: []string{offers[0].Item}})
	require.NoError(t, s.DeleteRun(t.Context(), "child"))
}
