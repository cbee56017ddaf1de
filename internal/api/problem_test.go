package api

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestTheRoutersErrorsAreProblems(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, path := range []string{"/" + marked, "/v1/tasks/a/b", "/v1/runs//result", "/docs/missing.js"} {
		f.do("GET "+path, "").isProblem(404, codeUnknownRoute, "/docs")
	}
	got := f.do("PATCH /v1/tasks/a", "")
	got.isProblem(405, codeMethodNotAllowed, "PUT")
	require.Contains(t, got.header.Get("Allow"), "PUT")
}

func TestAFaultIsLoggedAndNeverSent(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]echo.HandlerFunc{
		"error": func(echo.Context) error { return errors.New(marked) },
		"panic": func(echo.Context) error { panic(marked) },
		"half written": func(c echo.Context) error {
			return errors.Join(c.String(200, marked), errors.New(marked))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.router.GET("/v1/faulty", handler)
			f.do("GET /v1/faulty", "").isProblem(500, codeInternal, "log")
			require.Contains(t, f.log.String(), marked)
		})
	}
}

func TestARefusalKeepsItsCodeAndHidesItsCause(t *testing.T) {
	t.Parallel()
	for class, status := range map[journal.Class]int{
		journal.Invalid: 422, journal.NotFound: 404, journal.Conflict: 409,
		journal.TooLarge: 413, journal.Unavailable: 503,
	} {
		f := newFixture(t)
		f.router.GET("/v1/refusing", func(echo.Context) error {
			refusal := journal.Refuse(class, "SomeError", "100%% wrong")
			refusal.Cause = errors.New(marked)
			return fmt.Errorf("wrapped: %w", refusal)
		})
		got := f.do("GET /v1/refusing", "")
		got.isProblem(status, "SomeError", "100% wrong")
		require.Equal(t, status == 503, got.header.Get("Retry-After") != "")
		require.Contains(t, f.log.String(), marked)
	}
}

func TestACallerThatHangsUpIsNoFault(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ctx, hangUp := context.WithCancel(t.Context())
	f.router.GET("/v1/slow", func(c echo.Context) error {
		hangUp()
		return c.Request().Context().Err()
	})
	f.send(newRequest("GET /v1/slow", "").WithContext(ctx)).isProblem(503, codeUnavailable)
	require.Empty(t, f.log.String())
}
