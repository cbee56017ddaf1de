package tests

import (
	"cmp"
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

// workload is a workflow that a load runs. It returns its input plus gain, or the run that continues it does.
type workload struct {
	name, body string
	gain       int
}

// workloads use the task add, which returns its input plus 1 and has no retry; and flaky, which does the same after
// failing its first request, and has one retry.
var workloads = []workload{
	{"chain", `return tasks.add(await tasks.add(await tasks.add(input)));`, 3},
	{"retry", `return tasks.add(await tasks.flaky(await tasks.add(input)));`, 3},
	{"fan", `
		const parts = await Promise.all([0, 1, 2].map((i) => tasks.add(i, { key: "part " + i })));
		return tasks.add(input + parts[0] + 10 * parts[1] + 100 * parts[2]);`, 322},
	{"replay", `
		const drawn = Math.floor(Math.random() * 1e6) + Date.now();
		return (await tasks.add(await tasks.add(input + drawn))) - drawn;`, 2},
	{everything, `
		const { sleep, waitForEvent, waitForAnyEvent, map, workflows, continueAsNew } = ctx;
		if (typeof input === "object") {
			const [second, spare] = [await waitForEvent("gift"), await waitForEvent("gift", { timeout: 0.002 })];
			const again = await waitForAnyEvent(["bonus", "never"], { key: input.n, timeout: 0.002 });
			return spare ?? again ?? input.sum + 10000 * second.gain;
		}
		const first = await waitForEvent("gift");
		await sleep(0.002);
		const twice = async (i, options) => tasks.add(await tasks.flaky(i, options), options);
		const parts = await map(twice, [0, 1, 2], { key: (i) => i, concurrency: 2 });
		const [relayed, detached] = await Promise.all([workflows.relay(input), workflows.nap(0, { detach: true })]);
		const naps = await map(workflows.nap, [5, 6], { key: (i) => i });
		const [doomed] = await Promise.allSettled([workflows.doomed()]);
		const raced = await Promise.race([tasks.add(0), sleep(3600), workflows.stuck()]);
		const any = await Promise.any([Promise.reject(), tasks.add(1)]);
		const bonus = await waitForAnyEvent(["never", "bonus"], { key: input });
		const seen = JSON.stringify([parts, typeof detached, naps, doomed.reason.message, raced, any, bonus.event_type]);
		if (seen !== '[[2,3,4],"string",[6,7],"doomed",1,2,"bonus"]') throw new Error(seen);
		return continueAsNew({ n: input, sum: relayed + 100 * first.gain + 1000 * bonus.payload.gain });`, 23102},
}

// everything is the workload that uses every primitive. It needs the events of sendEvents.
const everything = "everything"

// offspring are the workflows that only run as children, with the status in which each must end.
var offspring = map[string]struct{ body, status string }{
	"nap": {`await ctx.sleep(0.002); return tasks.add(input);`, "completed"},
	"relay": {`
		if (input.last) return ctx.workflows.nap(input.last);
		return ctx.continueAsNew({ last: await tasks.add(input) });`, "completed"},
	"doomed": {`await tasks.add(0); throw new Error("doomed");`, "failed"},
	"stuck":  {`await ctx.waitForEvent("never");`, "cancelled"},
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
	refused  atomic.Int64 // requests answered with 503
	failed   sync.Map     // the keys of the flaky calls that have had their failure
	promised sync.Map     // the input of each acknowledged run, by its id
	informed sync.Map     // the ids of the runs whose events were all acknowledged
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
	for name, child := range offspring {
		nodes[0].PutWorkflow(name, script(child.body))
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

// call starts the run whose input is n, sends it its events, and waits for it.
func (l *load) call(ctx context.Context, node *harness.Client, n int) {
	name := workloads[n%len(workloads)].name
	key := []string{`"idempotency_key":"key-%d"`, `"run_id":"run-%d"`}[n/len(workloads)%2]
	var run harness.Run
	if !l.insist(ctx, node, &run, "/v1/runs", harness.StartBody(name, strconv.Itoa(n), fmt.Sprintf(key, n))) {
		return
	}
	l.promised.Store(run.ID, n)
	if name == everything && l.sendEvents(ctx, node, run.ID, n) {
		l.informed.Store(run.ID, true)
	}
	_, _ = node.Try(ctx, http.MethodGet, "/v1/runs/"+run.ID+"/result?wait=1", "") // This only paces the caller.
}

// sendEvents sends two events to the run whose input is n, and one by type and key. No two payloads are alike.
func (l *load) sendEvents(ctx context.Context, node *harness.Client, runID string, n int) bool {
	send := func(to, eventType string, gain int, members ...string) bool {
		body := harness.EventBody(eventType, fmt.Sprintf(`{"for":%d,"gain":%d}`, n, gain), members...)
		return l.insist(ctx, node, &struct{}{}, harness.EventsPath(to), body, fmt.Sprintf("Idempotency-Key: %d-%d", n, gain))
	}
	return send(runID, "gift", 1) && send(runID, "gift", 2) && send("", "bonus", 3, fmt.Sprintf(`"key":"%d"`, n))
}

// insist posts a request again and again until it is acknowledged, and reports whether it was.
func (l *load) insist(ctx context.Context, node *harness.Client, into any, path, body string, headers ...string) bool {
	for ctx.Err() == nil {
		response, err := node.Try(ctx, http.MethodPost, path, body, headers...)
		switch {
		case err != nil:
		case response.Status == http.StatusServiceUnavailable:
			l.refused.Add(1)
		case response.Status < 300 && json.Unmarshal([]byte(response.Body), into) == nil:
			return true
		default:
			l.t.Errorf("a request was refused: %s", response)
			return false
		}
		time.Sleep(5 * time.Millisecond)
	}
	return false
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
			created := node.Events(run.ID)[0].Payload
			if created.ContinuedFrom != "" {
				continue
			}
			n, err := strconv.Atoi(string(created.Input))
			require.NoError(t, err)
			if _, informed := l.informed.Load(run.ID); w.name == everything && !informed {
				require.True(t, l.sendEvents(t.Context(), node, run.ID, n))
			}
			requireResult(t, strconv.Itoa(n+w.gain), l.follow(run.ID, journals))
			require.Empty(t, inputs[n], "a start that was sent again made a second run, %s", run.ID)
			inputs[n] = run.ID
		}
	}
	for _, run := range node.Runs("") {
		if journals[run.ID] == nil {
			maker := cmp.Or(node.Events(run.ID)[0].Payload.ContinuedFrom, run.ParentID)
			require.Nil(t, journals[maker], "run %s made run %s and has no record of it", maker, run.ID)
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

// follow waits for a run, its successors and all their descendants, and adds their journals. It returns the last
// successor.
func (l *load) follow(runID string, journals map[string]harness.Journal) harness.Run {
	l.t.Helper()
	run := resultAlone(l.nodes[0], runID)
	journals[runID] = l.nodes[0].Events(runID)
	for _, event := range journals[runID].Of("ChildWorkflowScheduled") {
		child := l.follow(event.Payload.ChildID, journals)
		require.Equal(l.t, runID, child.ParentID)
		require.Equal(l.t, offspring[event.Payload.Workflow].status, child.Status, "%+v", child)
	}
	if run.ContinuedAs != "" {
		return l.follow(run.ContinuedAs, journals)
	}
	return run
}

func resumes(journals map[string]harness.Journal) int {
	n := 0
	for _, journal := range journals {
		n += len(journal.Of("WorkflowResumed"))
	}
	return n
}
