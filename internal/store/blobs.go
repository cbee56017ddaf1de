package store

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// A blob is kept for as long as a row of blob_refs or of inbox names it. A write that brings more than one piece of
// blobs stages them first, a few pieces to a transaction, so that other runs' steps are committed in between. Its own
// transaction then checks that all the pieces are there, and adds only references. blob_sweep.go deletes what is left
// without any.

const (
	// queuedPieceBytes bounds the pieces that wait for the writer, and so how much they add to a small step's commit.
	queuedPieceBytes = 2 << 20
	// stagedTogether is how many pieces one write stages.
	stagedTogether = 4
	// stagingTime is how long a staged piece is left alone. A write that takes longer has to stage it again.
	stagingTime = 10 * time.Minute
)

// blobSet is the blobs that one write mentions. Its zero value is empty.
type blobSet struct {
	blobs  []*blob
	byHash map[string]*blob
	// lastOfSize finds a repeated value, such as a result that is also the next call's input, without hashing it again.
	lastOfSize map[int]*blob
	// pieces are the rows of putPieces that go in the write's own transaction.
	pieces []any
}

type blob struct {
	ref  *journal.Ref
	name string // under which it is stored; set when the write begins
	data []byte // nil if only the store has it
	// stored says that the store is believed to have all its pieces.
	stored bool
	runIDs []string
}

// add gives a value as a row holds it: a small one as it is, and a large one as a reference. The run is made to keep
// that blob; with runID "" the caller must put its hash in the inbox.
func (set *blobSet) add(runID string, v journal.Value) journal.Value {
	if !values.IsBlob(v) && len(v.Data) <= values.InlineBytes {
		return v
	}
	return journal.Value{Ref: set.addBlob(runID, v)}
}

func (set *blobSet) addBlob(runID string, v journal.Value) *journal.Ref {
	if set.byHash == nil {
		set.byHash, set.lastOfSize = map[string]*blob{}, map[int]*blob{}
	}
	ref := v.Ref
	if last := set.lastOfSize[len(v.Data)]; !values.IsBlob(v) && last != nil && bytes.Equal(last.data, v.Data) {
		ref = last.ref
	} else if !values.IsBlob(v) {
		ref = values.NewRef(v.Data)
	}
	b := set.byHash[ref.Hash]
	if b == nil {
		b = &blob{ref: ref, stored: values.IsBlob(v)}
		set.byHash[ref.Hash], set.blobs = b, append(set.blobs, b)
	}
	if v.Data != nil {
		b.data, set.lastOfSize[len(v.Data)] = v.Data, b
	}
	if runID != "" && (len(b.runIDs) == 0 || b.runIDs[len(b.runIDs)-1] != runID) {
		b.runIDs = append(b.runIDs, runID)
	}
	return ref
}

// errBlobGone refuses a write that refers to a blob of which a piece is missing.
var errBlobGone = errors.New("a blob is gone")

// writeWithBlobs is enqueueWrite for a write that may mention blobs.
func (s *Store) writeWithBlobs(p *pending, set *blobSet) error {
	if len(set.blobs) == 0 {
		return s.enqueueWrite(p)
	}
	p.blobs = set
	for _, b := range set.blobs {
		b.name = s.door().Name(b.ref.Hash)
		p.locks = append(p.locks, b.name)
	}
	for range maxTries {
		size, err := s.stage(set)
		if err == nil {
			err = s.enqueuePieces(p, size)
		}
		if !errors.Is(err, errBlobGone) {
			return err
		}
		for _, b := range set.blobs {
			if b.stored = b.data == nil; b.stored {
				if err := s.findBlob(b); journal.Refused(err, journal.Damaged) {
					return err
				}
			}
		}
	}
	return ErrStale // The run or message whose blob it shares has been deleted.
}

// findBlob looks for a blob that only the store has, and copies it to its name if it is under that of another key.
func (s *Store) findBlob(b *blob) error {
	data, name, err := s.namedBlob(context.Background(), b.ref)
	if err != nil || name == b.name {
		return err
	}
	return s.stageAll([]*blob{{name: b.name, data: data}})
}

// stage writes the blobs that the store lacks, unless they are small enough for the write's own transaction. It returns
// how many bytes it has left to that.
func (s *Store) stage(set *blobSet) (left int, err error) {
	set.pieces = nil
	missing := slices.DeleteFunc(slices.Clone(set.blobs), func(b *blob) bool { return b.stored })
	for _, b := range missing {
		left += len(b.data)
	}
	if left <= values.PieceBytes {
		for _, b := range missing {
			set.pieces = append(set.pieces, b.name, 0, s.door().SealPiece(b.name, b.data, 0))
		}
		return left, nil
	}
	return 0, s.stageAll(missing)
}

func (s *Store) stageAll(missing []*blob) error {
	var (
		pieces []any
		hashes []string
		size   int
	)
	for i, b := range missing {
		for number, count := 0, values.Pieces(len(b.data)); number < count; number++ {
			sealed := s.door().SealPiece(b.name, b.data, number)
			pieces, hashes, size = append(pieces, b.name, number, sealed), append(hashes, b.name), size+len(sealed)
			if size < (stagedTogether-1)*values.PieceBytes && (number < count-1 || i < len(missing)-1) {
				continue
			}
			if err := s.stagePieces(pieces, slices.Compact(hashes), size); err != nil {
				return err
			}
			pieces, hashes, size = nil, nil, 0
		}
		b.stored = true
	}
	return nil
}

func (s *Store) stagePieces(pieces []any, hashes []string, size int) error {
	defer s.checkpointAfter(size)
	checkAt := time.Now().Add(stagingTime).UnixMicro()
	return s.enqueuePieces(&pending{locks: hashes, apply: func(b *batch) error {
		b.putPieces(pieces)
		for _, hash := range hashes {
			b.queue(insertLoose, hash, checkAt)
		}
		return nil
	}}, size)
}

// enqueuePieces is enqueueWrite for a write that has pieces of that size.
func (s *Store) enqueuePieces(p *pending, size int) error {
	if size > 0 {
		_ = s.queuedPieces.Acquire(context.Background(), int64(size)) // Only a context that ends makes it fail.
		defer s.queuedPieces.Release(int64(size))
	}
	return s.enqueueWrite(p)
}

// putPieces stores pieces. It replaces a stored one that differs: that one is damaged, and the new run would share it.
func (t *tx) putPieces(pieces []any) {
	for row := range slices.Chunk(pieces, 3) {
		t.queue(`
			INSERT INTO blob_pieces (hash, number, data) VALUES (?, ?, ?)
			ON CONFLICT (hash, number) DO UPDATE SET data = excluded.data WHERE blob_pieces.data <> excluded.data`, row...)
	}
}

// blobsExist checks that the store has every piece of the blobs that the write does not bring itself.
func (b *batch) blobsExist(set *blobSet) bool {
	if set == nil {
		return true
	}
	stored := slices.DeleteFunc(slices.Clone(set.blobs), func(blob *blob) bool { return !blob.stored })
	for some := range slices.Chunk(stored, listLength) {
		hashes, want, found := make([]string, len(some)), 0, 0
		for i, blob := range some {
			hashes[i], want = blob.name, want+values.Pieces(blob.ref.Size)
		}
		err := b.get(&found, `SELECT count(*) FROM blob_pieces WHERE hash `+inList, listOf(hashes...)...)
		if err != nil || found != want {
			return false
		}
	}
	return true
}

// keepBlobs writes the pieces and the references of a write that has passed its guards. owners has, for each new run
// that was not stored, the run that has its input in its place, or "".
func (b *batch) keepBlobs(set *blobSet, owners map[string]string) {
	if set == nil {
		return
	}
	b.putPieces(set.pieces)
	for _, blob := range set.blobs {
		loose := len(blob.runIDs) == 0 // Its message may turn out to be a repeat, which is not stored.
		for _, runID := range blob.runIDs {
			if owner, moved := owners[runID]; moved {
				runID = owner
			}
			if runID == "" {
				loose = true
			} else {
				b.blobRefs = append(b.blobRefs, runID, blob.name)
			}
		}
		if loose {
			b.queue(insertLoose, blob.name, 0)
		}
	}
}

// writeBlobs stores blobs that came up only within the transaction, and so were not staged.
func (b *batch) writeBlobs(set *blobSet) {
	for _, blob := range set.blobs {
		blob.name = b.door.Name(blob.ref.Hash)
		b.dialect.lock(b.tx, []string{blob.name})
		for number := range values.Pieces(len(blob.data)) {
			set.pieces = append(set.pieces, blob.name, number, b.door.SealPiece(blob.name, blob.data, number))
		}
	}
	b.keepBlobs(set, nil)
}
