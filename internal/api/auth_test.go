package api

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func withToken(o *Options) { o.NoAuth, o.Tokens = false, adminOnly("s3same") }

func adminOnly(token string) func(Role) []string {
	return func(role Role) []string { return map[Role][]string{RoleAdmin: {token}}[role] }
}

func withExtra(o *Options) {
	o.Extra = map[string]http.Handler{"/demo/": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusTeapot)
	})}
}

func TestEveryVersionedRouteButTheCallbacksNeedsTheToken(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withToken)
	guarded := 0
	for _, r := range f.router.Routes() {
		if strings.HasPrefix(r.Path, "/v1/") && !strings.HasPrefix(r.Path, "/v1/callbacks/") {
			got := f.do(r.Method+" "+strings.ReplaceAll(r.Path, ":", ""), "")
			got.isProblem(401, codeUnauthorized, "Authorization: Bearer")
			require.Contains(t, got.header.Get("WWW-Authenticate"), "Bearer")
			guarded++
		}
	}
	require.NotZero(t, guarded)
}

func TestOnlyTheExactTokenIsAdmitted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withToken)
	for _, wrong := range []string{"Bearer", "Bearer s3sam", "Bearer s3same2", "Bearer " + marked, "Basic s3same"} {
		f.do("GET /v1/clock", "", "Authorization: "+wrong).isProblem(401, codeUnauthorized)
	}
	f.do("GET /v1/clock?token=s3same", "").isProblem(401, codeUnauthorized)
	f.do("GET /v1/clock", "", "Authorization: Bearer s3same", "Host: satay.example").is(200)
	f.do("GET /v1/clock", "", "Authorization: bearer  s3same").is(200)
}

func TestProbesSpecAndPagesNeedNoToken(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withToken, withExtra)
	for _, path := range []string{"/healthz", "/openapi.yaml", "/openapi.json", "/docs?token=x", "/docs/start.js"} {
		f.do("GET "+path, "").is(200)
	}
	f.do("HEAD /healthz", "").is(200)
	f.do("POST /demo/rate", "").is(http.StatusTeapot)
}

func TestAnEmptyTokenIsRefusedAtStart(t *testing.T) {
	t.Parallel()
	_, err := New(Options{})
	require.ErrorContains(t, err, "token")
}

func TestWithoutATokenForeignHostsAndOriginsAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withExtra)
	for _, own := range []string{
		"Host: localhost:8787", "Host: LOCALHOST", "Host: [::1]:8787", "Host: 127.0.0.2:1",
		"Host: satay.localhost:8787", "Origin: http://127.0.0.1:8787", "Origin: http://localhost:8787",
	} {
		f.do("GET /v1/clock", "", own).is(200)
	}
	for _, foreign := range []string{
		"Host: site.example", "Host: localhost.site.example:8787", "Host: 127.0.0.1.site.example",
		"Host: 192.0.2.1:8787", "Origin: http://site.example:8787", "Origin: null",
		"Origin: http://127.0.0.1:3000", "Origin: http://localhost",
	} {
		name, _, _ := strings.Cut(foreign, ":")
		for _, line := range []string{"GET /v1/clock", "GET /docs", "POST /demo/rate"} {
			f.do(line, "", foreign).isProblem(403, codeForbidden, name)
		}
	}
}
