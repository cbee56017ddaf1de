package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// anyRun stands in the inbox for the run of a message that whichever run waits first may take.
const anyRun = ""

// inboxOf is what the messages of a run, or of anyRun, have in inbox.run_id. Its arguments are the run's id, and the
// name to give if the run has no inbox_id, which is mostly that id again.
const inboxOf = `coalesce((SELECT inbox_id FROM runs WHERE run_id = ?), ?)`

// handOverInbox gives a run's unread messages to its successor. They are rewritten only at a chain's first link, to a
// name that no run can have and that each link then passes on.
func (b *batch) handOverInbox(runID, successorID string) {
	b.queue(`UPDATE runs SET inbox_id = `+inboxOf+` WHERE run_id = ?`, runID, "#"+rand.Text(), successorID)
	b.queue(`UPDATE runs SET inbox_id = NULL WHERE run_id = ? AND inbox_id IS NOT NULL`, runID)
	b.moveMessages(runID, successorID, "TRUE")
}

// inboxName reads what inboxOf gives for a run.
func (b *batch) inboxName(runID string) (name string) {
	if runID != anyRun {
		_ = b.get(&name, `SELECT `+inboxOf, runID, runID) // A failure sticks.
	}
	return name
}

// inboxQueue is the messages of one type and key for one run, or for anyRun.
type inboxQueue struct {
	runID, eventType, key string
	now                   time.Time
}

// Delivery is a message to send.
type Delivery struct {
	// RunID is "" for a message that goes to whichever run waits for it first.
	RunID string
	// Message.ReceivedAt is also when its waiter becomes due.
	Message journal.Message
	// IdempotencyKey, if any, makes a repeat with the same Fingerprint do nothing.
	IdempotencyKey string
	Fingerprint    string
	// ForWait, if any, is the identity of the only wait that the message is meant for.
	ForWait string
}

// inboxRow is a message that is ready to be stored.
type inboxRow struct {
	inboxQueue
	// inbox is what inboxOf gives for its run, if that has been read. data is sealed for place.
	inbox  string
	place  values.Place
	data   []byte
	blob   any // the name of its payload's blob, or nil
	ttl    *float64
	ticket string
	// expiresAt is set for a message that names its wait, which has no ttl.
	expiresAt time.Time
	// These are set if it came with a start that joined its run: the id that the start's own run would have had, and
	// its joinedStart.
	startID string
	start   []byte
}

// messageData is what the column inbox.data holds.
type messageData struct {
	journal.Value
	Echoes []string `cbor:"3,keyasint,omitempty"`
}

const messageColumns = `position, run_id AS inbox, event_type, key, received_at, data`

// storedMessage is a row of inbox as it is read.
type storedMessage struct {
	Position   int64  `db:"position"`
	Inbox      string `db:"inbox"`
	Type       string `db:"event_type"`
	Key        string `db:"key"`
	ReceivedAt int64  `db:"received_at"`
	Data       []byte `db:"data"`
}

func (s *Store) openMessage(row *storedMessage) (*journal.Message, error) {
	var data messageData
	err := s.openColumn(messagePlace(row.Inbox, row.Type, row.Key, row.ReceivedAt), row.Data, &data,
		"an unread event of the type "+row.Type,
		`SELECT data FROM inbox WHERE position = ?`, row.Position)
	return &journal.Message{
		Position: row.Position, Type: row.Type, Key: row.Key, ReceivedAt: fromMicros(row.ReceivedAt),
		Payload: data.Value, Echoes: data.Echoes,
	}, err
}

func messagePlace(inbox, eventType, key string, receivedAt int64) values.Place {
	return inboxData.numbered(inbox+" "+eventType+" "+key, receivedAt)
}

func encodeMessage(door values.Door, runID string, m *journal.Message, blobs *blobSet) (row inboxRow, err error) {
	row.inboxQueue, row.ttl, row.ticket = inboxQueue{runID, m.Type, m.Key, m.ReceivedAt}, m.TTL, m.Ticket
	payload := blobs.add("", m.Payload)
	if values.IsBlob(payload) {
		row.blob = door.Name(payload.Ref.Hash)
	}
	row.place = messagePlace(runID, m.Type, m.Key, m.ReceivedAt.UnixMicro())
	row.data, err = door.SealRecord(row.place, messageData{payload, m.Echoes})
	return row, err
}

const insertInbox = `
	INSERT INTO inbox (run_id, event_type, key, received_at, data, blob, start_id, start, ticket, expires_at)`

func (b *batch) insertMessage(row *inboxRow) {
	inbox, data := b.addressMessage(row)
	columns := []any{
		inbox, inbox, row.eventType, row.key, row.now.UnixMicro(), data, row.blob, orNull(row.startID),
		bytesOrNull(row.start), orNull(row.ticket),
	}
	expiresAt := row.expiresAt
	if row.ttl != nil {
		expiresAt = row.now.Add(flow.Seconds(*row.ttl))
	}
	if expiresAt.Equal(row.now) && row.ttl != nil {
		b.insertIfAwaited(row, columns)
	} else {
		b.queue(insertInbox+` VALUES (`+inboxOf+`, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, append(columns, micros(expiresAt))...)
	}
	b.touched = append(b.touched, row.inboxQueue)
}

// deleteMessages deletes those that meet a condition. It is evaluated twice, so the transaction's locks must keep other
// messages from coming to meet it.
func (t *tx) deleteMessages(condition string, args ...any) {
	// "||" keeps the planner from choosing the index of all blobs.
	t.queue(markLoose+`blob FROM inbox WHERE blob || '' IS NOT NULL AND `+condition, args...)
	t.queue(`DELETE FROM inbox WHERE `+condition, args...)
}

// Send puts a message in the inbox and wakes its oldest waiter. It returns the run that it is for, which is the last
// successor or retry of the addressed one, and whether it repeats one accepted before. A repeat gets that one's
// ticket, in d.
func (s *Store) Send(d *Delivery) (runID string, repeated bool, err error) {
	defer s.keepKey()()
	var blobs blobSet
	row, err := encodeMessage(s.door(), d.RunID, &d.Message, &blobs)
	if err != nil {
		return "", false, err
	}
	locks := []string{queueLock(d.Message.Type, d.Message.Key)}
	err = s.writeWithBlobs(&pending{locks: locks, apply: func(b *batch) error {
		to, err := b.addressee(d.RunID)
		if err != nil {
			return err
		}
		runID, d.Message.Ticket = to.RunID, row.ticket
		if repeated, err = b.checkReceipt(to.Scope, d); repeated || err != nil {
			return err
		}
		if err := to.checkLive(); err != nil {
			return err
		}
		if d.ForWait != "" {
			if err := b.reserveForWait(d, to.RunID, &row); err != nil {
				return err
			}
		}
		if d.IdempotencyKey != "" {
			sealed := b.door.SealText(receiptFingerprint.numbered(d.IdempotencyKey, row.now.UnixMicro()), d.Fingerprint)
			b.queue(`INSERT INTO receipts (scope, key, fingerprint, received_at, ticket) VALUES (?, ?, ?, ?, ?)`,
				to.Scope, d.IdempotencyKey, sealed, row.now.UnixMicro(), orNull(row.ticket))
		}
		row.runID, row.inbox = to.RunID, to.Inbox
		b.insertMessage(&row)
		return nil
	}}, &blobs)
	return runID, repeated, err
}

// queueLock names the lock that keeps a send and a wait from missing each other.
func queueLock(eventType, key string) string { return eventType + " " + key }

type addressee struct {
	RunID  string         `db:"run_id"`
	Status journal.Status `db:"status"`
	Scope  string         `db:"scope"` // of idempotency keys, which runs that continue one another share
	Inbox  string         `db:"inbox"`
	// RetriedAs is set only if that retry exists.
	RetriedAs string `db:"retried_as"`
}

func (to *addressee) checkLive() error {
	if !to.Status.Terminal() {
		return nil
	}
	return journal.Refuse(journal.Conflict, journal.RunEndedError,
		"run %s is already %s and takes no more events; start or fork a run and send the event to that", to.RunID, to.Status)
}

// addressee finds the run that a message is for, and keeps it from ending until the transaction has.
func (b *batch) addressee(runID string) (to addressee, err error) {
	if runID == anyRun {
		return addressee{Status: journal.Running}, nil
	}
	if journal.CheckRunID(runID) != nil {
		return to, unknownRun()
	}
	for locked := runID; ; locked = to.RunID {
		b.queue(`UPDATE runs SET version = version WHERE run_id = ?`, locked)
		err := b.get(&to, `
			SELECT r.run_id, r.status, coalesce(r.chain, r.run_id) AS scope, coalesce(r.inbox_id, r.run_id) AS inbox,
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
	var first struct {
		Fingerprint string `db:"fingerprint"`
		ReceivedAt  int64  `db:"received_at"`
		Ticket      string `db:"ticket"`
	}
	err = b.get(&first, `
		SELECT fingerprint, received_at, coalesce(ticket, '') AS ticket FROM receipts WHERE scope = ? AND key = ?`,
		scope, d.IdempotencyKey)
	if err == nil {
		at := receiptFingerprint.numbered(d.IdempotencyKey, first.ReceivedAt)
		first.Fingerprint, err = b.store.openText(at, first.Fingerprint, "the record of an event's Idempotency-Key")
	}
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return false, nil
	case err == nil && first.Fingerprint != d.Fingerprint:
		return false, journal.Refuse(journal.Invalid, journal.KeyReusedError,
			"this Idempotency-Key was already used for a different event; give each event its own key")
	}
	d.Message.Ticket = first.Ticket
	return err == nil, err
}

// oldestMessage finds the position of the oldest message that a run's wait may take and that is not in taken, or 0.
func oldestMessage(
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
					AND (expires_at IS NULL OR expires_at > coalesce(
						(SELECT min(since) FROM waits WHERE run_id = ? AND event_type = ? AND key = ? AND item = ?), 0))
				ORDER BY position LIMIT ?`,
				addressed, addressed, eventType, w.Key, deadline, runID, eventType, w.Key, w.Item, len(taken)+1)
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

// NextMessage returns the oldest message that a run's wait may take, passing over those in taken, or nil.
func (s *Store) NextMessage(
	ctx context.Context, runID string, w *journal.Wait, taken map[int64]bool,
) (*journal.Message, error) {
	for {
		position, err := oldestMessage(func(dest any, query string, args ...any) error {
			return s.selectAll(ctx, dest, query, args...)
		}, runID, w, taken)
		if err != nil || position == 0 {
			return nil, err
		}
		var row storedMessage
		err = s.get(ctx, &row, `SELECT `+messageColumns+` FROM inbox WHERE position = ?`, position)
		if errors.Is(err, sql.ErrNoRows) {
			continue // Another run has just taken it.
		} else if err != nil {
			return nil, err
		}
		return s.openMessage(&row)
	}
}

// inboxAllows checks that the messages that a step consumes are still there, and that none beat one of its timeouts.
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
			if position, err := oldestMessage(b.selectAll, step.RunID, &w.Wait, own); err != nil || position != 0 {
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
			if w.Handler {
				b.beginReply(step.RunID, &w)
			}
			b.deleteMessages(`position = ?`, w.Consumed)
		}
		for _, eventType := range w.Types {
			switch {
			case w.Closed, w.Parked:
				b.queue(`DELETE FROM waits WHERE run_id = ? AND event_type = ? AND key = ? AND item = ?`,
					step.RunID, eventType, w.Key, w.Item)
			case w.Opened:
				b.queue(`INSERT INTO waits (run_id, item, event_type, key, since) VALUES (?, ?, ?, ?, ?)`,
					step.RunID, w.Item, eventType, w.Key, step.Now.UnixMicro())
			case w.Unparked:
				b.queue(`
					INSERT INTO waits (run_id, item, event_type, key, since) SELECT ?, ?, ?, ?, ?
					WHERE NOT EXISTS (SELECT 1 FROM waits WHERE run_id = ? AND item = ? AND event_type = ? AND key = ?)`,
					step.RunID, w.Item, eventType, w.Key, step.Now.UnixMicro(), step.RunID, w.Item, eventType, w.Key)
			}
			// Only the oldest waiter is ever woken, so after any change to a wait the next one may need waking.
			b.touched = append(b.touched,
				inboxQueue{step.RunID, eventType, w.Key, step.Now}, inboxQueue{anyRun, eventType, w.Key, step.Now})
		}
	}
}

// wakeWaiters makes the oldest waiter due in each touched queue that holds a message.
func (b *batch) wakeWaiters() {
	const (
		wake = `
			UPDATE work SET due_at = ?
			WHERE (due_at IS NULL OR due_at > ?) AND (run_id, item) = (
				SELECT run_id, item FROM (SELECT run_id, item, since FROM waits WHERE event_type = ? AND key = ?`
		ifAnyIsThere = ` ORDER BY position LIMIT 1) oldest
				WHERE EXISTS (SELECT 1 FROM inbox WHERE run_id = ` + inboxOf + ` AND event_type = ? AND key = ?
					AND (expires_at IS NULL OR expires_at > oldest.since)))`
		// A paused run would keep the message, and every later one, from the runs behind it.
		wakeInAnyRun = wake + ` AND paused = 0` + ifAnyIsThere
		wakeInRun    = wake + ` AND run_id = ?` + ifAnyIsThere
	)
	for _, q := range slices.Compact(b.touched) {
		now := q.now.UnixMicro()
		query, args := wakeInAnyRun, []any{now, now, q.eventType, q.key}
		if q.runID != anyRun {
			query, args = wakeInRun, append(args, q.runID)
		}
		b.queue(query, append(args, q.runID, q.runID, q.eventType, q.key)...)
	}
}
