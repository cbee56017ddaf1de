package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/values"
)

func TestListsFilterAndPageNewestFirst(t *testing.T) {
	t.Parallel()
	s := open(t)
	start := func(id, workflow string, labels map[string]string) *handle {
		o := newRun(id)
		o.Run.Workflow, o.Run.Labels = workflow, labels
		return create(t, s, o)
	}
	start("a", "pay", map[string]string{"team": "x", "env": "prod"}).complete(`1`, epoch.Add(time.Hour))
	start("b", "pay", map[string]string{"team": "x"}).fail("Declined", epoch.Add(2*time.Hour))
	start("c", "ship", map[string]string{"team": "y", "env": "prod"}).fail("Lost", epoch.Add(3*time.Hour))
	retry := newRun("d")
	retry.RetryOf, retry.Run.ForkedFrom = "c", "c"
	create(t, s, retry)

	yes, no := true, false
	for want, filter := range map[string]store.RunFilter{
		"dcba": {},
		"ba":   {Workflow: "pay"},
		"cb":   {Statuses: []journal.Status{journal.Failed}},
		"b":    {ErrorType: "Declined", FinishedAfter: epoch.Add(2 * time.Hour), FinishedBefore: epoch.Add(3 * time.Hour)},
		"ca":   {Labels: map[string]string{"env": "prod"}},
		"a":    {Labels: map[string]string{"env": "prod", "team": "x"}},
		"c":    {Retried: &yes},
		"d":    {ForkedFrom: "c"},
		"dba":  {Retried: &no},
		"":     {Workflow: "pay' OR ''='"},
	} {
		require.Equal(t, want, listed(t, s, filter, 1))
	}

	_, _, err := s.ListRuns(t.Context(), store.RunFilter{}, "no cursor", 1)
	requireRefusal(t, err, journal.Invalid, journal.ValidationError)
}

func TestAListByWorkflowAndStatusHoldsBothWhicheverIsRarer(t *testing.T) {
	t.Parallel()
	s := open(t)
	start := func(id, workflow string) *handle {
		o := newRun(id)
		o.Run.Workflow = workflow
		return create(t, s, o)
	}
	for _, id := range []string{"a", "b", "c"} {
		start(id, "pay").complete(`1`, epoch)
	}
	start("d", "pay").fail("Declined", epoch)
	start("e", "ship").fail("Lost", epoch)
	start("f", "ship").complete(`1`, epoch)

	require.Equal(t, "d", listed(t, s, store.RunFilter{Workflow: "pay", Statuses: []journal.Status{journal.Failed}}, 1))
	require.Equal(t, "f",
		listed(t, s, store.RunFilter{Workflow: "ship", Statuses: []journal.Status{journal.Completed}}, 1))
}

func TestAListByTimeFindsRunsThatAreFarApart(t *testing.T) {
	t.Parallel()
	s := open(t)
	for i, position := range []int{1023, 1024, 2047, 3000, 9000, 1 << 40} {
		id := string(rune('a' + i))
		create(t, s, newRun(id)).complete(`1`, epoch.Add(time.Duration([]int{3, 1, 3, 1, 2, 3}[i])*time.Hour))
		store.Exec(t, s, fmt.Sprintf(`UPDATE runs SET position = %d WHERE run_id = '%s'`, position, id))
	}

	for want, filter := range map[string]store.RunFilter{
		"fca": {FinishedAfter: epoch.Add(3 * time.Hour)},
		"edb": {FinishedBefore: epoch.Add(3 * time.Hour), Statuses: []journal.Status{journal.Completed}},
		"e":   {FinishedAfter: epoch.Add(2 * time.Hour), FinishedBefore: epoch.Add(3 * time.Hour)},
		"":    {FinishedBefore: epoch.Add(time.Hour)},
	} {
		for _, limit := range []int{1, 2, 100} {
			require.Equal(t, want, listed(t, s, filter, limit))
		}
	}
}

// listed joins the ids on all pages of a list.
func listed(t *testing.T, s *store.Store, filter store.RunFilter, limit int) (ids string) {
	for cursor, more := "", true; more; more = cursor != "" {
		page, next, err := s.ListRuns(t.Context(), filter, cursor, limit)
		require.NoError(t, err)
		for _, run := range page {
			ids += run.ID
			require.Zero(t, run.Result)
		}
		cursor = next
	}
	return ids
}

func TestDeletingFreesTheKeyAndLeavesLiveRunsAlone(t *testing.T) {
	t.Parallel()
	s := open(t)
	o := newRun("a")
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
	where := place(t)
	keys, err := values.ParseKeys(strings.Repeat("A", 43) + "=") // SQL cannot see into an encrypted signal.
	require.NoError(t, err)
	where.Keys = keys
	s := openAt(t, where)
	defer s.Close()
	parent := create(t, s, newRun("parent"))
	o := newRun("child")
	o.Run.ParentRunID, o.Chain = "parent", "child"
	changed := journal.ChildChanged{Parent: journal.Parent{RunID: "parent", ChildRunID: "child"}}
	create(t, s, o).step(journal.Change{
		Summary: &journal.Summary{Status: journal.Cancelled},
		Signals: []journal.AddressedSignal{{To: "parent", Signal: changed}},
	})
	requireRefusal(t, s.DeleteRun(t.Context(), "child"), journal.Conflict, "RunAwaitedError")

	offers, err := s.Front(t.Context(), inputs, 10)
	require.NoError(t, err)
	require.Equal(t, changed, offers[0].Signal)
	parent.step(journal.Change{Drop: []string{offers[0].Item}})
	require.NoError(t, s.DeleteRun(t.Context(), "child"))
}
