package released

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// TestMakeFixture has a released server fill a store, kills it, and then has it finish a copy of that store.
func TestMakeFixture(t *testing.T) {
	release := os.Getenv("SATAY_TEST_RELEASE")
	if release == "" {
		t.Skip(`"make released-stores" runs this`)
	}
	program := harness.Program(os.Getenv("SATAY_TEST_RELEASED_SERVER"))
	dir, databaseURL := t.TempDir(), ""
	store := harness.DataDir(filepath.Join(dir, dataFolder))
	if harness.OnPostgres() {
		databaseURL = pgtest.Shared(t).Database(t)
		store = harness.Database(databaseURL)
	}
	m := &maker{Server: harness.Start(t, program, manualClock, store), t: t, handlers: newHandlers(t)}

	m.fill()
	r := m.record()
	m.Kill()

	if harness.OnPostgres() {
		dump := pgtest.Shared(t).Dump(t, databaseURL)
		require.NoError(t, os.WriteFile(filepath.Join(dir, dumpFile), []byte(dump), 0o644))
	} else {
		// The write-ahead log has many versions of each page, which would make the fixture several times as large.
		execSQLite(t, m.DataDir(), "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	h := newHandlers(t)
	s := harness.Start(t, program, manualClock, restore(t, os.DirFS(dir), r.HandlerURL, h.URL).option())
	assertReadsBack(t, s, h, r)
	r.Outcome = finish(t, s, h, r)
	assertNoWorkRepeated(t, r, h.calls())
	for id, end := range r.Outcome.Ends {
		if id != racingRun {
			require.Contains(t, []string{"completed", "failed", "cancelled"}, end.Status, "the status of %s", id)
		}
	}
	require.False(t, t.Failed(), "the release does not pass on its own store")
	writeFixture(t, filepath.Join("testdata", release, fixtureName()), dir, r)
}

// maker fills a store through a released server.
type maker struct {
	*harness.Server

	t        *testing.T
	handlers *handlers
	prompts  []prompt
}

// start starts a run, and waits until its journal has n events of a type.
func (m *maker) start(id, workflow string, input harness.Raw, n int, eventType string) {
	m.t.Helper()
	m.StartRun(workflow, input, `"run_id":`+harness.Quote(id), `"labels":{"team":"billing"}`)
	m.AwaitEvents(id, eventType, n)
}

// awaitSent waits until the handlers have got n requests from a run, and returns the last.
func (m *maker) awaitSent(runID string, n int) (last harness.Request) {
	m.t.Helper()
	harness.Until(m.t, "the handlers have the requests of "+runID, func() bool {
		count := 0
		for _, request := range m.handlers.Requests() {
			if request.RunID() == runID {
				count, last = count+1, request
			}
		}
		return count >= n
	})
	return last
}

// later notes a POST for whoever opens the store, and the status that it must get.
func (m *maker) later(status int, path, body string, headers ...string) {
	m.prompts = append(m.prompts, prompt{path, body, headers, status})
}

func (m *maker) retryLater(runID string, members ...string) {
	m.later(http.StatusCreated, "/v1/runs/"+runID+"/retry", harness.Object(members...))
}

func (m *maker) sendLater(runID, eventType string, payload harness.Raw, headers ...string) {
	m.later(http.StatusAccepted, harness.EventsPath(runID), harness.EventBody(eventType, payload), headers...)
}

// record reads all that the API shows of the store.
func (m *maker) record() record {
	m.t.Helper()
	r := record{
		HandlerURL: m.handlers.URL, Answers: map[string]json.RawMessage{}, Sent: m.handlers.calls(), Prompts: m.prompts,
	}
	paths := []string{"/v1/clock", "/v1/tasks", "/v1/workflows", "/v1/crons", "/v1/runs?label=team:billing"}
	for name := range workflows {
		paths = append(paths, "/v1/workflows/"+name, "/v1/workflows/"+name+"/versions")
	}
	for _, run := range m.Runs("") {
		r.RunIDs = append(r.RunIDs, run.ID)
		path := "/v1/runs/" + run.ID
		paths = append(paths, path, path+"/tree", journalPath(run.ID))
		for _, event := range m.Events(run.ID).Of("TaskCompleted") {
			paths = append(paths, path+"/tasks/"+url.PathEscape(event.Identity()))
		}
	}
	for _, path := range paths {
		answer := m.Get(path).Expect(http.StatusOK).Body
		require.NotRegexp(m.t, `"next_(after|cursor)":["\d]`, answer, "%s has more than one page", path)
		r.Answers[path] = json.RawMessage(answer)
	}
	return r
}
