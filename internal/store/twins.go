package store

import (
	"context"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// encodeTwin gives the column twins.data.
func encodeTwin(door values.Door, runID string, twin journal.Twin, blobs *blobSet) ([]byte, error) {
	if twin.Output = blobs.add(runID, twin.Output); twin.InputBlob != nil {
		blobs.add(runID, journal.Value{Ref: twin.InputBlob})
	}
	return door.SealRecord(twinData.numbered(runID, int64(twin.Number)), &twin)
}

// Twins returns what a fork remembers of its source's calls.
func (s *Store) Twins(ctx context.Context, runID string) ([]journal.Twin, error) {
	twins, err := s.readTwins(ctx, runID)
	return twins, s.noteDamage(err, "run "+runID, func(ctx context.Context) error {
		_, err := s.readTwins(ctx, runID)
		return err
	})
}

func (s *Store) readTwins(ctx context.Context, runID string) ([]journal.Twin, error) {
	var rows []struct {
		Number int    `db:"number"`
		Data   []byte `db:"data"`
	}
	err := s.selectAll(ctx, &rows, `SELECT number, data FROM twins WHERE run_id = ? ORDER BY number`, runID)
	if err != nil {
		return nil, err
	}
	twins := make([]journal.Twin, len(rows))
	for i, row := range rows {
		twin := &twins[i]
		if err := s.door().OpenRecord(twinData.numbered(runID, int64(row.Number)), row.Data, twin); err != nil {
			return nil, err
		}
		twin.Number = row.Number
		for _, ref := range []*journal.Ref{twin.InputBlob, twin.Output.Ref} {
			if ref != nil {
				ref.RunID = runID
			}
		}
	}
	return twins, nil
}
