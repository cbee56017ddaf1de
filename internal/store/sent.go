package store

import (
	"errors"
	"maps"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// The messages that workflow code sends are stored with its step, which is what sends each exactly once.

// UndeliverableError refuses a step that sends to runs which take no messages. Nothing was stored.
type UndeliverableError struct {
	// Reasons has the error for each of those runs, by the id that the step gave.
	Reasons map[string]*journal.Error
}

func (*UndeliverableError) Error() string { return "a run that the step sends to takes no events" }

func (rows *stepRows) addMessage(door values.Door, m *journal.AddressedMessage) error {
	row, err := encodeMessage(door, m.To, &m.Message, &rows.blobs)
	rows.messages, rows.locks = append(rows.messages, row), append(rows.locks, queueLock(m.Type, m.Key))
	if m.To != anyRun {
		rows.locks = append(rows.locks, m.To) // Runs that send to each other would otherwise deadlock on their rows.
	}
	return err
}

// addressees is addressee for the runs that some messages name, by those names. It leaves out the unknown ones. One
// step may send to thousands, so only those that have been continued or retried cost statements of their own.
func (b *batch) addressees(messages []inboxRow) map[string]addressee {
	named, found := map[string]bool{}, map[string]addressee{}
	for _, row := range messages {
		if row.runID != anyRun {
			named[row.runID] = true
		}
	}
	for runIDs := range slices.Chunk(slices.Sorted(maps.Keys(named)), listLength) {
		var rows []struct {
			addressee
			Followed bool `db:"followed"`
		}
		b.queue(`UPDATE runs SET version = version WHERE run_id `+inList, listOf(runIDs...)...)
		_ = b.selectAll(&rows, `
			SELECT run_id, status, coalesce(inbox_id, run_id) AS inbox,
				continued_as IS NOT NULL OR retried_as IS NOT NULL AS followed
			FROM runs WHERE run_id `+inList, listOf(runIDs...)...) // A failure sticks to the transaction.
		for _, row := range rows {
			if !row.Followed {
				found[row.RunID] = row.addressee
			} else if to, err := b.addressee(row.RunID); err == nil {
				found[row.RunID] = to
			}
		}
	}
	return found
}

// messagesAllow checks that the runs which a step sends to exist and have not ended, and keeps them so.
func (b *batch) messagesAllow(p *pending) error {
	if len(p.rows.messages) == 0 {
		return nil
	}
	found, retried, reasons := b.addressees(p.rows.messages), p.step.Retried(), map[string]*journal.Error{}
	for _, r := range p.rows.newRuns {
		found[r.Run.ID] = addressee{RunID: r.Run.ID, Status: journal.Running}
	}
	for _, row := range p.rows.messages {
		to, known := found[row.runID]
		if row.runID == anyRun || slices.Contains(retried, to.RunID) {
			continue
		}
		err := to.checkLive()
		if !known {
			err = unknownRun()
		}
		if refusal, ok := errors.AsType[*journal.Refusal](err); ok {
			reasons[row.runID] = &journal.Error{Type: refusal.Code, Message: refusal.Detail}
		}
	}
	if len(reasons) > 0 {
		return &UndeliverableError{reasons}
	}
	return nil
}

// sendMessages looks for the addressees again, since this step or an earlier one of the batch may have continued them.
func (b *batch) sendMessages(messages []inboxRow) {
	if len(messages) == 0 {
		return
	}
	found := b.addressees(messages)
	for _, row := range messages {
		if to, known := found[row.runID]; known || row.runID == anyRun {
			row.runID, row.inbox = to.RunID, to.Inbox
			b.insertMessage(&row)
		}
	}
}
