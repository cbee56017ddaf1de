package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// Cron is a cron's definition, and how far it has got.
type Cron struct {
	Name, Line, Timezone, Workflow, Overlap string
	Input                                   json.RawMessage
	NextInstant

	// Version changes with every write, and guards a claim.
	Version int64
	// ClaimedAt is the latest instant that a node has dealt with, or zero.
	ClaimedAt time.Time
	LastRunID string
}

// NextInstant is when a cron fires next. It is zero while the cron is paused.
type NextInstant struct {
	NextAt time.Time
	// NextWall is the time on the zone's clocks that NextAt stands for, written as one in UTC, or zero if the node that
	// set NextAt did not record it. A node with other zone data needs it to tell which of its own instants this is.
	NextWall time.Time
}

const selectCrons = `
	SELECT name, line, timezone, workflow, overlap, data, version, next_at, next_wall, claimed_at,
		coalesce(last_run_id, '') AS last_run_id
	FROM crons`

type cronRow struct {
	Name      string        `db:"name"`
	Line      string        `db:"line"`
	Timezone  string        `db:"timezone"`
	Workflow  string        `db:"workflow"`
	Overlap   string        `db:"overlap"`
	Version   int64         `db:"version"`
	NextAt    sql.NullInt64 `db:"next_at"`
	NextWall  sql.NullInt64 `db:"next_wall"`
	ClaimedAt sql.NullInt64 `db:"claimed_at"`
	LastRunID string        `db:"last_run_id"`
	Data      []byte        `db:"data"` // the sealed input
}

func (r *cronRow) cron() *Cron {
	return &Cron{
		Name: r.Name, Line: r.Line, Timezone: r.Timezone, Workflow: r.Workflow, Overlap: r.Overlap,
		NextInstant: NextInstant{NextAt: timeOrZero(r.NextAt), NextWall: timeOrZero(r.NextWall)},
		Version:     r.Version, ClaimedAt: timeOrZero(r.ClaimedAt), LastRunID: r.LastRunID,
	}
}

func timeOrZero(us sql.NullInt64) time.Time {
	if !us.Valid {
		return time.Time{}
	}
	return fromMicros(us.Int64)
}

func cronLock(name string) []string { return []string{"cron " + name} }

// PutCron stores a definition, and sets c's NextInstant and LastRunID. next gives the former from the cron that is
// being replaced, or from nil, while no node can fire it.
func (s *Store) PutCron(ctx context.Context, c *Cron, next func(old *Cron) NextInstant) (created bool, err error) {
	err = s.writeSealed(ctx, func(t *tx) error {
		t.dialect.lock(t, cronLock(c.Name))
		t.revise() // A deploy that was judged on the old one is judged again.
		created, err = t.putCron(c, next)
		return err
	})
	return created, err
}

// putCron needs the cron's lock.
func (t *tx) putCron(c *Cron, next func(old *Cron) NextInstant) (created bool, err error) {
	sealed, err := t.door.SealRecord(cronData.at(c.Name), journal.JSON(c.Input))
	if err != nil {
		return false, err
	}
	var (
		row cronRow
		old *Cron
	)
	switch err := t.get(&row, selectCrons+` WHERE name = ?`, c.Name); {
	case err == nil:
		old = row.cron()
	case !errors.Is(err, sql.ErrNoRows):
		return false, err
	}
	created, c.NextInstant, c.LastRunID = old == nil, next(old), row.LastRunID
	t.queue(`
		INSERT INTO crons (name, line, timezone, workflow, overlap, data, next_at, next_wall, version)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET line = excluded.line, timezone = excluded.timezone,
			workflow = excluded.workflow, overlap = excluded.overlap, data = excluded.data,
			next_at = excluded.next_at, next_wall = excluded.next_wall,
			version = crons.version + 1`,
		c.Name, c.Line, c.Timezone, c.Workflow, c.Overlap, sealed, micros(c.NextAt),
		micros(c.NextWall), FirstVersion())
	return created, nil
}

// Cron returns a cron, or nil if none has that name.
func (s *Store) Cron(ctx context.Context, name string) (*Cron, error) {
	var rows []cronRow
	if err := s.selectAll(ctx, &rows, selectCrons+` WHERE name = ?`, name); err != nil || len(rows) == 0 {
		return nil, err
	}
	return s.withInput(&rows[0])
}

func (s *Store) withInput(row *cronRow) (*Cron, error) {
	var input journal.Value
	err := s.openColumn(cronData.at(row.Name), row.Data, &input, "cron "+row.Name,
		`SELECT data FROM crons WHERE name = ?`, row.Name)
	cron := row.cron()
	cron.Input = input.Data
	return cron, err
}

// Crons returns every cron, in order of name.
func (s *Store) Crons(ctx context.Context) ([]*Cron, error) {
	var rows []cronRow
	err := s.selectAll(ctx, &rows, selectCrons+` ORDER BY name`)
	crons := make([]*Cron, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		crons[i], err = s.withInput(&rows[i])
	}
	return crons, err
}

// DeleteCron removes a cron, and reports whether there was one.
func (s *Store) DeleteCron(ctx context.Context, name string) (found bool, err error) {
	var deleted int64
	err = s.write(ctx, func(t *tx) error {
		t.dialect.lock(t, cronLock(name))
		t.revise()
		t.count(&deleted, `DELETE FROM crons WHERE name = ?`, name)
		return nil
	})
	return deleted > 0, err
}

// DueCrons names the crons whose next instant is not after now, the longest due first.
func (s *Store) DueCrons(ctx context.Context, now time.Time) (names []string, err error) {
	err = s.selectAll(ctx, &names, `SELECT name FROM crons WHERE next_at <= ? ORDER BY next_at, name`, now.UnixMicro())
	return names, err
}

// Firing is what a node has decided about one instant of a cron.
type Firing struct {
	// Cron is the definition that it was decided on.
	Cron    *Cron
	Instant time.Time
	NextInstant
	// LastRunID replaces the cron's.
	LastRunID string
}

// SkipFiring moves a cron on to its next instant, and starts no run; a Step with a Firing starts one. It returns
// ErrStale if the cron has changed.
func (s *Store) SkipFiring(f *Firing) error {
	return s.enqueueWrite(&pending{locks: cronLock(f.Cron.Name), apply: func(b *batch) error {
		if !b.cronAllows(f) {
			return ErrStale
		}
		b.moveCron(f, &flow.Placement{})
		return nil
	}})
}

// cronAllows checks that a firing, which may be nil, was decided on the cron as it is.
func (b *batch) cronAllows(f *Firing) (unchanged bool) {
	if f == nil {
		return true
	}
	_ = b.get(&unchanged, `SELECT EXISTS (SELECT 1 FROM crons WHERE name = ? AND version = ?)`,
		f.Cron.Name, f.Cron.Version) // A failure sticks to the transaction.
	return unchanged
}

func (b *batch) moveCron(f *Firing, placed *flow.Placement) {
	lastRunID := f.LastRunID
	if !placed.Stored() {
		lastRunID = placed.RunID
	}
	b.queue(`
		UPDATE crons SET version = version + 1, claimed_at = ?, next_at = ?, next_wall = ?, last_run_id = ?
		WHERE name = ?`,
		f.Instant.UnixMicro(), micros(f.NextAt), micros(f.NextWall), orNull(lastRunID), f.Cron.Name)
}
