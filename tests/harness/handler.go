package harness

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Handler is a task's endpoint. It records every request, and answers with scripted replies.
type Handler struct {
	// URL is where the handler listens. It answers on every path below it too.
	URL string

	t        testing.TB
	replies  []http.HandlerFunc
	mu       sync.Mutex
	requests []Request
}

// Request is what a Handler received.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   string
	Time   time.Time
	// Peer is the sender's address, which tells one connection from another.
	Peer string
}

// Key is the request's idempotency key.
func (r Request) Key() string { return r.Header.Get("Idempotency-Key") }

// RunID is the run that sent the request.
func (r Request) RunID() string { return r.Header.Get("Satay-Run-Id") }

// Attempt is the request's attempt number, or 0 if it has none.
func (r Request) Attempt() int {
	n, _ := strconv.Atoi(r.Header.Get("Satay-Attempt"))
	return n
}

// Identity is that of the request's call: "task:0" or "task:key:K".
func (r Request) Identity() string {
	if key, _ := url.PathUnescape(r.Header.Get("Satay-Key")); key != "" {
		return r.Header.Get("Satay-Task") + ":key:" + key
	}
	return r.Header.Get("Satay-Task") + ":" + r.Header.Get("Satay-Ordinal")
}

// NewHandler starts a handler that uses the replies in turn, repeating the last. With none, it uses Echo.
func NewHandler(t testing.TB, replies ...http.HandlerFunc) *Handler {
	if len(replies) == 0 {
		replies = []http.HandlerFunc{Echo}
	}
	h := &Handler{t: t, replies: replies}
	server := httptest.NewServer(http.HandlerFunc(h.serve))
	t.Cleanup(func() {
		// Close waits for open requests, so refuse new ones and then end those that a reply is holding.
		_ = server.Listener.Close()
		server.CloseClientConnections()
		server.Close()
	})
	h.URL = server.URL
	return h
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The sender died before it had sent the whole request.
	}
	h.mu.Lock()
	reply := h.replies[min(len(h.requests), len(h.replies)-1)]
	h.requests = append(h.requests, Request{r.Method, r.URL, r.Header, string(body), time.Now(), r.RemoteAddr})
	h.mu.Unlock()
	r.Body = io.NopCloser(bytes.NewReader(body))
	reply(w, r)
}

// Requests are those received so far, in order.
func (h *Handler) Requests() []Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.requests)
}

// Count is the number of requests received so far.
func (h *Handler) Count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.requests)
}

// Await waits until at least n requests have come, and returns all that have.
func (h *Handler) Await(n int) []Request {
	h.t.Helper()
	Until(h.t, fmt.Sprintf("the handler has %d requests", n), func() bool { return h.Count() >= n })
	return h.Requests()
}

// Reply answers with a status and a body, labelled as JSON unless a header, each "Name: value", says otherwise.
func Reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		setHeaders(w.Header(), headers)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // The service may have hung up.
	}
}

// OK answers with a result.
func OK(result Raw, headers ...string) http.HandlerFunc {
	return Reply(http.StatusOK, result, headers...)
}

// Fail answers 500 with an error of the handler's own type.
func Fail(errorType, message string, headers ...string) http.HandlerFunc {
	body := fmt.Sprintf(`{"error":{"type":%s,"message":%s}}`, Quote(errorType), Quote(message))
	return Reply(http.StatusInternalServerError, body, headers...)
}

// Echo answers with the request's body.
func Echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A Handler holds it in memory.
	OK(string(body))(w, r)
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// HangUp closes the connection without an answer.
func HangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// Gate holds replies back until the test lets them go.
type Gate struct {
	open chan struct{}
	once sync.Once
}

// NewGate makes a closed gate.
func NewGate() *Gate { return &Gate{open: make(chan struct{})} }

// Open lets all replies go, now and later.
func (g *Gate) Open() { g.once.Do(func() { close(g.open) }) }

// Then gives the reply once the gate is open, unless the service has hung up by then.
func (g *Gate) Then(reply http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-g.open:
			reply(w, r)
		case <-r.Context().Done():
		}
	}
}

// DeadURL is a loopback address that refuses connections. Its port is bound, with nothing listening, until the test
// ends, so that no other test's server can take it.
func DeadURL(t testing.TB) string {
	t.Helper()
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(socket)
	}
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	require.NoError(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	require.NoError(t, err)
	address, ok := bound.(*syscall.SockaddrInet4)
	require.True(t, ok)
	return fmt.Sprintf("http://127.0.0.1:%d", address.Port)
}
