package api

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

// follow starts a run of "await" as "r", and opens its stream over a real connection.
func (f *fixture) follow(query string) *bufio.Reader {
	f.t.Helper()
	f.do("POST /v1/runs", `{"workflow":"await","run_id":"r"}`).is(201)
	web := httptest.NewServer(f)
	f.t.Cleanup(web.Close)
	web.Client().Timeout = time.Minute
	got, err := web.Client().Get(web.URL + "/v1/runs/r/events/stream" + query)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = got.Body.Close() })
	require.Equal(f.t, eventStreamType, got.Header.Get("Content-Type"))
	lines := bufio.NewReader(got.Body)
	require.Equal(f.t, ": open\n", nextMessage(f.t, lines))
	return lines
}

// nextMessage gives the lines up to the next empty one, or "" at the stream's end.
func nextMessage(t testing.TB, lines *bufio.Reader) (message string) {
	t.Helper()
	for {
		line, err := lines.ReadString('\n')
		if line == "\n" || err == io.EOF {
			return message + strings.TrimSpace(line)
		}
		require.NoError(t, err)
		message += line
	}
}

func TestTheStreamIsTheEventsRouteAsItGrows(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	lines := f.follow("")
	got := []string{nextMessage(t, lines), nextMessage(t, lines), nextMessage(t, lines)}
	require.Contains(t, got[2], "WorkflowWaiting")
	f.do("POST /v1/runs/r/events", `{"event_type":"go","payload":{"password":"hunter2","text":"a\nb"}}`).is(202)
	for message := nextMessage(t, lines); message != ""; message = nextMessage(t, lines) {
		got = append(got, message)
	}

	var page struct{ Events []json.RawMessage }
	f.do("GET /v1/runs/r/events", "").into(&page)
	var want []string
	for i, event := range page.Events {
		want = append(want, fmt.Sprintf("id: %d\ndata: %s\n", i+1, event))
	}
	require.Equal(t, want, got)
	require.Contains(t, got[len(got)-1], `"password":"***REDACTED***"`)
}

func TestTheStreamGoesOnFromTheClientsPlace(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.failPair("r", "{}") // nine events
	const stream = "GET /v1/runs/r/events/stream"
	require.Regexp(t, `^: open\n\nid: 8\n.*\n\nid: 9\n.*WorkflowFailed.*\n\n$`, f.do(stream+"?after=7", "").is(200).body)
	require.Regexp(t, `^: open\n\nid: 9\n`, f.do(stream+"?after=1", "", "Last-Event-ID: 8").is(200).body)
	require.Empty(t, f.do(stream, "", "Last-Event-ID: 9").is(204).body)
	f.do(stream+"?after=99", "").is(204)
	f.do(stream, "", "Last-Event-ID: hunter2").isProblem(422, journal.ValidationError, "Last-Event-ID")
	f.do("GET /v1/runs/none/events/stream", "").isProblem(404, journal.UnknownRunError)
}

func TestAStreamThatIsSentNoTerminalEventStillEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(f *fixture){
		"the run ends":      func(f *fixture) { f.do("POST /v1/runs/r/cancel", "").is(200) },
		"the service stops": func(f *fixture) { f.Driver.Drain(f.t.Context()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newStubFixture(t)
			lines := f.follow("?after=99")
			end(f)
			require.Empty(t, nextMessage(t, lines))
		})
	}
}

// onWrite is a client that acts in the middle of a response.
type onWrite struct {
	*httptest.ResponseRecorder
	act func()
}

func (w *onWrite) Write(p []byte) (int, error) {
	w.act()
	return w.ResponseRecorder.Write(p)
}

func TestTheStreamEndsQuietlyWhenItsRunIsDeleted(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.failPair("r", "{}")
	w := &onWrite{httptest.NewRecorder(), func() { f.do("DELETE /v1/runs/r", "").is(204) }}
	f.ServeHTTP(w, newRequest("GET /v1/runs/r/events/stream", ""))
	require.Equal(t, ": open\n\n", w.Body.String())
	require.NotContains(t, f.log.String(), "request failed")
}

func TestAQuietStreamIsKeptAliveAndAHeadIsNot(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.keepAlive = time.Millisecond
	require.Equal(t, ": keep-alive\n", nextMessage(t, f.follow("?after=3")))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	f.send(newRequest("HEAD /v1/runs/r/events/stream", "").WithContext(ctx)).is(200)
	require.NoError(t, ctx.Err())
}

func TestAStalledClientIsDropped(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/v1/runs/r/events/stream", "/v1/runs/r/events"} {
		f := newStubFixture(t)
		f.stall = 10 * time.Millisecond
		requireDropped(t, f, path, func() {})
	}
}

func TestAStalledClientGivesItsRoomToAnother(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.stall, f.answerBudget.limit, f.answerBudget.grace = time.Hour, 1, time.Millisecond
	requireDropped(t, f, "/v1/runs/r/events", func() {
		require.Eventually(t, func() bool {
			f.answerBudget.mu.Lock()
			defer f.answerBudget.mu.Unlock()
			return f.answerBudget.used > 0
		}, time.Minute, time.Millisecond)
		require.Greater(t, len(f.do("GET /v1/runs/r/events", "").is(200).body), 1<<20)
	})
}

func TestOnlyLargeReadsQueue(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.do("PUT /v1/workflows/one", `{"source":"export default () => 1"}`).is(201)
	f.do("POST /v1/runs", `{"run_id":"r",`+largeStart("one")[1:]).is(201)
	f.answerBudget.building <- struct{}{}

	f.do("GET /v1/runs/r", "").is(200)
	f.do("GET /v1/runs/r/events?after=1", "").is(200)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f.send(newRequest("GET /v1/runs/r/events", "").WithContext(ctx)).is(503)

	<-f.answerBudget.building
	f.do("GET /v1/runs/r/events", "").is(200)
	require.Empty(t, f.answerBudget.building)
}

func requireDropped(t *testing.T, f *fixture, path string, meanwhile func()) {
	f.do("PUT /v1/workflows/idle", `{"source":"export default (_, ctx) => ctx.sleep(1)"}`).is(201)
	f.do("POST /v1/runs", `{"workflow":"idle","run_id":"r","input":"`+strings.Repeat("x", 1<<20)+`"}`).is(201)
	served := make(chan struct{})
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(served)
		f.ServeHTTP(w, r)
	}))
	// A small buffer, or the kernel would take the whole journal on the client's behalf.
	web.Config.ConnState = func(c net.Conn, _ http.ConnState) { _ = c.(*net.TCPConn).SetWriteBuffer(4096) }
	web.Start()
	defer web.Close()
	client, err := new(net.Dialer).DialContext(t.Context(), "tcp", web.Listener.Addr().String())
	require.NoError(t, err)
	defer client.Close()
	_, err = io.WriteString(client, "GET "+path+" HTTP/1.1\r\nHost: localhost\r\n\r\n")
	require.NoError(t, err)
	meanwhile()

	select {
	case <-served:
	case <-time.After(time.Minute):
		t.Fatal(path, " was kept open for a client that reads nothing")
	}
}
