package store

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"time"
)

// inboxBatch is the most messages, and the most keys of messages, that one transaction deletes.
const inboxBatch = 256

// needed holds for a run r that another run still depends on. None of these can hold in a circle, so runs that have all
// ended go in the end. Positions are compared because the id of a deleted run can be given to a later one. The
// "+ 0", coalesce and count keep a planner that has no statistics yet from walking the wrong index.
const needed = `(` + hasParent + ` OR ` + leadsForkToOthers + ` OR ` + beginsChain + ` OR ` + awaitsFork + ` OR ` +
	standsForChild + `)`

const (
	// A parent reads its children's outcomes, and its retry takes over their results and keys.
	hasParent = `EXISTS (SELECT 1 FROM runs p WHERE p.run_id = r.parent_run_id AND p.position + 0 < r.position)`

	// A fork has its own copy of its source's calls, but finds the source's children and successors only through the
	// source. A fork of the fork may need those too.
	leadsForkToOthers = `
		EXISTS (SELECT 1 FROM runs f WHERE f.forked_from = r.run_id AND f.position + 0 > r.position) AND (
			r.continued_as IS NOT NULL
			OR EXISTS (SELECT 1 FROM runs c WHERE c.parent_run_id = r.run_id AND c.position + 0 > r.position)
			OR EXISTS (SELECT 1 FROM runs s WHERE s.run_id = r.forked_from AND s.position + 0 < r.position))`

	// Callers know runs that continue one another by the id and the start key of the first.
	beginsChain = `
		r.continued_as IS NOT NULL
		AND NOT EXISTS (SELECT 1 FROM runs e WHERE e.chain = r.chain AND e.position < r.position)
		AND EXISTS (SELECT 1 FROM runs l WHERE l.chain = r.chain AND l.position > r.position)`

	// When a fork continues, its successor is made from its source's.
	awaitsFork = `
		r.chain IS NOT NULL AND EXISTS (
			SELECT 1 FROM runs e WHERE e.chain = r.chain AND e.position < r.position AND 0 < (
				SELECT count(*) FROM runs f
				WHERE f.forked_from = e.run_id AND f.position + 0 > e.position AND f.finished_at IS NULL))`

	// A parent's retry goes on from a child's last retry.
	standsForChild = `
		r.forked_from IS NOT NULL AND EXISTS (
			WITH RECURSIVE retried AS (
				SELECT position, run_id, forked_from, parent_run_id FROM runs
				WHERE run_id = r.forked_from AND coalesce(retried_as, '') = r.run_id
				UNION
				SELECT s.position, s.run_id, s.forked_from, s.parent_run_id
				FROM retried JOIN runs s ON s.run_id = retried.forked_from AND coalesce(s.retried_as, '') = retried.run_id
			)
			SELECT 1 FROM retried JOIN runs p ON p.run_id = retried.parent_run_id AND p.position + 0 < retried.position)`
)

// Sweep is one walk over the runs that had ended by a time, the oldest first. It is not safe for concurrent use, but
// any number of sweeps may go on at once.
type Sweep struct {
	// Kept counts the runs so far that other runs need. Deleting those others frees them for the next sweep.
	Kept int

	store  *Store
	cutoff int64
	last   expired
}

type expired struct {
	FinishedAt int64  `db:"finished_at"`
	Position   int64  `db:"position"`
	RunID      string `db:"run_id"`
	Events     int64  `db:"events"`
	Needed     bool   `db:"needed"`
}

// NoLaterThanNow returns a node's present time, or a shared database's if that is earlier. So one node whose clock is
// far ahead cannot delete everyone's runs.
func (s *Store) NoLaterThanNow(ctx context.Context, now time.Time) (time.Time, error) {
	if !s.Shared() || s.opts.ManualClock {
		return now, nil
	}
	var us int64
	err := s.get(ctx, &us, `SELECT least(?, `+databaseNow+`)`, now.UnixMicro())
	return fromMicros(us), err
}

// Sweep begins a walk over the runs that had ended by cutoff.
func (s *Store) Sweep(cutoff time.Time) *Sweep {
	return &Sweep{store: s, cutoff: cutoff.UnixMicro(), last: expired{FinishedAt: math.MinInt64}}
}

// Next deletes the next batch, but for the runs that others need, and reports whether there may be more.
func (w *Sweep) Next(ctx context.Context) (deleted int, more bool, err error) {
	var page []expired
	// Even the reading is done in a write transaction, whose plans never scan a whole table. Retention can leave
	// PostgreSQL believing that the tables are empty.
	err = w.store.write(ctx, func(t *tx) error {
		page = nil
		err := t.selectAll(&page, `
			SELECT r.finished_at, r.position, r.run_id, `+needed+` AS needed,
				r.last_seq + (SELECT count(*) FROM blob_refs WHERE run_id = r.run_id)
					+ (SELECT count(*) FROM twins WHERE r.forked_from IS NOT NULL AND run_id = r.run_id) AS events
			FROM runs r WHERE (r.finished_at, r.position) > (?, ?) AND r.finished_at <= ?
			ORDER BY r.finished_at, r.position LIMIT ?`,
			w.last.FinishedAt, w.last.Position, w.cutoff, deleteBatch)
		if err != nil {
			return err
		}
		runIDs, covered := choose(page)
		var partly bool
		if deleted, partly, err = t.deleteExpired(runIDs, w.cutoff); partly {
			covered = slices.IndexFunc(page, func(run expired) bool { return !run.Needed }) // It is met again.
		}
		page, more = page[:covered], covered < len(page) || covered == deleteBatch
		return err
	})
	if err != nil {
		return 0, false, err
	}
	for _, run := range page {
		if w.last = run; run.Needed {
			w.Kept++
		}
	}
	return deleted, more, nil
}

// choose gives the runs to delete from the front of a page, and how much of the page that covers. A run that may not
// fit in one transaction is chosen alone.
func choose(page []expired) (runIDs []string, covered int) {
	for events := int64(0); covered < len(page) && events < batchEvents; covered++ {
		if run := &page[covered]; !run.Needed {
			if run.Events > batchEvents && len(runIDs) > 0 {
				break
			}
			runIDs, events = append(runIDs, run.RunID), events+run.Events
		}
	}
	return runIDs, covered
}

// deleteExpired looks at the runs again under their locks, since one may have been retried, or deleted and its id
// reused. partly says that it deleted only a piece of the one run that it was given.
func (t *tx) deleteExpired(runIDs []string, cutoff int64) (deleted int, partly bool, err error) {
	if len(runIDs) == 0 {
		return 0, false, nil
	}
	if err := t.lockToDelete(runIDs...); err != nil {
		return 0, false, err
	}
	var runs []runToDelete
	err = t.selectAll(&runs, `
		SELECT `+deletionColumns+` FROM runs r
		WHERE r.run_id `+inList+` AND coalesce(r.finished_at <= ?, FALSE) AND NOT `+needed,
		append(listOf(runIDs...), cutoff)...)
	if err != nil || len(runs) == 0 {
		return 0, false, err
	}
	if len(runIDs) == 1 {
		if partly, err = t.deletePart(runIDs[0]); partly || err != nil {
			return 0, partly, err
		}
	}
	return len(runs), false, t.deleteRows(runs)
}

// ExpireMessages deletes a batch of those that were sent to no particular run by cutoff and that no run waits for,
// and a batch of the idempotency keys that were sent with such messages. It reports whether there may be more.
func (s *Store) ExpireMessages(ctx context.Context, cutoff time.Time) (more bool, err error) {
	var (
		blobs []sql.NullString // one for each deleted message
		keys  int64
	)
	err = s.write(ctx, func(t *tx) error {
		blobs = nil
		_ = t.selectAll(&blobs, `
			DELETE FROM inbox WHERE position IN (
				SELECT position FROM inbox i WHERE run_id = '' AND received_at <= ?
					AND NOT EXISTS (SELECT 1 FROM waits w WHERE w.event_type = i.event_type AND w.key = i.key)
				ORDER BY received_at LIMIT ?)
			RETURNING blob`, cutoff.UnixMicro(), inboxBatch) // A failure sticks to the transaction.
		for _, hash := range blobs {
			if hash.Valid {
				t.queue(insertLoose, hash.String, 0)
			}
		}
		t.count(&keys, `
			DELETE FROM receipts WHERE (scope, key) IN (
				SELECT scope, key FROM receipts WHERE scope = '' AND received_at <= ? ORDER BY received_at LIMIT ?)`,
			cutoff.UnixMicro(), inboxBatch)
		return nil
	})
	return len(blobs) == inboxBatch || keys == inboxBatch, err
}
