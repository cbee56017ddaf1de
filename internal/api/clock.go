package api

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

const (
	defaultSettleStepSeconds = 61
	defaultSettleSteps       = 1000
)

func (s *server) GetClock(c echo.Context) error {
	mode := ClockModeReal
	if s.Clock.IsManual() {
		mode = ClockModeManual
	}
	return reply(c, http.StatusOK, Clock{Now: s.Clock.Now(), Mode: mode})
}

func (s *server) AdvanceClock(c echo.Context) error {
	var request AdvanceClockRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	now, err := s.Scheduler.Advance(c.Request().Context(), duration(request.Seconds))
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, Clock{Now: now, Mode: ClockModeManual})
}

func (s *server) SettleRun(c echo.Context, id RunID) error {
	var request SettleRunRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	run, err := s.Scheduler.Settle(c.Request().Context(), id,
		duration(valueOr(request.Step, defaultSettleStepSeconds)), valueOr(request.MaxSteps, defaultSettleSteps))
	if err != nil {
		return err
	}
	return s.replyRun(c, http.StatusOK, &run)
}
