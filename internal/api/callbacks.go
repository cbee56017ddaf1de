package api

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// A callback has the bounds of a handler's answer.
const (
	maxErrorTypeBytes    = 200
	maxErrorMessageBytes = 1000
	maxUsageBytes        = 16 << 10
)

func (s *server) SendCallback(c echo.Context, token CallbackToken, params SendCallbackParams) error {
	// Anyone can reach this route, so only a handler may make the service read much. Its heartbeat proves the token.
	if r := c.Request(); r.ContentLength < 0 || r.ContentLength > envelopeBytes || r.Header["Content-Encoding"] != nil {
		if err := s.Engine.CallBack(r.Context(), token, &journal.Callback{Heartbeat: true}); err != nil {
			return err
		}
	}
	var request CallbackRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	usage, err := s.callbackUsage(c.Request().Header.Values("Satay-Usage"), request.Usage)
	if err != nil {
		return err
	}
	callback := &journal.Callback{Result: request.Result, Usage: redaction.Scrub(usage, []string{token})}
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
	callback.Error = &journal.Error{
		Type:    s.presentable(request.Error.Type, token, maxErrorTypeBytes),
		Message: s.presentable(valueOr(request.Error.Message, ""), token, maxErrorMessageBytes),
	}
	if callback.Error.Type == "" {
		return invalidf(`field "error.type" is blank; name the kind of error`)
	}
	return s.callBack(c, token, callback)
}

func (s *server) SendHeartbeat(c echo.Context, token CallbackToken) error {
	return s.callBack(c, token, &journal.Callback{Heartbeat: true})
}

func (s *server) callBack(c echo.Context, token string, callback *journal.Callback) error {
	if err := s.Engine.CallBack(c.Request().Context(), token, callback); err != nil {
		return err
	}
	return reply(c, http.StatusOK, CallbackReceipt{Identity: callback.Identity})
}

// presentable makes a handler's text fit for the journal and the log, where nothing redacts it later: one line of at
// most limit bytes. The token goes too, since it stays good for the call's next attempt.
func (s *server) presentable(text, token string, limit int) string {
	return journal.OneLine(s.Redactor.Text(strings.ReplaceAll(text, token, redaction.Mask)), limit)
}

// callbackUsage gathers the entries of the headers and the field in one JSON array, or gives nil if there are none.
// As in a handler's answer, a header that is junk or does not fit is passed over.
func (s *server) callbackUsage(headers []string, field Value) (Value, error) {
	own, ok := s.usageEntries(field)
	if !ok && field != nil && !bytes.Equal(field, journal.Null) {
		return nil, invalidf(`field "usage" must be an object or an array, of at most %d bytes and %d levels`,
			maxUsageBytes, s.Limits.ValueDepth)
	}
	var lists [][]byte
	room := maxUsageBytes - len(own)
	for _, header := range headers {
		if entries, _ := s.usageEntries([]byte(header)); len(entries) > 0 && len(entries) < room {
			lists = append(lists, entries)
			room -= len(entries) + len(",")
		}
	}
	if len(own) > 0 {
		lists = append(lists, own)
	}
	if lists == nil {
		return nil, nil
	}
	return Value("[" + string(bytes.Join(lists, []byte(","))) + "]"), nil
}

// usageEntries gives what an object or an array adds between the brackets of a list of usage.
func (s *server) usageEntries(text []byte) (entries []byte, ok bool) {
	list := jsontext.Value(text)
	if len(list) > maxUsageBytes || !list.IsValid(jsontext.AllowDuplicateNames(true)) || list.Compact() != nil {
		return nil, false
	}
	if list.Kind() == '{' {
		list = jsontext.Value("[" + string(list) + "]")
	}
	if list.Kind() != '[' || s.Limits.CheckValue("usage", []byte(list)) != nil {
		return nil, false
	}
	return list[1 : len(list)-1], true
}
