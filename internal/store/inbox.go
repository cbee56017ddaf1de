package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"maps"
	"math"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// anyRun stands in the inbox for the run of an event that whichever run waits first may take.
const anyRun = ""

// inboxOf is what the events of a run, or of anyRun, have in inbox.run_id. Its arguments are the run's id, and the
// name to give if the run has no inbox_id, which is mostly that id again.
const inboxOf = `coalesce((SELECT inbox_id FROM runs WHERE run_id = ?), ?)`

// handOverInbox gives a run's unread events to its successor. They are rewritten only at a chain's first link, to a
// name that no run can have and that each link then passes on.
func (b *batch) handOverInbox(runID, successorID string) {
	b.later(`UPDATE runs SET inbox_id = `+inboxOf+` WHERE run_id = ?`, runID, "#"+rand.Text(), successorID)
	b.later(`UPDATE runs SET inbox_id = NULL WHERE run_id = ? AND inbox_id IS NOT NULL`, runID)
	b.moveEvents(runID, successorID)
}

// moveEvents rewrites one run's unread events as another's.
func (b *batch) moveEvents(fromRunID, toRunID string) {
	b.later(`UPDATE inbox SET run_id = `+inboxOf+` WHERE run_id = `+inboxOf, toRunID, toRunID, fromRunID, fromRunID)
}

// queue is the events of one type and key for one run, or for anyRun.
type queue struct {
	runID, eventType, key string
	now                   time.Time
}

// Delivery is an event to send.
type Delivery struct {
	// RunID is "" for an event that goes to whichever run waits for it first.
	RunID string
	Event journal.Sent
	// IdempotencyKey, if any, makes a repeat with the same Fingerprint do nothing.
	IdempotencyKey string
	Fingerprint    string
	Now            time.Time
}

// Send puts an event in the inbox and wakes its oldest waiter. It returns the run that it is for, which is the last
// successor or retry of the addressed one, and whether it repeats one accepted before.
func (s *Store) Send(d *Delivery) (runID string, repeated bool, err error) {
	err = s.share(&pending{locks: []string{queueLock(d.Event.Type, d.Event.Key)}, apply: func(b *batch) error {
		to, err := b.addressee(d.RunID)
		if err != nil {
			return err
		}
		runID = to.RunID
		if repeated, err = b.checkReceipt(to.Scope, d); repeated || err != nil {
			return err
		}
		if to.Status.Terminal() {
			return journal.Refuse(journal.Conflict, "RunEndedError",
				"run %s is already %s and takes no more events; start or fork a run and send the event to that",
				to.RunID, to.Status)
		}
		b.accept(to, d)
		return nil
	}})
	return runID, repeated, err
}

// queueLock names the lock that keeps a send and a wait from missing each other.
func queueLock(eventType, key string) string { return eventType + " " + key }

type addressee struct {
	RunID  string         `db:"run_id"`
	Status journal.Status `db:"status"`
	Scope  string         `db:"scope"` // of idempotency keys, which runs that continue one another share
	// RetriedAs is set only if that retry exists.
	RetriedAs string `db:"retried_as"`
}

// addressee finds the run that an event is for, and keeps it from ending until the transaction has.
func (b *batch) addressee(runID string) (to addressee, err error) {
	if runID == anyRun {
		return addressee{Status: journal.Running}, nil
	}
	if journal.CheckRunID(runID) != nil {
		return to, unknownRun()
	}
	for locked := runID; ; locked = to.RunID {
		b.later(`UPDATE runs SET version = version WHERE run_id = ?`, locked)
		err := b.get(&to, `
			SELECT r.run_id, r.status, coalesce(r.chain, r.run_id) AS scope,
				coalesce((SELECT run_id FROM runs WHERE run_id = r.retried_as), '') AS retried_as
			FROM runs first JOIN runs r
				ON r.position = coalesce((SELECT max(position) FROM runs WHERE chain = first.chain), first.position)
			WHERE first.run_id = ?`, runID)
		if errors.Is(err, sql.ErrNoRows) {
			return to, unknownRun()
		}
		if err != nil || to.RunID == locked && to.RetriedAs == "" {
			return to, err
		}
		if to.RetriedAs != "" {
			runID, to.RunID = to.RetriedAs, to.RetriedAs
		}
	}
}

func (b *batch) checkReceipt(scope string, d *Delivery) (repeated bool, err error) {
	if d.IdempotencyKey == "" {
		return false, nil
	}
	var fingerprint string
	err = b.get(&fingerprint, `SELECT fingerprint FROM receipts WHERE scope = ? AND key = ?`, scope, d.IdempotencyKey)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return false, nil
	case err == nil && fingerprint != d.Fingerprint:
		return false, journal.Refuse(journal.Invalid, journal.KeyReusedError,
			"this Idempotency-Key was already used for a different event; give each event its own key")
	}
	return err == nil, err
}

func (b *batch) accept(to addressee, d *Delivery) {
	if d.IdempotencyKey != "" {
		b.later(`INSERT INTO receipts (scope, key, fingerprint, received_at) VALUES (?, ?, ?, ?)`,
			to.Scope, d.IdempotencyKey, d.Fingerprint, d.Now.UnixMicro())
	}
	b.later(`
		INSERT INTO inbox (run_id, event_type, key, received_at, payload, checksum) VALUES (`+inboxOf+`, ?, ?, ?, ?, ?)`,
		to.RunID, to.RunID, d.Event.Type, d.Event.Key, d.Now.UnixMicro(), []byte(d.Event.Payload), checksum(d.Event.Payload))
	b.touched = append(b.touched, queue{to.RunID, d.Event.Type, d.Event.Key, d.Now})
}

// oldestEvent finds the position of the oldest event that a run's wait may take and that is not in taken, or 0.
func oldestEvent(
	selectAll func(dest any, query string, args ...any) error, runID string, w *journal.Wait, taken map[int64]bool,
) (int64, error) {
	deadline, oldest := int64(math.MaxInt64), int64(0)
	if !w.Deadline.IsZero() {
		deadline = w.Deadline.UnixMicro()
	}
	for _, eventType := range w.Types {
		for _, addressed := range [...]string{runID, anyRun} {
			var positions []int64
			err := selectAll(&positions, `
				SELECT position FROM inbox WHERE run_id = `+inboxOf+` AND event_type = ? AND key = ? AND received_at <= ?
				ORDER BY position LIMIT ?`, addressed, addressed, eventType, w.Key, deadline, len(taken)+1)
			if err != nil {
				return 0, err
			}
			for _, position := range positions {
				if !taken[position] && (oldest == 0 || position < oldest) {
					oldest = position
				}
			}
		}
	}
	return oldest, nil
}

// NextEvent returns the oldest event that a run's wait may take, passing over those in taken, or nil.
func (s *Store) NextEvent(
	ctx context.Context, runID string, w *journal.Wait, taken map[int64]bool,
) (*journal.Sent, error) {
	for {
		position, err := oldestEvent(func(dest any, query string, args ...any) error {
			return s.selectAll(ctx, dest, query, args...)
		}, runID, w, taken)
		if err != nil || position == 0 {
			return nil, err
		}
		var row struct {
			Type string `db:"event_type"`
			storedValue
		}
		err = s.get(ctx, &row, `SELECT event_type, payload AS value, checksum FROM inbox WHERE position = ?`, position)
		if err == nil {
			row.Data, err = s.verified(ctx, &row.storedValue, inboxValues, position)
		}
		if !errors.Is(err, sql.ErrNoRows) { // If another run has just taken it, look again.
			return &journal.Sent{Position: position, Type: row.Type, Key: w.Key, Payload: row.Data}, err
		}
	}
}

// inboxAllows checks that the events that a step consumes are still there, and that none beat one of its timeouts.
func (b *batch) inboxAllows(step *Step) bool {
	if len(step.Waits) == 0 {
		return true
	}
	own := map[int64]bool{}
	for _, w := range step.Waits {
		if w.Consumed == 0 {
			continue
		}
		var found int
		err := b.get(&found, `SELECT count(*) FROM inbox WHERE position = ?`, w.Consumed)
		if err != nil || found == 0 || b.taken[w.Consumed] {
			return false
		}
		own[w.Consumed] = true
	}
	for _, w := range step.Waits {
		if w.TimedOut {
			if position, err := oldestEvent(b.selectAll, step.RunID, &w.Wait, own); err != nil || position != 0 {
				return false
			}
		}
	}
	if b.taken == nil {
		b.taken = map[int64]bool{}
	}
	maps.Copy(b.taken, own)
	return true
}

func (b *batch) changeWaits(step *Step) {
	for _, w := range step.Waits {
		if w.Consumed != 0 {
			b.later(`DELETE FROM inbox WHERE position = ?`, w.Consumed)
		}
		for _, eventType := range w.Types {
			switch {
			case w.Closed, w.Parked:
				b.later(`DELETE FROM waits WHERE run_id = ? AND event_type = ? AND key = ? AND item = ?`,
					step.RunID, eventType, w.Key, w.Item)
			case w.Opened:
				b.later(`INSERT INTO waits (run_id, item, event_type, key) VALUES (?, ?, ?, ?)`,
					step.RunID, w.Item, eventType, w.Key)
			case w.Unparked:
				b.later(`
					INSERT INTO waits (run_id, item, event_type, key) SELECT ?, ?, ?, ?
					WHERE NOT EXISTS (SELECT 1 FROM waits WHERE run_id = ? AND item = ? AND event_type = ? AND key = ?)`,
					step.RunID, w.Item, eventType, w.Key, step.RunID, w.Item, eventType, w.Key)
			}
			// Only the oldest waiter is ever woken, so whatever befalls a waiter, the next may have its turn.
			b.touched = append(b.touched,
				queue{step.RunID, eventType, w.Key, step.Now}, queue{anyRun, eventType, w.Key, step.Now})
		}
	}
}

// wakeWaiters makes the oldest waiter due in each touched queue that holds an event.
func (b *batch) wakeWaiters() {
	const (
		wake = `
			UPDATE work SET due_at = ?
			WHERE EXISTS (SELECT 1 FROM inbox WHERE run_id = ` + inboxOf + ` AND event_type = ? AND key = ?)
				AND (due_at IS NULL OR due_at > ?)
				AND (run_id, item) = (SELECT run_id, item FROM waits WHERE event_type = ? AND key = ?`
		wakeInAnyRun = wake + ` ORDER BY position LIMIT 1)`
		wakeInRun    = wake + ` AND run_id = ? ORDER BY position LIMIT 1)`
	)
	for _, q := range b.touched {
		now := q.now.UnixMicro()
		query, args := wakeInAnyRun, []any{now, q.runID, q.runID, q.eventType, q.key, now, q.eventType, q.key}
		if q.runID != anyRun {
			query, args = wakeInRun, append(args, q.runID)
		}
		b.later(query, args...)
	}
}
