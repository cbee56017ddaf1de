package satay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/tests/harness"
)

func TestAskingGivesTheReplyOrTheHandlersError(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	server.PutWorkflow("w", `export default async (_, ctx) => {
		ctx.onEvent("fix", (n) => n.toFixed(1));
		await ctx.waitForEvent("end");
	}`)
	client, err := satay.New(server.URL(), server.Token())
	require.NoError(t, err)
	event := satay.SendEventRequest{EventType: "fix", Payload: []byte("2")}
	run, err := client.StartAndAsk(t.Context(), satay.StartRunRequest{Workflow: "w", Event: &event})
	require.NoError(t, err)
	require.Equal(t, `"2.0"`, string(run.Reply))
	_, err = client.Ask(t.Context(), run.RunID, satay.SendEventRequest{EventType: "fix"}, "")
	var failed *satay.HandlerFailedError
	require.ErrorAs(t, err, &failed)
	require.Equal(t, "TypeError", failed.Type)
	reply, err := client.Ask(t.Context(), run.RunID, satay.SendEventRequest{EventType: "end"}, "")
	require.NoError(t, err)
	require.Equal(t, "null", string(reply))
}

func TestMain(m *testing.M) { harness.Main(m) }

const (
	token = "client-test-token"
	gate  = `export default async function (input, { waitForEvent, continueAsNew }) {
  if (input === "again") return continueAsNew("fail");
  if (input === "fail") throw new RangeError("no good");
  return input === "wait" ? waitForEvent("go") : input;
}`
)

// fault stands between the client and the service. It is given the request's number, counted from 1.
type fault func(n int64, w http.ResponseWriter, r *http.Request, service http.Handler)

func none(_ int64, w http.ResponseWriter, r *http.Request, service http.Handler) {
	service.ServeHTTP(w, r)
}

type rig struct {
	*satay.Client
	ctx      context.Context
	server   *harness.Server
	requests atomic.Int64
}

func newRig(t *testing.T, fault fault) *rig {
	t.Parallel()
	r := &rig{server: harness.Start(t, harness.Token(token))}
	r.server.PutWorkflow("gate", gate)
	service := &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			target, _ := url.Parse(r.server.URL())
			request.SetURL(target)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Connection", "close") // On a connection that it reuses, Go's transport resends by itself.
		fault(r.requests.Add(1), w, request, service)
	}))
	t.Cleanup(proxy.Close)
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	var err error
	r.Client, err = satay.New(proxy.URL, token+"\n")
	require.NoError(t, err)
	return r
}

func start(input string) satay.StartRunRequest {
	return satay.StartRunRequest{Workflow: "gate", Input: json.RawMessage(input)}
}

func problemOf(t *testing.T, err error) *satay.Problem {
	t.Helper()
	var problem *satay.Problem
	require.ErrorAs(t, err, &problem)
	return problem
}

func TestOutcomesAndRefusalsAreTyped(t *testing.T) {
	r := newRig(t, none)
	const value = `{"z":9007199254740993,"a":[18446744073709551617],"t":"<&>"}`
	run, err := r.Execute(r.ctx, start(value))
	require.NoError(t, err)
	require.Equal(t, value, string(run.Result))

	run, err = r.Execute(r.ctx, start(`"again"`))
	var failed *satay.RunFailedError
	require.ErrorAs(t, err, &failed)
	require.Same(t, run, failed.Run)
	require.Equal(t, "RangeError", run.Error.Type)

	before := r.requests.Load()
	_, err = r.Result(r.ctx, "nobody")
	require.Equal(t, "UnknownRunError", problemOf(t, err).Code)
	require.Equal(t, before+1, r.requests.Load(), "a refusal is not sent again")
}

func TestWaitAndCancelFollowAChainAndTheirAloneFormsDoNot(t *testing.T) {
	r := newRig(t, none)
	first, err := r.Start(r.ctx, start(`"again"`))
	require.NoError(t, err)
	idOf := func(run *satay.Run, err error) string {
		require.NoError(t, err)
		return run.RunID
	}
	require.Equal(t, *first.ContinuedAs, idOf(r.Wait(r.ctx, first.RunID)))
	require.Equal(t, *first.ContinuedAs, idOf(r.Cancel(r.ctx, first.RunID, satay.CancelRunRequest{})))
	require.Equal(t, first.RunID, idOf(r.WaitAlone(r.ctx, first.RunID)))
	require.Equal(t, first.RunID, idOf(r.CancelAlone(r.ctx, first.RunID, satay.CancelRunRequest{})))
}

func TestOnlyAKeyedRequestIsSentAgainAfterItsAnswerWasLost(t *testing.T) {
	r := newRig(t, func(n int64, w http.ResponseWriter, r *http.Request, service http.Handler) {
		if n%2 == 1 {
			service.ServeHTTP(httptest.NewRecorder(), r)
			harness.HangUp(w, r)
		}
		service.ServeHTTP(w, r)
	})
	request := start(`"fail"`)
	request.IdempotencyKey = new("k")
	run, err := r.Start(r.ctx, request)
	require.NoError(t, err)
	r.server.Result(run.RunID)
	_, err = r.Fork(r.ctx, run.RunID, satay.ForkRunRequest{}, "k")
	require.NoError(t, err)
	receipt, err := r.Send(r.ctx, satay.SendEventRequest{EventType: "other"}, "k")
	require.NoError(t, err)
	require.True(t, receipt.Repeated)
	require.EqualValues(t, 6, r.requests.Load())
	require.Len(t, r.server.Runs(""), 2)

	for name, call := range map[string]func() (any, error){
		"start": func() (any, error) { return r.Start(r.ctx, start("1")) },
		"fork":  func() (any, error) { return r.Fork(r.ctx, run.RunID, satay.ForkRunRequest{}, "") },
		"send":  func() (any, error) { return r.Send(r.ctx, satay.SendEventRequest{EventType: "other"}, "") },
	} {
		r.requests.Store(0)
		_, err := call()
		require.Error(t, err, name)
		require.EqualValues(t, 1, r.requests.Load(), name)
	}
	require.Len(t, r.server.Runs(""), 4)
}

func TestResendingHonoursRetryAfterAndGivesUp(t *testing.T) {
	var (
		header  atomic.Value
		refused atomic.Pointer[time.Time]
	)
	r := newRig(t, func(n int64, w http.ResponseWriter, r *http.Request, service http.Handler) {
		if n == 2 {
			if time.Since(*refused.Load()) < time.Second {
				t.Error("the request came again too soon")
			}
			service.ServeHTTP(w, r)
			return
		}
		refused.Store(new(time.Now()))
		w.Header().Set("Retry-After", header.Load().(string))
		http.Error(w, "<html>busy</html>", http.StatusServiceUnavailable)
	})
	runID := r.server.StartRun("gate", "1").ID
	header.Store("1")
	_, err := r.Get(r.ctx, runID)
	require.NoError(t, err)

	inAnHour := time.Now().UTC().Add(time.Hour).Format(http.TimeFormat)
	for _, tooLong := range []string{"3600", "99999999999999999999", inAnHour} {
		header.Store(tooLong)
		before := r.requests.Load()
		_, err = r.Get(r.ctx, runID)
		require.Equal(t, satay.CodeUnexpectedAnswer, problemOf(t, err).Code)
		require.Equal(t, before+1, r.requests.Load(), tooLong)
	}

	header.Store("soon")
	r.ResendFor = 300 * time.Millisecond
	before := r.requests.Load()
	_, err = r.Get(r.ctx, runID)
	require.Equal(t, http.StatusServiceUnavailable, problemOf(t, err).Status)
	require.InDelta(t, 4, r.requests.Load()-before, 2, "it is sent again, and not in a hot loop")

	ctx, cancel := context.WithCancel(r.ctx)
	r.ResendFor, r.Resending = time.Hour, func(error) bool { cancel(); return true }
	_, err = r.Get(ctx, runID)
	require.ErrorIs(t, err, context.Canceled)
}

func TestAWaitOutlastsItsRequestsASilenceAndAKill(t *testing.T) {
	r := newRig(t, func(n int64, w http.ResponseWriter, r *http.Request, service http.Handler) {
		if n == 1 {
			harness.Hang(w, r)
			return
		}
		service.ServeHTTP(w, r)
	})
	r.Timeout = 500 * time.Millisecond
	runID := r.server.StartRun("gate", `"wait"`).ID
	result := make(chan string, 1)
	go func() {
		run, err := r.Result(r.ctx, runID)
		if err != nil {
			result <- err.Error()
			return
		}
		result <- string(run.Result)
	}()
	harness.Until(t, "the client has asked several times", func() bool { return r.requests.Load() > 3 })
	r.server.Restart()
	r.server.Send(runID, "go", "7")
	require.Equal(t, "7", <-result)
}

func TestAStreamIsResumedWithEachEventOnce(t *testing.T) {
	r := newRig(t, func(n int64, w http.ResponseWriter, r *http.Request, service http.Handler) {
		if n > 2 {
			service.ServeHTTP(w, r)
			return
		}
		// The first stream breaks in the middle of an event, and the second falls silent there.
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, ": open\n\nid: 9\ndata: {\"seq\":9}")
		w.(http.Flusher).Flush()
		if n == 2 {
			harness.Hang(w, r)
		}
	})
	r.Timeout = time.Second
	runID := r.server.StartRun("gate", `"wait"`).ID
	var types []string
	for event, err := range r.Follow(r.ctx, runID, 0) {
		require.NoError(t, err)
		types = append(types, string(event.Type))
		if event.Type == satay.EventTypeWorkflowWaiting {
			r.server.Restart()
			r.server.Send(runID, "go", harness.Quote(fmt.Sprintf("%200000s", "a long line")))
		}
	}
	require.Equal(t, r.server.Events(runID).Types(), types)

	for event, err := range r.Follow(r.ctx, runID, int64(len(types))) {
		t.Errorf("after the end came %v, %v", event, err)
	}
}

func TestPagesAreAskedForWhenNeeded(t *testing.T) {
	r := newRig(t, none)
	var want, got []string
	for range 5 {
		want = append([]string{r.server.Execute("gate", "1").ID}, want...)
	}
	runs := r.Runs(r.ctx, satay.ListRunsParams{Limit: new(2)})
	for run, err := range runs {
		require.NoError(t, err)
		got = append(got, run.RunID)
	}
	require.Equal(t, want, got)
	require.EqualValues(t, 3, r.requests.Load())
	for run := range runs {
		require.Equal(t, want[0], run.RunID)
		break
	}
	require.EqualValues(t, 4, r.requests.Load())

	var types []string
	for event, err := range r.Events(r.ctx, want[0], satay.ListRunEventsParams{Limit: new(1)}) {
		require.NoError(t, err)
		types = append(types, string(event.Type))
	}
	require.Equal(t, []string{"WorkflowCreated", "WorkflowCompleted"}, types)

	r.server.PutWorkflow("naps", `export default async (_, { sleep }) => { await sleep(0); await sleep(0) }`)
	naps, identities := r.server.Execute("naps", "null").ID, []string{}
	for row, err := range r.Comparison(r.ctx, naps, satay.CompareRunsParams{To: want[0], Limit: new(1)}) {
		require.NoError(t, err)
		identities = append(identities, row.Identity)
	}
	require.Equal(t, []string{"@timer:0", "@timer:1"}, identities)
}

func TestAnotherProgramAtTheAddressIsAnErrorAndNoLoop(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	defer other.Close()
	client, err := satay.New(other.URL, "")
	require.NoError(t, err)
	_, err = client.Wait(t.Context(), "any")
	require.ErrorContains(t, err, "not from a Satay service")
	_, err = client.Start(t.Context(), start("1"))
	require.ErrorContains(t, err, "not from a Satay service")
	_, err = client.Send(t.Context(), satay.SendEventRequest{EventType: "go"}, "")
	require.ErrorContains(t, err, "not from a Satay service")
	for _, err = range client.Follow(t.Context(), "any", 0) {
		continue
	}
	require.ErrorContains(t, err, "not from a Satay service")
}

func TestAKeyThatEncodingWouldChangeIsNotSent(t *testing.T) {
	r, latin1 := newRig(t, none), new("M\xfcller")
	_, err := r.Start(r.ctx, satay.StartRunRequest{Workflow: "gate", IdempotencyKey: latin1})
	require.ErrorContains(t, err, "not UTF-8")
	event := satay.SendEventRequest{EventType: "go", Key: latin1}
	_, err = r.Send(r.ctx, event, "")
	require.ErrorContains(t, err, "not UTF-8")
	_, err = r.SendTo(r.ctx, "any", event, "")
	require.ErrorContains(t, err, "not UTF-8")
	require.Zero(t, r.requests.Load())
}

func TestAFeedIsFollowedWithItsTokenThroughAnOutage(t *testing.T) {
	r := newRig(t, func(n int64, w http.ResponseWriter, r *http.Request, service http.Handler) {
		if n != 2 {
			service.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "retry: 1000\n\n")
	})
	r.server.PutWorkflow("talk", `export default async (_, ctx) => { ctx.setState(null); ctx.emit("n", 2n ** 64n); }`)
	runID := r.server.StartRun("talk", "null").ID
	made, err := r.FeedToken(r.ctx, runID, satay.FeedTokenRequest{})
	require.NoError(t, err)
	browser, err := satay.New(r.server.URL(), made.Token)
	require.NoError(t, err)
	read := func(c *satay.Client, after string) (items []satay.FeedItem) {
		for item, err := range c.Feed(r.ctx, runID, after) {
			require.NoError(t, err)
			items = append(items, item)
		}
		return items
	}

	items := read(r.Client, "")
	require.Len(t, items, 3)
	shown := fmt.Sprintf("%s %s %s %s", items[0].State, *items[1].Type, items[1].Value, *items[2].Status)
	require.Equal(t, "null n 18446744073709551616 completed", shown)
	require.Equal(t, items[1:], read(browser, items[0].ID))
	require.Empty(t, read(browser, items[2].ID))
}
