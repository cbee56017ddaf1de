package tests

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// stallClients leaves clients hanging on a run's stream and on its result. There are more of each than the service has
// connections to read with, and the journal is larger than a socket's buffers, so the streams stall in mid-journal.
func stallClients(t *testing.T, s *harness.Server) {
	s.PutTask("large", harness.NewHandler(t, harness.OK(harness.Quote(strings.Repeat("x", 1<<20)))).URL)
	s.PutWorkflow("watched", script(`for (let i = 0; i < 8; i++) await tasks.large(); await ctx.waitForEvent("never");`))
	run := s.StartRun("watched", "null")
	s.AwaitStatus(run.ID, "waiting")
	for range 9 {
		for _, path := range []string{"/result?wait=300", "/events/stream"} {
			conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL(), "http://"))
			require.NoError(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			_, err = fmt.Fprintf(conn, "GET /v1/runs/%s%s HTTP/1.1\r\nHost: satay\r\nAuthorization: Bearer %s\r\n\r\n",
				run.ID, path, s.Token())
			require.NoError(t, err)
			if path == "/events/stream" {
				response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // That would read it.
				require.NoError(t, err)
				require.Equal(t, http.StatusOK, response.StatusCode)
			}
		}
	}
}

// steadyBytes is the size of each run's input in writeSteadily, and small enough to be stored in its event.
const steadyBytes = 200 << 10

// writeSteadily completes runs from a few clients, and requires that the service meets no error.
func writeSteadily(t *testing.T, s *harness.Server, runs int) {
	s.PutWorkflow("steady", script(`return 1;`))
	start := harness.StartBody("steady", harness.Quote(strings.Repeat("y", steadyBytes)))
	concurrently(t, 4, func(int) (err error) {
		for i := 0; i < runs/4 && err == nil; i++ {
			err = s.TryInto(nil, http.MethodPost, "/v1/runs", start)
		}
		return err
	})
	require.Len(t, s.Runs("status=completed&limit=1000"), runs)
	require.Empty(t, s.LogLines("level=ERROR"))
	require.Empty(t, s.LogLines("level=WARN"))
}

func TestStalledClientsHoldNothingInPostgreSQL(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 1).start()
	stallClients(t, c.nodes[0])
	began := pgtest.Column[time.Time](t, c.url, `SELECT now()`)[0]

	writeSteadily(t, c.nodes[0], 40)

	require.Empty(t, pgtest.Column[string](t, c.url, `
		SELECT query FROM pg_stat_activity
		WHERE datname = current_database() AND xact_start < $1 AND state <> 'active'`, began))
}
