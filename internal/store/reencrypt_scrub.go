package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// scrubPause is how often a scrub looks whether the readers that hold it up have ended.
const scrubPause = 200 * time.Millisecond

// scrubOwed names a setting that is there from when the last old value is replaced until a scrub has ended.
const scrubOwed = `'scrub_owed'`

// scrubIfOwed takes whether old values have just been replaced, and whether the files may be rewritten now.
func (r *reencryption) scrubIfOwed(ctx context.Context, replaced, now bool) error {
	err := r.write(ctx, func(t *tx) error {
		if replaced {
			t.queue(`INSERT INTO settings (name, value) VALUES (` + scrubOwed + `, '') ON CONFLICT DO NOTHING`)
		}
		return t.get(&r.Unscrubbed, `SELECT EXISTS (SELECT 1 FROM settings WHERE name = `+scrubOwed+`)`)
	})
	if err != nil || !r.Unscrubbed || !now {
		return err
	}
	r.opts.Log.Info("rewriting the database's files, so that their free space holds no old value")
	if err := r.scrub(ctx); err != nil {
		return fmt.Errorf("rewrite the database's files (all values are encrypted; run this again): %w", err)
	}
	r.Unscrubbed = false
	return r.write(ctx, func(t *tx) error {
		t.queue(`DELETE FROM settings WHERE name = ` + scrubOwed)
		return nil
	})
}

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
	columns := map[string][]string{
		"blob_pieces": {"hash", "data"}, "blob_refs": {"hash"}, "loose_blobs": {"hash"}, "inbox": {"blob"},
	}
	for _, c := range sealedColumns {
		columns[c.table] = append(columns[c.table], c.name)
	}
	tables := slices.Sorted(maps.Keys(columns))
	for _, table := range tables {
		if err := r.resample(ctx, table, columns[table]); err != nil {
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

// resample replaces the samples of a table's values that the planner's statistics hold. ANALYZE keeps those of a table
// that has become empty. Giving a column the type that it already has drops them, but resets its other options.
func (r *reencryption) resample(ctx context.Context, table string, columns []string) error {
	if _, err := r.writer.ExecContext(ctx, `ANALYZE `+table); err != nil {
		return err
	}
	var retypes []string
	err := r.writer.SelectContext(ctx, &retypes, `
		SELECT format('ALTER TABLE %I ALTER %I TYPE %s', relname, attname, format_type(atttypid, atttypmod))
			|| coalesce(' COLLATE ' || CAST(CAST(nullif(attcollation, 0) AS regcollation) AS TEXT), '')
			|| CASE attstorage WHEN 'e' THEN format(', ALTER %I SET STORAGE EXTERNAL', attname) ELSE '' END
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
		WHERE c.oid = to_regclass($1) AND reltuples = 0 AND attname = ANY($2)`, table, columns)
	for i := 0; i < len(retypes) && err == nil; i++ {
		_, err = r.writer.ExecContext(ctx, retypes[i])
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
