package store

import (
	"context"

	"github.com/satay-go/satay/internal/journal"
)

// Standing is how far a run had got at one moment, whichever node has it.
type Standing struct {
	Run     journal.Run
	LastSeq int64
	// Behind says that the run's code has not begun, or has not yet seen its last outcome.
	Behind bool
}

// Standing reads a run, without its result.
func (s *Store) Standing(ctx context.Context, runID string) (*Standing, error) {
	var row struct {
		runRow
		Behind bool `db:"behind"`
	}
	err := s.getRun(ctx, &row, `SELECT`+runColumns+`, r.last_seq,
			EXISTS (SELECT 1 FROM work WHERE run_id = r.run_id AND item = '`+journal.AdvanceItem+`') AS behind
		FROM runs r WHERE r.run_id = ?`, runID)
	if err != nil {
		return nil, err
	}
	run, err := row.run(s.door())
	return &Standing{Run: run, LastSeq: row.LastSeq, Behind: row.Behind || row.Status == journal.Queued}, err
}
