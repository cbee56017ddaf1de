package api

import (
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

const revealParameter = "reveal"

func (s *server) GetAccess(c echo.Context) error {
	role, err := s.identify(c)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, Access{Role: role, MayReveal: s.checkReveal(role) == nil})
}

func (s *server) checkReveal(role Role) error {
	switch {
	case role != RoleAdmin:
		return problemf(http.StatusForbidden, codeForbidden,
			"the %s token may not reveal; leave reveal out, or use the admin token", role)
	case !s.AllowReveal:
		return problemf(http.StatusForbidden, codeForbidden,
			"this service reveals nothing; leave reveal out, or start it with --allow-reveal")
	}
	return nil
}

// reveal decides whether a request may skip read redaction. None may unless the log has a record of it.
func (s *server) reveal(c echo.Context, role Role) error {
	if err := s.checkReveal(role); err != nil {
		return err
	}
	r := c.Request()
	record := slog.NewRecord(time.Now(), slog.LevelWarn, "read without redaction", 0)
	record.Add("path", r.URL.EscapedPath(), "client", r.RemoteAddr)
	if id := c.Param("id"); id != "" {
		record.Add("run_id", id)
	}
	if other := c.QueryParam("to"); other != "" {
		record.Add("compared_to", other)
	}
	// The handler is called directly, so that no --log-level leaves the record out.
	if err := s.Log.Handler().Handle(r.Context(), record); err != nil {
		return fmt.Errorf("log a reveal: %w", err)
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return nil
}
