package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// listedRun tells a run from a later one that has its id.
type listedRun struct {
	Position  int64  `db:"position"`
	RunID     string `db:"run_id"`
	CreatedAt int64  `db:"created_at"`
}

// runs reads each run that was there when it began, a page at a time, so that no transaction stays open.
func (c *check) runs(ctx context.Context) error {
	for below := int64(math.MaxInt64); ; {
		var page []listedRun
		err := c.selectAll(ctx, &page,
			`SELECT position, run_id, created_at FROM runs WHERE position < ? ORDER BY position DESC LIMIT ?`,
			below, rowsAtOnce)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, run := range page {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := c.run(ctx, run); err != nil {
				return err
			}
			below = run.Position
		}
		if time.Since(c.reportedAt) >= reportEvery {
			c.reportedAt = time.Now()
			c.opts.Log.Info("checking", "runs_done", c.Runs)
		}
	}
}

// run reads a run again if it seems damaged, since its values may have been renamed meanwhile. One that has been
// deleted meanwhile is not damaged, whatever was read under its id.
func (c *check) run(ctx context.Context, run listedRun) error {
	c.Runs++
	part, fault := c.readRun(ctx, run.RunID)
	if fault != nil {
		part, fault = c.readRun(ctx, run.RunID)
	}
	if fault == nil {
		return nil
	}
	// A run is deleted in parts, from its beginning, only if it has many events, or many twins and large values.
	var deleting []bool
	err := c.selectAll(ctx, &deleting, `
		SELECT finished_at IS NOT NULL AND `+firstStoredSeq+` > 1 AND (last_seq > ? OR forked_from IS NOT NULL)
		FROM runs r WHERE position = ? AND run_id = ? AND created_at = ?`,
		batchEvents/4, run.Position, run.RunID, run.CreatedAt)
	switch missing := journal.Refused(fault, journal.NotFound); {
	case err == nil && (len(deleting) == 0 || missing && deleting[0]):
		return nil
	case !missing:
		return c.judge("run "+run.RunID, part, fault)
	case err == nil:
		c.note("run "+run.RunID, part+" is missing")
	}
	return c.judge("run "+run.RunID, "its record", err)
}

// readRun reads all that a run has, one value at a time. With an error it says which part it was reading.
func (c *check) readRun(ctx context.Context, runID string) (part string, err error) {
	var lastSeq, seq int64
	if err := c.getRun(ctx, &lastSeq, `SELECT last_seq FROM runs WHERE run_id = ?`, runID); err != nil {
		return "its record", err
	}
	blobs := map[string]bool{} // by each name that one that has been read may have
	read := func(ref *journal.Ref) error {
		if ref == nil || ref.Hash != "" && blobs[ref.Hash] {
			return nil
		}
		for _, name := range c.door().Names(ref.Hash) {
			blobs[name] = true
		}
		_, err := c.Value(ctx, ref)
		return err
	}
	var valueErr error
	err = c.eachEvent(ctx, selectEvents, runID, 0, math.MaxInt, func(e journal.Event) bool {
		seq, valueErr = e.Seq, read(e.Value.Ref)
		return valueErr == nil
	})
	if err == nil && seq < lastSeq {
		err = unknownRun()
	}
	if valueErr != nil {
		return fmt.Sprint("the value of event ", seq), valueErr
	} else if err != nil {
		return fmt.Sprint("event ", seq+1), err
	}
	run, err := c.Run(ctx, runID)
	if err != nil {
		return "its record", err
	}
	if run.ForkedFrom != "" {
		if _, err := c.Twins(ctx, runID); err != nil {
			return "what it remembers of its source", err
		}
	}
	return "a large value", c.readOtherBlobs(ctx, runID, blobs)
}

// readOtherBlobs reads the large values that are not in a run's journal: those of its twins, signals and answers.
func (c *check) readOtherBlobs(ctx context.Context, runID string, done map[string]bool) error {
	var names []string
	if err := c.selectAll(ctx, &names, `SELECT hash FROM blob_refs WHERE run_id = ?`, runID); err != nil {
		return err
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return done[name] }) {
		data, err := c.readPieces(ctx, name, 0)
		if err != nil {
			return err
		} else if !slices.Contains(c.door().Names(values.Hash(data)), name) {
			return values.ErrDamaged
		}
	}
	return nil
}
