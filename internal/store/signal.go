package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/satay-go/satay/internal/journal"
)

// signalBytes is the size above which a callback's result travels as a blob. The scheduler reads many signals at once.
const signalBytes = 4 << 10

const insertSignal = `
	INSERT INTO work (run_id, item, state, task, due_at, data)
	SELECT run_id, ?, 'input', workflow, ?, ? FROM runs WHERE status IN ('running', 'waiting') AND `

// signalItem names a signal's row. Each has its own: one that shared a row with another could be dropped along with it,
// unread. The name grows with time, which keeps signals in order when the clock stands still.
func signalItem() string { return "!" + uuid.Must(uuid.NewV7()).String() }

// signal leaves an input for a run, unless that run has ended, and returns the name of its row.
func (b *batch) signal(s *journal.Signal, now time.Time) (item string) {
	query, item := insertSignal+`run_id = ?`, signalItem()
	if s.Cancel != nil && s.Cancel.FromParent {
		// A child that has just been continued, by a step that is not visible yet, passes the signal on.
		query, item = insertSignal+`position = (SELECT max(position) FROM runs WHERE chain = ?)`, item+followsChain
	}
	b.later(query, item, now.UnixMicro(), jsonColumn(s, false), s.To)
	return item
}

// Posted is a signal that has been stored.
type Posted struct {
	// Item is its row, which is there until the run has dealt with it. Its effects come after the event AfterSeq.
	Item     string
	AfterSeq int64
}

// ErrCallEnded refuses a callback for a call that is not outstanding.
var ErrCallEnded = journal.Refuse(journal.Conflict, "CallEndedError",
	"this call or attempt is over, and keeps the outcome that it has; stop sending for it")

// Signal durably leaves an input for a run. It does nothing if the run has ended.
func (s *Store) Signal(signal journal.Signal, now time.Time) (posted Posted, err error) {
	locks := []string{signal.To}
	var large *blob
	if c := signal.Callback; c != nil && len(c.Result) > signalBytes {
		large = newBlob(signal.To, c.Result)
		byHash := *c
		byHash.Result, byHash.Blob = nil, large.hash
		signal.Callback, locks = &byHash, append(locks, large.hash)
	}
	err = s.share(&pending{locks: locks, apply: func(b *batch) error {
		query, args := `SELECT last_seq FROM runs WHERE run_id = ?`, []any{signal.To}
		missing := unknownRun()
		if signal.Callback != nil {
			query += ` AND EXISTS (SELECT 1 FROM work WHERE run_id = runs.run_id AND item = ?)`
			args, missing = append(args, signal.Callback.Identity), ErrCallEnded
		}
		if err := b.get(&posted.AfterSeq, query, args...); errors.Is(err, sql.ErrNoRows) {
			return missing
		}
		if large != nil {
			b.putBlob(large)
		}
		if signal.Cancel != nil {
			b.endPutOff(signal.To)
		}
		posted.Item = b.signal(&signal, now)
		return nil
	}})
	return posted, err
}

// Blob returns a large value by its hash.
func (s *Store) Blob(ctx context.Context, hash string) ([]byte, error) {
	return s.value(ctx, blobValues, hash)
}

// Undelivered reports whether a run has yet to deal with the input of this name or, given "", with any.
func (s *Store) Undelivered(ctx context.Context, runID, item string) (found bool, err error) {
	first, last := item, item
	if item == "" {
		first, last = "!", "!~"
	}
	err = s.get(ctx, &found, `SELECT EXISTS (SELECT 1 FROM work WHERE run_id = ? AND item BETWEEN ? AND ?)`,
		runID, first, last)
	return found, err
}
