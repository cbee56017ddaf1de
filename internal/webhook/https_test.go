package webhook

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

const protoHTTP1, protoHTTP2 = "HTTP/1.1", "HTTP/2.0"

var hugeBody = sync.OnceValue(func() []byte { return []byte(`"` + strings.Repeat("x", 15<<20) + `"`) })

// serveTLS starts a handler that speaks one protocol, and gives a Sender that trusts it and a request for it.
func serveTLS(
	t *testing.T, proto string, handler http.HandlerFunc, adjust ...func(*httptest.Server),
) (*Sender, *Request) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, proto, r.Proto)
		handler(w, r)
	}))
	server.EnableHTTP2 = proto == protoHTTP2
	for _, change := range adjust {
		change(server)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	s := newSender(t)
	s.pool.tls.RootCAs = x509.NewCertPool()
	s.pool.tls.RootCAs.AddCert(server.Certificate())
	return s, requestTo(server.URL)
}

func overEachProtocol(t *testing.T, test func(t *testing.T, proto string)) {
	t.Parallel()
	for _, proto := range []string{protoHTTP1, protoHTTP2} {
		t.Run(proto, func(t *testing.T) { test(t, proto) })
	}
}

func tellAddress(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RemoteAddr) }

// flushed answers with no stated length.
func flushed(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		handler(w, r)
		w.(http.Flusher).Flush()
	}
}

func TestAnAnswerMeansTheSameOverHTTPS(t *testing.T) {
	zip := gzipped(t, "[1, 2]")
	handlers := map[string]http.HandlerFunc{
		"json":        answer(200, jsonType, `{"a": 1}`, "Satay-Usage", `{"tokens":3}`),
		"empty":       answer(200, "", ""),
		"no-content":  answer(204, "", ""),
		"unfinished":  flushed(answer(200, jsonType, `{"a":`)),
		"gzip":        answer(200, jsonType, zip, "Content-Encoding", "gzip"),
		"half-gzip":   flushed(answer(200, jsonType, zip[:len(zip)-4], "Content-Encoding", "gzip")),
		"brotli":      answer(200, "", "abc", "Content-Encoding", "br"),
		"latin1":      answer(200, "text/plain;charset=latin1", "\xe9"),
		"binary":      answer(200, "image/png", "\x89PNG"),
		"largest":     answer(200, "", `"`+strings.Repeat("a", valueBytes-2)+`"`),
		"too-large":   answer(200, "", strings.Repeat("1", 3*valueBytes)),
		"declared":    answer(200, "", "", "Content-Length", "99999999999"),
		"long-header": answer(200, "", "1", "X-Long", strings.Repeat("a", maxHeaderBytes)),
		"redirect":    answer(307, "", "", "Location", "/json"),
		"declined":    answer(402, jsonType, `{"error":{"type":"Declined"}}`, "Satay-Retry", "never"),
		"busy":        answer(429, "", "later", "Retry-After", "7"),
		"hints": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusEarlyHints)
			_, _ = io.WriteString(w, "7")
		},
	}
	route := func(w http.ResponseWriter, r *http.Request) { handlers[r.URL.Path[1:]](w, r) }
	plain := serve(t, route)
	overEachProtocol(t, func(t *testing.T, proto string) {
		s, secure := serveTLS(t, proto, route)
		for name := range handlers {
			want := s.Send(t.Context(), requestTo(plain.URL+"/"+name))
			assert.Equal(t, want, s.Send(t.Context(), requestTo(secure.URL+"/"+name)), name)
		}
	})
}

func TestARequestIsTheSameOverHTTPS(t *testing.T) {
	describe := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s %s %q %s", r.Method, r.RequestURI, r.Header, body)
	}
	plain := serve(t, describe)
	overEachProtocol(t, func(t *testing.T, proto string) {
		s, secure := serveTLS(t, proto, describe)
		for _, method := range Methods {
			for _, path := range []string{"", "//a/../b%2Fc/é;x=%7e/{n}?z=a+b&a=%20&a#part", "/?"} {
				var results []string
				for _, base := range []string{plain.URL, secure.URL} {
					r := requestTo(base + path)
					r.Method, r.Headers = method, map[string]string{"X-Team": " billing ", "Cookie": "a=1; b=2"}
					outcome := s.Send(t.Context(), r)
					require.Nil(t, outcome.Error)
					results = append(results, string(outcome.Result))
				}
				assert.Equal(t, results[0], results[1])
			}
		}
	})
}

func TestACutOffAnswerFailsTheAttemptOverHTTPS(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, proto string) {
		for _, handler := range []http.HandlerFunc{
			answer(200, "", "12", "Content-Length", "5"),
			answer(200, "", "", "Content-Length", "5"),
			func(w http.ResponseWriter, r *http.Request) {
				flushed(answer(200, "", "12"))(w, r)
				panic(http.ErrAbortHandler)
			},
		} {
			s, r := serveTLS(t, proto, handler)
			requireFailure(t, s.Send(t.Context(), r), journal.ConnectionError)
		}
	})
}

func TestACancelOrTimeoutEndsTheRequestOverHTTPS(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, proto string) {
		arrived, ended := make(chan struct{}, 2), make(chan struct{}, 2)
		s, r := serveTLS(t, proto, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if r.URL.RawQuery == "begin" {
				w.(http.Flusher).Flush()
			}
			arrived <- struct{}{}
			<-r.Context().Done()
			ended <- struct{}{}
		})
		for _, query := range []string{"", "?begin"} {
			ctx, cancel := context.WithCancel(t.Context())
			go func() { <-arrived; cancel() }()
			requireFailure(t, s.Send(ctx, requestTo(r.URL+query)), journal.CancelledError)
			<-ended
		}
		r.URL, r.Timeout = r.URL+"?begin", 50*time.Millisecond
		requireFailure(t, s.Send(t.Context(), r), journal.TimeoutError)
	})
}

func TestAHandlerMayAnswerBeforeItReadsOverHTTPS(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, proto string) {
		received := make(chan int64, 1)
		s, r := serveTLS(t, proto, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.RawQuery {
			case "read":
				assert.NoError(t, http.NewResponseController(w).EnableFullDuplex())
				flushed(answer(200, "", "7", "Content-Length", "1"))(w, r)
				size, _ := io.Copy(io.Discard, r.Body)
				received <- size
			case "ignore":
				answer(200, "", "7")(w, r)
			default:
				w.WriteHeader(http.StatusRequestEntityTooLarge)
			}
		})
		for query, status := range map[string]int{"?read": 200, "?ignore": 200, "": 413} {
			r := requestTo(r.URL + query)
			r.Body = hugeBody()
			outcome := s.Send(t.Context(), r)
			require.Equal(t, status, outcome.Status, query)
			require.Equal(t, status == 200, outcome.Error == nil, query)
		}
		require.EqualValues(t, len(hugeBody()), <-received)
	})
}

func TestANewConnectionResumesTheTLSSession(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, proto string) {
		for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
			s, r := serveTLS(t, proto, func(w http.ResponseWriter, r *http.Request) {
				_, _ = fmt.Fprint(w, r.TLS.DidResume)
			}, func(server *httptest.Server) { server.TLS = &tls.Config{MaxVersion: version} })
			s.Close() // It then keeps no connection.

			require.Equal(t, "false", string(s.Send(t.Context(), r).Result))
			require.Equal(t, "true", string(s.Send(t.Context(), r).Result))
		}
	})
}

func TestTheAllowListHoldsOverHTTPS(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, proto string) {
		s, r := serveTLS(t, proto, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
		s.pool.dial = allowList(t, "127.0.0.2").dial

		requireFailure(t, s.Send(t.Context(), r), EgressDeniedError)
	})
}

// sendTogether makes calls at once, and counts them by their results.
func sendTogether(t *testing.T, s *Sender, r *Request, calls int) map[string]int {
	outcomes := make(chan journal.Outcome, calls)
	for range calls {
		go func() { outcomes <- s.Send(t.Context(), r) }()
	}
	results := map[string]int{}
	for range calls {
		outcome := <-outcomes
		assert.Nil(t, outcome.Error)
		results[string(outcome.Result)]++
	}
	return results
}

func TestCallsShareAConnectionUpToTheHandlersLimitOnStreams(t *testing.T) {
	t.Parallel()
	const limit, calls = 4, 14
	var arrived sync.WaitGroup
	s, r := serveTLS(t, protoHTTP2, func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		tellAddress(w, r)
	}, func(server *httptest.Server) { server.Config.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: limit} })
	s.pool.http2.silenceTimeout = patience
	arrived.Add(1)
	first := s.Send(t.Context(), r).Result

	arrived.Add(calls)
	results := sendTogether(t, s, r, calls)

	require.Equal(t, limit, results[string(first)])
	for _, streams := range results {
		require.LessOrEqual(t, streams, limit)
	}
}

func TestOneIdleHTTP2ConnectionOutlivesTheOthers(t *testing.T) {
	t.Parallel()
	const calls = 3
	var arrived sync.WaitGroup
	arrived.Add(calls)
	var seen atomic.Int32
	s, r := serveTLS(t, protoHTTP2, func(w http.ResponseWriter, r *http.Request) {
		if seen.Add(1) <= calls {
			arrived.Done()
			arrived.Wait()
		}
		tellAddress(w, r)
	})
	s.pool.http2.idleTimeout = 0
	r.Body = []byte(`"` + strings.Repeat("x", sharedBytes) + `"`)
	addresses := sendTogether(t, s, r, calls)
	require.Len(t, addresses, calls)

	require.Eventually(t, func() bool { return http2Conns(s) == 1 }, patience, time.Millisecond)
	require.Contains(t, addresses, string(s.Send(t.Context(), r).Result))

	s.pool.http2.spareTimeout = 0
	require.Nil(t, s.Send(t.Context(), r).Error)
	require.Eventually(t, func() bool { return http2Conns(s) == 0 }, patience, time.Millisecond)
}

func http2Conns(s *Sender) (count int) {
	s.pool.http2.mu.Lock()
	defer s.pool.http2.mu.Unlock()
	for _, conns := range s.pool.http2.conns {
		count += len(conns)
	}
	return count
}

func TestACallThatIsStuckOrCancelledHarmsNoOther(t *testing.T) {
	t.Parallel()
	arrived, finish := make(chan struct{}), make(chan struct{})
	s, r := serveTLS(t, protoHTTP2, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			_, _ = io.Copy(w, r.Body)
			return
		}
		w.(http.Flusher).Flush()
		arrived <- struct{}{}
		select { // It reads nothing.
		case <-finish:
		case <-r.Context().Done():
		}
	})
	ctx, cancel := context.WithCancel(t.Context())
	outcomes := make(chan journal.Outcome)
	stick := func(ctx context.Context, body []byte) {
		stuck := requestTo(r.URL + "?stick")
		stuck.Body = body
		go func() { outcomes <- s.Send(ctx, stuck) }()
		<-arrived
	}
	stick(t.Context(), r.Body)
	stick(ctx, r.Body)
	stick(ctx, hugeBody())

	require.Equal(t, string(r.Body), string(s.Send(t.Context(), r).Result))
	cancel()
	requireFailure(t, <-outcomes, journal.CancelledError)
	requireFailure(t, <-outcomes, journal.CancelledError)
	close(finish)
	require.Nil(t, (<-outcomes).Error)
}

func TestAServerThatRetiresItsConnectionsSeesEachCallOnce(t *testing.T) {
	t.Parallel()
	const clients, calls = 16, 20
	var seen atomic.Int32
	s, r := serveTLS(t, protoHTTP2, func(w http.ResponseWriter, r *http.Request) {
		if seen.Add(1)%40 == 0 {
			w.Header().Set("Connection", "close") // The server sends GOAWAY.
		}
		_, _ = io.Copy(w, r.Body)
	})
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for range calls {
				assert.Equal(t, journal.Outcome{Result: r.Body, Status: 200}, s.Send(t.Context(), r))
			}
		})
	}
	running.Wait()
	require.EqualValues(t, clients*calls, seen.Load())
}

func TestCallsThatEndInEveryWayAreSeenAtMostOnceAndLeaveNoConnection(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, proto string) {
		const clients, calls = 8, 24
		endings := []string{"answer", "early", "reset", "cut", "retire", "cancel", "timeout"}
		bodies := [][]byte{[]byte("7"), []byte(`"` + strings.Repeat("x", 2*sharedBytes) + `"`), []byte("8")}
		var seen, cancels sync.Map
		var open atomic.Int32
		s, base := serveTLS(t, proto, func(w http.ResponseWriter, r *http.Request) {
			key := r.Header.Get("Idempotency-Key")
			_, twice := seen.LoadOrStore(key, true)
			assert.False(t, twice, key)
			if r.URL.RawQuery != "early" {
				_, _ = io.Copy(io.Discard, r.Body)
			}
			switch r.URL.RawQuery {
			case "cut":
				flushed(answer(200, "", "12"))(w, r)
				panic(http.ErrAbortHandler)
			case "reset":
				panic(http.ErrAbortHandler)
			case "retire":
				w.Header().Set("Connection", "close")
			case "cancel":
				cancel, _ := cancels.Load(key)
				cancel.(context.CancelFunc)()
				<-r.Context().Done()
			case "timeout":
				<-r.Context().Done()
			}
		}, func(server *httptest.Server) {
			server.Config.ErrorLog = log.New(io.Discard, "", 0) // A timeout may cut a handshake short.
			server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
			}
		})
		var running sync.WaitGroup
		for client := range clients {
			running.Go(func() {
				for call := client; call < client+calls; call++ {
					ending := endings[call%len(endings)]
					r := requestTo(base.URL + "?" + ending)
					r.IdempotencyKey, r.Body = fmt.Sprint(client, "-", call), bodies[call%len(bodies)]
					if ending == "timeout" {
						r.Timeout = 5 * time.Millisecond
					}
					ctx, cancel := context.WithCancel(t.Context())
					cancels.Store(r.IdempotencyKey, cancel)
					outcome := s.Send(ctx, r)
					cancel()
					succeeds := ending == "answer" || ending == "early" || ending == "retire"
					assert.Equal(t, succeeds, outcome.Error == nil, "%s: %v", ending, outcome.Error)
				}
			})
		}
		running.Wait()

		s.Close()
		require.Eventually(t, func() bool { return open.Load() == 0 && http2Conns(s) == 0 }, patience, time.Millisecond)
	})
}
