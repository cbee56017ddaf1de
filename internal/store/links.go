package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/satay-go/satay/internal/journal"
)

// Link is how a run is tied to those that continue or retry it.
type Link struct {
	ID          string         `db:"run_id"`
	Position    int64          `db:"position"`
	Status      journal.Status `db:"status"`
	LastSeq     int64          `db:"run_last_seq"`
	Chain       string         `db:"chain"`
	ForkedFrom  string         `db:"forked_from"`
	ContinuedAs string         `db:"continued_as"`
	RetriedAs   string         `db:"retried_as"`
	// Nonce is that of its WorkflowCreated.
	Nonce string `db:"-"`
}

// One statement reads the run and its first event, so that both are of the same run even if its id is used again.
const selectLink = `
	SELECT r.run_id, r.position, r.status, r.last_seq AS run_last_seq, coalesce(r.chain, '') AS chain,
		coalesce(r.forked_from, '') AS forked_from, coalesce(r.continued_as, '') AS continued_as,
		coalesce(r.retried_as, '') AS retried_as, j.first_seq, j.last_seq, j.events
	FROM runs r JOIN journal j
		ON j.run_id = r.run_id AND j.last_seq = (SELECT min(last_seq) FROM journal WHERE run_id = r.run_id)
	WHERE `

func (s *Store) link(ctx context.Context, condition string, args ...any) (Link, error) {
	var row struct {
		Link
		FirstSeq int64  `db:"first_seq"`
		RowEnd   int64  `db:"last_seq"`
		Events   []byte `db:"events"`
	}
	switch err := s.get(ctx, &row, selectLink+condition, args...); {
	case errors.Is(err, sql.ErrNoRows):
		return Link{}, unknownRun()
	case err != nil:
		return Link{}, err
	case row.FirstSeq != 1:
		return Link{}, partlyDeleted()
	}
	first := journalRow{FirstSeq: 1, LastSeq: row.RowEnd, Events: row.Events}
	_, err := first.decode(s.door(), row.ID, 0, func(e journal.Event) bool {
		created, _ := e.Body.(journal.WorkflowCreated)
		row.Nonce = created.Nonce
		return false
	})
	return row.Link, s.noteDamagedRow(err, row.ID, 1)
}

// Link reads the link of a run.
func (s *Store) Link(ctx context.Context, runID string) (Link, error) {
	return s.link(ctx, `r.run_id = ?`, runID)
}

// LaterLink reads a later run of the chain of one that was continued: the first that is stored at a position or beyond,
// or else the last.
func (s *Store) LaterLink(ctx context.Context, continued *Link, position int64) (Link, error) {
	return s.link(ctx, `r.position = coalesce(
		(SELECT min(position) FROM runs WHERE chain = ? AND position >= ?),
		(SELECT max(position) FROM runs WHERE chain = ? AND position > ?))`,
		continued.Chain, max(position, continued.Position+1), continued.Chain, continued.Position)
}
