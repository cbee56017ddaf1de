package api

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/store"
)

func (s *server) SendEvent(c echo.Context, params SendEventParams) error {
	return s.sendEvent(c, "", params.IdempotencyKey)
}

func (s *server) SendRunEvent(c echo.Context, id RunID, params SendRunEventParams) error {
	return s.sendEvent(c, id, params.IdempotencyKey)
}

// textOrInteger is a string, or an integer that stands for its digits, as in workflow code.
type textOrInteger string

func (k *textOrInteger) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err == nil && token.Kind() != 'n' {
		*k = textOrInteger(token.String())
	}
	return err
}

type eventRequest struct {
	SendEventRequest
	Key textOrInteger `json:"key"`
}

func (r *eventRequest) message() *signals.Message {
	if r == nil {
		return nil
	}
	return &signals.Message{Type: r.EventType, Key: string(r.Key), Payload: r.Payload, TTL: r.TTL}
}

// sendEvent sends the request's event to a run, or with runID "" to whichever waits for it.
func (s *server) sendEvent(c echo.Context, runID string, keyHeader *string) error {
	var request eventRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	if err := checkMaySend(c, request.EventType); err != nil {
		return err
	}
	key, err := idempotencyKey(keyHeader, nil)
	if err != nil {
		return err
	}
	message := request.message()
	message.RunID, message.IdempotencyKey = runID, key
	receipt, err := s.Signals.Send(message)
	if err != nil {
		return err
	}
	return reply(c, http.StatusAccepted, EventReceipt{RunID: orNull(receipt.RunID), Repeated: receipt.Repeated})
}

const defaultUnreadPerPage = 100

func (s *server) ListUnreadEvents(c echo.Context, params ListUnreadEventsParams) error {
	ctx, filter := c.Request().Context(), store.UnreadFilter{Type: params.EventType, Key: params.Key}
	err := cmp.Or(s.Limits.CheckKey("event_type", valueOr(filter.Type, "")),
		s.Limits.CheckKey("key", valueOr(filter.Key, "")))
	if err != nil {
		return err
	}
	if params.RunID != nil {
		holder, err := s.Store.Furthest(ctx, *params.RunID)
		if err != nil {
			return err
		}
		filter.RunID = &holder.ID
	}
	unread, next, err := s.Store.ListUnread(ctx, filter,
		valueOr(params.Cursor, ""), valueOr(params.Limit, defaultUnreadPerPage), s.Clock.Now())
	if err != nil {
		return err
	}
	page := UnreadEventPage{Events: []UnreadEvent{}, NextCursor: orNull(next)}
	for i := range unread {
		m := &unread[i]
		if err := s.loadValues(c, &m.Payload); journal.Refused(err, journal.NotFound) {
			continue // It has just been consumed or dropped.
		} else if err != nil {
			return err
		}
		page.Events = append(page.Events, UnreadEvent{
			ID: m.ID(), EventType: m.Type, Key: orNull(m.Key), RunID: orNull(m.RunID), ReceivedAt: m.ReceivedAt,
			ExpiresAt: timeOrNull(m.ExpiresAt), Payload: s.Redactor.WithoutEchoes(m.Payload.Data, redaction.NewEchoes(m.Echoes)),
		})
	}
	out := c.Response().Writer.(*redactingWriter)
	out.role = withPayloads(out.role)
	return reply(c, http.StatusOK, page)
}

func (s *server) DropEvent(c echo.Context, id string) error {
	if err := s.Store.DropMessage(c.Request().Context(), id, s.Clock.Now()); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
