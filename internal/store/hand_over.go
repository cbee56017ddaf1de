package store

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/values"
)

// Unread messages and a chain's signals pass from run to run. A ciphertext opens only for the run that it was sealed
// for, so under a key each is read and moved by itself: one statement for all could move a row that came in between.

// movedAtOnce is how many messages are held in memory while they are sealed anew.
const movedAtOnce = 1024

// resealed gives the argument that stores a value at another place. One that is damaged stays so, and must not keep the
// step from being stored.
func (b *batch) resealed(c *sealedColumn, from, to values.Place, stored []byte) any {
	sealed, err := c.reseal(b.door, from, to, stored)
	if errors.Is(err, values.ErrDamaged) {
		return c.argument(stored)
	}
	b.err = cmp.Or(b.err, err)
	return c.argument(sealed)
}

// addressMessage gives a new message's argument for inboxOf, and its data as sealed for that inbox.
func (b *batch) addressMessage(row *inboxRow) (inbox string, data any) {
	if b.door.Writing == nil {
		return row.runID, row.data
	}
	if inbox = row.inbox; inbox == "" {
		inbox = b.inboxName(row.runID)
	}
	if to := messagePlace(inbox, row.eventType, row.key, row.now.UnixMicro()); to != row.place {
		return inbox, b.resealed(inboxData, row.place, to, row.data)
	}
	return inbox, row.data
}

// moveMessages rewrites those of one run's unread messages that meet a condition as another's.
func (b *batch) moveMessages(fromRunID, toRunID, condition string, args ...any) {
	where, args := ` WHERE run_id = `+inboxOf+` AND `+condition, slices.Concat([]any{fromRunID, fromRunID}, args)
	if len(b.door.Keys) == 0 {
		b.queue(`UPDATE inbox SET run_id = `+inboxOf+where, slices.Concat([]any{toRunID, toRunID}, args)...)
		return
	}
	for after := (storedMessage{}); ; {
		var rows []storedMessage
		err := b.selectAll(&rows, `SELECT `+messageColumns+` FROM inbox`+where+`
			AND (event_type, key, position) > (?, ?, ?) ORDER BY event_type, key, position LIMIT ?`,
			append(args, after.Type, after.Key, after.Position, movedAtOnce)...)
		if err != nil || len(rows) == 0 {
			return
		}
		inbox := b.inboxName(toRunID)
		for _, m := range rows {
			from, to := messagePlace(m.Inbox, m.Type, m.Key, m.ReceivedAt), messagePlace(inbox, m.Type, m.Key, m.ReceivedAt)
			b.queue(`UPDATE inbox SET run_id = ?, data = ? WHERE position = ?`,
				inbox, b.resealed(inboxData, from, to, m.Data), m.Position)
		}
		after = rows[len(rows)-1]
	}
}

// moveSignals gives a run's signals that follow its chain to its successor, and makes them due.
func (b *batch) moveSignals(runID, successorID string, now time.Time) {
	// "||" keeps the planner from choosing the index by state.
	const where = ` WHERE run_id = ? AND item LIKE '!%` + followsChain + `' AND state || '' = 'input'`
	if len(b.door.Keys) == 0 {
		b.queue(`UPDATE work SET run_id = ?, due_at = ?`+where, successorID, now.UnixMicro(), runID)
		return
	}
	var rows []struct {
		Item string `db:"item"`
		Data []byte `db:"data"`
	}
	_ = b.selectAll(&rows, `SELECT item, data FROM work`+where, runID) // A failure sticks.
	for _, row := range rows {
		data := b.resealed(workData, workPlace(runID, row.Item), workPlace(successorID, row.Item), row.Data)
		b.queue(`UPDATE work SET run_id = ?, due_at = ?, data = ? WHERE run_id = ? AND item = ?`,
			successorID, now.UnixMicro(), data, runID, row.Item)
	}
}
