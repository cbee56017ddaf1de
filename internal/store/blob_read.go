package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// blob reads a blob, and checks it against its hash.
func (s *Store) blob(ctx context.Context, ref *journal.Ref) ([]byte, error) {
	data, _, err := s.namedBlob(ctx, ref)
	return data, err
}

// namedBlob also gives the name under which it found the blob.
func (s *Store) namedBlob(ctx context.Context, ref *journal.Ref) (data []byte, name string, err error) {
	data, name, err = s.readBlob(ctx, ref)
	owner := "run " + ref.RunID
	if ref.RunID == "" {
		owner = "an unread event"
	}
	return data, name, s.noteDamage(err, owner, func(ctx context.Context) error {
		_, _, err := s.readBlob(ctx, ref)
		return err
	})
}

func (s *Store) readBlob(ctx context.Context, ref *journal.Ref) ([]byte, string, error) {
	names := s.door().Names(ref.Hash)
	tries := names
	if len(names) > 1 {
		tries = slices.Repeat(names, 2) // Reencrypt may move the blob to a name that has just been tried.
	}
	for _, name := range tries {
		switch data, err := s.readPieces(ctx, name, ref.Size); {
		case err == nil && values.Hash(data) == ref.Hash:
			return data, name, nil
		case err != nil && !errors.Is(err, values.ErrDamaged):
			return nil, "", err
		}
	}
	for _, name := range names {
		var kept bool
		err := s.get(ctx, &kept, `
			SELECT EXISTS (SELECT 1 FROM blob_refs WHERE run_id = ? AND hash = ?)
				OR EXISTS (SELECT 1 FROM inbox WHERE blob = ?)`, ref.RunID, name, name)
		if err != nil {
			return nil, "", err
		} else if kept {
			return nil, "", values.ErrDamaged
		}
	}
	return nil, "", unknownRun()
}

// readPieces joins the pieces that are stored under a name. size is how many bytes to expect, or 0.
func (s *Store) readPieces(ctx context.Context, name string, size int) (data []byte, err error) {
	var unreadable error
	err = s.read(ctx, func(ctx context.Context) error {
		rows, err := s.reader.QueryContext(ctx,
			s.dialect.bind(`SELECT data FROM blob_pieces WHERE hash = ? ORDER BY number`), name)
		if err != nil {
			return err
		}
		defer rows.Close()
		for data = data[:0]; unreadable == nil && rows.Next(); {
			var piece sql.RawBytes
			if err := rows.Scan(&piece); err != nil {
				return err
			}
			if data == nil {
				data = make([]byte, 0, size)
			}
			data, unreadable = s.door().AppendPiece(name, data, piece)
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	return data, unreadable
}
