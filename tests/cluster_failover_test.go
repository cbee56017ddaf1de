package tests

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// bothHosts is the first URL, with the second's host after its own.
func bothHosts(t *testing.T, first, second string) string {
	a, err := url.Parse(first)
	require.NoError(t, err)
	b, err := url.Parse(second)
	require.NoError(t, err)
	a.Host += "," + b.Host
	return a.String()
}

// The lease is shorter than a connection's timeout, so a node that always tried the first host first would never join.
func TestANodeLeavesAHostThatHasGoneSilentForTheNext(t *testing.T) {
	clusterTest(t)
	database := newDatabase(t)
	first := harness.NewLink(t, database)
	s := harness.Start(t, harness.Database(bothHosts(t, first.URL, database)), harness.Lease(shortLease))
	s.PutWorkflow("w", script(`return input;`))

	first.Silence()

	start := harness.StartBody("w", "1", `"run_id":"r"`)
	requireResult(t, "1", untilServed(t, func() *harness.Response { return s.Post("/v1/runs?wait=15", start) }).Run())
}

// A commit whose wait for the standby was broken off shows on the primary, though a failover would undo it. A repeat
// cannot tell its first request from such a one.
func TestARepeatedRequestIsNotAcknowledgedWhileTheStandbyIsAway(t *testing.T) {
	clusterTest(t)
	postgres := pgtest.Start(t)
	database := postgres.Database(t)
	s := harness.Start(t, harness.Database(database), harness.Lease(longLease), hookSecret)
	s.PutWorkflow("w", script(`await ctx.waitForEvent("never");`))
	putHook(s.Client, "h", "w", `"id":"{body.id}"`)
	waiting, cancelled := s.StartRun("w", "null").ID, s.Cancel(s.StartRun("w", "null").ID).ID
	requests := [][]string{
		{"/v1/deployments", `{"workflows":{"w":` + source(`return ctx.waitForEvent("never");`) + `}}`},
		{"/v1/runs", harness.StartBody("w", "1", `"run_id":"r"`)},
		{"/hooks/h", `{"id":1}`, "Authorization: Bearer " + hookToken},
		{harness.EventsPath(waiting), harness.EventBody("other", "1"), "Idempotency-Key: k"},
		{"/v1/runs/" + cancelled + "/retry", ""},
		{"/v1/runs/" + waiting + "/upgrade", ""},
		{"/v1/runs/" + waiting + "/pause", ""},
	}
	for _, r := range requests {
		s.Post(r[0], r[1], r[2:]...).Expect(http.StatusOK, http.StatusCreated, http.StatusAccepted)
	}
	admin := pgtest.Connect(t, database)
	postgres.AwaitStandbys(t, true)
	defer postgres.AwaitStandbys(t, false)

	for _, r := range requests {
		answered := make(chan error, 1)
		go func() { answered <- s.TryInto(nil, http.MethodPost, r[0], r[1], r[2:]...) }()
		harness.Until(t, "the request is answered", func() bool {
			_, err := admin.Exec(t.Context(),
				`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
			require.NoError(t, err)
			return len(answered) > 0
		})
		assert.ErrorContains(t, <-answered, "answered 503", r[0])
	}
}
