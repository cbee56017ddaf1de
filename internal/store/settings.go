package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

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
	err := s.write(ctx, func(t tx) error {
		return t.get(&us, `
			INSERT INTO settings (name, value) VALUES ('manual_time', CAST(CAST(? AS BIGINT) AS TEXT))
			ON CONFLICT (name) DO UPDATE SET value = CAST(CAST(settings.value AS BIGINT) + ? AS TEXT)
			RETURNING CAST(value AS BIGINT)`, origin.Add(by).UnixMicro(), by.Microseconds())
	})
	return fromMicros(us), err
}
