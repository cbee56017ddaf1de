package store

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/telemetry"
)

// A paused run's rows of work are shelved: their states get a prefix, which takes them out of every queue and count
// at no cost to other runs.
const (
	shelved   = `paused `
	isShelved = `state LIKE '` + shelved + `%'`
)

// shelve applies a step's Shelving, after its other changes to the run's rows, and keeps its answers.
func (b *batch) shelve(step *Step, answers []string) {
	b.flushRows()
	for _, lane := range step.Shelving.Lanes {
		b.lane(lane, step.Now).requeued = true
	}
	paused := flag(step.Shelving.Paused)
	b.queue(`UPDATE waits SET paused = ? WHERE run_id = ? AND paused <> ?`, paused, step.RunID, paused)
	if !step.Shelving.Paused {
		b.queue(`UPDATE work SET state = replace(state, '`+shelved+`', '') WHERE run_id = ? AND `+isShelved, step.RunID)
		return
	}
	// "||" keeps the planner from choosing the index by state.
	const shelve = `UPDATE work SET state = '` + shelved + `' || state WHERE run_id = ? AND state || '' IN `
	b.queue(shelve+`('due', 'queued', 'timer')`, step.RunID)
	for _, item := range step.Shelving.Items {
		b.queue(shelve+`('input', 'callback') AND item = ?`, step.RunID, item)
	}
	for i := range step.Answers {
		b.keepAnswer(step.RunID, &step.Answers[i], answers[i])
	}
	if len(answers) > 0 { // Only a run that has a count of faults is searched for answers.
		b.queue(`UPDATE runs SET faults = coalesce(faults, 0) WHERE run_id = ?`, step.RunID)
	}
}

// Kept reports whether a run still has the input of this name. One that has been delivered is kept only by a pause.
func (s *Store) Kept(ctx context.Context, runID, item string) (kept bool, err error) {
	err = s.get(ctx, &kept, `SELECT EXISTS (SELECT 1 FROM work WHERE run_id = ? AND item = ?)`, runID, item)
	return kept, err
}

// InputsUntil returns the oldest signals that were left for a run up to a time, and are not shelved.
func (s *Store) InputsUntil(ctx context.Context, runID string, until time.Time, limit int) ([]DueWork, error) {
	node := s.Lease().node
	return s.selectDue(ctx, Queue{State: journal.WorkInput}, node, selectDue+`
		AND w.run_id = ? AND w.item BETWEEN '!' AND '!~' AND w.item NOT IN (?, ?)
		AND w.state || '' = 'input' AND w.due_at <= ? ORDER BY w.due_at, w.item LIMIT ?`,
		append(s.dueArguments(node, false), runID, journal.AdvanceItem, journal.ResumeItem, until.UnixMicro(), limit)...)
}

// countPaused counts the paused runs of the workflows that have most, for the metrics.
func (s *Store) countPaused(ctx context.Context) (paused []telemetry.PausedRuns, err error) {
	err = s.selectAll(ctx, &paused, `
		SELECT workflow, count(*) AS runs, count(diverged) AS diverged
		FROM (SELECT workflow, diverged FROM runs WHERE pause IS NOT NULL LIMIT ?) paused
		GROUP BY workflow ORDER BY 3 DESC, 2 DESC, 1 LIMIT ?`, maxCounted, maxBacklogQueues)
	return paused, err
}
