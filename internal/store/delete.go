package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/satay-go/satay/internal/journal"
)

// DeleteRun removes a terminal run with its journal, and frees its id and its start key.
func (s *Store) DeleteRun(ctx context.Context, runID string) error {
	if journal.CheckRunID(runID) != nil {
		return unknownRun()
	}
	return s.write(ctx, func(t *tx) error {
		var row struct {
			Position int64          `db:"position"`
			Status   journal.Status `db:"status"`
			Labels   []byte         `db:"labels"`
			Scope    string         `db:"scope"`
			Awaited  bool           `db:"awaited"`
		}
		// Nobody may take up one of the run's blobs, or signal the run, while it goes.
		var locks []string
		if err := t.selectAll(&locks, `
			SELECT hash FROM blob_refs WHERE run_id = ?
			UNION ALL SELECT chain FROM runs WHERE run_id = ? AND chain IS NOT NULL`, runID, runID); err != nil {
			return err
		}
		t.dialect.lock(t, append(locks, runID))
		t.later(`UPDATE runs SET version = version WHERE run_id = ?`, runID)
		err := t.get(&row, `
			SELECT position, status, labels, coalesce(chain, run_id) AS scope, EXISTS (
				SELECT 1 FROM work
				WHERE run_id = r.parent_run_id AND item >= '!' AND item < '"' AND data LIKE '%' || r.chain || '%'
			) AS awaited
			FROM runs r WHERE run_id = ?`, runID)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return unknownRun()
		case err != nil:
			return err
		case !row.Status.Terminal():
			return journal.Refuse(journal.Conflict, journal.RunNotEndedError,
				"the run is still %s; cancel it or wait for it to end, then delete it", row.Status)
		case row.Awaited:
			return journal.Refuse(journal.Conflict, "RunAwaitedError",
				"the run's parent has not read its outcome yet; send the request again shortly")
		}
		var labels map[string]string
		if err := fromJSONColumn(row.Labels, &labels); err != nil {
			return err
		}
		for name, value := range labels {
			t.later(`DELETE FROM labels WHERE name = ? AND value = ? AND position = ?`, name, value, row.Position)
		}
		t.deleteRows(runID, row.Scope)
		return nil
	})
}

func (t *tx) deleteRows(runID, scope string) {
	t.later(`
		DELETE FROM blobs WHERE hash IN (SELECT hash FROM blob_refs WHERE run_id = ?)
			AND NOT EXISTS (SELECT 1 FROM blob_refs WHERE hash = blobs.hash AND run_id <> ?)`, runID, runID)
	t.later(`DELETE FROM blob_refs WHERE run_id = ?`, runID)
	t.later(`DELETE FROM events WHERE run_id = ?`, runID)
	t.later(`DELETE FROM twins WHERE run_id = ?`, runID)
	t.later(`DELETE FROM inbox WHERE run_id = ?`, runID)
	t.later(`DELETE FROM work WHERE run_id = ?`, runID)
	t.later(`DELETE FROM runs WHERE run_id = ?`, runID)
	t.later(`DELETE FROM receipts WHERE scope = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE chain = ?)`, scope, scope)
}
