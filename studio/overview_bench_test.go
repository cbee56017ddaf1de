package studio_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/manyruns"
	"github.com/satay-go/satay/tests/pgtest"
)

// BenchmarkTheOverview draws each window of a store whose runs ended over 29 days, and of one in which they all ended
// in the last hour. The runs are planted, and the service has summed them up before anything is timed.
func BenchmarkTheOverview(b *testing.B) {
	n := harness.Setting(b, "SATAY_TEST_RUNS", 1_000_000)
	for _, over := range []time.Duration{29 * 24 * time.Hour, 45 * time.Minute} {
		b.Run(fmt.Sprintf("runs=%d,over=%s", n, over), func(b *testing.B) {
			s := startWithEndedRuns(b, n, over)
			for _, window := range []string{"1h", "24h", "7d", "30d"} {
				b.Run(window, func(b *testing.B) { measureDrawing(b, s, "/overview?window="+window, ".chart rect") })
			}
		})
	}
}

func startWithEndedRuns(b *testing.B, n int, over time.Duration) *harness.Server {
	driver, url, settle := "sqlite3", "", "PRAGMA wal_checkpoint(TRUNCATE)"
	if harness.OnPostgres() {
		driver, url, settle = "pgx", pgtest.Shared(b).Database(b), "VACUUM ANALYZE runs"
	}
	s := harness.Start(b, harness.Database(url))
	s.Stop()
	if url == "" {
		url = "file:" + filepath.Join(s.DataDir(), "satay.db") + "?_synchronous=OFF&_cache_size=-200000"
	}
	db, err := sql.Open(driver, url)
	require.NoError(b, err)
	defer db.Close()
	for _, statement := range []string{manyruns.Ended("r", n, time.Now().Add(-over), over), settle} {
		_, err := db.Exec(statement)
		require.NoError(b, err)
	}
	s.Restart()
	began := time.Now()
	// The last thousand runs are too few for a tally.
	for left := n; left > 1000; time.Sleep(100 * time.Millisecond) {
		require.Less(b, time.Since(began), 5*time.Minute, "the runs are not being summed up")
		require.NoError(b, db.QueryRow(`SELECT count(*) FROM (
			SELECT 1 FROM runs WHERE finished_at >= (SELECT coalesce(max(ends_at), 0) FROM tallies) LIMIT 1001) untallied`,
		).Scan(&left))
	}
	b.Logf("summed up %s after the start", time.Since(began).Round(time.Second))
	return s
}
