package store

import (
	"context"

	"github.com/satay-go/satay/internal/journal"
)

// A run's row says where its state is in its journal, and whether it is being cancelled, so that a read replays
// nothing.

// show updates a run's row from events that are added to its journal. Most need no statement.
func (b *batch) show(runID string, events []journal.Event) {
	var stateSeq int64
	for i := range events {
		switch events[i].Body.(type) {
		case journal.WorkflowStateSet:
			stateSeq = events[i].Seq
		case journal.WorkflowCancelRequested:
			b.queue(`UPDATE runs SET cancelling = 1 WHERE run_id = ?`, runID)
		}
	}
	if stateSeq != 0 {
		b.queue(`UPDATE runs SET state_seq = ? WHERE run_id = ?`, stateSeq, runID)
	}
}

const insertLabel = `INSERT INTO labels (name, value, position) SELECT ?, ?, position FROM runs WHERE run_id = ?`

func (b *batch) changeLabels(step *Step) {
	if step.Labels == nil {
		return
	}
	b.queue(`UPDATE runs SET labels = ? WHERE run_id = ?`, jsonColumn(step.Labels, false), step.RunID)
	for i := range step.Events {
		set, _ := step.Events[i].Body.(journal.WorkflowLabelsSet)
		for name, value := range set.Replaced {
			b.queue(`DELETE FROM labels WHERE name = ? AND value = ?
				AND position = (SELECT position FROM runs WHERE run_id = ?)`, name, value, step.RunID)
		}
		for name, value := range set.Labels {
			b.queue(insertLabel, name, value, step.RunID)
		}
	}
}

// event reads one event of a run. A large value is not loaded.
func (s *Store) event(ctx context.Context, runID string, seq int64) (found *journal.Event, err error) {
	err = s.eachEvent(ctx, selectEvents, runID, seq-1, 1, func(e journal.Event) bool {
		found = &e
		return false
	})
	if err == nil && found == nil {
		err = unknownRun()
	}
	return found, err
}

// stateOf gives a run the state that its row names. A run that is partly deleted may have lost it.
func (s *Store) stateOf(ctx context.Context, run *journal.Run, row *runRow) error {
	if row.StateSeq == 0 {
		return nil
	}
	e, err := s.event(ctx, run.ID, row.StateSeq)
	if journal.Refused(err, journal.NotFound) {
		return nil
	}
	if err == nil && journal.Is[journal.WorkflowStateSet](*e) {
		run.State = e
	}
	return err
}

// Awaited is the type and key of an event that a run would take.
type Awaited struct {
	Type string `db:"event_type"`
	Key  string `db:"key"`
}

// WaitingFor lists what a run waits for, the longest first.
func (s *Store) WaitingFor(ctx context.Context, runID string) (list []Awaited, err error) {
	err = s.selectAll(ctx, &list,
		`SELECT event_type, key FROM waits WHERE run_id = ? GROUP BY event_type, key ORDER BY min(position)`, runID)
	return list, err
}
