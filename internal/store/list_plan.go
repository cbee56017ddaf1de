package store

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// This file chooses what a list reads. Runs are listed by position, and a database left to itself will walk past a
// million of them to find the few old ones that match.

const (
	// stretch is how many positions share a place in the index runs_by_stretch, whose definition repeats
	// the number, as must a query that is to use it.
	stretch = 1024
	// enoughToKnow is where counting stops, when the matches of conditions are counted to find the narrowest.
	enoughToKnow = 30_000
	// byStatus is the condition of the lead whose index also has the workflow.
	byStatus = `d.status = ?`
	// runsInQueue is a lead's table that no index has in order, so each page reads the task's whole queue. Its argument
	// comes just where those of a condition would.
	runsInQueue = `(SELECT DISTINCT position FROM work w CROSS JOIN runs
		WHERE w.state = 'due' AND w.task = ? AND runs.run_id = w.run_id)`
)

// lead is a condition whose matches an index has in the order of their positions. Its table's name is d.
type lead struct {
	table, condition string
	args             []any
}

// leads lists those that a filter has, with the likeliest to be narrow first.
func (f *RunFilter) leads(status journal.Status) (leads []lead) {
	add := func(used bool, table, condition string, args ...any) {
		if used {
			leads = append(leads, lead{table, condition, args})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Labels)) {
		add(true, `labels`, `d.name = ? AND d.value = ?`, name, f.Labels[name])
	}
	add(f.QueuedTask != "", runsInQueue, `TRUE`, f.QueuedTask)
	add(f.Lane != "", `runs`, `d.lane <> '' AND d.lane = ?`, f.Lane)
	add(f.ForkedFrom != "", `runs`, `d.forked_from = ?`, f.ForkedFrom)
	add(f.Retried != nil && *f.Retried, `runs`, `d.retried_as IS NOT NULL`)
	add(f.ErrorType != "", `runs`, `d.error_type = ?`, f.ErrorType)
	add(f.ParentRunID != "", `runs`, `d.parent_run_id = ?`, f.ParentRunID)
	add(status == journal.Paused, `runs`, `d.pause IS NOT NULL`)
	add(status != "" && status != journal.Paused, `runs`, byStatus, string(status))
	add(f.Workflow != "", `runs`, `d.workflow = ?`, f.Workflow)
	return leads
}

// narrowest picks the lead that has the fewest matches.
func (s *Store) narrowest(ctx context.Context, leads []lead) (lead, error) {
	switch len(leads) {
	case 0:
		return lead{table: `runs`, condition: `TRUE`}, nil
	case 1:
		return leads[0], nil
	}
	best, fewest := leads[0], enoughToKnow
	for _, l := range leads {
		var counts []int // It stays empty for a text that no row can have.
		err := s.selectAll(ctx, &counts,
			`SELECT count(*) FROM (SELECT 1 FROM `+l.table+` d WHERE `+l.condition+` LIMIT ?) matches`,
			append(slices.Clip(l.args), fewest)...)
		if err != nil || len(counts) == 0 {
			return l, err
		}
		if counts[0] < fewest {
			best, fewest = l, counts[0]
		}
	}
	return best, nil
}

// span is the positions from first to last.
type span struct{ first, last int64 }

// spans lists the spans below a position that may hold runs that finished within the filter's times, newest first.
func (s *Store) spans(ctx context.Context, f *RunFilter, below int64) ([]span, error) {
	if f.FinishedAfter.IsZero() && f.FinishedBefore.IsZero() {
		return []span{{0, below - 1}}, nil
	}
	var stretches []int64
	// The recursion hops from each stretch that has runs to the next.
	err := s.selectAll(ctx, &stretches, `
		WITH RECURSIVE stretches (n) AS (
			SELECT (SELECT max(position) FROM runs WHERE position < ?) / 1024
			UNION ALL
			SELECT (SELECT max(position) FROM runs WHERE position < n * 1024) / 1024 FROM stretches WHERE n IS NOT NULL
		)
		SELECT n FROM stretches WHERE (
			SELECT min(finished_at) FROM runs WHERE position / 1024 = n AND finished_at >= ?
		) < ? ORDER BY n DESC`,
		below, microsOr(f.FinishedAfter, math.MinInt64), microsOr(f.FinishedBefore, math.MaxInt64))
	var spans []span
	for _, n := range stretches {
		first, last := n*stretch, min((n+1)*stretch, below)-1
		if i := len(spans) - 1; i >= 0 && spans[i].first == last+1 {
			spans[i].first = first
		} else {
			spans = append(spans, span{first, last})
		}
	}
	return spans, err
}

func microsOr(t time.Time, unset int64) int64 {
	if t.IsZero() {
		return unset
	}
	return t.UnixMicro()
}
