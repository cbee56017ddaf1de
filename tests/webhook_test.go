package tests

import (
	"bytes"
	"compress/gzip"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAnAttemptIsOnePlainPostThatNamesItsCall(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("charge", h.URL+"/v2/charges?mode=live", `"headers":{"X-Team":"billing"}`)

	run := execute(s.Client, "order", `
		await tasks.charge({ b: 1, a: [true] });
		return tasks.charge("second", { key: "a b/日本+%" });`)

	requireResult(t, `"second"`, run)
	requests := h.Requests()
	require.Len(t, requests, 2)
	plain, keyed := requests[0], requests[1]
	require.Equal(t, http.MethodPost, plain.Method)
	require.Equal(t, "/v2/charges?mode=live", plain.URL.String())
	require.Equal(t, `{"b":1,"a":[true]}`, plain.Body)
	for name, want := range map[string]string{
		"Content-Type": "application/json", "Satay-Run-Id": run.ID, "Satay-Workflow": "order", "Satay-Task": "charge",
		"Satay-Attempt": "1", "Satay-Ordinal": "0", "Satay-Key": "", "X-Team": "billing", "Authorization": "",
		"Idempotency-Key": digest(run.ID, "charge", "0"),
	} {
		require.Equal(t, want, plain.Header.Get(name), name)
	}
	require.Equal(t, digest(run.ID, "charge", "key:a b/日本+%"), keyed.Key())
	require.Equal(t, "charge:key:a b/日本+%", keyed.Identity())
	require.Regexp(t, `^[!-~]+$`, keyed.Header.Get("Satay-Key"))
	require.Empty(t, keyed.Header.Values("Satay-Ordinal"))
}

func TestAnAttemptIsOnTheJournalBeforeItIsSent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Hang)
	putCall(s.Client, "work", h.URL)

	run := s.StartRun("work", "1")
	h.Await(1)

	require.Equal(t, []string{"WorkflowCreated", "TaskScheduled", "TaskAttemptStarted"}, s.Events(run.ID).Types())
}

func TestAny2xxIsAResult(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for name, test := range map[string]struct {
		reply http.HandlerFunc
		want  harness.Raw
	}{
		"json":            {harness.OK(`{"a":1}`), `{"a":1}`},
		"created":         {harness.Reply(201, `[1]`), `[1]`},
		"accepted":        {harness.Reply(202, `true`), `true`},
		"no_content":      {harness.Reply(204, ``), `null`},
		"empty":           {harness.OK(``), `null`},
		"text":            {harness.OK(`all "done"`, "Content-Type: text/plain"), `"all \"done\""`},
		"json_suffix":     {harness.OK(`{"a":1}`, "Content-Type: application/vnd.api+json; charset=utf-8"), `{"a":1}`},
		"trailing_line":   {harness.OK("7\r\n"), `7`},
		"looks_like_fail": {harness.OK(`{"error":{"type":"X"}}`), `{"error":{"type":"X"}}`},
		"compressed":      {harness.OK(gzipped(t, `{"a":1}`), "Content-Encoding: gzip"), `{"a":1}`},
		"x_gzip":          {harness.OK(gzipped(t, `{"a":1}`), "Content-Encoding: X-Gzip"), `{"a":1}`},
		"not_json":        {harness.OK(`OK`), `"OK"`},
		"half_json":       {harness.OK(`{"a":`), `"{\"a\":"`},
		"charset":         {harness.OK("\"caf\xe9 \xa4\"", "Content-Type: application/json;charset=ISO-8859-15"), `"café €"`},
	} {
		t.Run(name, func(t *testing.T) {
			c := s.In(t)
			putCall(c, name, harness.NewHandler(t, test.reply).URL)
			requireResult(t, test.want, c.Execute(name, "null"))
		})
	}
}

func TestUnderAnotherTypeThanJSONANumberThatWouldChangeStaysText(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		harness.OK(r.URL.Query().Get("body"), "Content-Type: "+r.URL.Query().Get("type"))(w, r)
	})
	s.PutTask("give", h.URL, `"method":"GET"`)
	s.PutWorkflow("each", script(`
		return Promise.all(input.bodies.map((body) => tasks.give({ body, type: input.type })));`))
	const (
		changed = `"1.10","12345678e3","1.0","-0","1E5","1e21","1e999","0.1234567890123456789","00123"`
		same    = `"7","-1.35","1e+21","1e-7","12345678901234567890123"`
	)

	requireResult(t, "["+changed+","+strings.ReplaceAll(same, `"`, "")+"]",
		s.Execute("each", `{"type":"text/plain","bodies":[`+changed+","+same+`]}`))
	requireResult(t, "[1.1,12345678000]", s.Execute("each", `{"type":"application/json","bodies":["1.10","12345678e3"]}`))
}

func TestATasksURLGoesOutAsRFC3986Says(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		harness.OK(harness.Quote(r.RequestURI))(w, r)
	})
	for written, sent := range map[string]string{
		"/projects/grp%2Frepo/files/résumé.md?city=Zürich": "/projects/grp%2Frepo/files/r%C3%A9sum%C3%A9.md?city=Z%C3%BCrich",

		`/a%2fb|[c]?q="<d>"&e[f]=100%&g=%2B+?/#é`: "/a%2fb%7C%5Bc%5D?q=%22%3Cd%3E%22&e%5Bf%5D=100%25&g=%2B+?/",
		"/a;b=c,d/@e:f!$'()*~?g=h":                "/a;b=c,d/@e:f!$'()*~?g=h",
	} {
		for _, method := range []string{`"method":"POST"`, `"method":"GET"`} {
			putCall(s.Client, "work", h.URL+written, method)
			requireResult(t, `"`+sent+`"`, s.Execute("work", "null"))
		}
	}
}

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestEveryOtherAnswerFailsTheAttemptWithItsOwnType(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const text = "Content-Type: text/plain"
	for name, test := range map[string]struct {
		reply              http.HandlerFunc
		errorType, message string
		status             int
	}{
		"own_error": {harness.Fail("RateError", "no answer"), "RateError", "no answer", 500},
		"problem": {
			harness.Reply(402, `{"type":"CardDeclined","detail":"no funds"}`, "Content-Type: application/problem+json"),
			"CardDeclined", "no funds", 402,
		},
		"exact_names": {
			harness.Reply(402, `{"type":"A","detail":"right","Type":"B","DETAIL":"wrong","Error":{"Type":"C"}}`,
				"Content-Type: application/problem+json"),
			"A", "right", 402,
		},
		"charset":  {harness.Reply(500, "ferm\xe9", text+"; charset=latin1"), "HTTPError", "fermé", 500},
		"not_gzip": {harness.Reply(502, "bad gateway", "Content-Encoding: gzip"), "HTTPError", "502", 502},
		"plain":    {harness.Reply(503, "back at noon", text), "HTTPError", "back at noon", 503},
		"long":     {harness.Reply(500, strings.Repeat("spam ", 50_000), text), "HTTPError", "spam", 500},
		"hang_up":  {harness.HangUp, "ConnectionError", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			c := s.In(t)
			putCall(c, name, harness.NewHandler(t, test.reply).URL)

			run := c.Execute(name, "null")

			requireFailure(t, test.errorType, run, test.message)
			require.Less(t, len(run.Error.Message), 2000)
			failure := c.Events(run.ID).Of("TaskAttemptFailed")[0].Payload
			require.Equal(t, test.errorType, failure.Error.Type)
			require.Equal(t, test.status, failure.Status)
		})
	}
}

func TestAnUnreachableHandlerIsAConnectionError(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	untrusted := httptest.NewUnstartedServer(harness.OK("1"))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)

	for _, url := range []string{harness.DeadURL(t), untrusted.URL} {
		putCall(s.Client, "work", url)
		requireFailure(t, "ConnectionError", s.Execute("work", "null"))
	}
}

func TestARequestIsNeverResentWhenAWarmConnectionBreaks(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutSteps("twice", "work", "work")

	// On a loaded machine the connection may expire between the two calls, and the case needs it warm.
	harness.Until(t, "a connection is used twice", func() bool {
		h := harness.NewHandler(t, harness.Echo, harness.HangUp, harness.Echo)
		s.PutTask("work", h.URL)

		requireFailure(t, "ConnectionError", s.Execute("twice", "1"))

		requests := h.Requests()
		require.Equal(t, []string{"work:0", "work:1"}, collect(requests, harness.Request.Identity))
		return requests[0].Peer == requests[1].Peer
	})
}

func TestTheServiceClosesItsIdleConnections(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	handler := httptest.NewUnstartedServer(harness.OK("1"))
	closed := watchForClose(handler)
	handler.Start()
	t.Cleanup(handler.Close)
	putCall(s.Client, "work", handler.URL)

	requireResult(t, "1", s.Execute("work", "null"))

	harness.Until(t, "the service closes the connection", closed.Load)
	requireResult(t, "1", s.Execute("work", "null"))
}

func watchForClose(server *httptest.Server) *atomic.Bool {
	var closed atomic.Bool
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed.Store(true)
		}
	}
	return &closed
}

func TestRedirectsAreNeverFollowed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	page := harness.NewHandler(t, harness.OK("1"))

	for _, status := range []int{301, 302, 303, 307, 308} {
		putCall(s.Client, "work", harness.NewHandler(t, harness.Reply(status, "", "Location: "+page.URL)).URL)
		requireFailure(t, "HTTPError", s.Execute("work", "null"))
	}

	require.Zero(t, page.Count())
}

func TestTheTimeoutCoversABodyThatDripsForEver(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	var cancelled atomic.Bool
	drip := func(w http.ResponseWriter, r *http.Request) {
		for tick := time.Tick(20 * time.Millisecond); r.Context().Err() == nil; <-tick {
			_, _ = io.WriteString(w, " ")
			_ = http.NewResponseController(w).Flush()
		}
		cancelled.Store(true)
	}
	h := harness.NewHandler(t, drip, harness.Echo)
	putCall(s.Client, "work", h.URL, `"timeout":2,"retries":1`)

	began := time.Now()
	run := s.StartRun("work", `{"b":1,"a":2}`)
	failure := s.AwaitEvents(run.ID, "TaskAttemptFailed", 1)[0]

	require.Equal(t, "TimeoutError", failure.Payload.Error.Type)
	require.GreaterOrEqual(t, time.Since(began), 2*time.Second)
	harness.Until(t, "the request is cancelled", cancelled.Load)
	requireResult(t, `{"b":1,"a":2}`, s.Settle(run.ID))
	requests := h.Requests()
	require.Len(t, requests, 2)
	require.Equal(t, requests[0].Key(), requests[1].Key())
	require.Equal(t, requests[0].Body, requests[1].Body)
}

func TestAnErrorBodyThatIsNotTextIsRecordedCleaned(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putCall(s.Client, "healthy", harness.NewHandler(t).URL)

	for _, reply := range []http.HandlerFunc{
		harness.Reply(500, "broken\x00\xff\xfe pipe", "Content-Type: text/plain"),
		harness.Reply(500, "{\"error\":{\"type\":\"E\",\"message\":\"broken\\u0000\xff pipe\"}}"),
	} {
		putCall(s.Client, "work", harness.NewHandler(t, reply).URL)

		run := s.Execute("work", "null")

		require.Equal(t, "failed", run.Status)
		require.Contains(t, run.Error.Message, "broken")
		require.NotContains(t, run.Error.Message, "\x00")
		require.True(t, utf8.ValidString(s.Get("/v1/runs/"+run.ID+"/events").Body))
		require.True(t, utf8.ValidString(s.Timeline(run.ID)))
		requireResult(t, "1", s.Execute("healthy", "1"))
	}
}

func TestUsageIsRecordedAsAListOnFailuresToo(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t,
		harness.Fail("Overloaded", "later", `Satay-Usage: {"model":"m","input_tokens":7}`),
		harness.OK("1", `Satay-Usage: [{"usd":0.10},{"usd":2}]`))
	putCall(s.Client, "ask", h.URL, `"retries":1`, quickBackoff)

	journal := s.Events(s.Execute("ask", "null").ID)

	require.Equal(t, `[{"model":"m","input_tokens":7}]`, string(journal.Of("TaskAttemptFailed")[0].Payload.Usage))
	require.Equal(t, `[{"usd":0.10},{"usd":2}]`, string(journal.Of("TaskCompleted")[0].Payload.Usage))
}

func TestOneHungHandlerDelaysNoOtherRun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	hung := harness.NewHandler(t, harness.Hang)
	putCall(s.Client, "hung", hung.URL, `"timeout":600`)
	putCall(s.Client, "healthy", harness.NewHandler(t).URL)
	for range 20 {
		s.StartRun("hung", "null")
	}
	hung.Await(20)

	requireResult(t, "1", s.Execute("healthy", "1"))
}
