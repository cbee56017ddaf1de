// Package manyruns has SQL, for either database, that fills a store with more runs than a test has time to make.
package manyruns

import (
	"fmt"
	"time"
)

// Ended adds n runs without journals, whose ids start with prefix, and which end evenly over a length of time. They
// belong to the workflows w0 to w6 and take up to 10 s. One in ten has failed, with E0, E1 or E2, and a quarter of
// those have been retried. One in fifty was cancelled.
func Ended(prefix string, n int, from time.Time, length time.Duration) string {
	return fmt.Sprintf(`
		WITH RECURSIVE numbers (i) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT i + 1 FROM numbers WHERE i + 1 < %d)
		INSERT INTO runs (run_id, workflow, code_version, engine, status, version, last_seq, created_at, finished_at,
			error_type, error, retried_as)
		SELECT '%s' || (i + 100000000), 'w' || (i %% 7), 'src:1', 1,
			CASE WHEN i %% 10 = 0 THEN 'failed' WHEN i %% 50 = 1 THEN 'cancelled' ELSE 'completed' END, 1, 1,
			ended - (i * 7919 %% 3163) * (i * 104729 %% 3167), ended,
			CASE WHEN i %% 10 = 0 THEN 'E' || (i %% 3) END,
			CASE WHEN i %% 10 = 0 THEN '{"type":"E' || (i %% 3) || '","message":"order ' || i || ' is out of stock"}' END,
			CASE WHEN i %% 40 = 0 THEN 'retry' END
		FROM (SELECT i, %d + i * %d AS ended FROM numbers) timed;`,
		n, prefix, from.UnixMicro(), length.Microseconds()/int64(n))
}
