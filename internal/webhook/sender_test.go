package webhook

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience   = 30 * time.Second
	valueBytes = 100_000
	paySecret  = "sk/live+0123456789"
)

func newSender(t testing.TB) *Sender {
	limits := journal.DefaultLimits
	limits.ValueBytes = valueBytes
	secrets := map[string]string{"PAY": paySecret + "\n", "EMPTY": "", "LINES": "first\nsecond", "SHORT": "prod"}
	s := New(Options{
		Limits:   limits,
		Redactor: redaction.New(redaction.DefaultPatterns, nil),
		Secret:   func(name string) (string, bool) { value, ok := secrets[name]; return value, ok },
	})
	t.Cleanup(s.Close)
	return s
}

// serve starts a handler, and returns a request for it.
func serve(t testing.TB, handler http.HandlerFunc) *Request {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return requestTo(server.URL)
}

func requestTo(url string) *Request {
	return &Request{
		URL: url, Timeout: patience, Body: []byte(`{"n":1}`), IdempotencyKey: "ab12", RunID: "r1", Workflow: "quote",
		Identity: journal.Identity{Kind: journal.KindCall, Name: "fetch_rate"}, Attempt: 2,
	}
}

// answer makes a handler that always gives one answer. headers are names and values in turn.
func answer(status int, contentType, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = strings.Fields(contentType) // an empty list stops the server from guessing one
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func send(t *testing.T, r *Request) journal.Outcome { return newSender(t).Send(t.Context(), r) }

func requireFailure(t *testing.T, outcome journal.Outcome, errorType string) {
	t.Helper()
	require.NotNil(t, outcome.Error)
	require.Equal(t, errorType, outcome.Error.Type, outcome.Error.Message)
	require.Nil(t, outcome.Result)
}

func TestWhatAHandlerReceives(t *testing.T) {
	t.Parallel()
	received := make(chan *http.Request, 1)
	r := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- r
		_, _ = w.Write(body)
	})
	r.Body = []byte(`{"z":9007199254740993,"a":"\udc59<&>"}`)
	r.Headers = map[string]string{"authorization": "Bearer ${secret:PAY}", "X-Home": "${HOME}"}
	require.Equal(t, string(r.Body), string(send(t, r).Result))
	got := <-received
	require.Equal(t, http.MethodPost, got.Method)
	require.Equal(t, http.Header{
		"Accept-Encoding": {"gzip"}, "Content-Length": {"38"}, "Content-Type": {"application/json"},
		"User-Agent": {"satay"}, "Idempotency-Key": {"ab12"}, "Satay-Run-Id": {"r1"}, "Satay-Workflow": {"quote"},
		"Satay-Task": {"fetch_rate"}, "Satay-Attempt": {"2"}, "Satay-Ordinal": {"0"},
		"Authorization": {"Bearer " + paySecret}, "X-Home": {"${HOME}"},
	}, got.Header)

	r.URL = strings.Replace(r.URL, "//", "//me:p%40ss@", 1)
	r.Identity.Key, r.Headers = "a b+é/", map[string]string{"content-type": "application/vnd.api+json"}
	r.Traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	require.Nil(t, send(t, r).Error)
	got = <-received
	require.Equal(t, r.Traceparent, got.Header.Get("Traceparent"))
	require.Equal(t, "a%20b%2B%C3%A9%2F", got.Header.Get("Satay-Key"))
	require.NotContains(t, got.Header, "Satay-Ordinal")
	require.Equal(t, []string{"application/vnd.api+json"}, got.Header["Content-Type"])
	user, password, _ := got.BasicAuth()
	require.Equal(t, "me p@ss", user+" "+password)
}

func TestAHangUpOnAWarmConnectionIsNotResent(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*httptest.Server, *Sender){
		"HTTP/1.1": func(server *httptest.Server, _ *Sender) { server.Start() },
		"HTTP/2.0": func(server *httptest.Server, s *Sender) {
			server.EnableHTTP2 = true
			server.StartTLS()
			s.pool.tls.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
		},
	} {
		for _, body := range []string{"1", ""} {
			var requests atomic.Int32
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if requests.Add(1) == 2 {
					panic(http.ErrAbortHandler)
				}
				_, _ = io.WriteString(w, r.Proto)
			}))
			t.Cleanup(server.Close)
			s := newSender(t)
			start(server, s)
			r := requestTo(server.URL)
			r.Body = []byte(body)

			require.Equal(t, `"`+name+`"`, string(s.Send(t.Context(), r).Result))
			requireFailure(t, s.Send(t.Context(), r), journal.ConnectionError)
			require.EqualValues(t, 2, requests.Load(), name)
		}
	}
}

func TestRedirectsAreNeverFollowed(t *testing.T) {
	t.Parallel()
	page := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	for _, status := range []int{301, 302, 303, 307, 308} {
		outcome := send(t, serve(t, answer(status, "", "", "Location", page.URL)))
		requireFailure(t, outcome, journal.HTTPError)
		require.Equal(t, status, outcome.Status)
		require.Contains(t, outcome.Error.Message, "redirects are not followed")
	}
}

func TestTheTimeoutCoversHeadersAndBody(t *testing.T) {
	t.Parallel()
	for _, status := range []int{0, 200, 500} {
		r := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if status != 0 {
				w.WriteHeader(status)
			}
			for drip := time.Tick(5 * time.Millisecond); r.Context().Err() == nil; <-drip {
				if status != 0 {
					_, _ = io.WriteString(w, " ")
					w.(http.Flusher).Flush()
				}
			}
		})
		r.Timeout = 100 * time.Millisecond
		outcome := send(t, r)
		requireFailure(t, outcome, journal.TimeoutError)
		require.False(t, outcome.Final)
	}
}

func TestACancelledAttemptIsNoTimeout(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	r := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	})
	requireFailure(t, newSender(t).Send(ctx, r), journal.CancelledError)
}

func TestConnectionErrorsDoNotQuoteTheURL(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(untrusted.Close)
	short := serve(t, answer(200, "", "12", "Content-Length", "5"))
	for _, url := range []string{untrusted.URL, short.URL, short.URL + "/%"} {
		outcome := send(t, requestTo(strings.Replace(url, "//", "//me:hunter2@", 1)+"?sig=hunter2"))
		requireFailure(t, outcome, journal.ConnectionError)
		require.NotContains(t, outcome.Error.Message, "hunter2")
	}
}

func TestANameThatDoesNotResolveIsAConnectionError(t *testing.T) {
	t.Parallel()
	// No DNS query can hold a label this long, so the lookup fails without one.
	outcome := send(t, requestTo("http://"+strings.Repeat("a", 64)+".invalid"))
	requireFailure(t, outcome, journal.ConnectionError)
	require.False(t, outcome.Final)
}

func TestConcurrentCallsKeepTheirConnectionsUntilIdle(t *testing.T) {
	t.Parallel()
	const calls = 300
	var arrived sync.WaitGroup
	var opened, closed atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			opened.Add(1)
		case http.StateClosed:
			closed.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	s := newSender(t)
	require.Positive(t, s.pool.idleTimeout)
	require.Less(t, s.pool.idleTimeout, 2*time.Second)
	s.pool.idleTimeout = patience // a slow machine must not expire them between the rounds

	for range 2 {
		arrived.Add(calls)
		outcomes := make(chan journal.Outcome)
		for range calls {
			go func() { outcomes <- s.Send(t.Context(), requestTo(server.URL)) }()
		}
		for range calls {
			require.Nil(t, (<-outcomes).Error)
		}
	}
	require.EqualValues(t, calls, opened.Load())
	s.Close()
	require.Eventually(t, func() bool { return closed.Load() == calls }, patience, time.Millisecond)
}

func TestWithoutItsSecretNothingIsSent(t *testing.T) {
	t.Parallel()
	r := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	for name, want := range map[string]string{
		"PATH": MissingSecretError, "EMPTY": MissingSecretError, "LINES": InvalidSecretError,
	} {
		r.Headers = map[string]string{"X-Key": "${secret:" + name + "}:${secret:PAY}"}
		outcome := send(t, r)
		requireFailure(t, outcome, want)
		require.Contains(t, outcome.Error.Message, "SATAY_SECRET_"+name)
		require.NotContains(t, outcome.Error.Message, "second")
	}
}

func TestCheckHeader(t *testing.T) {
	t.Parallel()
	for _, good := range [][2]string{{"X-A", ""}, {"Content-Type", "a/b"}, {"a", "${secret:A_1}:${secret:b} ${x}"}} {
		require.NoError(t, CheckHeader(good[0], good[1]))
	}
	for _, bad := range [][2]string{
		{"", "a"}, {"X A", "a"}, {"satay-task", "a"}, {"idempotency-key", "a"}, {"TE", "a"}, {"X-A", "a\r\nB: c"},
		{"X-A", "${secret:}"}, {"X-A", "${secret:A"}, {"X-A", "${SECRET:A}"}, {"X-A", "${secret:A-B}"},
	} {
		require.Error(t, CheckHeader(bad[0], bad[1]), bad)
	}
	require.Equal(t, []string{"A_1", "b"}, secretNames("${secret:A_1}:${secret:b} ${x}"))
}

// BenchmarkSend counts the work of the loopback handler too. Its "bare" case is the same exchange without a Sender.
func BenchmarkSend(b *testing.B) {
	s, r := newSender(b), serve(b, answer(200, "application/json", `{"n":2}`))
	b.Run("sender", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if outcome := s.Send(b.Context(), r); outcome.Error != nil {
				b.Fatal(outcome.Error)
			}
		}
	})
	b.Run("bare", func(b *testing.B) {
		b.ReportAllocs()
		client := http.Client{Transport: &http.Transport{}}
		for b.Loop() {
			response, err := client.Post(r.URL, "application/json", bytes.NewReader(r.Body))
			require.NoError(b, err)
			_, _ = io.ReadAll(response.Body)
			_ = response.Body.Close()
		}
	})
}
