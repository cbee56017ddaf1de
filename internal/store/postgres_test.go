package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/store"
)

func TestAPlanForANearlyEmptyTableIsDroppedOnceItHasGrown(t *testing.T) {
	if !onPostgres {
		t.Skip("SQLite is given no statistics")
	}
	t.Parallel()
	s := open(t)
	create(t, s, opening("a"))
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
