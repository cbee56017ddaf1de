package store_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/tests/pgtest"
)

// onPostgres says which of its two rounds the suite is in.
var onPostgres bool

// TestMain runs the whole suite once on each database.
func TestMain(m *testing.M) {
	code := m.Run()
	if code == 0 && !testing.Short() {
		fmt.Println("Passed on SQLite. Next, on PostgreSQL:")
		onPostgres = true
		code = m.Run()
	}
	pgtest.Close()
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

var epoch = clock.Origin

// place is where a test's store lives. It can be opened again after a close.
func place(t testing.TB) store.Options {
	if onPostgres {
		return store.Options{DatabaseURL: pgtest.Shared(t).Database(t), Lease: time.Hour}
	}
	return store.Options{DataDir: t.TempDir()}
}

func openAt(t testing.TB, where store.Options) *store.Store {
	t.Helper()
	where.Engine = 1
	s, err := store.Open(t.Context(), where)
	require.NoError(t, err)
	require.NoError(t, s.Join(t.Context(), epoch))
	return s
}

func open(t testing.TB) *store.Store {
	t.Helper()
	s := openAt(t, place(t))
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func openEncrypted(t *testing.T) *store.Store {
	t.Helper()
	s := openAt(t, withKey(t, place(t)))
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// withAndWithoutKey runs a test on a plain store and on an encrypted one.
func withAndWithoutKey(t *testing.T, test func(*testing.T, *store.Store)) {
	t.Run("plain", func(t *testing.T) { test(t, open(t)) })
	t.Run("encrypted", func(t *testing.T) { test(t, openEncrypted(t)) })
}

// handle steps one run as its owner would, keeping count of its version and its journal.
type handle struct {
	t            *testing.T
	s            *store.Store
	id           string
	version, seq int64
}

func raw(json string) journal.Value { return journal.JSON([]byte(json)) }

// text gives a value's JSON, from the store if it was left there.
func text(t *testing.T, s *store.Store, v journal.Value) string {
	t.Helper()
	require.NoError(t, s.LoadValues(t.Context(), &v))
	return string(v.Data)
}

func newRun(id string) *journal.NewRun {
	return &journal.NewRun{
		Run: journal.Run{ID: id, Workflow: "w", CodeVersion: "src:1", CreatedAt: epoch},
		Events: []journal.Event{{
			Seq: 1, Time: epoch, Body: journal.WorkflowCreated{WorkflowName: "w", EngineVersion: 1}, Value: raw(`null`),
		}},
	}
}

func firstStep(o *journal.NewRun) *store.Step {
	return &store.Step{
		Change: journal.Change{RunID: o.Run.ID}, Workflow: "w", NewRun: o, Began: true,
		LastSeq: 1, Now: epoch,
	}
}

func create(t *testing.T, s *store.Store, o *journal.NewRun) *handle {
	t.Helper()
	require.NoError(t, s.Commit(firstStep(o)))
	return &handle{t: t, s: s, id: o.Run.ID, version: 1, seq: 1}
}

func (h *handle) try(change journal.Change) error {
	change.RunID = h.id
	seq := h.seq
	for i := range change.Events {
		seq++
		change.Events[i].Seq, change.Events[i].Time = seq, epoch
	}
	err := h.s.Commit(&store.Step{Change: change, Workflow: "w", Version: h.version, LastSeq: seq, Now: epoch})
	if err == nil {
		h.version, h.seq = h.version+1, seq
	}
	return err
}

func (h *handle) step(change journal.Change) {
	h.t.Helper()
	require.NoError(h.t, h.try(change))
}

func (h *handle) complete(result string, at time.Time) {
	h.t.Helper()
	h.step(journal.Change{
		Events:  []journal.Event{{Body: journal.WorkflowCompleted{}, Value: raw(result)}},
		Summary: &journal.Summary{Status: journal.Completed, FinishedAt: at},
	})
}

func (h *handle) fail(errorType string, at time.Time) {
	h.t.Helper()
	h.step(journal.Change{
		Events:  []journal.Event{{Body: journal.WorkflowFailed{}}},
		Summary: &journal.Summary{Status: journal.Failed, FinishedAt: at, Error: &journal.Error{Type: errorType}},
	})
}

var (
	timers = store.Queue{State: journal.WorkTimer, Task: "w"}
	inputs = store.Queue{State: journal.WorkInput, Task: "w"}
)

// due lists the rows of a queue that are due at epoch, as "run item".
func due(t *testing.T, s *store.Store, q store.Queue) (rows []string) {
	t.Helper()
	offers, err := s.Front(t.Context(), q, 100)
	require.NoError(t, err)
	for _, offer := range offers {
		if !offer.DueAt.After(epoch) {
			rows = append(rows, offer.RunID+" "+offer.Item)
		}
	}
	return rows
}

func requireRefusal(t *testing.T, err error, class journal.Class, code string) {
	t.Helper()
	var refusal *journal.Refusal
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, class, refusal.Class)
	require.Equal(t, code, refusal.Code)
}

func countBlobs(t *testing.T, s *store.Store) int {
	t.Helper()
	return store.CountRows(t, s, "(SELECT DISTINCT hash FROM blob_pieces) blobs")
}

func limitTasks(s *store.Store, concurrency int) {
	s.SetLimits(func(lane journal.Lane) flow.Limits {
		if lane.State == journal.WorkQueued {
			return flow.Limits{}
		}
		return flow.Limits{Concurrency: concurrency}
	}, func() time.Time { return epoch })
}

func slotsTaken(t *testing.T, s *store.Store, task string) int {
	state, err := s.LaneState(t.Context(), journal.CallLane(task, "").Whole())
	require.NoError(t, err)
	return state.Held
}
