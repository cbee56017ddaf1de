package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// This file keeps a service busy while a test does it harm. load_checks_test.go has what must hold afterwards, and
// the other load_*_test.go what is asked of it.

const (
	// Half of the callers start workloads and move on. The others play stories, which wait for the service.
	loadCallers = 8
	// loadRuns bounds a load that its test fails to stop.
	loadRuns = 1_000_000
	// scarceWork is how long the handler takes over a call of the task scarce.
	scarceWork = 2 * time.Millisecond
)

// forLoad is what the servers of a load need.
var forLoad = harness.Options(hookSecret, harness.InheritedKeys(),
	harness.Env("SATAY_SECRET_PROVIDER="+providerSecret, "SATAY_SECRET_CLIENT="+loadClientSecret))

// load remembers what the service has promised.
type load struct {
	t       *testing.T
	node    *harness.Client
	handler *harness.Handler
	// stop returns once each caller has finished what it had begun.
	stop func()

	patchedVersion string               // the code to which runs of the workflow patched are upgraded
	firstInstants  map[string]time.Time // by cron

	numbered  atomic.Int64
	told      atomic.Int64 // stories that were begun
	refused   atomic.Int64 // requests answered with 503
	failed    sync.Map     // the keys of the flaky and guarded calls that have had their failure
	tokens    sync.Map     // the OAuth tokens that were issued
	mended    sync.Map     // the inputs that the task stubborn takes
	callbacks sync.Map     // where the task later is to report, by its input
	outages   sync.Map     // how many requests of the task shaky have come, by their input
	promised  sync.Map     // the result that each acknowledged run must have, by its id
	shared    sync.Map     // by each acknowledged input of a run that several share, its workflow
}

// These stand for a result where a run must have none.
const (
	mustFail        = "failed"
	mustExpire      = "expired"
	mustBeUndone    = "undone"
	mustBeCancelled = "cancelled"
)

// startLoad defines the workloads, the stories' workflows and the crons, and starts the callers.
func startLoad(t *testing.T, node *harness.Client) *load {
	l := &load{t: t, node: node}
	l.handler = harness.NewHandler(t, l.answer)
	l.defineWorkloads()
	l.defineStories()
	l.defineWaitingStories()
	l.defineEntryStories()
	l.defineRecoveryStories()
	l.defineOAuthStory()
	l.defineCrons()

	ctx, giveUp := context.WithCancel(t.Context())
	var (
		callers  sync.WaitGroup
		stopping atomic.Bool
	)
	l.stop = func() {
		stopping.Store(true)
		defer time.AfterFunc(harness.Patience, giveUp).Stop()
		callers.Wait()
	}
	t.Cleanup(l.stop)
	for i := range loadCallers {
		c := &caller{load: l, ctx: ctx, client: node, id: i}
		callers.Go(func() {
			for !stopping.Load() && l.numbered.Load() < loadRuns {
				if i%2 == 0 {
					c.startWorkload(l.number())
				} else {
					stories[int(l.told.Add(1))%len(stories)](c, l.number())
				}
			}
		})
	}
	return l
}

// number gives one that nobody else has.
func (l *load) number() int { return int(l.numbered.Add(1)) }

// answer is every task's handler. It returns its input plus 1.
func (l *load) answer(w http.ResponseWriter, r *http.Request) {
	var n int
	if err := json.NewDecoder(r.Body).Decode(&n); err != nil {
		l.t.Errorf("a request's body is not a number: %v", err)
	}
	time.Sleep(time.Duration(n%4) * time.Millisecond) // The handler's work, during which a kill finds it in flight.
	works := true
	switch r.Header.Get("Satay-Task") {
	case "flaky":
		_, works = l.failed.LoadOrStore(r.Header.Get("Idempotency-Key"), true)
	case "stubborn":
		_, works = l.mended.Load(n)
	case "scarce":
		time.Sleep(scarceWork)
	case "shaky":
		count, _ := l.outages.LoadOrStore(n, new(atomic.Int64))
		works = count.(*atomic.Int64).Add(1) > outageLength
	case "guarded":
		if !l.acceptsToken(w, r) {
			return
		}
	case "later":
		l.callbacks.Store(n, callbackPath(harness.Request{Header: r.Header}))
		accept(w, r)
		return
	}
	if works {
		harness.OK(strconv.Itoa(n+1))(w, r)
	} else {
		harness.Fail(plannedFailure, "not yet")(w, r)
	}
}

// awaitRequests waits until the handler has had n more requests.
func (l *load) awaitRequests(n int) {
	l.t.Helper()
	enough := l.handler.Count() + n
	harness.Until(l.t, "the handler has more requests", func() bool { return l.handler.Count() >= enough || l.t.Failed() })
	if l.t.Failed() {
		l.t.FailNow()
	}
}

// caller is a client that repeats a request only until it is acknowledged, so that no repeat can make up for a loss. It
// is a require.TestingT, whose failure ends its goroutine.
type caller struct {
	*load
	ctx    context.Context
	client *harness.Client
	id     int
	// refusal is the status with which its requests are to be refused, or 0.
	refusal int
}

func (c *caller) Errorf(format string, args ...any) { c.t.Errorf(format, args...) }

func (c *caller) FailNow() { runtime.Goexit() }

func (c *caller) withToken(token string) *caller {
	other := *c
	other.client = c.client.WithToken(token)
	return &other
}

// until repeats a request until it has a successful answer that is final, or the refusal that the caller expects.
func (c *caller) until(
	final func(*harness.Response) bool, method, path, body string, headers ...string,
) (last *harness.Response) {
	for repeated := false; c.ctx.Err() == nil; repeated = true {
		if repeated {
			time.Sleep(10 * time.Millisecond)
		}
		response, err := c.client.Try(c.ctx, method, path, body, headers...)
		if err != nil {
			continue
		}
		if last = response; response.Status == http.StatusServiceUnavailable {
			c.refused.Add(1)
			continue
		}
		if repeated && strings.Contains(response.Body, `"CallEndedError"`) {
			return response // It may be this callback's first try that has ended the call. The run's result will tell.
		}
		if c.refusal != 0 {
			require.Equal(c, c.refusal, response.Status, "%s", response)
			return response
		}
		require.Less(c, response.Status, http.StatusMultipleChoices, "%s", response)
		if final(response) {
			return response
		}
	}
	if c.t.Context().Err() == nil {
		c.Errorf("%s %s is stuck; last, %v", method, path, last)
	}
	c.FailNow()
	return nil
}

func (c *caller) post(path, body string, headers ...string) *harness.Response {
	return c.until(func(*harness.Response) bool { return true }, http.MethodPost, path, body, headers...)
}

func (c *caller) postRefused(status int, path, body string, headers ...string) *harness.Response {
	other := *c
	other.refusal = status
	return other.post(path, body, headers...)
}

func (c *caller) get(path string) *harness.Response { return c.until(isOK, http.MethodGet, path, "") }

func (c *caller) decode(response *harness.Response, into any) {
	require.NoError(c, json.Unmarshal([]byte(response.Body), into), "%s", response)
}

func (c *caller) run(response *harness.Response) (run talkingRun) {
	c.decode(response, &run)
	return run
}

func (c *caller) runsOf(response *harness.Response) []harness.Run {
	var page struct{ Runs []harness.Run }
	c.decode(response, &page)
	return page.Runs
}

// keyOf is the member that lets the start numbered n be repeated.
func keyOf(n int) string {
	return fmt.Sprintf([]string{`"idempotency_key":"key-%d"`, `"run_id":"run-%d"`}[n/7%2], n)
}

// start starts a run whose input is n, and that must end with the given result.
func (c *caller) start(workflow string, n int, result harness.Raw, members ...string) string {
	id := c.run(c.post("/v1/runs", harness.StartBody(workflow, strconv.Itoa(n), append(members, keyOf(n))...))).ID
	c.promised.Store(id, result)
	return id
}

// send sends one of the events of number n. No two payloads are alike.
func (c *caller) send(to, eventType string, n, gain int, members ...string) {
	c.post(harness.EventsPath(to), harness.EventBody(eventType, gift(n, gain), members...), eventKey(n, gain))
}

func gift(n, gain int) harness.Raw { return fmt.Sprintf(`{"for":%d,"gain":%d}`, n, gain) }

func eventKey(n, gain int) string { return fmt.Sprintf("Idempotency-Key: %d-%d", n, gain) }

func isOK(response *harness.Response) bool { return response.Status == http.StatusOK }

func (c *caller) result(runID string) talkingRun {
	return c.run(c.get("/v1/runs/" + runID + "/result?wait=10"))
}

// pace keeps the caller from adding work faster than it is done.
func (c *caller) pace(runID string) {
	_, _ = c.client.Try(c.ctx, http.MethodGet, "/v1/runs/"+runID+"/result?wait=1", "")
}
