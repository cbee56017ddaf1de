package store

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/satay-go/satay/internal/tally"
)

// This file sums up ended runs ahead of time, for Stats. No step and no deletion touches the table tallies. A reader
// checks each row against the index runs_by_finish instead, which is far quicker than reading the runs.
// So a row that a deletion or a late commit has outdated is never used, whichever node wrote it.

const (
	// runsPerTally bounds what must be read run by run where a tally lies across two periods of a window.
	runsPerTally = 1000
	// These keep each statement short, and cheap enough in PostgreSQL's estimate that it does not compile it.
	talliesPerRead = 64
	endedPerRead   = 2000

	// fingerprintOfRuns tells whether the runs that ended in the span of the tally t are still the same ones. Nothing that
	// a tally holds of a run changes after its end.
	fingerprintOfRuns = `(
		SELECT count(*) || ' ' || coalesce(sum(position), 0) FROM runs
		WHERE finished_at >= t.starts_at AND finished_at < t.ends_at)`
)

// roundTimes are where tallies end if they can, since the periods of windows end there too.
var roundTimes = []time.Duration{12 * time.Hour, time.Hour, time.Minute}

// timeSpan is the times from From and before Until, in microseconds.
type timeSpan struct {
	From  int64 `db:"starts_at"`
	Until int64 `db:"ends_at"`
}

type tallyRow struct {
	timeSpan
	Sums []byte `db:"sums"`
	// Current says that the row is true of the runs that are stored now.
	Current bool `db:"is_current"`
}

// sums gives nil unless the row can be used. Its runs can always be read instead, so damage is no error.
func (r *tallyRow) sums() tally.Stored {
	if !r.Current {
		return nil
	}
	return tally.Decode(r.Sums)
}

// eachTally visits the tallies that start within a span, in order. Those that two nodes made at once may overlap.
func (s *Store) eachTally(ctx context.Context, span timeSpan, visit func(*tallyRow) error) error {
	for {
		var rows []tallyRow
		err := s.selectAll(ctx, &rows, `
			SELECT starts_at, ends_at, sums, fingerprint = `+fingerprintOfRuns+` AS is_current
			FROM (SELECT * FROM tallies WHERE starts_at >= ? AND starts_at < ? ORDER BY starts_at LIMIT `+
			fmt.Sprint(talliesPerRead)+`) t ORDER BY starts_at`, span.From, span.Until)
		for i := 0; i < len(rows) && err == nil; i++ {
			err = visit(&rows[i])
		}
		if err != nil || len(rows) < talliesPerRead {
			return err
		}
		span.From = rows[len(rows)-1].From + 1
	}
}

// eachEnded visits the runs that ended within a span.
func (s *Store) eachEnded(ctx context.Context, span timeSpan, visit func(*tally.Run)) error {
	var runs []tally.Run
	for after := int64(-1); span.From < span.Until; {
		runs = runs[:0]
		err := s.selectAll(ctx, &runs, `
			SELECT position, workflow, status, coalesce(error_type, '') AS error_type, created_at, finished_at
			FROM runs WHERE (finished_at, position) > (?, ?) AND finished_at < ?
			ORDER BY finished_at, position LIMIT ?`, span.From, after, span.Until, endedPerRead)
		for i := range runs {
			visit(&runs[i])
		}
		if err != nil || len(runs) < endedPerRead {
			return err
		}
		span.From, after = runs[len(runs)-1].FinishedAt, runs[len(runs)-1].Position
	}
	return nil
}

// Tally sums up the runs that ended after the last tally and before a time, as far as they fill whole tallies. It also
// drops the tallies that retention has emptied. Any number of nodes may do so at once.
func (s *Store) Tally(ctx context.Context, before time.Time) error {
	var stored struct {
		FirstEnd  int64 `db:"first_end"`
		LastEnd   int64 `db:"last_end"`
		OldestRun int64 `db:"oldest_run"`
	}
	err := s.get(ctx, &stored, `
		SELECT coalesce((SELECT ends_at FROM tallies ORDER BY starts_at LIMIT 1), ?) AS first_end,
			coalesce((SELECT ends_at FROM tallies ORDER BY starts_at DESC LIMIT 1), 0) AS last_end,
			coalesce((SELECT min(finished_at) FROM runs WHERE finished_at IS NOT NULL), ?) AS oldest_run`,
		int64(math.MaxInt64), int64(math.MaxInt64-1))
	if err == nil && stored.FirstEnd <= stored.OldestRun {
		err = s.write(ctx, func(t *tx) error {
			t.queue(`DELETE FROM tallies WHERE starts_at < ? AND ends_at <= ?`, stored.OldestRun, stored.OldestRun)
			return nil
		})
	}
	if err != nil {
		return err
	}
	return s.tallySpan(ctx, timeSpan{max(stored.LastEnd, stored.OldestRun), before.UnixMicro()}, false)
}

// TalliesAmiss reports whether Stats has been slowed, since the last MendTallies, by what that would mend.
func (s *Store) TalliesAmiss() bool { return s.talliesAmiss.Load() }

// MendTallies replaces the tallies that cannot be used, and fills the gaps between the others.
func (s *Store) MendTallies(ctx context.Context) error {
	s.talliesAmiss.Store(false)
	var covered int64
	return s.eachTally(ctx, timeSpan{0, math.MaxInt64}, func(row *tallyRow) error {
		if row.From < covered || row.sums() == nil {
			return s.write(ctx, func(t *tx) error {
				t.queue(`DELETE FROM tallies WHERE starts_at = ?`, row.From)
				return nil
			})
		}
		gap := timeSpan{covered, row.From}
		covered = row.Until
		return s.tallySpan(ctx, gap, true)
	})
}

// tallySpan makes the tallies of a span. The last runs, which are too few to fill one, get one only if whole is set.
func (s *Store) tallySpan(ctx context.Context, span timeSpan, whole bool) error {
	const nth = `(SELECT finished_at FROM runs WHERE finished_at >= ? AND finished_at < ?
		ORDER BY finished_at LIMIT 1 OFFSET ?)`
	for span.From < span.Until {
		var ends struct {
			First  *int64 `db:"first_run"`
			Beyond *int64 `db:"run_beyond"`
		}
		err := s.get(ctx, &ends, `SELECT `+nth+` AS first_run, `+nth+` AS run_beyond`,
			span.From, span.Until, 0, span.From, span.Until, runsPerTally)
		if err != nil || ends.First == nil || ends.Beyond == nil && !whole {
			return err
		}
		next := span
		if span.From == 0 {
			next.From = *ends.First
		}
		if ends.Beyond != nil {
			next.Until = endOfTally(*ends.First, *ends.Beyond)
		}
		if err := s.saveTally(ctx, next); err != nil {
			return err
		}
		span.From = next.Until
	}
	return nil
}

// endOfTally gives the roundest time after the end of a tally's first run, and up to that of the first run for which it
// has no room. Runs that ended at one instant stay together, however many they are.
func endOfTally(first, beyond int64) int64 {
	for _, round := range roundTimes {
		if end := tally.RoundDown(beyond, round.Microseconds()); end > first {
			return end
		}
	}
	return max(beyond, first+1)
}

func (s *Store) saveTally(ctx context.Context, span timeSpan) error {
	var count, positions int64
	sums := tally.Tally{}
	err := s.eachEnded(ctx, span, func(run *tally.Run) {
		sums.Count(run)
		count, positions = count+1, positions+run.Position
	})
	if err != nil {
		return err
	}
	encoded := sums.Encode()
	return s.write(ctx, func(t *tx) error {
		t.queue(`INSERT INTO tallies (starts_at, ends_at, fingerprint, sums) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			span.From, span.Until, fmt.Sprint(count, positions), encoded)
		return nil
	})
}
