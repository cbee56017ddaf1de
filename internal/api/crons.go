package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
)

func (s *server) PutCron(c echo.Context, name CronName) error {
	var request PutCronRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	ctx := c.Request().Context()
	cron, err := s.cronOf(ctx, name, &request)
	if err != nil {
		return err
	}
	stored, created, err := s.Catalog.PutCron(ctx, cron)
	if err != nil {
		return err
	}
	return reply(c, createdOrOK(created), showCron(&stored))
}

func (s *server) cronOf(ctx context.Context, name string, request *PutCronRequest) (catalog.Cron, error) {
	if err := checkSameName(request.Name, name); err != nil {
		return catalog.Cron{}, err
	}
	paused, err := s.cronPaused(ctx, name, request.Paused)
	return catalog.Cron{
		Name:     name,
		Cron:     request.Cron,
		Timezone: valueOr(request.Timezone, ""),
		Workflow: request.Workflow,
		Input:    request.Input,
		Overlap:  string(valueOr(request.Overlap, "")),
		Paused:   paused,
	}, err
}

// cronPaused gives what a request says, or else the cron's present state.
func (s *server) cronPaused(ctx context.Context, name string, given *bool) (bool, error) {
	if given != nil {
		return *given, nil
	}
	present, err := s.Catalog.Cron(ctx, name)
	if refusal, ok := errors.AsType[*journal.Refusal](err); ok && refusal.Class == journal.NotFound {
		return false, nil
	}
	return present.Paused, err
}

func (s *server) GetCron(c echo.Context, name CronName, _ GetCronParams) error {
	cron, err := s.Catalog.Cron(c.Request().Context(), name)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, showCron(&cron))
}

func (s *server) DeleteCron(c echo.Context, name CronName) error {
	if err := s.Catalog.DeleteCron(c.Request().Context(), name); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *server) ListCrons(c echo.Context, _ ListCronsParams) error {
	crons, err := s.Catalog.Crons(c.Request().Context())
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, CronList{Crons: convert(crons, showCron)})
}

func showCron(cron *catalog.Cron) Cron {
	return Cron{
		Name:      cron.Name,
		Cron:      cron.Cron,
		Timezone:  cron.Timezone,
		Workflow:  cron.Workflow,
		Input:     cron.Input,
		Overlap:   CronOverlap(cron.Overlap),
		Paused:    cron.Paused,
		NextAt:    timeOrNull(cron.NextAt),
		LastRunID: orNull(cron.LastRunID),
	}
}
