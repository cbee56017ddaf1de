package store

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// A message with a ttl is for the waits that began before it expires. So one that came in time still reaches its
// waiter on a node that is behind, and no later wait takes it, whether or not it has been deleted yet.

// unexpired holds for a row of inbox that has not expired by the time in its argument.
const unexpired = `(expires_at IS NULL OR expires_at > ?)`

// pastTaking holds for a row i of inbox that has expired by the time in its argument, and that no wait can still take.
const pastTaking = `expires_at <= ? AND NOT EXISTS (
	SELECT 1 FROM waits w JOIN runs r ON r.run_id = w.run_id
	WHERE w.event_type = i.event_type AND w.key = i.key AND w.since < i.expires_at
		AND i.run_id IN ('', coalesce(r.inbox_id, r.run_id)))`

// insertIfAwaited stores a message whose ttl is 0, if a wait is left for it once those ahead of it have each gone to
// one. It expires at once, but not before that wait began by the clock of its own node. columns are as in insertInbox.
func (b *batch) insertIfAwaited(row *inboxRow, columns []any) {
	const (
		insert = insertInbox + `
			SELECT ` + inboxOf + `, ?, ?, ?, ?, ?, ?, ?, ?, CASE WHEN since < ? THEN ? ELSE since + 1 END
			FROM waits WHERE event_type = ? AND key = ?`
		firstFree = ` ORDER BY position LIMIT 1 OFFSET (
			SELECT count(*) FROM inbox WHERE run_id = ` + inboxOf + ` AND event_type = ? AND key = ? AND ` + unexpired + `)`
	)
	now := row.now.UnixMicro()
	query, args := insert+firstFree, append(columns, now, now, row.eventType, row.key)
	if row.runID != anyRun {
		query, args = insert+` AND run_id = ?`+firstFree, append(args, row.runID)
	}
	b.queue(query, append(args, row.runID, row.runID, row.eventType, row.key, now)...)
	if row.ticket != "" {
		b.queue(insertReply+`SELECT ?, ?, '', ? WHERE NOT EXISTS (SELECT 1 FROM inbox WHERE ticket = ?)`,
			row.ticket, row.runID, seqDropped, row.ticket)
	}
	if row.blob != nil {
		b.queue(insertLoose, row.blob, 0)
	}
}

// DropExpired deletes a batch of the messages that have expired and that no wait can still take, and counts them.
func (s *Store) DropExpired(ctx context.Context, now time.Time) (dropped int, err error) {
	var positions []int64
	err = s.selectAll(ctx, &positions, `SELECT position FROM inbox i WHERE `+pastTaking+` ORDER BY expires_at LIMIT ?`,
		now.UnixMicro(), inboxBatch)
	if err != nil || len(positions) == 0 {
		return 0, err
	}
	return len(positions), s.write(ctx, func(t *tx) error {
		for _, position := range positions {
			t.dropMessage(position)
		}
		return nil
	})
}

// Unread is a message as a list shows it.
type Unread struct {
	journal.Message
	// RunID is "" if whichever run waits first may take it.
	RunID     string
	ExpiresAt time.Time
}

// ID is its public name.
func (u *Unread) ID() string { return strconv.FormatInt(u.Position, 10) }

// UnreadFilter chooses messages. What is nil does not count.
type UnreadFilter struct {
	RunID, Type, Key *string
}

// ListUnread returns a page of the messages that have not expired by now, oldest first, and the cursor of the next
// page, or "". It leaves large payloads in the store, and ends a page once they add up to pageBytes.
func (s *Store) ListUnread(
	ctx context.Context, f UnreadFilter, cursor string, limit int, now time.Time,
) (page []Unread, nextCursor string, err error) {
	var after int64
	if cursor != "" {
		if after, err = strconv.ParseInt(cursor, 10, 64); err != nil || after < 1 {
			return nil, "", journal.Refuse(journal.Invalid, journal.ValidationError,
				"cursor is not one that this list gave; pass next_cursor from the page before, or leave it out")
		}
	}
	query, args := `
		SELECT `+messageColumns+`, coalesce(expires_at, 0) AS expires_at, `+holderOf+` AS run_id
		FROM inbox i WHERE position > ? AND `+unexpired, []any{after, now.UnixMicro()}
	if f.RunID != nil {
		query, args = query+` AND i.run_id = `+inboxOf, append(args, *f.RunID, *f.RunID)
	}
	if f.Type != nil {
		query, args = query+` AND event_type = ?`, append(args, *f.Type)
	}
	if f.Key != nil {
		query, args = query+` AND key = ?`, append(args, *f.Key)
	}
	var rows []struct {
		storedMessage
		RunID     string `db:"run_id"`
		ExpiresAt int64  `db:"expires_at"`
	}
	if err := s.selectAll(ctx, &rows, query+` ORDER BY position LIMIT ?`, append(args, limit+1)...); err != nil {
		return nil, "", err
	}
	size := 0
	for i, row := range rows {
		if i == limit || size > pageBytes {
			return page, page[i-1].ID(), nil
		}
		message, err := s.openMessage(&row.storedMessage)
		if err != nil {
			return nil, "", err
		}
		page, size = append(page, Unread{Message: *message, RunID: row.RunID}), size+message.Payload.Size()
		if row.ExpiresAt != 0 {
			page[i].ExpiresAt = fromMicros(row.ExpiresAt)
		}
	}
	return page, "", nil
}

// DropMessage deletes an unread message. Once it has returned nil, no run gets that message.
func (s *Store) DropMessage(ctx context.Context, id string, now time.Time) error {
	gone := journal.Refuse(journal.NotFound, "UnknownEventError",
		"no unread event has this id; it may have been consumed or have expired, and GET /v1/events lists those there are")
	position, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return gone
	}
	var row storedMessage
	err = s.get(ctx, &row, `SELECT event_type, key FROM inbox WHERE position = ? AND `+unexpired,
		position, now.UnixMicro())
	if errors.Is(err, sql.ErrNoRows) {
		return gone
	} else if err != nil {
		return err
	}
	return s.enqueueWrite(&pending{locks: []string{queueLock(row.Type, row.Key)}, apply: func(b *batch) error {
		var there bool
		if err := b.get(&there, `SELECT EXISTS (SELECT 1 FROM inbox WHERE position = ?)`, position); err != nil {
			return err
		} else if !there {
			return gone
		}
		b.dropMessage(position)
		return nil
	}})
}
