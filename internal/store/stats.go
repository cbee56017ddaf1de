package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/tally"
)

const (
	// mostGroups is how many workflows, and how many groups of failures, Stats describes.
	mostGroups = 50
	// amissFrom is how many runs Stats reads for want of tallies before it asks for those to be mended.
	amissFrom = 5 * runsPerTally
)

// Stats sums up the runs that ended in a window, and counts those that are live.
type Stats struct {
	RunSums
	Periods tally.Periods
	// Workflows and Failures have the largest, and the counts are of all.
	Workflows                        []RunSums
	Failures                         []FailureGroup
	WorkflowCount, FailureGroupCount int
	Live                             map[journal.Status]int
}

// RunSums describes the ended runs of one workflow, or of all.
type RunSums struct {
	Workflow string
	Outcomes tally.Outcomes
	// Durations has the 50th, 90th, 99th and 100th percentiles of the completed runs, if there are any.
	Durations []RunDuration
}

// RunDuration is how long a run took. RunID is "" if it was deleted while it was being counted.
type RunDuration struct {
	Took     time.Duration
	RunID    string
	position int64
}

// FailureGroup is the runs of one workflow that failed with one type of error.
type FailureGroup struct {
	Workflow, ErrorType string
	Count, NotRetried   int
	// Latest is nil if that run cannot be read.
	Latest   *journal.Run
	position int64
}

// Stats counts the runs that ListRuns would list for a workflow, or for all if that is "". from is in the window, and
// until is not.
func (s *Store) Stats(ctx context.Context, workflow string, from, until time.Time) (*Stats, error) {
	window := timeSpan{from.UnixMicro(), until.UnixMicro()}
	w := windowSums{workflow: workflow, sums: tally.Tally{}, periods: tally.Divide(window.From, window.Until)}
	if err := s.sumWindow(ctx, &w, window); err != nil {
		return nil, err
	}
	stats := w.stats()
	err := cmp.Or(s.countRetried(ctx, stats.Failures, window), s.readLatest(ctx, stats.Failures), s.nameRuns(ctx, stats))
	if err == nil {
		stats.Live, err = s.countLive(ctx, workflow)
	}
	return stats, err
}

// windowSums gathers the runs of a workflow, or of all if that is "".
type windowSums struct {
	workflow string
	sums     tally.Tally
	periods  tally.Periods
	runsRead int
}

func (w *windowSums) count(run *tally.Run) {
	if w.runsRead++; w.workflow == "" || w.workflow == run.Workflow {
		w.periods.At(run.FinishedAt).Add(w.sums.Count(run))
	}
}

func (w *windowSums) add(period *tally.Period, sums tally.Stored) {
	for name, own := range sums {
		if w.workflow == "" || w.workflow == name {
			w.sums.Add(name, &own)
			period.Add(own.Outcomes)
		}
	}
}

// sumWindow uses each tally that is current and lies within one period, and reads the other runs one by one.
func (s *Store) sumWindow(ctx context.Context, w *windowSums, window timeSpan) error {
	covered, amiss := window.From, 0
	readUntil := func(until int64, avoidable bool) error {
		before := w.runsRead
		err := s.eachEnded(ctx, timeSpan{covered, until}, w.count)
		if covered = until; avoidable {
			amiss += w.runsRead - before
		}
		return err
	}
	err := s.eachTally(ctx, window, func(row *tallyRow) error {
		if row.From < covered {
			return nil
		}
		if err := readUntil(row.From, true); err != nil {
			return err
		}
		period, sums := w.periods.At(row.From), row.sums()
		if sums == nil || row.Until > period.Until {
			return readUntil(min(row.Until, window.Until), sums == nil)
		}
		w.add(period, sums)
		covered = row.Until
		return nil
	})
	if err != nil {
		return err
	}
	if amiss >= amissFrom {
		s.talliesAmiss.Store(true)
	}
	return readUntil(window.Until, false)
}

func (w *windowSums) stats() *Stats {
	stats, durations := &Stats{Periods: w.periods}, tally.Durations{}
	for name, own := range w.sums {
		stats.Outcomes.Add(own.Outcomes)
		durations.Add(own.Durations)
		stats.Workflows = append(stats.Workflows, RunSums{name, own.Outcomes, percentiles(own.Durations)})
		for errorType, group := range own.Failures {
			stats.Failures = append(stats.Failures, FailureGroup{
				Workflow: name, ErrorType: errorType, Count: group.Count, NotRetried: group.Count, position: group.Position,
			})
		}
	}
	slices.SortFunc(stats.Workflows, func(a, b RunSums) int {
		return cmp.Or(b.Outcomes.Total()-a.Outcomes.Total(), cmp.Compare(a.Workflow, b.Workflow))
	})
	slices.SortFunc(stats.Failures, func(a, b FailureGroup) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Workflow, b.Workflow), cmp.Compare(a.ErrorType, b.ErrorType))
	})
	stats.Durations = percentiles(durations)
	stats.WorkflowCount, stats.FailureGroupCount = len(stats.Workflows), len(stats.Failures)
	stats.Workflows = stats.Workflows[:min(stats.WorkflowCount, mostGroups)]
	stats.Failures = stats.Failures[:min(stats.FailureGroupCount, mostGroups)]
	return stats
}

func percentiles(durations tally.Durations) (runs []RunDuration) {
	for _, bin := range durations.Percentiles(50, 90, 99, 100) {
		runs = append(runs, RunDuration{Took: time.Duration(bin.Value) * time.Microsecond, position: bin.Position})
	}
	return runs
}

// nameRuns fills in the ids of the runs that stand for durations.
func (s *Store) nameRuns(ctx context.Context, stats *Stats) error {
	var all []*RunDuration
	for _, sums := range append([]RunSums{stats.RunSums}, stats.Workflows...) {
		for i := range sums.Durations {
			all = append(all, &sums.Durations[i])
		}
	}
	for some := range slices.Chunk(all, listLength) {
		positions := make([]any, listLength)
		for i := range positions {
			positions[i] = some[min(i, len(some)-1)].position
		}
		var rows []runRow
		err := s.selectAll(ctx, &rows, `SELECT position, run_id FROM runs WHERE position `+inList, positions...)
		if err != nil {
			return err
		}
		for _, duration := range some {
			if i := slices.IndexFunc(rows, func(r runRow) bool { return r.Position == duration.position }); i >= 0 {
				duration.RunID = rows[i].ID
			}
		}
	}
	return nil
}

// readLatest reads each group's latest run as a list would. One damaged run must not hide all the figures.
func (s *Store) readLatest(ctx context.Context, groups []FailureGroup) error {
	for i := range groups {
		var row runRow
		err := s.get(ctx, &row, `SELECT`+runColumns+` FROM runs r WHERE r.position = ?`, groups[i].position)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		// SQLite gives the position of the newest run, once that is deleted, to the next.
		if run, err := row.run(s.door()); err == nil && run.Error != nil && run.Error.Type == groups[i].ErrorType {
			groups[i].Latest = &run
		}
	}
	return nil
}

// countRetried takes the runs that have been retried off each group's NotRetried.
func (s *Store) countRetried(ctx context.Context, groups []FailureGroup, window timeSpan) error {
	var rows []struct {
		Workflow  string `db:"workflow"`
		ErrorType string `db:"error_type"`
		Count     int    `db:"retried"`
	}
	// "+ 0" and "||" leave the planner only the index runs_failed_and_retried.
	err := s.selectAll(ctx, &rows, `
		SELECT workflow || '' AS workflow, coalesce(error_type, '') AS error_type, count(*) AS retried FROM runs
		WHERE retried_as IS NOT NULL AND status || '' = 'failed' AND finished_at + 0 >= ? AND finished_at + 0 < ?
		GROUP BY 1, 2`, window.From, window.Until)
	for _, row := range rows {
		i := slices.IndexFunc(groups, func(g FailureGroup) bool {
			return g.Workflow == row.Workflow && g.ErrorType == row.ErrorType
		})
		if i >= 0 {
			groups[i].NotRetried = max(groups[i].Count-row.Count, 0)
		}
	}
	return err
}

// countLive counts in indexes alone, but for the paused runs. Those keep the status that they had in their rows, so
// they are taken off its count. It is one statement, so that a run which changes its status meanwhile counts once.
func (s *Store) countLive(ctx context.Context, workflow string) (map[journal.Status]int, error) {
	const ofWorkflow = ` AND ? IN ('', workflow)`
	var rows []struct {
		Status journal.Status `db:"status"`
		Paused bool           `db:"paused"`
		Count  int            `db:"runs"`
	}
	err := s.selectAll(ctx, &rows, `
		SELECT status, FALSE AS paused, count(*) AS runs FROM runs
		WHERE status IN ('queued', 'running', 'waiting')`+ofWorkflow+` GROUP BY status
		UNION ALL
		SELECT status || '', TRUE, count(*) FROM runs WHERE pause IS NOT NULL`+ofWorkflow+` GROUP BY 1`,
		workflow, workflow)
	live := map[journal.Status]int{}
	for _, row := range rows {
		if row.Paused {
			live[journal.Paused] += row.Count
			row.Count = -row.Count
		}
		live[row.Status] += row.Count
	}
	return live, err
}
