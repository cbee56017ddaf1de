package store

import (
	"database/sql"
	"errors"

	"github.com/satay-go/satay/internal/journal"
)

// reserveForWait refuses a message unless the wait that it names is the one that would take it. It makes the message
// expire just after that wait began, so that if the wait ends some other way, no later one gets the message instead.
// holder is the run that has the addressed run's inbox, and it must be locked.
func (b *batch) reserveForWait(d *Delivery, holder string, row *inboxRow) error {
	refuse := func(why string) error {
		return journal.Refuse(journal.Conflict, journal.WaitNotOpenError,
			"the event was not stored, because %s; look at what the run waits for now", why)
	}
	if holder != d.RunID { // A successor's waits have the same identities.
		return refuse("the wait's run has ended, and another goes on in its place")
	}
	var wait struct {
		Since    int64 `db:"since"`
		Behind   bool  `db:"behind"`
		Answered bool  `db:"answered"`
	}
	err := b.get(&wait, `
		SELECT w.since,
			EXISTS (SELECT 1 FROM waits older WHERE older.run_id = w.run_id AND older.event_type = w.event_type
				AND older.key = w.key AND older.position < w.position) AS behind,
			EXISTS (SELECT 1 FROM waits same JOIN inbox i ON i.event_type = same.event_type AND i.key = same.key
				WHERE same.run_id = w.run_id AND same.item = w.item AND i.run_id = `+inboxOf+`
					AND (i.expires_at IS NULL OR i.expires_at > w.since)) AS answered
		FROM waits w WHERE w.run_id = ? AND w.event_type = ? AND w.key = ? AND w.item = ?`,
		holder, holder, holder, row.eventType, row.key, d.ForWait)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return refuse("that wait is over, or does not take this type and key")
	case err != nil:
		return err
	case wait.Behind:
		return refuse("an older wait of the run has the same type and key, and must be answered first")
	case wait.Answered:
		return refuse("another event has already come for that wait")
	}
	// Waits of one step began at the same instant, so the others are moved to just after it.
	b.queue(`UPDATE waits SET since = ? WHERE run_id = ? AND event_type = ? AND key = ? AND item <> ? AND since <= ?`,
		wait.Since+1, holder, row.eventType, row.key, d.ForWait, wait.Since)
	row.expiresAt = fromMicros(wait.Since + 1)
	return nil
}
