package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// signalBytes is the size above which a callback's result travels as a blob. The scheduler reads many signals at once.
const signalBytes = 4 << 10

const (
	insertAnySignal = `
		INSERT INTO work (run_id, item, state, task, due_at, data)
		SELECT run_id, ?, 'input', workflow, ?, ? FROM runs WHERE run_id = ?`
	insertSignal = insertAnySignal + ` AND finished_at IS NULL`
)

// signalItem names a signal's row. Each has its own: one that shared a row with another could be dropped along with it,
// unread. The name grows with time, which keeps signals in order when the clock stands still.
func signalItem() string { return "!" + uuid.Must(uuid.NewV7()).String() }

// storedSignal is the JSON in work.data. It has one member, and one that this release does not know leaves it empty.
type storedSignal struct {
	Child    *journal.ChildChanged `json:"child,omitempty"`
	Cancel   *journal.Cancel       `json:"cancel,omitempty"`
	Callback *journal.Callback     `json:"callback,omitempty"`
	Pause    *journal.SetPaused    `json:"pause,omitempty"`
	Upgrade  *journal.Upgrade      `json:"upgrade,omitempty"`
}

func encodeSignal(door values.Door, runID, item string, signal journal.Signal) any {
	var stored storedSignal
	switch s := signal.(type) {
	case journal.ChildChanged:
		stored.Child = &s
	case journal.Cancel:
		stored.Cancel = &s
	case journal.Callback:
		stored.Callback = &s
	case journal.SetPaused:
		stored.Pause = &s
	case journal.Upgrade:
		stored.Upgrade = &s
	}
	return sealedJSON(door, workPlace(runID, item), stored, false)
}

// readSignal is decodeSignal for a row that has just been read, and notes if that is damaged.
func (s *Store) readSignal(runID, item string, data []byte) journal.Signal {
	signal := decodeSignal(s.door(), runID, item, data)
	if _, unknown := signal.(journal.UnknownSignal); unknown && data != nil {
		_ = s.noteDamagedWork(workData.check(s.door(), workPlace(runID, item), data), runID, item)
	}
	return signal
}

// decodeSignal does not fail, because one run's row would then keep the scheduler from reading any other.
func decodeSignal(door values.Door, runID, item string, data []byte) journal.Signal {
	var stored storedSignal
	switch {
	case fromSealedJSON(door, workPlace(runID, item), data, &stored) != nil:
		return journal.UnknownSignal{}
	case stored.Child != nil:
		return *stored.Child
	case stored.Cancel != nil:
		return *stored.Cancel
	case stored.Callback != nil:
		return *stored.Callback
	case stored.Pause != nil:
		return *stored.Pause
	case stored.Upgrade != nil:
		return *stored.Upgrade
	case item == journal.AdvanceItem || item == journal.ResumeItem:
		return journal.Advance{}
	}
	return journal.UnknownSignal{}
}

// signal leaves an input for a run, unless that run has ended, and returns the name of its row.
func (b *batch) signal(to string, signal journal.Signal, now time.Time) (item string) {
	item = signalItem()
	b.queue(insertSignal, item, now.UnixMicro(), encodeSignal(b.door, to, item, signal), to)
	return item
}

// sendSignals leaves a step's inputs for other runs. A parent's cancel goes to the last run of its child's chain.
func (b *batch) sendSignals(step *Step) {
	var chains []string
	for _, s := range step.Signals {
		if isFromParent(s.Signal) {
			chains = append(chains, s.To)
		}
	}
	last := b.lastInChains(chains)
	for _, s := range step.Signals {
		if to := last[s.To]; !isFromParent(s.Signal) {
			b.signal(s.To, s.Signal, step.Now)
		} else if to != "" { // If it has been continued since it was read, it passes the signal on.
			item := signalItem() + followsChain
			b.queue(insertAnySignal, item, step.Now.UnixMicro(), encodeSignal(b.door, to, item, s.Signal), to)
		}
	}
}

func isFromParent(signal journal.Signal) bool {
	cancel, _ := signal.(journal.Cancel)
	return cancel.FromParent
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
func (s *Store) Signal(to string, signal journal.Signal, now time.Time) (posted Posted, err error) {
	defer s.keepKey()()
	var blobs blobSet
	query, args, missing := `SELECT last_seq FROM runs WHERE run_id = ?`, []any{to}, unknownRun()
	if c, ok := signal.(journal.Callback); ok {
		query += ` AND EXISTS (SELECT 1 FROM work WHERE run_id = runs.run_id AND item = ?)`
		if args, missing = append(args, c.Identity), ErrCallEnded; len(c.Result) > signalBytes {
			c.Result, c.Blob = nil, blobs.addBlob(to, journal.JSON(c.Result)).Hash
			signal = c
		}
	}
	err = s.writeWithBlobs(&pending{locks: []string{to}, apply: func(b *batch) error {
		if err := b.get(&posted.AfterSeq, query, args...); errors.Is(err, sql.ErrNoRows) {
			return missing
		}
		if _, cancels := signal.(journal.Cancel); cancels {
			b.endPutOff(to)
		}
		if c, _ := signal.(journal.Callback); c.Progress != nil {
			b.queue(`UPDATE work SET progress = ? WHERE run_id = ? AND item = ? AND state <> 'due'`,
				b.door.Seal(workProgress.at(to+" "+c.Identity), c.Progress), to, c.Identity)
		}
		posted.Item = b.signal(to, signal, now)
		return nil
	}}, &blobs)
	return posted, err
}

// Undelivered reports whether a run has yet to deal with the input of this name or, given "", with any. One that a
// paused run has shelved counts as dealt with.
func (s *Store) Undelivered(ctx context.Context, runID, item string) (found bool, err error) {
	first, last := item, item
	if item == "" {
		first, last = "!", "!~"
	}
	err = s.get(ctx, &found,
		`SELECT EXISTS (SELECT 1 FROM work WHERE run_id = ? AND item BETWEEN ? AND ? AND NOT `+isShelved+`)`,
		runID, first, last)
	return found, err
}

// CallProgress reads what the latest heartbeat of a call's open attempt carried, or nil.
func (s *Store) CallProgress(ctx context.Context, runID, identity string) ([]byte, error) {
	var sealed [][]byte
	err := s.selectAll(ctx, &sealed,
		`SELECT progress FROM work WHERE run_id = ? AND item = ? AND progress IS NOT NULL`, runID, identity)
	if err != nil || len(sealed) == 0 {
		return nil, err
	}
	return s.door().Open(workProgress.at(runID+" "+identity), sealed[0])
}
