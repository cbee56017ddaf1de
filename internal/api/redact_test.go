package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

func TestARouteThatForgetsIsStillRedacted(t *testing.T) {
	t.Parallel()
	const document = `{"novel":[{"password":"hunter2"}],"api_key":"hunter2","result":{"token":"hunter2"}}`
	for name, handler := range map[string]echo.HandlerFunc{
		"echo's JSON": func(c echo.Context) error { return c.JSON(200, json.RawMessage(document)) },
		"wrong label": func(c echo.Context) error { return c.String(200, document) },
		"its own bytes, flushed one by one": func(c echo.Context) error {
			c.Response().Header().Set("Content-Length", strconv.Itoa(len(document)))
			for i := range len(document) {
				if _, err := c.Response().Writer.Write([]byte{document[i]}); err != nil {
					return err
				}
				c.Response().Flush()
			}
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.router.GET("/v1/novel", handler)
			got := f.do("GET /v1/novel", "").is(200)
			require.JSONEq(t, strings.ReplaceAll(document, marked, redaction.Mask), got.body)
			require.Equal(t, strconv.Itoa(len(got.body)), got.header.Get("Content-Length"))
		})
	}
}

func TestAnEventStreamIsRedactedAsItFlows(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	w := httptest.NewRecorder()
	var seen []string
	f.router.GET("/v1/stream", func(c echo.Context) error {
		c.Response().Header().Set("Content-Type", "text/event-stream")
		for _, part := range []string{": open\n\nid: 1\ndata: {\"input_ref\":{\"pass", "word\":\"hunter2\"}}\n\n"} {
			if _, err := io.WriteString(c.Response(), part); err != nil {
				return err
			}
			c.Response().Flush()
			seen = append(seen, w.Body.String())
		}
		return errors.New("too late for a problem document")
	})
	f.ServeHTTP(w, newRequest("GET /v1/stream", ""))

	const whole = ": open\n\nid: 1\ndata: {\"input_ref\":{\"password\":\"***REDACTED***\"}}\n\n"
	require.Equal(t, []string{": open\n\nid: 1\n", whole}, seen)
	require.Equal(t, whole, w.Body.String())
	require.True(t, w.Flushed)
}

func TestTheServicesOwnNamesSurviveAnyPattern(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *Options) { o.Redactor = redaction.New([]string{"key", "error", "e"}, nil) })
	const document = `{"events":[{"event_id":"1","payload":{"key":"k","error":{"type":"T"},"input_ref":{"key":%[1]q},` +
		`"new_ref":{"error":%[1]q},"usage":[{"type":%[1]q}]}}],"labels":{"key":%[1]q},"result":{"seq":%[1]q}}`
	f.router.GET("/v1/novel", func(c echo.Context) error { return c.String(200, fmt.Sprintf(document, marked)) })
	require.Equal(t, fmt.Sprintf(document, redaction.Mask), f.do("GET /v1/novel", "").body)
	require.NotContains(t, f.do("GET /openapi.json", "").is(200).body, `:"`+redaction.Mask)
}

// A payload member that the spec lacks would be taken for a user's, and masked under some pattern.
func TestTheSpecDeclaresEveryPayloadMember(t *testing.T) {
	t.Parallel()
	role := newFixture(t).spec.undeclared.role
	parts := []any{journal.Epoch{}, journal.Parent{}, journal.Error{}}
	for _, body := range journal.Kinds {
		parts = append(parts, body)
	}
	for _, part := range parts {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(part)) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous || name == "-" || name == "tracestate" || name == "nonce" {
				continue // PublicPayload leaves these out.
			}
			require.NotEqual(t, redaction.Foreign, role(name), "declare %q in openapi.yaml", name)
		}
	}
}
