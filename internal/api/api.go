// Package api serves the HTTP API that openapi.yaml describes.
//
// The routes and types are generated from that document, and requests are checked against it. Each resource has one
// file of handlers, which translate between HTTP and the packages that hold the rules. Every route passes through
// serve, so access control, problems and read redaction need nothing from a handler. To add a resource, describe it in
// openapi.yaml, run go generate, and write the methods that the compiler asks for.
package api

//go:generate go tool -modfile=../../tools/go.mod oapi-codegen -config oapi-codegen.yaml ../../openapi.yaml
//go:generate go run ./trimspec ../../openapi.yaml spec.gen.json

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/engine"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

// Options is what the API is served from. The caller keeps ownership of every part.
type Options struct {
	engine.Engine
	Catalog  *catalog.Catalog
	Store    *store.Store
	Clock    *clock.Clock
	Redactor *redaction.Redactor
	Metrics  *telemetry.Metrics
	Limits   journal.Limits
	Log      *slog.Logger
	// Tokens lists the bearer tokens that a role has at present. It is needed unless NoAuth is set.
	Tokens func(Role) []string
	// AllowReveal lets the admin skip read redaction.
	AllowReveal bool
	// NoAuth admits every request that is addressed to loopback and does not come from a foreign page.
	NoAuth bool
	// CORSOrigins lists the origins whose pages may call the API, as browsers write them.
	CORSOrigins []string
	// OnFailure is the failure handler of the workflows that name none, or "".
	OnFailure string
	// Partial says that the service holds only part of a system, so that a deploy may call what it lacks.
	Partial bool
	// Pages maps paths to the handlers of files that are built into the binary. They need no token.
	Pages map[string]http.Handler
	// Extra maps path prefixes to handlers that are no part of the API: they need no token, see the whole path, and
	// are not redacted.
	Extra map[string]http.Handler
}

type server struct {
	Options
	spec                       *spec
	router                     *echo.Echo
	bodyBudget, deliveryBudget bodyBudget
	answerBudget               *answerBudget
	// keepAlive paces event streams. stall is how long a client may take over a piece of a body, in either direction.
	keepAlive, stall time.Duration
}

// New returns the handler of the whole API.
func New(options Options) (http.Handler, error) {
	return newServer(options)
}

func newServer(options Options) (*server, error) {
	if options.Tokens == nil && !options.NoAuth {
		return nil, errors.New("the API needs a token unless authentication is off")
	}
	spec, err := loadSpec()
	if err != nil {
		return nil, err
	}
	s := &server{Options: options, spec: spec, router: echo.New(), keepAlive: defaultKeepAlive, stall: defaultStall}
	largestBody := max(s.valueLimit().bodyBytes, s.sourceLimit().bodyBytes)
	s.bodyBudget, s.answerBudget = newBodyBudget(largestBody, bodiesReceived), newAnswerBudget(largestBody)
	s.deliveryBudget = newBodyBudget(s.Limits.ValueBytes, deliveriesReceived)
	s.router.Use(s.serve)
	RegisterHandlers(s.router, s)
	s.registerPages()
	return s, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	if s.shareWithOrigin(w, r) {
		return
	}
	for prefix, handler := range s.Extra {
		// A foreign request goes on to the router, which refuses it.
		if strings.HasPrefix(r.URL.Path, prefix) && s.checkLocal(r) == nil {
			handler.ServeHTTP(w, r)
			return
		}
	}
	if r.Method == http.MethodHead {
		// net/http keeps the original request, and so still leaves the body out.
		r = r.Clone(context.WithValue(r.Context(), headKey{}, true))
		r.Method = http.MethodGet
	}
	s.router.ServeHTTP(w, r)
}

type headKey struct{}

// isHead reports whether a request that is served as a GET came as a HEAD.
func isHead(ctx context.Context) bool { return ctx.Value(headKey{}) != nil }

// serve surrounds every handler, the router's own for unknown paths and methods included.
func (s *server) serve(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		op := s.operation(c)
		out := &redactingWriter{
			pacedWriter: pacedWriter{next: c.Response().Writer, stall: s.stall, answerBudget: s.answerBudget},
			redactor:    s.Redactor, role: op.role, bodyCharge: bodyCharge{budget: &s.bodyBudget},
		}
		c.Response().Writer = out
		defer out.endBuilding()
		err := s.handle(c, op, out, next)
		if out.bodyCharge.release(); err != nil {
			s.writeProblem(c, out, err)
		}
		out.finish()
		return nil
	}
}

func (s *server) handle(c echo.Context, op *operation, out *redactingWriter, handler echo.HandlerFunc) (err error) {
	defer recoverInto(&err)
	role, err := s.admit(c, op)
	if err != nil {
		return err
	}
	if err := op.checkParameters(c); err != nil {
		return err
	}
	if op.reveals && c.QueryParam(revealParameter) == "true" {
		if err := s.reveal(c, role); err != nil {
			return err
		}
		out.revealed = true
	}
	if s.hasPeers() && s.readsMemory(c.Path()) {
		if err := s.Cluster.Refresh(c.Request().Context()); err != nil {
			return err
		}
	}
	if err := handler(c); err != nil || op.public || out.isStream() {
		return err
	}
	// A request that has changed something must still learn of that.
	if err := s.refreshEchoes(c.Request().Context()); c.Request().Method == http.MethodGet {
		return err
	}
	return nil
}

// recoverInto, when deferred, turns a panic into an error.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

// hasPeers reports whether other nodes may change what this one has in memory.
func (s *server) hasPeers() bool { return s.Store != nil && s.Store.Shared() }

// readsMemory reports whether a route's answer rests on what this node has in memory and another may have changed.
func (s *server) readsMemory(path string) bool {
	return strings.HasPrefix(path, "/v1/tasks") || strings.HasPrefix(path, "/v1/workflows") ||
		strings.HasPrefix(path, "/v1/crons") || strings.HasPrefix(path, "/v1/hooks") ||
		s.Clock.IsManual() && strings.HasPrefix(path, "/v1/")
}

func (s *server) operation(c echo.Context) *operation {
	if op, ok := s.spec.operations[route{c.Request().Method, c.Path()}]; ok {
		return op
	}
	return s.spec.undeclared
}
