package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
)

// asSent lets users' values through as they came, with their escapes, lone surrogates and repeated names.
var asSent = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true),
	json.Deterministic(true),
)

// encode gives a line of JSON, in which a nil slice is [] and a nil map is {}.
func encode(document any) ([]byte, error) {
	body, err := json.Marshal(document, asSent)
	if err != nil {
		return nil, fmt.Errorf("encode the response: %w", err)
	}
	return append(body, '\n'), nil
}

// reply answers with a JSON document. Handlers use it in place of echo's JSON, which would re-escape users' values.
func reply(c echo.Context, status int, document any) error {
	body, err := encode(document)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	c.Response().WriteHeader(status)
	c.Response().Writer.(*redactingWriter).held = body // A write would copy it.
	return nil
}

func createdOrOK(created bool) int {
	if created {
		return http.StatusCreated
	}
	return http.StatusOK
}

// orNull turns the zero value, by which other packages say "none", into JSON's null.
func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func timeOrNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// valueOr gives an optional field's value, or fallback if it was left out.
func valueOr[T any](field *T, fallback T) T {
	if field == nil {
		return fallback
	}
	return *field
}

// convert applies show to each item.
func convert[From, To any](items []From, show func(*From) To) []To {
	out := make([]To, len(items))
	for i := range items {
		out[i] = show(&items[i])
	}
	return out
}

// duration converts seconds, which the spec must bound, to the nearest nanosecond.
func duration(seconds float64) time.Duration {
	return time.Duration(seconds*float64(time.Second) + 0.5)
}
