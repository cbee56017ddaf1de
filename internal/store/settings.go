package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// selectRevision reads the count of changes to what nodes keep in memory: the definitions and the manual clock.
const selectRevision = `coalesce((SELECT CAST(value AS BIGINT) FROM settings WHERE name = 'revision'), 0)`

// revise counts such a change. From its commit on, a step that a node decided without it is refused.
func (t *tx) revise() {
	t.queue(`
		INSERT INTO settings (name, value) VALUES ('revision', '1')
		ON CONFLICT (name) DO UPDATE SET value = CAST(CAST(settings.value AS BIGINT) + 1 AS TEXT)`)
}

// Revision grows with every change to the definitions or the manual clock.
func (s *Store) Revision(ctx context.Context) (revision int64, err error) {
	err = s.get(ctx, &revision, `SELECT `+selectRevision)
	return revision, err
}

// LocalRevision stands in for the Revision where the store is not shared. It counts the calls of Redefined.
func (s *Store) LocalRevision() int64 { return s.redefined.Load() }

// Redefined has a store that is not shared refuse the steps that were decided until now. It is for a change to a task
// or to a workflow's settings, which must not come between a step's decision and the guards that read its limits.
func (s *Store) Redefined() { s.redefined.Add(1) }

// ManualTime returns where the manual clock stands, or origin if it was never moved.
func (s *Store) ManualTime(ctx context.Context, origin time.Time) (time.Time, error) {
	var us int64
	err := s.get(ctx, &us, `SELECT CAST(value AS BIGINT) FROM settings WHERE name = 'manual_time'`)
	if errors.Is(err, sql.ErrNoRows) {
		return origin, nil
	}
	return fromMicros(us), err
}

// AdvanceManualTime moves the stored manual clock, which starts at origin, and returns the new time.
func (s *Store) AdvanceManualTime(ctx context.Context, origin time.Time, by time.Duration) (time.Time, error) {
	var us int64
	err := s.write(ctx, func(t *tx) error {
		t.revise()
		return t.get(&us, `
			INSERT INTO settings (name, value) VALUES ('manual_time', CAST(CAST(? AS BIGINT) AS TEXT))
			ON CONFLICT (name) DO UPDATE SET value = CAST(CAST(settings.value AS BIGINT) + ? AS TEXT)
			RETURNING CAST(value AS BIGINT)`, origin.Add(by).UnixMicro(), by.Microseconds())
	})
	return fromMicros(us), err
}

// recordClock notes that the real clock is used on the store, or refuses the manual one if it is. Under the manual
// clock real runs would stand still, or have their timers fired early and be deleted by retention.
func (t *tx) recordClock(manual, shared bool) error {
	t.dialect.lock(t, []string{"the clock"})
	if !manual {
		t.queue(`INSERT INTO settings (name, value) VALUES ('clock', 'real') ON CONFLICT DO NOTHING`)
		return nil
	}
	inUse := `EXISTS (SELECT 1 FROM runs)`
	if shared {
		inUse += ` OR EXISTS (SELECT 1 FROM nodes WHERE expires_at > ` + databaseNow + `)`
	}
	var refused bool
	err := t.get(&refused, `SELECT EXISTS (SELECT 1 FROM settings WHERE name = 'clock') AND (`+inUse+`)`)
	if err == nil && refused {
		return journal.Refuse(journal.Conflict, journal.RealClockError, "this store has runs or nodes on the real clock, "+
			"so --clock manual is refused; give tests a --data-dir or a database of their own")
	}
	t.queue(`DELETE FROM settings WHERE name = 'clock'`)
	return err
}

// GetOrInitSetting returns a secret that the service has made; secretSetting lists their names. If it has no value yet,
// it first stores the proposed one.
func (s *Store) GetOrInitSetting(ctx context.Context, name, proposed string) (value string, err error) {
	at := secretSetting.at(name)
	err = s.writeSealed(ctx, func(t *tx) error {
		t.queue(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING`,
			name, t.door.SealText(at, proposed))
		return t.get(&value, `SELECT value FROM settings WHERE name = ?`, name)
	})
	if err != nil {
		return "", err
	}
	return s.openText(at, value, "the setting "+name)
}
