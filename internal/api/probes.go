package api

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func (s *server) GetHealth(c echo.Context) error {
	return reply(c, http.StatusOK, Health{Status: "ok"})
}

func (s *server) GetMetrics(c echo.Context) error {
	// With no preference to go by, the library answers in the text format, which every scraper reads.
	c.Request().Header.Del(echo.HeaderAccept)
	s.Metrics.Handler().ServeHTTP(c.Response(), c.Request())
	return nil
}

func (s *server) GetReadiness(c echo.Context) error {
	err := s.Store.Ready(c.Request().Context())
	if err == nil {
		return reply(c, http.StatusOK, Health{Status: "ok"})
	}
	unready := &journal.Refusal{
		Class:  journal.Unavailable,
		Code:   codeUnavailable,
		Detail: "the database does not answer; the service's log has the cause",
		Cause:  err,
	}
	if r, ok := errors.AsType[*journal.Refusal](err); ok && (r.Code == store.DamagedError || r.Code == store.FullError) {
		unready.Code, unready.Detail = r.Code, r.Detail
	}
	return unready
}
