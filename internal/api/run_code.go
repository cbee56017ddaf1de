package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/recovery"
)

func (s *server) GetRunSource(c echo.Context, id RunID) error {
	run, err := s.Store.Run(c.Request().Context(), id)
	if err != nil {
		return err
	}
	version, err := s.Store.WorkflowVersion(c.Request().Context(), run.Workflow, run.CodeVersion)
	if err != nil {
		return err
	}
	_, exists := s.Catalog.Newest(run.Workflow)
	return reply(c, http.StatusOK,
		RunSource{CodeVersion: version.CodeVersion, Source: version.Source, WorkflowDeleted: !exists})
}

func (s *server) ListRunMaps(c echo.Context, id RunID) error {
	maps, replays, err := s.Recovery.Maps(c.Request().Context(), id)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, MapList{Maps: convert(maps, showMap), Diverged: !replays})
}

func showMap(m *recovery.Map) MapTally {
	return MapTally{
		Map: m.Ordinal, Items: m.Items, Completed: m.Completed,
		Unfinished: convert(m.Unfinished, showMapItem), Failures: convert(m.Failures, showMapItem),
	}
}

func showMapItem(item *recovery.MapItem) MapItem {
	return MapItem{Item: item.Name, Identity: orNull(item.Cause), Error: showError(item.Error)}
}
