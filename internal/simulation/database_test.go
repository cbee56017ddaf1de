package simulation

import (
	"database/sql"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/tests/pgtest"
)

// database is a seed's own, with a connection by which the simulation looks at it past the store.
type database struct {
	dataDir, url string
	conn         *sqlx.DB
}

func newDatabase(t *testing.T, postgres bool) *database {
	if postgres {
		return &database{url: pgtest.Shared(t).Database(t)}
	}
	dir, err := os.MkdirTemp("/dev/shm", "satay-simulation-") // There a commit waits for no disk.
	if err != nil {
		dir = t.TempDir()
	}
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	file := filepath.Join(dir, "satay.db")
	emptyStore.Do(func() {
		s, err := store.Open(t.Context(), store.Options{DataDir: dir})
		require.NoError(t, err)
		require.NoError(t, s.Close())
		emptyStore.file, err = os.ReadFile(file)
		require.NoError(t, err)
	})
	require.NoError(t, os.WriteFile(file, emptyStore.file, 0o600))
	return &database{dataDir: dir}
}

// emptyStore spares each seed the migrations.
var emptyStore struct {
	sync.Once
	file []byte
}

func (d *database) shared() bool { return d.url != "" }

func (d *database) connect(t *testing.T) {
	driver, source := "pgx", d.url
	if !d.shared() {
		driver, source = "sqlite3", filepath.Join(d.dataDir, "satay.db")+"?_stmt_cache_size=32&_mutex=no"
	}
	var err error
	d.conn, err = sqlx.Open(driver, source)
	require.NoError(t, err)
}

func (d *database) close(t *testing.T) { require.NoError(t, d.conn.Close()) }

// query gives the rows of a statement with "?" placeholders.
func query[Row any](t *testing.T, d *database, statement string, args ...any) (rows []Row) {
	require.NoError(t, d.conn.Select(&rows, d.conn.Rebind(statement), args...))
	return rows
}

func (d *database) count(t *testing.T, table string) int {
	return query[int](t, d, `SELECT count(*) FROM `+table)[0]
}

func (d *database) nextDue(t *testing.T, after time.Time) (time.Time, bool) {
	next := query[sql.NullInt64](t, d, `SELECT min(due_at) FROM work WHERE due_at > ?`, after.UnixMicro())[0]
	return timeOf(next), next.Valid
}

func timeOf(micros sql.NullInt64) time.Time {
	if !micros.Valid {
		return time.Time{}
	}
	return time.UnixMicro(micros.Int64).UTC()
}

func (d *database) nodeIDs(t *testing.T) []string {
	return query[string](t, d, `SELECT node_id FROM nodes`)
}

// expire ends a lease, which goes by the database's real clock and would not end by itself.
func (d *database) expire(t *testing.T, nodeID string) {
	query[string](t, d, `UPDATE nodes SET expires_at = 0 WHERE node_id = ? RETURNING node_id`, nodeID)
}
