package api

import (
	"encoding/json"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

const defaultEventsPerPage = 1000

// EventPayload is an event's payload as the journal encodes it.
type EventPayload = json.RawMessage

func (s *server) ListRunEvents(c echo.Context, id RunID, params ListRunEventsParams) error {
	events, more, err := s.Store.Events(c.Request().Context(), id,
		valueOr(params.After, 0), valueOr(params.Limit, defaultEventsPerPage))
	if err == nil {
		err = s.loadEvents(c, events)
	}
	if err != nil {
		return err
	}
	page := EventPage{Events: make([]Event, len(events))}
	for i := range events {
		if page.Events[i], err = s.showEvent(id, &events[i]); err != nil {
			return err
		}
	}
	if more {
		page.NextAfter = &events[len(events)-1].Seq
	}
	return reply(c, http.StatusOK, page)
}

func (s *server) GetRunTimeline(c echo.Context, id RunID, _ GetRunTimelineParams) error {
	outline, err := s.Store.Outline(c.Request().Context(), id)
	if err == nil {
		err = s.refreshEchoes(c.Request().Context())
	}
	if err != nil {
		return err
	}
	return c.String(http.StatusOK, views.ConcealedTimeline(id, outline, s.Redactor.Conceal))
}

func (s *server) showEvent(runID string, event *journal.Event) (Event, error) {
	shown := event.WithoutEchoes(s.Redactor)
	payload, err := shown.PublicPayload()
	return Event{
		Seq:     event.Seq,
		EventID: event.ID(runID),
		Type:    EventType(journal.TypeName(event.Body)),
		TS:      event.Time,
		Payload: payload,
	}, err
}
