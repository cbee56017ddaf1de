package store

import (
	"errors"
	"slices"

	"github.com/satay-go/satay/internal/journal"
)

// The messages that workflow code sends are stored with its step, which is what sends each exactly once.

// UndeliverableError refuses a step that sends to runs which take no messages. Nothing was stored.
type UndeliverableError struct {
	// Reasons has the error for each of those runs, by the id that the step gave.
	Reasons map[string]*journal.Error
}

func (*UndeliverableError) Error() string { return "a run that the step sends to takes no events" }

func (rows *stepRows) addMessage(m *journal.AddressedMessage) error {
	row, err := encodeMessage(m.To, &m.Message, &rows.blobs)
	rows.messages, rows.locks = append(rows.messages, row), append(rows.locks, queueLock(m.Type, m.Key))
	if m.To != anyRun {
		rows.locks = append(rows.locks, m.To) // Runs that send to each other would otherwise deadlock on their rows.
	}
	return err
}

// messagesAllow checks that the runs which a step sends to exist and have not ended, and keeps them so.
func (b *batch) messagesAllow(p *pending) error {
	var reasons map[string]*journal.Error
	for i, row := range p.rows.messages {
		made := func(r *newRunRows) bool { return r.Run.ID == row.runID }
		if i > 0 && p.rows.messages[i-1].runID == row.runID || slices.ContainsFunc(p.rows.newRuns, made) {
			continue
		}
		to, err := b.addressee(row.runID)
		if err == nil && !slices.Contains(p.step.retried(), to.RunID) {
			err = to.checkLive()
		}
		if refusal, ok := errors.AsType[*journal.Refusal](err); ok { // Any other error sticks to the transaction.
			if reasons == nil {
				reasons = map[string]*journal.Error{}
			}
			reasons[row.runID] = &journal.Error{Type: refusal.Code, Message: refusal.Detail}
		}
	}
	if reasons != nil {
		return &UndeliverableError{reasons}
	}
	return nil
}

// sendMessages looks for each addressee again, since this step or an earlier one of the batch may have continued it.
func (b *batch) sendMessages(messages []inboxRow) {
	for _, row := range messages {
		if to, err := b.addressee(row.runID); err == nil {
			row.runID = to.RunID
			b.insertMessage(&row)
		}
	}
}
