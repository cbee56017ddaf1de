package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/values"
)

// renameBlobs copies each blob that is under an old name to its name under the first key, moves the references there,
// and deletes it. No node adds a reference to an old name, so one pass finds them all.
func (r *reencryption) renameBlobs(ctx context.Context) error {
	current := r.door().NamePrefix() + "%"
	for after := ""; ; {
		var names []string
		err := r.reader.SelectContext(ctx, &names, r.dialect.bind(`
			SELECT DISTINCT hash FROM blob_pieces WHERE hash > ? AND hash NOT LIKE ? ORDER BY hash LIMIT ?`),
			after, current, rewrittenRows)
		if err != nil {
			return err
		} else if len(names) == 0 {
			break
		}
		for _, after = range names {
			if err := r.renameBlob(ctx, after); err != nil {
				return err
			}
		}
	}
	return r.commit(ctx, func(t *tx) error {
		t.queue(`
			DELETE FROM loose_blobs
			WHERE hash NOT LIKE ? AND NOT EXISTS (SELECT 1 FROM blob_pieces WHERE hash = loose_blobs.hash)`, current)
		return nil
	})
}

func (r *reencryption) renameBlob(ctx context.Context, old string) error {
	data, err := r.readPieces(ctx, old, 0)
	if err != nil && !errors.Is(err, values.ErrDamaged) {
		return err
	}
	names := r.door().Names(values.Hash(data))
	if err != nil || !slices.Contains(names, old) {
		return r.dropUnreadable(ctx, old)
	}
	name, count := names[0], values.Pieces(len(data))
	r.Values++
	for number := 0; number < count; {
		var pieces []any
		for end := min(number+stagedTogether, count); number < end; number++ {
			pieces = append(pieces, name, number, r.door().SealPiece(name, data, number))
		}
		err := r.commit(ctx, func(t *tx) error {
			t.dialect.lock(t, []string{old, name})
			t.putPieces(pieces)
			t.queue(insertLoose, name, time.Now().Add(stagingTime).UnixMicro())
			if number < count {
				return nil
			}
			return t.moveBlob(old, name, count)
		})
		if errors.Is(err, ErrStale) {
			number = 0 // The sweep has taken the first pieces, for another reference that was deleted.
		} else if err != nil {
			return err
		}
	}
	return nil
}

// moveBlob has all that refers to a blob's old name refer to its new one. It returns ErrStale if that lacks a piece.
func (t *tx) moveBlob(old, name string, pieces int) error {
	var found int
	if err := t.get(&found, `SELECT count(*) FROM blob_pieces WHERE hash = ?`, name); err != nil {
		return err
	} else if found != pieces {
		return ErrStale
	}
	// Unlike a copy, an update cannot outlive a run that is being deleted.
	t.queue(`
		UPDATE blob_refs SET hash = ?
		WHERE hash = ? AND NOT EXISTS (SELECT 1 FROM blob_refs r WHERE r.run_id = blob_refs.run_id AND r.hash = ?)`,
		name, old, name)
	t.queue(`DELETE FROM blob_refs WHERE hash = ?`, old)
	t.queue(`UPDATE inbox SET blob = ? WHERE blob = ?`, name, old)
	t.queue(`DELETE FROM blob_pieces WHERE hash = ?`, old)
	return nil
}

// dropUnreadable deletes the pieces of a blob whose staging was cut short. One that is referred to is damaged.
func (r *reencryption) dropUnreadable(ctx context.Context, name string) error {
	return r.commit(ctx, func(t *tx) error {
		var kept bool
		t.dialect.lock(t, []string{name})
		err := t.get(&kept, `
			SELECT EXISTS (SELECT 1 FROM blob_refs WHERE hash = ?) OR EXISTS (SELECT 1 FROM inbox WHERE blob = ?)`, name, name)
		if kept {
			r.noteDamaged("the large value " + name)
		} else {
			t.queue(`DELETE FROM blob_pieces WHERE hash = ?`, name)
		}
		return err
	})
}
