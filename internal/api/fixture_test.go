package api

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/telemetry"
)

// marked stands for a submitted value that must not come back.
const marked = "hunter2"

// fixture is the API, served without a socket.
type fixture struct {
	*server
	t   testing.TB
	log *lockedBuffer
}

// newFixture has no store or engine, so a request that gets past the checks to one of them ends in a 500.
func newFixture(t testing.TB, changes ...func(*Options)) *fixture {
	t.Helper()
	log := &lockedBuffer{}
	options := Options{
		Clock:    clock.Manual(clock.Origin),
		Redactor: redaction.New(redaction.DefaultPatterns, nil),
		Metrics:  telemetry.New(),
		Limits:   journal.DefaultLimits,
		Log:      slog.New(slog.NewTextHandler(log, nil)),
		NoAuth:   true,
	}
	for _, change := range changes {
		change(&options)
	}
	s, err := newServer(options)
	require.NoError(t, err)
	return &fixture{server: s, t: t, log: log}
}

// newRequest takes "METHOD /target", and headers as "Name: value".
func newRequest(line, body string, headers ...string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	r.Host = "127.0.0.1:8787"
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if name == "Host" {
			r.Host = value
		} else {
			r.Header.Add(name, value)
		}
	}
	return r
}

func (f *fixture) do(line, body string, headers ...string) response {
	f.t.Helper()
	return f.send(newRequest(line, body, headers...))
}

func (f *fixture) send(r *http.Request) response {
	f.t.Helper()
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	require.Equal(f.t, "nosniff", w.Header().Get("X-Content-Type-Options"))
	got := response{t: f.t, status: w.Code, header: w.Header(), body: w.Body.String()}
	f.requireFitsSpec(r, got)
	return got
}

// requireFitsSpec checks a JSON response of a declared operation against openapi.yaml.
func (f *fixture) requireFitsSpec(r *http.Request, got response) {
	f.t.Helper()
	c := f.router.NewContext(r, nil)
	f.router.Router().Find(r.Method, r.URL.EscapedPath(), c)
	for path, item := range f.spec.document.Paths.Map() {
		declared := item.Operations()[r.Method]
		isJSON := strings.HasSuffix(got.header.Get("Content-Type"), "json")
		if declared == nil || routerPath(path) != c.Path() || !isJSON {
			continue
		}
		require.NoError(f.t, openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{
				Request: r,
				Route:   &routers.Route{Spec: f.spec.document, Operation: declared},
			},
			Status: got.status,
			Header: got.header,
			Body:   io.NopCloser(strings.NewReader(got.body)),
		}))
	}
}

type response struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

func (r response) is(status int) response {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.body)
	return r
}

func (r response) into(document any) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.body), document))
}

// isProblem requires a problem document whose detail holds each of mentions, and which does not echo marked.
func (r response) isProblem(status int, code string, mentions ...string) {
	r.t.Helper()
	var problem Problem
	r.is(status).into(&problem)
	require.Equal(r.t, problemType, r.header.Get("Content-Type"))
	require.Equal(r.t, Problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: problem.Detail,
	}, problem)
	require.NotEmpty(r.t, problem.Detail)
	for _, mention := range mentions {
		require.Contains(r.t, problem.Detail, mention)
	}
	require.NotContains(r.t, r.body, marked)
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
