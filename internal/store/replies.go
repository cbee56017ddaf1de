package store

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// A message's ticket goes wherever its row of inbox does. The step that gives the message to a handler moves the ticket
// to replies, and the reply itself is in the journal. So a message that a plain wait takes leaves no row. A retry may
// handle the message again, but has no ticket: the first answer stands.

// What replies.seq holds until, or in place of, the seq of an EventHandled.
const (
	seqHandling = 0
	seqDropped  = -1
	seqDeleted  = -2
)

// holderOf is the run whose inbox has the row i.
const holderOf = `coalesce((SELECT run_id FROM runs WHERE inbox_id = i.run_id), i.run_id)`

const insertReply = `INSERT INTO replies (ticket, run_id, item, seq) `

// forgetReplies is for a start whose run id, and so its ticket, may be that of a deleted run with successors.
func (b *batch) forgetReplies(r *newRunRows) {
	for _, row := range r.inbox {
		if row.ticket != "" && r.Fingerprint != "" {
			b.queue(`DELETE FROM replies WHERE ticket = ?`, row.ticket)
		}
	}
}

// beginReply comes before the deletion of a message that a handler takes.
func (b *batch) beginReply(runID string, w *journal.WaitChange) {
	b.queue(insertReply+`SELECT ticket, ?, ?, ? FROM inbox WHERE position = ? AND ticket IS NOT NULL
		ON CONFLICT DO NOTHING`, runID, w.Item, seqHandling, w.Consumed)
}

func (b *batch) endReplies(step *Step) {
	for i := range step.Events {
		if handled, ok := step.Events[i].Body.(journal.EventHandled); ok {
			b.queue(`UPDATE replies SET seq = ? WHERE run_id = ? AND item = ? AND seq = ?`,
				step.Events[i].Seq, step.RunID, handled.Identity, seqHandling)
		}
	}
}

// dropMessage deletes a message that no run has taken, and leaves word for its sender.
func (t *tx) dropMessage(position int64) {
	t.queue(insertReply+`SELECT ticket, `+holderOf+`, '', ? FROM inbox i WHERE position = ? AND ticket IS NOT NULL
		ON CONFLICT DO NOTHING`, seqDropped, position)
	t.deleteMessages(`position = ?`, position)
}

// passRepliesOn comes before the deletion of runs. The keys of their messages live on in their retries and chains, so
// those take over word that the replies are gone.
func (t *tx) passRepliesOn(runIDs []any) {
	t.queue(`
		UPDATE replies SET seq = ?, item = '', run_id = coalesce((
			SELECT coalesce((SELECT run_id FROM runs WHERE run_id = r.retried_as), r.chain)
			FROM runs r WHERE r.run_id = replies.run_id), run_id)
		WHERE run_id `+inList, append([]any{seqDeleted}, runIDs...)...)
}

// MessageStage is how far a message has got.
type MessageStage int

// The stages of a message.
const (
	StageTaken    MessageStage = iota // by a plain wait, which gives no reply
	StageUnread                       // it is in the inbox
	StageHandling                     // its handler has begun
	StageHandled
	StageDropped // it expired unread, or was dropped
	StageDeleted // the run that had its reply has been deleted
)

// Fate is what has become of a message.
type Fate struct {
	Stage MessageStage
	// RunID is the run that has it or had it, and Status that run's at the same instant. Both are "" once it is taken.
	RunID  string
	Status journal.Status
	// Handled is its EventHandled, if it has one.
	Handled *journal.Event
}

// Fate looks up a ticket.
func (s *Store) Fate(ctx context.Context, ticket string, now time.Time) (fate Fate, err error) {
	var rows []struct {
		RunID  string         `db:"run_id"`
		Status journal.Status `db:"status"`
		Seq    int64          `db:"seq"`
		Unread int            `db:"unread"`
	}
	// It is one statement, so that a message which moves meanwhile is seen in exactly one place.
	err = s.selectAll(ctx, &rows, `
		SELECT m.run_id, m.seq, m.unread, coalesce((SELECT status FROM runs WHERE run_id = m.run_id), '') AS status FROM (
			SELECT run_id, seq, 0 AS unread FROM replies WHERE ticket = ?
			UNION ALL
			SELECT `+holderOf+`, CASE WHEN `+pastTaking+` THEN -1 ELSE 0 END, 1 FROM inbox i WHERE ticket = ?
		) m`, ticket, now.UnixMicro(), ticket)
	if err != nil || len(rows) == 0 {
		return fate, err
	}
	row := rows[0]
	switch fate.RunID, fate.Status = row.RunID, row.Status; {
	case row.Seq == seqDropped:
		fate.Stage = StageDropped
	case row.Seq == seqDeleted:
		fate.Stage = StageDeleted
	case row.Unread != 0:
		fate.Stage = StageUnread
	case row.Seq == seqHandling:
		fate.Stage = StageHandling
	default:
		fate.Stage = StageHandled
		fate.Handled, err = s.event(ctx, row.RunID, row.Seq)
	}
	return fate, err
}
