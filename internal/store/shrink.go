package store

import "github.com/satay-go/satay/internal/journal"

// A run that is too large for one transaction is deleted in pieces, so that it holds up no step. Its first events go
// first, which is how a reader knows that the rest may not be whole. Its row and its result go last, so its id and
// start key stay taken until nothing else is left, and a deletion that was cut short can be taken up again.

const (
	// batchEvents is about how many events and twins one transaction deletes.
	batchEvents = 4096
	// blobEvents is how many events a blob counts as.
	blobEvents = 256
)

// partlyDeleted refuses to read a journal that has lost its beginning.
func partlyDeleted() error {
	return journal.Refuse(journal.NotFound, journal.UnknownRunError,
		"the run is being deleted, and part of its journal is gone; if it stays so, delete it again")
}

// shrink deletes a piece of a run that has ended and is locked. It reports false, and deletes nothing, if what is left
// fits in one transaction.
func (t *tx) shrink(runID string) (bool, error) {
	var left struct {
		FirstSeq int64 `db:"first_seq"`
		LastSeq  int64 `db:"last_seq"`
		Twins    int64 `db:"twins"`
		Blobs    int64 `db:"blobs"`
	}
	err := t.get(&left, `
		SELECT last_seq, (SELECT min(seq) FROM events WHERE run_id = r.run_id) AS first_seq,
			(SELECT count(*) FROM twins WHERE run_id = r.run_id) AS twins,
			(SELECT count(*) FROM blob_refs WHERE run_id = r.run_id) AS blobs
		FROM runs r WHERE run_id = ?`, runID)
	switch {
	case err != nil || left.LastSeq-left.FirstSeq+left.Twins+left.Blobs*blobEvents <= batchEvents:
		return false, err
	case left.FirstSeq < left.LastSeq:
		t.later(`DELETE FROM events WHERE run_id = ? AND seq < ?`, runID, min(left.FirstSeq+batchEvents, left.LastSeq))
	case left.Twins > 0:
		t.later(`
			DELETE FROM twins WHERE run_id = ? AND number IN (SELECT number FROM twins WHERE run_id = ? LIMIT ?)`,
			runID, runID, batchEvents)
	default:
		const piece = `(
			SELECT hash FROM blob_refs b WHERE run_id = ?
				AND NOT EXISTS (SELECT 1 FROM events e WHERE e.run_id = b.run_id AND e.blob = b.hash)
			ORDER BY hash LIMIT ?)`
		const size = batchEvents / blobEvents
		t.later(`
			DELETE FROM blobs WHERE hash IN `+piece+`
				AND NOT EXISTS (SELECT 1 FROM blob_refs WHERE hash = blobs.hash AND run_id <> ?)`, runID, size, runID)
		t.later(`DELETE FROM blob_refs WHERE run_id = ? AND hash IN `+piece, runID, runID, size)
	}
	return true, nil
}
