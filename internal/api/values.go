package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/large"
)

// loadValues reads those of the values that the store has left out. Large reads queue, with no small one behind them.
func (s *server) loadValues(c echo.Context, values ...*journal.Value) error {
	ctx, size := c.Request().Context(), 0
	for _, v := range values {
		if v.Data == nil {
			size += v.Size()
		}
	}
	// A request that has made a run must not be refused for having waited here.
	if size > large.Bytes && c.Request().Method == http.MethodGet {
		if err := c.Response().Writer.(*redactingWriter).beginBuilding(ctx); err != nil {
			return err
		}
	}
	return s.Store.LoadValues(ctx, values...)
}

// loadEvents is loadValues for the values of events.
func (s *server) loadEvents(c echo.Context, events []journal.Event) error {
	values := make([]*journal.Value, len(events))
	for i := range events {
		values[i] = &events[i].Value
	}
	return s.loadValues(c, values...)
}
