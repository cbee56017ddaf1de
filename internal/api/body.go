package api

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/large"
)

const (
	// envelopeBytes is the room that a body has for fields, labels aside, around its one large part.
	envelopeBytes = 64 << 10
	// escapedBytes is the most that one byte of text can take in a JSON string.
	escapedBytes = len(`\u0000`)
)

// bodyLimit bounds what is read of a request. It is only a rough bound: the exact limit on the large part is checked
// by the package that stores it.
type bodyLimit struct {
	bodyBytes int
	part      string
	partBytes int
	flag      string
}

func (s *server) valueLimit() bodyLimit {
	labelBytes := s.Limits.Labels * 2 * s.Limits.KeyBytes * escapedBytes
	most := s.Limits.ValueBytes
	return bodyLimit{most + labelBytes + envelopeBytes, "a value", most, "--max-value-size"}
}

func (s *server) sourceLimit() bodyLimit {
	most := s.Limits.SourceBytes
	mapBytes := most * catalog.SourceMapFactor * len(`\/`) // Some encoders escape the slashes of base64.
	return bodyLimit{most*escapedBytes + mapBytes + envelopeBytes, "a source", most, "--max-source-size"}
}

func (l bodyLimit) exceeded() error {
	return problemf(http.StatusRequestEntityTooLarge, journal.LimitExceededError,
		"the body is too large: the limit for %s is %d bytes (%s); send less, or raise the limit",
		l.part, l.partBytes, l.flag)
}

// bind reads the request's JSON body, checks it against the operation's schema, and decodes it into request.
func (s *server) bind(c echo.Context, request any) error {
	text, err := s.readText(c, s.valueLimit())
	if err != nil {
		return err
	}
	return s.decode(c, text, request)
}

// readText gives a request's body as valid UTF-8.
func (s *server) readText(c echo.Context, limit bodyLimit) ([]byte, error) {
	body, err := s.readBody(c, limit)
	if err == nil {
		err = bodyChargeOf(c).awaitHandling(c.Request().Context())
	}
	if err != nil {
		return nil, err
	}
	if utf8.Valid(body) { // A body with the byte-order mark of UTF-16 never is.
		return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil || !utf8.Valid(text) {
		return nil, malformedf("the body is not valid UTF-8; send UTF-8, or UTF-16 with a byte-order mark")
	}
	return text, nil
}

func (s *server) readBody(c echo.Context, limit bodyLimit) ([]byte, error) {
	return s.readEncoded(c, limit, strings.Join(c.Request().Header[echo.HeaderContentEncoding], ","))
}

// readEncoded undoes an encoding of the body. With "", it gives the bytes as they came.
func (s *server) readEncoded(c echo.Context, limit bodyLimit, encoding string) ([]byte, error) {
	r, most := c.Request(), int64(limit.bodyBytes)
	if r.ContentLength > most {
		return nil, limit.exceeded()
	}
	if r.Body == http.NoBody {
		return nil, nil
	}
	conn := http.NewResponseController(c.Response().Writer.(*redactingWriter).next)
	body := http.MaxBytesReader(nil, &pacedBody{ReadCloser: r.Body, conn: conn, stall: s.stall}, most)
	switch strings.ToLower(encoding) {
	case "", "identity":
	case "gzip", "x-gzip":
		inflated, err := gzip.NewReader(body)
		if err != nil {
			return nil, malformedf("the body is not gzip; compress it, or drop the Content-Encoding header")
		}
		body = http.MaxBytesReader(nil, inflated, most)
	default:
		return nil, problemf(http.StatusUnsupportedMediaType, codeUnsupportedEncoding,
			"this Content-Encoding is not supported; send the body as it is, or with gzip")
	}

	text, err := readAll(&chargedReader{Reader: body, charge: bodyChargeOf(c)}, r.ContentLength)
	_, over := errors.AsType[*http.MaxBytesError](err)
	switch _, refused := errors.AsType[*Problem](err); {
	case err == nil || refused:
		return text, err
	case over:
		return nil, limit.exceeded()
	default:
		return nil, malformedf("the body stalled, is cut short or is damaged; send it again")
	}
}

// readAll makes room for a small body at once. A large one takes memory only as it arrives, whatever it declares.
func readAll(body io.Reader, declared int64) ([]byte, error) {
	if declared <= bytes.MinRead || declared > smallBodyBytes {
		return large.ReadAll(body, declared)
	}
	text := bytes.NewBuffer(make([]byte, 0, declared+bytes.MinRead)) // Without MinRead it would grow to find the end.
	_, err := text.ReadFrom(body)
	return text.Bytes(), err
}

// decode is bind for a body that has been read. It compacts text in place. No body at all counts as an empty object.
func (s *server) decode(c echo.Context, text jsontext.Value, request any) error {
	defer large.Begin(c.Request().Context(), len(text))()
	if len(bytes.TrimSpace(text)) == 0 {
		text = jsontext.Value("{}")
	}
	// A body that is compact already needs its syntax looked at only to explain why it is refused.
	if journal.IsCompact(text) {
		err := s.unmarshal(text, s.operation(c), request)
		if err == nil || text.IsValid(asSent) {
			return err
		}
	}
	if err := text.Compact(); err != nil {
		return s.explainSyntax(text, err)
	}
	return s.unmarshal(text, s.operation(c), request)
}

// unmarshal checks JSON against the schema of an operation's body, and decodes it into request. Its error is fit to
// show only if the JSON is well-formed.
func (s *server) unmarshal(text []byte, op *operation, request any) error {
	if err := s.spec.validate(text, op.body); err != nil {
		return err
	}
	if !op.takesMask {
		if err := refuseMask(text); err != nil {
			return err
		}
	}
	if err := json.Unmarshal(text, request, asSent); err != nil {
		// The decoder's message can quote the body, so it is kept from the log too.
		return fmt.Errorf("a body that fits the spec does not fit %T", request)
	}
	return nil
}

// explainSyntax says where JSON is broken. It does not pass on the parser's message, which quotes the text there.
func (s *server) explainSyntax(text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return fmt.Errorf("compact the body: %w", err)
	}
	// The parser gives up at a depth of its own, before the limit on values can be checked.
	if strings.Count(string(syntax.JSONPointer), "/") > s.Limits.ValueDepth+1 {
		return problemf(http.StatusUnprocessableEntity, journal.LimitExceededError,
			"a value is nested deeper than the limit of %d (--max-value-depth); flatten it", s.Limits.ValueDepth)
	}
	before := text[:min(int(syntax.ByteOffset), len(text))]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return malformedf("the body is not valid JSON: it ends too soon, at line %d, column %d; "+
			"close every string, array and object", line, column)
	}
	return malformedf("the body is not valid JSON: %s at line %d, column %d; mend it there",
		journal.JSONMistake(before, text[len(before):]), line, column)
}
