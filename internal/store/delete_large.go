package store

import "github.com/satay-go/satay/internal/journal"

// A run that is too large for one transaction is deleted in pieces, so that it holds up no step. Its first events go
// first, which is how a reader knows that the rest may not be whole. Its row goes last, so its id and start key stay
// taken until nothing else is left, and a deletion that was cut short can be taken up again.

// batchEvents is about how many events, twins and references to blobs one transaction deletes.
const batchEvents = 4096

// firstStoredSeq is that of the first event that is left of the run r.
const firstStoredSeq = `coalesce((SELECT first_seq FROM journal WHERE run_id = r.run_id ORDER BY last_seq LIMIT 1), 0)`

// partlyDeleted refuses to read a journal that has lost its beginning.
func partlyDeleted() error {
	return journal.Refuse(journal.NotFound, journal.UnknownRunError,
		"the run is being deleted, and part of its journal is gone; if it stays so, delete it again")
}

// deletePart deletes a part of a run that has ended and is locked. It reports false, and deletes nothing, if what is
// left fits in one transaction.
func (t *tx) deletePart(runID string) (bool, error) {
	var left struct {
		FirstSeq   int64 `db:"first_seq"`
		LastSeq    int64 `db:"last_seq"`
		LastRowSeq int64 `db:"last_row_seq"` // of the first event in the last row
		Twins      int64 `db:"twins"`
		Blobs      int64 `db:"blobs"`
	}
	err := t.get(&left, `
		SELECT last_seq, `+firstStoredSeq+` AS first_seq,
			coalesce((SELECT first_seq FROM journal WHERE run_id = r.run_id AND last_seq = r.last_seq), 0) AS last_row_seq,
			(SELECT count(*) FROM twins WHERE run_id = r.run_id) AS twins,
			(SELECT count(*) FROM blob_refs WHERE run_id = r.run_id) AS blobs
		FROM runs r WHERE run_id = ?`, runID)
	switch {
	case err != nil || left.LastSeq-left.FirstSeq+left.Twins+left.Blobs <= batchEvents:
		return false, err
	case left.LastRowSeq == 1:
		return false, nil // With its first event in its last row, nothing would show that a part is gone.
	case left.FirstSeq < left.LastRowSeq:
		t.queue(`DELETE FROM journal WHERE run_id = ? AND last_seq < ?`,
			runID, min(left.FirstSeq+batchEvents, left.LastSeq))
	case left.Twins > 0:
		t.queue(`
			DELETE FROM twins WHERE run_id = ? AND number IN (SELECT number FROM twins WHERE run_id = ? LIMIT ?)`,
			runID, runID, batchEvents)
	case left.Blobs == 0:
		return false, nil // Its last row is missing, so the count of its events is wrong.
	default:
		const part = ` FROM blob_refs WHERE run_id = ?
			AND hash IN (SELECT hash FROM blob_refs WHERE run_id = ? ORDER BY hash LIMIT ?)`
		t.queue(markLoose+`hash`+part, runID, runID, batchEvents)
		t.queue(`DELETE`+part, runID, runID, batchEvents)
	}
	return true, nil
}
