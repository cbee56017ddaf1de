package webhook

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withOAuth(r *Request, tokenURL string) *Request {
	r.OAuth2 = &OAuth2{TokenURL: tokenURL, ClientID: "me", ClientSecret: "${secret:PAY}"}
	return r
}

func TestATokenIsRenewedOnceAndBeforeItExpires(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	var down atomic.Bool
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		answer(200, "application/json", fmt.Sprintf(`{"access_token":"%d","expires_in":3600}`, issued.Add(1)))(w, r)
	})
	s, r := newSender(t), withOAuth(serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("Authorization"))
	}), issuer.URL)
	sends := func(want int) {
		assert.Equal(t, fmt.Sprintf(`"Bearer %d"`, want), string(s.Send(t.Context(), r).Result))
	}
	sends(1)
	source := s.tokens.source(tokenKey{client: OAuth2{TokenURL: issuer.URL, ClientID: "me", ClientSecret: paySecret}})
	require.WithinDuration(t, time.Now().Add(55*time.Minute), source.renewAt, patience)

	source.staleAt = time.Now()
	var calls sync.WaitGroup
	for range 100 {
		calls.Go(func() { sends(2) })
	}
	calls.Wait()

	for _, isDown := range []bool{true, false} { // No call waits for an early renewal, or fails with it.
		down.Store(isDown)
		source.renewAt = time.Now()
		sends(2)
		s.tokens.requests.Wait()
	}
	sends(3)

	r.Resend = true // Another node had the 401.
	sends(4)
	sends(4)
}

func TestATokenServersFailureIsToldWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	const json = "application/json"
	for want, c := range map[string]struct {
		issuer http.HandlerFunc
		outage bool
	}{
		"HTTP 400 Bad Request: invalid_client: not ***REDACTED***": {
			answer(400, json, `{"error":"invalid_client","error_description":"not `+paySecret+`"}`), false,
		},
		"HTTP 503 Service Unavailable": {answer(503, "text/html", "hunter2"), true},
		"HTTP 307 Temporary Redirect":  {answer(307, "", "", "Location", "/hunter2"), false},
		"missing access_token":         {answer(200, json, `{"token":"hunter2"}`), false},
		"cannot stand in a header":     {answer(200, json, `{"access_token":"hunter2\n"}`), false},
		"EOF":                          {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true},
	} {
		r := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the handler was called") })
		outcome := send(t, withOAuth(r, serve(t, c.issuer).URL+"/?tenant=hunter2"))
		requireFailure(t, outcome, OAuthError)
		require.Contains(t, outcome.Error.Message, want)
		require.NotContains(t, outcome.Error.Message, "hunter2")
		require.Equal(t, []any{0, c.outage}, []any{outcome.Status, outcome.TokenOutage}, want)
	}

	s := newSender(t)
	s.pool.dial = allowList(t, "127.0.0.2").dial
	r := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a host that is not listed was called") })
	requireFailure(t, s.Send(t.Context(), withOAuth(r, r.URL)), EgressDeniedError)
}
