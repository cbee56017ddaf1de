package store_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/tests/pgtest"
)

// nodes opens n nodes on one database, all at once.
func nodes(t *testing.T, n int) []*store.Store {
	if !onPostgres {
		t.Skip("only PostgreSQL has several nodes")
	}
	where := place(t)
	where.Engine = 1
	stores, errs := make([]*store.Store, n), make([]error, n)
	var opening sync.WaitGroup
	for i := range stores {
		opening.Go(func() { stores[i], errs[i] = store.Open(t.Context(), where) })
	}
	opening.Wait()
	for i, s := range stores {
		require.NoError(t, errs[i])
		t.Cleanup(func() { require.NoError(t, s.Close()) })
		require.NoError(t, s.Join(t.Context(), epoch))
	}
	return stores
}

// expire makes the lease of the node that owns a run end, as far as the database can tell.
func expire(t *testing.T, s *store.Store, runID string) {
	store.Exec(t, s, `UPDATE nodes SET expires_at = 0 WHERE node_id = (SELECT owner FROM runs WHERE run_id = '`+runID+`')`)
}

var calling = journal.Change{
	Put: []journal.Work{
		{Item: "t:0", State: journal.WorkInFlight, Task: "t"}, {Item: "@timer:0", State: journal.WorkTimer, DueAt: epoch},
	},
	InFlight: 1, Owned: true,
}

func TestOnlyItsOwnerStepsARunWithAttemptsInFlight(t *testing.T) {
	t.Parallel()
	all := nodes(t, 4)
	run := create(t, all[0], newRun("a"))
	run.step(calling)

	other := *run
	other.s = all[1]
	require.ErrorIs(t, other.try(journal.Change{}), store.ErrStale)
	require.Empty(t, due(t, all[1], timers))
	state, err := all[1].Load(t.Context(), "a")
	require.NoError(t, err)
	require.True(t, state.Foreign)

	run.step(journal.Change{Drop: []string{"t:0"}})
	require.Equal(t, []string{"a @timer:0"}, due(t, all[1], timers))
}

func TestAnExpiredNodeIsFencedAndItsRunsAreTakenOver(t *testing.T) {
	t.Parallel()
	all := nodes(t, 2)
	frozen, heir := all[0], all[1]
	run := create(t, frozen, newRun("a"))
	run.step(calling)
	expire(t, heir, "a")

	require.ErrorIs(t, run.try(journal.Change{}), store.ErrLeaseLost)
	require.False(t, frozen.Lease().Held())
	require.ErrorIs(t, frozen.Renew(), store.ErrLeaseLost)

	reaped, live, err := heir.Reap(t.Context(), epoch)
	require.NoError(t, err)
	require.Equal(t, []int{1, 1}, []int{reaped, live})
	require.Equal(t, []string{"a !resume"}, due(t, heir, inputs))

	require.NoError(t, frozen.Join(t.Context(), epoch))
	require.ErrorIs(t, run.try(journal.Change{}), store.ErrStale, "what it decided before is void")
}

func TestAnExpiredLeaseIsNeverRenewed(t *testing.T) {
	t.Parallel()
	s := nodes(t, 1)[0]
	create(t, s, newRun("a")).step(calling)
	require.NoError(t, s.Renew())
	expire(t, s, "a")
	require.ErrorIs(t, s.Renew(), store.ErrLeaseLost)
	require.NoError(t, s.Join(t.Context(), epoch))
	require.Equal(t, []string{"a !resume"}, due(t, s, inputs))
}

func TestARunIsClaimedByOneNodeUntilThatLeaves(t *testing.T) {
	t.Parallel()
	all := nodes(t, 2)
	create(t, all[0], newRun("a")).step(journal.Change{Put: calling.Put[1:]})
	for i, want := range [][]string{nil, {"a"}, nil} {
		lost, err := all[i%2].Claim(t.Context(), []string{"a"})
		require.NoError(t, err)
		require.Equal(t, want, lost)
	}
	require.Empty(t, due(t, all[1], timers))
	require.NoError(t, all[0].Leave(t.Context(), epoch))
	require.Equal(t, []string{"a @timer:0"}, due(t, all[1], timers))
}

func TestAStepDecidedBeforeAChangeOfDefinitionsIsRefused(t *testing.T) {
	t.Parallel()
	all := nodes(t, 2)
	require.NoError(t, all[1].PutTask(t.Context(), "t", `{}`))
	step := firstStep(newRun("a"))
	require.ErrorIs(t, all[0].Commit(step), store.ErrStale)

	var err error
	step.Revision, err = all[0].Revision(t.Context())
	require.NoError(t, err)
	require.NoError(t, all[0].Commit(step))
}

func TestASendAndAWaitOnTwoNodesNeverMissEachOther(t *testing.T) {
	t.Parallel()
	all := nodes(t, 2)
	for i := range 100 {
		run := create(t, all[0], newRun(fmt.Sprint("run", i)))
		d, wait := delivery("", `1`), approval
		d.Message.Key, wait.Key = run.id, run.id
		sent := make(chan error)
		go func() { _, _, err := all[1].Send(d); sent <- err }()
		run.await(wait)
		require.NoError(t, <-sent)
	}
	require.Len(t, due(t, all[1], timers), 100)
}

func TestNodesAgreeOnTheFirstToken(t *testing.T) {
	t.Parallel()
	for i, s := range nodes(t, 2) {
		token, err := s.GetOrInitSetting(t.Context(), "token", fmt.Sprint("token", i))
		require.NoError(t, err)
		require.Equal(t, "token0", token)
	}
}

func TestANotificationReachesAListener(t *testing.T) {
	t.Parallel()
	all := nodes(t, 2)
	ctx, stop := context.WithCancel(t.Context())
	heard, ended := make(chan string, 1), make(chan error)
	go func() { ended <- all[0].Listen(ctx, func(message string) { heard <- message; stop() }) }()
	require.Eventually(t, func() bool { return all[1].Notify(t.Context(), "hello") == nil && len(heard) > 0 },
		time.Minute, 10*time.Millisecond)
	require.Equal(t, "hello", <-heard)
	require.ErrorIs(t, <-ended, context.Canceled)
}

func TestABadDatabaseURLNamesTheCauseAndNoPassword(t *testing.T) {
	t.Parallel()
	if !onPostgres {
		t.Skip("only PostgreSQL has a URL")
	}
	good := place(t).DatabaseURL
	const leak = "leak"
	for url, want := range map[string]string{
		strings.Replace(good, pgtest.Password, leak, 1):         "password authentication failed",
		strings.Replace(good, "/t_", "/missing_", 1):            "does not exist",
		strings.Replace(good, "postgres:", "mysql:", 1):         "must start with postgres://",
		strings.Replace(good, "=disable", "=maybe", 1):          "cannot be read",
		strings.Replace(good, pgtest.Password, "12/"+leak, 1):   "percent-encoded",
		strings.Replace(good, pgtest.Password, "12?"+leak, 1):   "percent-encoded",
		strings.Replace(good, pgtest.Password, "12#"+leak, 1):   "percent-encoded",
		strings.Replace(good, pgtest.Password, leak+"%zz", 1):   "percent-encoded",
		"host=127.0.0.1 user=satay password=" + pgtest.Password: "must start with postgres://",
	} {
		_, err := store.Open(t.Context(), store.Options{DatabaseURL: url, Lease: time.Hour})
		require.ErrorContains(t, err, want, url)
		require.NotContains(t, err.Error(), leak)
		require.NotContains(t, err.Error(), pgtest.Password)
	}
}
