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

// eventKey is a string, or an integer that stands for its digits, as in a workflow's wait.
type eventKey string

func (k *eventKey) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err == nil && token.Kind() != 'n' {
		*k = eventKey(token.String())
	}
	return err
}

// sendEvent sends the request's event to a run, or with runID "" to whichever waits for it.
func (s *server) sendEvent(c echo.Context, runID string, keyHeader *string) error {
	var request struct {
		SendEventRequest
		Key eventKey `json:"key"`
	}
	if err := s.bind(c, &request); err != nil {
		return err
	}
	key, err := idempotencyKey(keyHeader, nil)
	if err != nil {
		return err
	}
	receipt, err := s.Signals.Send(&signals.Message{
		RunID:          runID,
		Type:           request.EventType,
		Key:            string(request.Key),
		Payload:        request.Payload,
		IdempotencyKey: key,
	})
	if err != nil {
		return err
	}
	return reply(c, http.StatusAccepted, EventReceipt{RunID: orNull(receipt.RunID), Repeated: receipt.Repeated})
}
