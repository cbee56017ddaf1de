package api

import (
	"bytes"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/calls"
	"github.com/satay-go/satay/internal/journal"
)

func (s *server) SendCallback(c echo.Context, token CallbackToken, params SendCallbackParams) error {
	// Anyone can reach this route, so only a handler may make the service read much. Its heartbeat proves the token.
	if r := c.Request(); r.ContentLength < 0 || r.ContentLength > envelopeBytes || r.Header["Content-Encoding"] != nil {
		if err := s.Calls.CallBack(r.Context(), token, &journal.Callback{Heartbeat: true}, nil); err != nil {
			return err
		}
	}
	var request CallbackRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	if request.Error != nil && bytes.Equal(request.Result, journal.Null) {
		request.Result = nil // Many encoders write every field, and null for the unused one.
	}
	callback := &journal.Callback{Result: request.Result, Usage: request.Usage}
	switch {
	case (request.Result == nil) == (request.Error == nil):
		return invalidf(`the body must have exactly one of "result" and "error"; write {"result":VALUE} or ` +
			`{"error":{"type":TYPE,"message":TEXT},"attempt":NUMBER}`)
	case request.Error == nil:
		return s.callBack(c, token, callback)
	case request.Attempt == nil:
		return invalidf(`field "attempt" is required with "error"; give the Satay-Attempt header of the request that failed`)
	}
	callback.Attempt = *request.Attempt
	callback.Final = strings.EqualFold(valueOr(params.SatayRetry, ""), "never")
	callback.Error = &journal.Error{Type: request.Error.Type, Message: valueOr(request.Error.Message, "")}
	return s.callBack(c, token, callback)
}

func (s *server) SendHeartbeat(c echo.Context, token CallbackToken) error {
	// Anyone can reach this route, so it reads little.
	text, err := s.readText(c, bodyLimit{bodyBytes: envelopeBytes})
	if problem, ok := errors.AsType[*Problem](err); ok && problem.Status == http.StatusRequestEntityTooLarge {
		return calls.ErrLargeProgress
	}
	var request HeartbeatRequest
	if err == nil {
		err = s.decode(c, text, &request)
	}
	if err != nil {
		return err
	}
	return s.callBack(c, token, &journal.Callback{Heartbeat: true, Progress: request.Progress})
}

func (s *server) callBack(c echo.Context, token string, callback *journal.Callback) error {
	r := c.Request()
	if err := s.Calls.CallBack(r.Context(), token, callback, r.Header["Satay-Usage"]); err != nil {
		return err
	}
	return reply(c, http.StatusOK, CallbackReceipt{Identity: callback.Identity})
}
