package webhook

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

// rawHandler answers each request with the same bytes, and counts its connections.
func rawHandler(t *testing.T, answer string, after func(net.Conn)) (url string, connections *atomic.Int32) {
	connections = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connections.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		socket, _, _ := http.NewResponseController(w).Hijack()
		defer socket.Close()
		for reader := bufio.NewReader(socket); ; {
			_, _ = io.WriteString(socket, answer)
			after(socket)
			next, err := http.ReadRequest(reader)
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, next.Body)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, connections
}

const plainAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n7"

func TestAConnectionIsKeptOnlyIfItIsClean(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]int32{
		plainAnswer: 1,
		"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n" + plainAnswer:      1,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n7\r\n0\r\nA: b\r\n\r\n": 1,
		"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 1\r\n\r\n7":               2,
		"HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\n7":                                    2,
		plainAnswer + strings.Replace(plainAnswer, "7", "8", 1):                            2,
	} {
		url, connections := rawHandler(t, answer, func(net.Conn) {})
		s := newSender(t)
		s.pool.idleTimeout = patience
		for range 2 {
			require.Equal(t, journal.Outcome{Result: []byte("7"), Status: 200}, s.Send(t.Context(), requestTo(url)), answer)
		}
		require.Equal(t, want, connections.Load(), answer)
	}
}

func TestWhatAHandlerDoesToAnIdleConnectionFailsNoAttempt(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(net.Conn){
		"closes": func(c net.Conn) { _ = c.Close() },
		"writes": func(c net.Conn) { _, _ = io.WriteString(c, "HTTP/1.1 408 Request Timeout\r\n\r\n") },
	} {
		idle := make(chan net.Conn, 2)
		url, connections := rawHandler(t, plainAnswer, func(c net.Conn) { idle <- c })
		s := newSender(t)
		s.pool.idleTimeout = patience
		require.Nil(t, s.Send(t.Context(), requestTo(url)).Error)

		spoil(<-idle)
		kept := s.pool.pop(origin{"http", strings.TrimPrefix(url, "http://"), nil})
		require.Eventually(t, func() bool { return !openAndEmpty(kept.socket) }, patience, time.Millisecond, name)
		s.pool.put(kept)

		require.Nil(t, s.Send(t.Context(), requestTo(url)).Error, name)
		require.EqualValues(t, 2, connections.Load(), name)
	}
}

func TestIdleConnectionsExpireByThemselves(t *testing.T) {
	t.Parallel()
	hungUp := make(chan struct{})
	url, _ := rawHandler(t, plainAnswer, func(c net.Conn) {
		_, _ = io.Copy(io.Discard, c)
		close(hungUp)
	})
	s := newSender(t)
	s.pool.idleTimeout = time.Millisecond
	require.Nil(t, s.Send(t.Context(), requestTo(url)).Error)

	select {
	case <-hungUp:
	case <-time.After(patience):
		t.Fatal("the connection was kept")
	}
}

func TestAHandlerMayAnswerALargeRequestWithoutReadingIt(t *testing.T) {
	t.Parallel()
	r := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		socket, _, _ := http.NewResponseController(w).Hijack()
		t.Cleanup(func() { _ = socket.Close() })
		_, _ = io.WriteString(socket, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
	})
	r.Body = []byte(`"` + strings.Repeat("x", 15<<20) + `"`)

	require.Equal(t, http.StatusRequestEntityTooLarge, send(t, r).Status)
}

func TestEndlessHeadersFailTheAttempt(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"A: b\r\n", "\r\nHTTP/1.1 100 Continue\r\n"} {
		url, _ := rawHandler(t, "HTTP/1.1 100 Continue\r\n"+strings.Repeat(line, maxHeaderBytes/4), func(net.Conn) {})

		outcome := send(t, requestTo(url))

		requireFailure(t, outcome, journal.ConnectionError)
		require.Contains(t, outcome.Error.Message, "headers are over")
	}
}

func TestAHandlerThatSucceedsBeforeItReadsGetsTheWholeRequest(t *testing.T) {
	t.Parallel()
	received := make(chan int64, 1)
	r := serve(t, func(w http.ResponseWriter, r *http.Request) {
		socket, buffered, _ := http.NewResponseController(w).Hijack()
		defer socket.Close()
		_, _ = io.WriteString(socket, plainAnswer)
		size, _ := io.CopyN(io.Discard, buffered, r.ContentLength)
		received <- size
	})
	r.Body = []byte(`"` + strings.Repeat("x", 15<<20) + `"`)

	require.Equal(t, journal.Outcome{Result: []byte("7"), Status: 200}, send(t, r))
	require.EqualValues(t, len(r.Body), <-received)
}

func TestASuccessStandsIfTheHandlerNeverReadsItsRequest(t *testing.T) {
	t.Parallel()
	r := serve(t, answer(http.StatusOK, "application/json", "7"))
	r.Body = []byte(`"` + strings.Repeat("x", 15<<20) + `"`)

	require.Equal(t, journal.Outcome{Result: []byte("7"), Status: 200}, send(t, r))
}

// refusingWrites is a connection that the handler has reset after it answered.
type refusingWrites struct{ net.Conn }

func (c refusingWrites) Write(p []byte) (int, error) {
	_, _ = c.Conn.Write(p)
	return 0, &net.OpError{Op: "write", Err: syscall.EPIPE}
}

func TestAnAnswerCountsThoughItsRequestCouldNotBeWritten(t *testing.T) {
	t.Parallel()
	r := serve(t, answer(http.StatusUnauthorized, "", ""))
	s := newSender(t)
	s.pool.dial = func(ctx context.Context, network, hostPort string) (net.Conn, error) {
		socket, err := AllowList{}.dial(ctx, network, hostPort)
		return refusingWrites{socket}, err
	}

	require.Equal(t, http.StatusUnauthorized, s.Send(t.Context(), r).Status)
	require.Empty(t, s.pool.idle)
}

// corked holds back what is written until it is read from, so that several TLS records arrive together.
type corked struct {
	net.Conn
	held bytes.Buffer
}

func (c *corked) Write(p []byte) (int, error) { return c.held.Write(p) }

func (c *corked) Read(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Time{}) // TLS's goodbye leaves one that has passed.
	if _, err := c.held.WriteTo(c.Conn); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

type corkedListener struct{ net.Listener }

func (l corkedListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return &corked{Conn: socket}, err
}

func TestWhatTLSHasReadAheadIsNotTakenForTheNextAnswer(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*tls.Conn){
		"a goodbye":       func(c *tls.Conn) { _ = c.CloseWrite() },
		"a second answer": func(c *tls.Conn) { _, _ = io.WriteString(c, strings.Replace(plainAnswer, "7", "8", 1)) },
	} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			socket, _, _ := http.NewResponseController(w).Hijack()
			defer socket.Close()
			_, _ = io.WriteString(socket, plainAnswer)
			spoil(socket.(*tls.Conn))
			_, _ = socket.Read(make([]byte, 1))
		}))
		server.Listener = corkedListener{server.Listener}
		server.StartTLS()
		t.Cleanup(server.Close)
		s := newSender(t)
		s.pool.idleTimeout = patience
		s.pool.tls.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs

		for range 2 {
			assert.Equal(t, journal.Outcome{Result: []byte("7"), Status: 200}, s.Send(t.Context(), requestTo(server.URL)), name)
		}
	}
}

func TestATLSConnectionIsUsedAgain(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.RemoteAddr)
	}))
	t.Cleanup(server.Close)
	s := newSender(t)
	s.pool.idleTimeout = patience
	s.pool.tls.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs

	first := s.Send(t.Context(), requestTo(server.URL))

	require.Nil(t, first.Error)
	require.Equal(t, first, s.Send(t.Context(), requestTo(server.URL)))
}

func TestAURLIsDialledAtItsHostAndPort(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"http://pay.example/":           "pay.example:80",
		"HTTPS://pay.example:/":         "pay.example:443",
		"http://my_service:9000/":       "my_service:9000",
		"https://[2001:db8::1]/":        "[2001:db8::1]:443",
		"http://[::1%25lo]:9000/":       "[::1%lo]:9000",
		"https://bücher.example/":       "xn--bcher-kva.example:443",
		"https://BÜCHER.example/":       "xn--bcher-kva.example:443",
		"https://bu\u0308cher.example/": "xn--bcher-kva.example:443",
	} {
		s, dialled := newSender(t), ""
		s.pool.dial = func(_ context.Context, _, hostPort string) (net.Conn, error) {
			dialled = hostPort
			return nil, syscall.ECONNREFUSED
		}

		requireFailure(t, s.Send(t.Context(), requestTo(url)), journal.ConnectionError)
		assert.Equal(t, want, dialled, url)
	}
}
