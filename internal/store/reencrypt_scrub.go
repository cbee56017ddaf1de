package store

import (
	"context"
	"slices"
	"time"
)

// scrubPause is how often a scrub looks whether the readers that hold it up have ended.
const scrubPause = 200 * time.Millisecond

// scrub has the database write its files anew, with only what is live. Both keep the bytes of changed and deleted rows
// in free space, also within pages that are in use.
func (r *reencryption) scrub(ctx context.Context) error {
	if r.Shared() {
		return r.scrubPostgres(ctx)
	}
	if _, err := r.writer.ExecContext(ctx, `VACUUM`); err != nil {
		return err
	}
	// The old pages stay in the file, and older ones in the log, until a checkpoint that no reader is behind.
	if _, err := r.writer.ExecContext(ctx, `PRAGMA busy_timeout = 1000`); err != nil { // The service waits meanwhile.
		return err
	}
	return r.await(ctx, func() (done bool, err error) {
		var busy, pages, copied int
		err = r.writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &copied)
		return busy == 0, err
	})
}

func (r *reencryption) scrubPostgres(ctx context.Context) error {
	tables := []string{"blob_pieces", "blob_refs", "loose_blobs"}
	for _, c := range sealedColumns {
		if !slices.Contains(tables, c.table) {
			tables = append(tables, c.table)
		}
	}
	for _, table := range tables { // The planner's statistics hold samples of the values.
		if _, err := r.writer.ExecContext(ctx, `ANALYZE `+table); err != nil {
			return err
		}
	}
	// A dead row is kept for as long as any transaction that is older than its death is open.
	var now string
	if err := r.writer.GetContext(ctx, &now, `SELECT CAST(pg_current_xact_id() AS TEXT)`); err != nil {
		return err
	}
	err := r.await(ctx, func() (done bool, err error) {
		err = r.reader.GetContext(ctx, &done, `
			SELECT pg_snapshot_xmin(pg_current_snapshot()) > CAST($1 AS xid8) AND NOT EXISTS (
				SELECT 1 FROM pg_stat_activity WHERE (datname = current_database() OR datname IS NULL)
					AND age(backend_xmin) >= age(CAST(CAST($1 AS xid8) AS xid)))`, now)
		return done, err
	})
	for _, table := range append(tables, "pg_catalog.pg_statistic") {
		if err == nil {
			_, err = r.writer.ExecContext(ctx, `VACUUM FULL `+table)
		}
	}
	if err == nil {
		// The old files are emptied at each commit. This has that reach the disk, if the user may ask for it.
		_, _ = r.writer.ExecContext(ctx, `CHECKPOINT`)
	}
	return err
}

func (r *reencryption) await(ctx context.Context, done func() (bool, error)) error {
	for began, told := time.Now(), false; ; {
		if done, err := done(); done || err != nil {
			return err
		}
		if !told && time.Since(began) > reportEvery {
			told = true
			r.opts.Log.Info("waiting for a long transaction, such as a backup, to end")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(scrubPause):
		}
	}
}
