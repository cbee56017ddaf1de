package store

import (
	"context"
	"time"
)

// Staging a blob and deleting a reference to one both add a row to loose_blobs. The sweep later deletes each such blob
// that nothing refers to. So deleting a run takes no locks on blobs, and never frees much in one transaction.

const (
	insertLoose = `INSERT INTO loose_blobs (hash, check_at) VALUES (?, ?)`
	// markLoose is followed by the column that has the hash, and by the rows that are about to be deleted.
	markLoose = `INSERT INTO loose_blobs (check_at, hash) SELECT DISTINCT 0, `

	// sweptPieces is about how many pieces one transaction deletes.
	sweptPieces = 16
	sweepPause  = 5 * time.Second
)

// keepSweepingBlobs sweeps at intervals. DeleteRun sweeps at once, but nothing else would free the blobs of consumed
// messages, or those that were staged for a write that never committed.
func (s *Store) keepSweepingBlobs(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepPause):
			_ = s.SweepBlobs(ctx, time.Now()) // What is wrong with the store shows in its health.
		}
	}
}

// SweepBlobs deletes the blobs that nothing refers to, but for those that may still be staged at the real time now.
func (s *Store) SweepBlobs(ctx context.Context, now time.Time) error {
	for ctx.Err() == nil {
		var loose []struct {
			Position int64  `db:"position"`
			Hash     string `db:"hash"`
			Size     int    `db:"size"`
		}
		err := s.selectAll(ctx, &loose, `
			SELECT position, hash, (SELECT count(*) FROM blob_pieces WHERE hash = l.hash) AS size
			FROM loose_blobs l WHERE check_at <= ? ORDER BY check_at LIMIT ?`, now.UnixMicro(), sweptPieces)
		if err != nil || len(loose) == 0 {
			return err
		}
		var hashes []string
		for i, size := 0, 0; i < len(loose) && size < sweptPieces; i++ {
			hashes, size = append(hashes, loose[i].Hash), size+loose[i].Size
		}
		err = s.write(ctx, func(t *tx) error {
			t.dialect.lock(t, hashes)
			for i, hash := range hashes {
				t.queue(`
					DELETE FROM blob_pieces WHERE hash = ? AND NOT EXISTS (SELECT 1 FROM blob_refs WHERE hash = ?)
						AND NOT EXISTS (SELECT 1 FROM inbox WHERE blob = ?)`, hash, hash, hash)
				t.queue(`DELETE FROM loose_blobs WHERE position = ? AND hash = ?`, loose[i].Position, hash)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
