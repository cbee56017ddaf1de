package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// deleteBatch is the most runs that one transaction deletes.
const deleteBatch = listLength

const deletionColumns = `r.position, r.run_id, r.labels, r.chain, coalesce(r.inbox_id, r.run_id) AS inbox`

// runToDelete is what it takes to delete a run.
type runToDelete struct {
	Position int64          `db:"position"`
	RunID    string         `db:"run_id"`
	Labels   []byte         `db:"labels"`
	Chain    sql.NullString `db:"chain"`
	Inbox    string         `db:"inbox"` // what its messages have in inbox.run_id
}

// DeleteRun removes a terminal run with its journal, and frees its id and its start key.
func (s *Store) DeleteRun(ctx context.Context, runID string) error {
	if journal.CheckRunID(runID) != nil {
		return unknownRun()
	}
	for begun := false; ; begun = true {
		if more, err := s.deletePiece(ctx, runID, begun); err != nil {
			return err
		} else if !more {
			break
		}
	}
	_ = s.SweepBlobs(ctx, time.Now()) // The run is gone, and the next sweep takes what this one leaves.
	return nil
}

// deletePiece is one transaction of DeleteRun, and begun says that it is not the first. The first takes the run's first
// event away, so a run that has one is then a new run with the same id. Positions cannot tell the two apart, because
// SQLite reuses that of the newest run.
func (s *Store) deletePiece(ctx context.Context, runID string, begun bool) (more bool, err error) {
	err = s.write(ctx, func(t *tx) error {
		more = false
		var row struct {
			runToDelete
			Status journal.Status `db:"status"`
			Parent sql.NullString `db:"parent_run_id"`
			Whole  bool           `db:"whole"`
		}
		if err := t.lockToDelete(runID); err != nil {
			return err
		}
		t.queue(`UPDATE runs SET version = version WHERE run_id = ?`, runID)
		err := t.get(&row, `
			SELECT `+deletionColumns+`, status, parent_run_id, `+firstStoredSeq+` = 1 AS whole
			FROM runs r WHERE run_id = ?`, runID)
		switch gone := errors.Is(err, sql.ErrNoRows); {
		case err != nil && !gone:
			return err
		case begun && (gone || row.Whole):
			return nil // Another caller has finished the deletion.
		case gone:
			return unknownRun()
		case !row.Status.Terminal():
			return journal.Refuse(journal.Conflict, journal.RunNotEndedError,
				"the run is still %s; cancel it or wait for it to end, then delete it", row.Status)
		case row.Parent.Valid && t.hasUnreadChange(row.Parent.String, row.Chain.String):
			return journal.Refuse(journal.Conflict, "RunAwaitedError",
				"the run's parent has not read its outcome yet; send the request again shortly")
		}
		if more, err = t.deletePart(runID); more || err != nil {
			return err
		}
		if row.Chain.Valid { // A cron must still find the chain that it started, to keep from overlapping it.
			t.queue(`UPDATE crons SET version = version + 1, last_run_id = ? WHERE last_run_id = ?`, row.Chain.String, runID)
		}
		return t.deleteRows([]runToDelete{row.runToDelete})
	})
	return more, err
}

// hasUnreadChange reports whether a run has yet to take a signal about the child that began a chain. The signals may be
// encrypted, so SQL cannot search them.
func (t *tx) hasUnreadChange(parentID, chain string) bool {
	var rows []struct {
		Item string `db:"item"`
		Data []byte `db:"data"`
	}
	// A failure sticks to the transaction.
	_ = t.selectAll(&rows, `SELECT item, data FROM work WHERE run_id = ? AND item >= '!' AND item < '"'`, parentID)
	for _, row := range rows {
		changed, ok := decodeSignal(t.door, parentID, row.Item, row.Data).(journal.ChildChanged)
		if ok && (changed.ChildRunID == chain || changed.EndedAs == chain) {
			return true
		}
	}
	return false
}

// lockToDelete keeps others from signalling or retrying the runs while they go.
func (t *tx) lockToDelete(runIDs ...string) error {
	var locks []string
	err := t.selectAll(&locks, `SELECT chain FROM runs WHERE run_id `+inList+` AND chain IS NOT NULL`,
		listOf(runIDs...)...)
	t.dialect.lock(t, append(locks, runIDs...))
	return err
}

// deleteRows deletes one to deleteBatch runs, with all that only they need.
func (t *tx) deleteRows(runs []runToDelete) error {
	runIDs, inboxes, chains := make([]string, len(runs)), make([]string, len(runs)), map[string]bool{}
	for i, run := range runs {
		if runIDs[i], inboxes[i] = run.RunID, run.Inbox; run.Chain.Valid {
			chains[run.Chain.String] = true
		}
		var labels map[string]string
		if err := fromJSONColumn(run.Labels, &labels); err != nil {
			return err
		}
		for name, value := range labels {
			t.queue(`DELETE FROM labels WHERE name = ? AND value = ? AND position = ?`, name, value, run.Position)
		}
	}
	ids := listOf(runIDs...)
	t.queue(markLoose+`hash FROM blob_refs WHERE run_id `+inList, ids...)
	t.deleteMessages(`run_id `+inList, listOf(inboxes...)...)
	t.passRepliesOn(ids)
	for _, table := range []string{"blob_refs", "journal", "twins", "joined_starts", "work", "runs"} {
		t.queue(`DELETE FROM `+table+` WHERE run_id `+inList, ids...)
	}
	// A chain's runs share the idempotency keys of their messages, which are deleted with the last run that is left.
	if t.deleteUnshared(ids); len(chains) > 0 {
		t.deleteUnshared(listOf(slices.Collect(maps.Keys(chains))...))
	}
	return nil
}

// deleteUnshared deletes the receipts and replies of those deleted runs and chains that no run has as its chain.
func (t *tx) deleteUnshared(ids []any) {
	t.queue(`DELETE FROM receipts WHERE scope `+inList+` AND NOT EXISTS (SELECT 1 FROM runs WHERE chain = receipts.scope)`,
		ids...)
	t.queue(`DELETE FROM replies WHERE run_id `+inList+` AND NOT EXISTS (SELECT 1 FROM runs WHERE chain = replies.run_id)`,
		ids...)
}
