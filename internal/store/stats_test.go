package store_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/tally"
	"github.com/satay-go/satay/tests/manyruns"
)

const day = 24 * time.Hour

func outcomesOf(runs []journal.Run, matches func(*journal.Run) bool) tally.Outcomes {
	counts := map[journal.Status]int{}
	for i := range runs {
		if matches(&runs[i]) {
			counts[runs[i].Status]++
		}
	}
	return tally.Outcomes{
		Completed: counts[journal.Completed], Failed: counts[journal.Failed], Cancelled: counts[journal.Cancelled],
	}
}

func requireSums(t *testing.T, runs []journal.Run, sums store.RunSums) {
	t.Helper()
	own := func(run *journal.Run) bool { return sums.Workflow == "" || run.Workflow == sums.Workflow }
	require.Equal(t, outcomesOf(runs, own), sums.Outcomes)
	var sorted []time.Duration
	took := map[string]time.Duration{}
	for i := range runs {
		if run := &runs[i]; own(run) && run.Status == journal.Completed {
			took[run.ID] = run.FinishedAt.Sub(run.CreatedAt)
			sorted = append(sorted, took[run.ID])
		}
	}
	if slices.Sort(sorted); len(sorted) == 0 {
		require.Empty(t, sums.Durations)
		return
	}
	for i, percent := range []int{50, 90, 99, 100} {
		exact, got := sorted[(len(sorted)*percent+99)/100-1], sums.Durations[i]
		require.Equal(t, took[got.RunID], got.Took)
		require.True(t, exact <= got.Took && got.Took <= exact+exact/32, "p%d is %v, and not %v", percent, got.Took, exact)
	}
}

// requireStatsMatchList works out every figure from the list.
func requireStatsMatchList(t *testing.T, s *store.Store, workflow string, from, until time.Time) {
	t.Helper()
	stats, err := s.Stats(t.Context(), workflow, from, until)
	require.NoError(t, err)
	runs, _, err := s.ListRuns(t.Context(),
		store.RunFilter{Workflow: workflow, FinishedAfter: from, FinishedBefore: until}, "", 100_000)
	require.NoError(t, err)

	requireSums(t, runs, stats.RunSums)
	inWorkflows, inGroups, next := 0, 0, from.UnixMicro()
	for _, sums := range stats.Workflows {
		requireSums(t, runs, sums)
		inWorkflows += sums.Outcomes.Total()
	}
	for _, p := range stats.Periods {
		require.Equal(t, next, p.From)
		require.Equal(t, outcomesOf(runs, func(run *journal.Run) bool {
			return p.From <= run.FinishedAt.UnixMicro() && run.FinishedAt.UnixMicro() < p.Until
		}), p.Outcomes)
		next = p.Until
	}
	for _, group := range stats.Failures {
		want := store.FailureGroup{}
		for i := range runs {
			run := &runs[i]
			if run.Status != journal.Failed || run.Workflow != group.Workflow || run.Error.Type != group.ErrorType {
				continue
			}
			if want.Count++; run.RetriedAs == "" {
				want.NotRetried++
			}
			if want.Latest == nil || run.FinishedAt.After(want.Latest.FinishedAt) {
				want.Latest = run
			}
		}
		require.Equal(t, []any{want.Count, want.NotRetried, want.Latest}, []any{group.Count, group.NotRetried, group.Latest})
		inGroups += group.Count
	}
	require.Equal(t, []any{len(runs), stats.Outcomes.Failed, until.UnixMicro()}, []any{inWorkflows, inGroups, next})
	require.LessOrEqual(t, len(stats.Periods), 65)
}

func TestStatsMatchTheListWhateverHappensToTalliedRuns(t *testing.T) {
	t.Parallel()
	// The first release made these runs. The last ones all end at one instant, as on the manual clock.
	s := openAt(t, released(t, manyruns.Ended("a", 2600, epoch, 3*time.Hour)+
		manyruns.Ended("b", 1100, epoch.Add(4*time.Hour), 0)))
	defer s.Close()
	ctx, end := t.Context(), epoch.Add(day)
	check := func() {
		t.Helper()
		requireStatsMatchList(t, s, "", epoch.Add(-29*day), end)
		requireStatsMatchList(t, s, "w3", epoch.Add(20*time.Minute+1234*time.Microsecond), epoch.Add(150*time.Minute))
	}
	mend := func() {
		t.Helper()
		require.NoError(t, s.MendTallies(ctx))
		require.NoError(t, s.Tally(ctx, end))
	}
	check()

	var nodes errgroup.Group
	for range 2 {
		nodes.Go(func() error { return s.Tally(ctx, end) })
	}
	require.NoError(t, nodes.Wait())
	require.Equal(t, 4, store.CountRows(t, s, "tallies"))
	check()

	// A deletion and a late commit leave the count of one tally as it was.
	require.NoError(t, s.DeleteRun(ctx, "a100001002"))
	create(t, s, newRun("late")).fail("Late", epoch.Add(80*time.Minute))
	store.Exec(t, s, `UPDATE runs SET retried_as = 'late' WHERE run_id = 'a100000010'`)
	check()

	// One tally is damaged, and another node's overlaps two.
	store.Exec(t, s, fmt.Sprintf(`UPDATE tallies SET sums = %s WHERE starts_at = %d;
		INSERT INTO tallies SELECT starts_at + 1, ends_at + 1, fingerprint, sums FROM tallies WHERE starts_at = %d`,
		jsonLiteral("damage"), epoch.UnixMicro(), epoch.Add(2*time.Hour).UnixMicro()))
	require.Equal(t, 5, store.CountRows(t, s, "tallies"))
	check()
	mend()
	require.Equal(t, 4, store.CountRows(t, s, "tallies"))
	check()

	for sweep, more := s.Sweep(epoch.Add(70*time.Minute)), true; more; {
		var err error
		_, more, err = sweep.Next(ctx)
		require.NoError(t, err)
	}
	require.NoError(t, s.Tally(ctx, end))
	require.Equal(t, 3, store.CountRows(t, s, "tallies"))
	check()
}

func TestStatsUseTalliesAndAskForMissingOnes(t *testing.T) {
	t.Parallel()
	s := open(t)
	ctx, end := t.Context(), epoch.Add(30*day)
	cancelled := func() int {
		stats, err := s.Stats(ctx, "", epoch, end)
		require.NoError(t, err)
		return stats.Outcomes.Cancelled
	}
	store.Exec(t, s, manyruns.Ended("new", 1050, epoch.Add(2*time.Hour), time.Hour))
	require.NoError(t, s.Tally(ctx, end))
	store.Exec(t, s, manyruns.Ended("old", 5000, epoch, time.Hour))
	require.False(t, s.TalliesAmiss())
	require.Equal(t, 121, cancelled())
	require.True(t, s.TalliesAmiss())

	require.NoError(t, s.MendTallies(ctx))
	// No step changes a run that has ended, so this goes unseen only if the runs themselves are not read.
	store.Exec(t, s, `UPDATE runs SET status = 'completed' WHERE status = 'cancelled' AND run_id LIKE 'old%'`)
	require.Equal(t, 121, cancelled())
	require.False(t, s.TalliesAmiss())
}

// BenchmarkTally gives all that a run pays for statistics, to be set against the processor time of a run of W3.
func BenchmarkTally(b *testing.B) {
	const n = 50_000
	s := open(b)
	store.Exec(b, s, manyruns.Ended("r", n, epoch, 20*time.Second))
	for b.Loop() {
		store.Exec(b, s, `DELETE FROM tallies`)
		require.NoError(b, s.Tally(b.Context(), epoch.Add(day)))
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/run")
}
