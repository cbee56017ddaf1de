package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/store"
)

func (s *server) SendEvent(c echo.Context, params SendEventParams) error {
	message, err := s.bindMessage(c, "", params.IdempotencyKey)
	if err != nil {
		return err
	}
	return s.sendMessage(c, message, 0)
}

func (s *server) SendRunEvent(c echo.Context, id RunID, params SendRunEventParams) error {
	message, err := s.bindMessage(c, id, params.IdempotencyKey)
	if err != nil {
		return err
	}
	return s.sendMessage(c, message, duration(valueOr(params.Wait, 0)))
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
	return &signals.Message{
		Type: r.EventType, Key: string(r.Key), Payload: r.Payload, TTL: r.TTL, ForWait: valueOr(r.ForWait, ""),
	}
}

// bindMessage reads the request's event, which is for a run, or with runID "" for whichever waits for it.
func (s *server) bindMessage(c echo.Context, runID string, keyHeader *string) (*signals.Message, error) {
	var request eventRequest
	if err := s.bind(c, &request); err != nil {
		return nil, err
	}
	if err := checkMaySend(c, request.EventType); err != nil {
		return nil, err
	}
	key, err := idempotencyKey(keyHeader, nil)
	message := request.message()
	message.RunID, message.IdempotencyKey, message.ByFeedToken = runID, key, grantOf(c) != nil
	return message, err
}

// sendMessage stores a message, and answers with its receipt or, if that comes within wait, its reply. A feed token
// sees of a handler's error only its type.
func (s *server) sendMessage(c echo.Context, message *signals.Message, wait time.Duration) error {
	deadline := time.Now().Add(wait)
	message.WantsReply = wait > 0
	receipt, err := s.Signals.Send(message)
	if err != nil {
		return err
	}
	accepted := EventReceipt{RunID: orNull(receipt.RunID), Repeated: receipt.Repeated}
	if wait <= 0 {
		return reply(c, http.StatusAccepted, accepted)
	}
	message.Payload = nil
	bodyChargeOf(c).release()
	// A read that fails does not fail the request: the caller must still learn that its event is stored.
	answer, err := s.Signals.AwaitAnswer(c.Request().Context(), receipt.Ticket, receipt.RunID, deadline)
	switch {
	case err != nil:
	case answer.Refusal != nil:
		return answer.Refusal
	case answer.Taken():
		return reply(c, http.StatusOK, eventReply{Reply: journal.Null})
	case answer.Reply != nil:
		shown, err := s.showReply(c, answer.Reply)
		if err != nil {
			break
		}
		if shown.Error != nil && grantOf(c) != nil {
			shown.Error = &ReplyError{Type: shown.Error.Type}
		}
		return reply(c, http.StatusOK, shown)
	}
	return reply(c, http.StatusAccepted, accepted)
}

// eventReply is the generated EventReply, whose tags would leave out a reply that is null or empty.
type eventReply struct {
	Reply Value       `json:"reply,omitzero"`
	Error *ReplyError `json:"error,omitzero"`
}

// showReply takes an EventHandled.
func (s *server) showReply(c echo.Context, handled *journal.Event) (eventReply, error) {
	if err := s.loadValues(c, &handled.Value); err != nil {
		return eventReply{}, err
	}
	shown := handled.WithoutEchoes(s.Redactor)
	if e := shown.Failure(); e != nil {
		return eventReply{Error: &ReplyError{
			Type: e.Type, Message: &e.Message, Stack: orNull(e.Stack), Cause: showError(e.Cause), Data: e.Data,
		}}, nil
	}
	return eventReply{Reply: shown.Value.Data}, nil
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
