package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// workloads are the workflows that a load runs, by name. Each returns its input plus gain. The task add returns its
// input plus 1 and has no retry; flaky does the same, after failing its first request, and has one retry.
var workloads = []struct {
	name, body string
	gain       int
}{
	{"chain", `return tasks.add(await tasks.add(await tasks.add(input)));`, 3},
	{"retry", `return tasks.add(await tasks.flaky(await tasks.add(input)));`, 3},
	{"fan", `
		const parts = await Promise.all([0, 1, 2].map((i) => tasks.add(i, { key: "part " + i })));
		return tasks.add(input + parts[0] + 10 * parts[1] + 100 * parts[2]);`, 322},
	{"replay", `
		const drawn = Math.floor(Math.random() * 1e6) + Date.now();
		return (await tasks.add(await tasks.add(input + drawn))) - drawn;`, 2},
}

const (
	loadCallers = 8
	// loadRuns bounds a load that its test fails to stop.
	loadRuns = 100_000
)

// load keeps a service busy while a test does it harm, and remembers what the service promised meanwhile.
type load struct {
	t       *testing.T
	nodes   []*harness.Client
	handler *harness.Handler
	stop    func()

	numbered atomic.Int64
	refused  atomic.Int64 // starts answered with 503
	failed   sync.Map     // the keys of the flaky calls that have had their failure
	promised sync.Map     // the input of each acknowledged run, by its id
}

// startLoad defines the workloads and starts calling them, spread over the nodes.
func startLoad(t *testing.T, nodes ...*harness.Client) *load {
	l := &load{t: t, nodes: nodes}
	l.handler = harness.NewHandler(t, l.answer)
	nodes[0].PutTask("add", l.handler.URL, `"retries":0,"timeout":600`)
	nodes[0].PutTask("flaky", l.handler.URL, `"retries":1,"timeout":600,"backoff":{"base":0.01,"cap":0.01}`)
	for _, w := range workloads {
		nodes[0].PutWorkflow(w.name, script(w.body))
	}

	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	l.stop = func() { cancel(); callers.Wait() }
	t.Cleanup(l.stop)
	for i := range loadCallers {
		callers.Go(func() {
			for n := 0; ctx.Err() == nil && n < loadRuns; {
				n = int(l.numbered.Add(1))
				l.call(ctx, nodes[i%len(nodes)], n)
			}
		})
	}
	return l
}

func (l *load) answer(w http.ResponseWriter, r *http.Request) {
	var n int64
	if err := json.NewDecoder(r.Body).Decode(&n); err != nil {
		l.t.Errorf("a request's body is not a number: %v", err)
	}
	time.Sleep(time.Duration(n%4) * time.Millisecond) // The handler's work, during which a kill finds it in flight.
	if r.Header.Get("Satay-Task") == "flaky" {
		if _, again := l.failed.LoadOrStore(r.Header.Get("Idempotency-Key"), true); !again {
			harness.Fail(plannedFailure, "once")(w, r)
			return
		}
	}
	harness.OK(strconv.FormatInt(n+1, 10))(w, r)
}

// call starts the run whose input is n, sending the start again until it is acknowledged, and then waits for it.
func (l *load) call(ctx context.Context, node *harness.Client, n int) {
	name := workloads[n%len(workloads)].name
	key := []string{`"idempotency_key":"key-%d"`, `"run_id":"run-%d"`}[n/len(workloads)%2]
	for body := harness.StartBody(name, strconv.Itoa(n), fmt.Sprintf(key, n)); ctx.Err() == nil; {
		response, err := node.Try(ctx, http.MethodPost, "/v1/runs", body)
		var run harness.Run
		switch {
		case err != nil:
		case response.Status == http.StatusServiceUnavailable:
			l.refused.Add(1)
		case response.Status < 300 && json.Unmarshal([]byte(response.Body), &run) == nil:
			l.promised.Store(run.ID, n)
			_, _ = node.Try(ctx, http.MethodGet, "/v1/runs/"+run.ID+"/result?wait=1", "") // This only paces the caller.
			return
		default:
			l.t.Errorf("a start was refused: %s", response)
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// awaitRequests waits until the handler has had n more requests.
func (l *load) awaitRequests(n int) {
	l.t.Helper()
	l.handler.Await(l.handler.Count() + n)
}

// finish stops the load, waits for its runs, and requires that the service kept every promise. It returns the
// journals by run id.
func (l *load) finish() map[string]harness.Journal {
	t, node := l.t, l.nodes[0]
	t.Helper()
	l.stop()
	journals, inputs := map[string]harness.Journal{}, map[int]string{}
	for _, w := range workloads {
		for _, run := range node.Runs("workflow=" + w.name) {
			run = node.Result(run.ID)
			journal := node.Events(run.ID)
			n, err := strconv.Atoi(string(journal[0].Payload.Input))
			require.NoError(t, err)
			requireResult(t, strconv.Itoa(n+w.gain), run)
			require.Empty(t, inputs[n], "a start that was sent again made a second run, %s", run.ID)
			journals[run.ID], inputs[n] = journal, run.ID
		}
	}
	for id, n := range l.promised.Range {
		require.Equal(t, id, inputs[n.(int)], "an acknowledged run is lost")
	}
	// A start whose caller gave up may be committed only now, after the runs were listed.
	requests := slices.DeleteFunc(l.handler.Requests(), func(r harness.Request) bool {
		return journals[r.RunID()] == nil && node.Get("/v1/runs/"+r.RunID()).Status == http.StatusOK
	})
	require.Empty(t, audit(journals, requests))
	t.Logf("%d runs, %d requests, %d resumes", len(journals), len(requests), resumes(journals))
	return journals
}

func resumes(journals map[string]harness.Journal) int {
	n := 0
	for _, journal := range journals {
		n += len(journal.Of("WorkflowResumed"))
	}
	return n
}
