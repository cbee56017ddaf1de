package api

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func largeStart(workflow string) string {
	return `{"workflow":"` + workflow + `","input":"` + strings.Repeat("x", 2*smallBodyBytes) + `"}`
}

func TestLargeBodiesAreShedWhenThereIsNoRoomAndSmallOnesAreNot(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.do("PUT /v1/workflows/one", `{"source":"export default () => 1"}`).is(201)
	const room = smallBodyBytes + 100
	f.bodyBudget = newBodyBudget(room, bodiesReceived)

	require.True(t, f.bodyBudget.received.TryAcquire(bodiesReceived*room))
	shed := f.do("POST /v1/runs", largeStart("one"))
	shed.isProblem(503, "OverloadedError", "send it again")
	require.Equal(t, "1", shed.header.Get("Retry-After"))
	f.do("POST /v1/runs", `{"workflow":"one"}`).is(201)

	f.bodyBudget.received.Release(bodiesReceived * room)
	for range bodiesReceived + 1 { // Each gives its room back, whether or not it is accepted.
		f.do("POST /v1/runs?wait=30", largeStart("one")).is(201)
		f.do("POST /v1/runs", largeStart("unknown")).is(404)
	}
}

func TestAStartThatWaitsHoldsNoRoom(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.do("PUT /v1/workflows/idle", `{"source":"export default (_, ctx) => ctx.waitForEvent('go')"}`).is(201)
	const room = smallBodyBytes + 100
	f.bodyBudget = newBodyBudget(room, bodiesReceived)
	answer := httptest.NewRecorder()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		f.ServeHTTP(answer, newRequest("POST /v1/runs?wait=300", `{"run_id":"r",`+largeStart("idle")[1:]))
	}()

	require.Eventually(t, func() bool { return f.do("GET /v1/runs/r", "").status == 200 }, time.Minute, time.Millisecond)
	require.NoError(t, f.bodyBudget.received.Acquire(t.Context(), bodiesReceived*room))
	f.do("POST /v1/runs/r/cancel", "").is(200)
	<-answered
	require.Contains(t, answer.Body.String(), `"status":"cancelled"`)
}

func TestAClientThatStopsSendingIsDropped(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.stall = 10 * time.Millisecond
	web := httptest.NewServer(f)
	defer web.Close()
	client, err := new(net.Dialer).DialContext(t.Context(), "tcp", web.Listener.Addr().String())
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.SetDeadline(time.Now().Add(time.Minute)))

	_, err = fmt.Fprint(client, "POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n{")
	require.NoError(t, err)

	// The answer has the same short deadline, and so may be lost.
	said, err := io.ReadAll(client)
	require.NoError(t, err)
	require.NotContains(t, string(said), http.StatusText(http.StatusCreated))
}
