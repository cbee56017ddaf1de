package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/tests/pgtest"
)

func TestAPlanForANearlyEmptyTableIsDroppedOnceItHasGrown(t *testing.T) {
	if !onPostgres {
		t.Skip("SQLite is given no statistics")
	}
	t.Parallel()
	s := open(t)
	create(t, s, newRun("a"))
	store.Exec(t, s, `ALTER TABLE runs SET (autovacuum_enabled = off); ANALYZE runs`)
	plan := store.KeptPlan(t, s, `SELECT last_seq FROM runs`)
	_, _, err := s.Events(t.Context(), "a", 0, 1)
	require.NoError(t, err)
	require.Contains(t, plan(), "Seq Scan")

	store.Exec(t, s, `
		INSERT INTO runs (run_id, workflow, code_version, engine, status, version, last_seq, created_at)
		SELECT 'run' || n, 'w', 'src:1', 1, 'running', 1, 1, 0 FROM generate_series(1, 2000) n`)

	require.Eventually(t, func() bool { return strings.Contains(plan(), "Index Scan") }, time.Minute, 100*time.Millisecond)
}

func TestAWriteWaitsForTheDiskAndAStandbyWhateverTheDatabaseIsSetTo(t *testing.T) {
	if !onPostgres {
		t.Skip("SQLite has no such setting")
	}
	t.Parallel()
	where := place(t)
	url := where.DatabaseURL
	for set, want := range map[string]string{"off": "on", "local": "on", "remote_apply": "remote_apply"} {
		where.DatabaseURL = url + "&synchronous_commit=" + set
		s := openAt(t, where)
		require.Equal(t, want, store.InWrite(t, s, `current_setting('synchronous_commit')`), set)
		require.NoError(t, s.Close())
	}
}

func TestOfSeveralHostsOnlyThePrimaryIsUsed(t *testing.T) {
	if !onPostgres {
		t.Skip("SQLite has no hosts")
	}
	t.Parallel()
	primary, standby := pgtest.Shared(t), pgtest.Start(t)
	standby.Demote(t)
	config, err := store.PostgresConfig(
		"postgres://satay:" + pgtest.Password + "@" + standby.Addr + "," + primary.Addr + "/postgres?sslmode=disable")
	require.NoError(t, err)

	conn, err := pgx.ConnectConfig(t.Context(), config)

	require.NoError(t, err)
	defer conn.Close(t.Context())
	require.Equal(t, primary.Addr, conn.PgConn().Conn().RemoteAddr().String())
}
