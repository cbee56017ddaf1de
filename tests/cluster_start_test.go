package tests

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

func TestNodesThatStartAtOnceOnAnEmptyDatabaseAgreeOnOneToken(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 4, harness.NoToken())

	for _, node := range c.nodes {
		node.Launch()
	}

	for _, node := range c.nodes {
		node.AwaitListening()
	}
	token := keptToken(t, c.nodes[0])
	c.WithToken(token).PutWorkflow("flow", script(`return 1;`))
	for _, node := range c.nodes {
		require.Equal(t, token, keptToken(t, node))
		node.Get("/v1/runs").Problem(http.StatusUnauthorized)
		requireResult(t, "1", node.WithToken(token).Execute("flow", "null"))
	}
}

func TestANodeKilledDuringItsMigrationLeavesNothingToRepair(t *testing.T) {
	clusterTest(t)
	// The migration stops at its last table, whose name an open transaction has taken.
	for name, goesOn := range map[string]bool{"the database finishes it": true, "the database rolls it back": false} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, newDatabase(t), 2)
			blocker := pgtest.Connect(t, c.url)
			_, err := blocker.Exec(t.Context(), `BEGIN; CREATE TABLE twins ()`)
			require.NoError(t, err)
			const blocked = `FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'`
			c.nodes[0].Launch()
			harness.Until(t, "the migration is under way", func() bool {
				return len(pgtest.Column[int](t, c.url, `SELECT pid `+blocked)) == 1
			})

			c.nodes[0].Kill()
			c.nodes[1].Launch()
			if !goesOn {
				require.NoError(t, pgtest.Exec(c.url, `SELECT pg_terminate_backend(pid, 60000) `+blocked))
			}
			require.NoError(t, blocker.Close(t.Context()))

			c.nodes[1].AwaitListening()
			c.nodes[0].Restart()
			requireResult(t, "1", execute(c.Client, "flow", `return 1;`))
		})
	}
}

func TestANodeKeepsItsLeaseThroughASlowStart(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 1, harness.Lease(shortLease)).start()
	s := c.nodes[0]
	s.Stop()
	blocker := pgtest.Connect(t, c.url)
	_, err := blocker.Exec(t.Context(), `BEGIN; LOCK TABLE tasks`)
	require.NoError(t, err)

	s.Launch()

	leases := map[int64]bool{}
	harness.Until(t, "the lease is renewed while the node waits for its definitions", func() bool {
		for _, end := range pgtest.Column[int64](t, c.url, `SELECT expires_at FROM nodes`) {
			leases[end] = true
		}
		return len(leases) > 1
	})
	require.NoError(t, blocker.Close(t.Context()))
	s.AwaitListening()
	s.Get("/readyz").Expect(http.StatusOK)
}

func TestADatabaseThatCannotBeUsedStopsTheStartAndNoPasswordIsShown(t *testing.T) {
	clusterTest(t)
	url, addr := newDatabase(t), pgtest.Shared(t).Addr
	harness.Start(t, harness.Database(url)).Stop()
	require.NoError(t, pgtest.Exec(url, `
		INSERT INTO schema_steps VALUES (9999, 9999); UPDATE schema_migrations SET version = 9999`))
	dead := strings.TrimPrefix(harness.DeadURL(t), "http://")

	for _, test := range []struct{ url, cause string }{
		{url, "too new"},
		{strings.Replace(url, pgtest.Password, secret, 1), "password authentication failed"},
		{strings.Replace(url, "/t_", "/missing_", 1), "does not exist"},
		{strings.Replace(url, addr, dead, 1), "connection refused"},
		{"postgres://satay@" + dead + "/satay?password=" + secret, "connection refused"},
		{strings.Replace(url, "postgres://", "mysql://", 1), "must start with postgres://"},
		{strings.Replace(url, addr, "127.0.0.1:port", 1), "cannot be read"},
		{strings.Replace(url, pgtest.Password, secret+"/%zz", 1), "percent-encoded"},
		{strings.Replace(url, "sslmode=disable", "sslmode=require", 1), "TLS"},
	} {
		for _, given := range []harness.Option{harness.Database(test.url), harness.Flags("--database-url", test.url)} {
			log := refusedStart(t, given, harness.Env("SATAY_LOG_LEVEL=debug"))

			require.Contains(t, log, test.cause)
			require.NotContains(t, log, pgtest.Password)
			require.NotContains(t, log, secret)
		}
	}
}

func TestWriteRedactionKeepsASecretOutOfEveryTable(t *testing.T) {
	clusterTest(t)
	plant := func(options ...harness.Option) (url string) {
		url = newDatabase(t)
		s := harness.Start(t, append(options, harness.Database(url), harness.Lease(longLease), harness.ManualClock())...)
		plantSecrets(t, s.Client)
		s.Stop()
		return url
	}

	redacted := plant(writeRedaction)

	require.Empty(t, tablesWith(t, "pgx", redacted, secret))
	require.NotEmpty(t, tablesWith(t, "pgx", redacted, notSecret))
	require.Subset(t, tablesWith(t, "pgx", plant(), secret), []string{"journal", "blob_pieces"})
}
