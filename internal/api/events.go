package api

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/signals"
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
	return &signals.Message{Type: r.EventType, Key: string(r.Key), Payload: r.Payload}
}

// sendEvent sends the request's event to a run, or with runID "" to whichever waits for it.
func (s *server) sendEvent(c echo.Context, runID string, keyHeader *string) error {
	var request eventRequest
	if err := s.bind(c, &request); err != nil {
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
