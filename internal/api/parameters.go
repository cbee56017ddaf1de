package api

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"
)

// lastEventID is empty for a client of server-sent events that has seen no message yet, and some send it even so.
const lastEventID = "Last-Event-Id"

// checkParameters validates path, query and headers ahead of the generated code, which only converts them.
func (op *operation) checkParameters(c echo.Context) error {
	query, err := op.readQuery(c.Request().URL.RawQuery)
	if err != nil {
		return err
	}
	if header := c.Request().Header; header.Get(lastEventID) == "" {
		header.Del(lastEventID)
	}
	for _, parameter := range op.parameters {
		var values []string
		switch parameter.In {
		case openapi3.ParameterInQuery:
			values = query[parameter.Name]
		case openapi3.ParameterInHeader:
			values = c.Request().Header.Values(parameter.Name)
		case openapi3.ParameterInPath:
			segment, err := pathSegment(c, parameter.Name)
			if err != nil {
				return err
			}
			values = []string{segment}
		}
		if err := checkParameter(parameter, values); err != nil {
			return err
		}
	}
	return nil
}

// readQuery refuses what would otherwise be dropped in silence, such as a misspelt filter.
func (op *operation) readQuery(raw string) (url.Values, error) {
	if raw == "" {
		return nil, nil
	}
	query, err := url.ParseQuery(raw)
	if !op.strict {
		return query, nil
	}
	if err != nil {
		return nil, malformedf("the query cannot be read; percent-encode each %% and ; in it")
	}
	for name := range query {
		if !slices.Contains(op.queryNames, name) {
			return nil, invalidf("unknown query parameter %s; %s", quoteName(name), suggest(name, op.queryNames))
		}
	}
	return query, nil
}

func pathSegment(c echo.Context, name string) (string, error) {
	segment := c.Param(name)
	// The router lets a parameter be empty, and lets the last one take the rest of the path.
	if segment == "" || strings.Contains(segment, "/") {
		return "", echo.ErrNotFound
	}
	// The router matches the raw path if there is one.
	if c.Request().URL.RawPath != "" {
		return url.PathUnescape(segment)
	}
	return segment, nil
}

func checkParameter(parameter *openapi3.Parameter, values []string) error {
	name := func([]string) string { return parameter.In + " parameter " + strconv.Quote(parameter.Name) }
	schema := parameter.Schema.Value
	switch {
	case len(values) == 0 && parameter.Required:
		return invalidf("%s is required; add it", name(nil))
	case schema.Type.Is(openapi3.TypeArray):
		schema = schema.Items.Value
	case len(values) > 1:
		return invalidf("%s is given twice; give it once", name(nil))
	}
	for _, text := range values {
		if !utf8.ValidString(text) {
			return invalidf("%s must be UTF-8 text", name(nil))
		}
		value, ok := parseParameter(schema, text)
		if !ok {
			return invalidf("%s must be %s", name(nil), describeType(schema))
		}
		if err := schema.VisitJSON(value); err != nil {
			return explainSchema(err, name)
		}
	}
	return nil
}

func parseParameter(schema *openapi3.Schema, text string) (any, bool) {
	switch {
	case schema.Format == "date-time":
		_, err := time.Parse(time.RFC3339, text)
		return text, err == nil
	case schema.Type.Is(openapi3.TypeString):
		return text, true
	default:
		return parseScalar(schema, text)
	}
}

// idempotencyKey gives the key of a request, or "" if it has none, from its header and its body's field.
func idempotencyKey(header, field *string) (string, error) {
	if header == nil {
		return valueOr(field, ""), nil
	}
	key := *header
	if strings.HasPrefix(key, `"`) {
		var err error
		if key, err = strconv.Unquote(key); err != nil {
			return "", invalidf("the Idempotency-Key header is badly quoted; send it bare, or as one quoted string")
		}
	}
	if key == "" {
		return "", invalidf("the Idempotency-Key header is empty; give it a key, or leave it out")
	}
	if field != nil && *field != key {
		return "", invalidf(`the Idempotency-Key header and the field "idempotency_key" differ; give only one`)
	}
	return key, nil
}
