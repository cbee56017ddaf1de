package store_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/values"
	"github.com/satay-go/satay/tests/pgtest"
)

// plainStore is one that a service has used with no key. It returns its place, with a key.
func plainStore(t *testing.T, use func(*store.Store)) store.Options {
	t.Helper()
	where := place(t)
	s := openAt(t, where)
	_, err := s.GetOrInitSetting(t.Context(), "callback_key", "generated")
	require.NoError(t, err)
	use(s)
	require.NoError(t, s.Leave(t.Context(), epoch))
	require.NoError(t, s.Close())
	return withKey(t, where)
}

func withKey(t *testing.T, where store.Options) store.Options {
	t.Helper()
	var err error
	where.Keys, err = values.ParseKeys(base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32))))
	require.NoError(t, err)
	return where
}

func TestReencryptStopsOnceALaterOneReplacesItsKey(t *testing.T) {
	s := openAt(t, plainStore(t, func(*store.Store) {}))
	defer s.Close()
	store.Exec(t, s, `UPDATE encryption_keys SET retiring = 1`)
	requireRefusal(t, store.Rewrite(t, s), journal.Conflict, "KeyNotWritingError")
	require.Equal(t, 1, store.CountRows(t, s, `settings WHERE value LIKE '%generated'`))
}

func TestAScrubDropsThePlannersSamplesOfATableThatHasBecomeEmpty(t *testing.T) {
	if !onPostgres {
		t.Skip("SQLite keeps no samples")
	}
	where := plainStore(t, func(s *store.Store) {
		store.Exec(t, s, `
			INSERT INTO inbox (run_id, event_type, key, received_at, data, blob)
			SELECT '', 'paid', '', n, 'a card', 'a hash' FROM generate_series(1, 2) n;
			ANALYZE inbox; DELETE FROM inbox`)
	})
	sampled := func() []string {
		return pgtest.Column[string](t, where.DatabaseURL,
			`SELECT CAST(attname AS TEXT) FROM pg_stats WHERE tablename = 'inbox' AND attname IN ('data', 'blob')`)
	}
	options := func() []string {
		return pgtest.Column[string](t, where.DatabaseURL, `
			SELECT concat_ws(' ', attname, atttypid, attcollation, attstorage, attnotnull) FROM pg_attribute
			WHERE attrelid IN (SELECT relid FROM pg_stat_user_tables) ORDER BY attrelid, attnum`)
	}
	before := options()
	require.Len(t, sampled(), 2)
	_, err := store.Reencrypt(t.Context(), where, true)
	require.NoError(t, err)
	require.Empty(t, sampled())
	require.Equal(t, before, options())
}
