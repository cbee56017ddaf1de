package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

const (
	maxFailureBytes = 1 << 20  // of a failure's body are read
	maxKeptBytes    = 64 << 10 // of a failure's body go on the journal
	// minTellingBytes is the length from which a text that equals a credential is taken for its echo, not for chance.
	minTellingBytes = 8
)

var byteOrderMark = []byte("\uFEFF")

// readBody reads at most limit bytes, after decompression, and reports whether that was all. A large body takes memory
// only as it arrives, since a handler may declare it and then stall.
func readBody(response *http.Response, limit int) (body []byte, whole bool, err error) {
	if length := response.ContentLength; 0 <= length && length <= int64(min(limit, maxKeptBytes)) {
		body = make([]byte, length)
		_, err = io.ReadFull(response.Body, body)
	} else {
		body, err = io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	}
	if err != nil {
		return nil, false, fmt.Errorf("read the answer: %w", err)
	}
	return bytes.TrimPrefix(body[:min(len(body), limit)], byteOrderMark), len(body) <= limit, nil
}

func (a *attempt) readSuccess(response *http.Response) (journal.Outcome, error) {
	limit := a.options.Limits.ValueBytes
	if response.ContentLength <= int64(limit) {
		body, whole, err := readBody(response, limit)
		if err != nil {
			return journal.Outcome{}, err
		}
		if len(body) > 0 && stillEncoded(response) {
			return invalid("the answer has a Content-Encoding that the service cannot decode; use gzip or none"), nil
		}
		if whole {
			return a.result(body, claimsJSON(mediaType(response))), nil
		}
	}
	return tooLarge(fmt.Sprintf(
		"the answer is over the limit of %d bytes (--max-value-size); return a reference to the data instead", limit)), nil
}

func (a *attempt) result(body []byte, claimed bool) journal.Outcome {
	result, isJSON := compact(body)
	switch {
	case isJSON:
	case len(body) == 0 || claimed && len(bytes.TrimSpace(body)) == 0:
		result = journal.Null
	case !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0:
		return invalid("the answer is not UTF-8 text; return JSON, with binary data in base64")
	case (claimed || body[0] == '[' || body[0] == '{') && !a.withinLimits(body):
		// The parser gives up on extreme nesting, which is to be refused for its depth, not taken for text.
		result = body
	case claimed:
		a.reply = body
		return invalid("the answer's Content-Type says JSON, but its body is not: " + a.excerpt())
	default:
		result, _ = jsontext.AppendQuote(nil, body) // it fails only on invalid UTF-8
	}
	if err := a.options.Limits.CheckValue("the answer", result); err != nil {
		return tooLarge(err.Error())
	}
	return journal.Outcome{Result: a.withoutSecrets(result)}
}

func invalid(message string) journal.Outcome {
	return journal.Outcome{Error: &journal.Error{Type: journal.InvalidResponseError, Message: message}}
}

func tooLarge(message string) journal.Outcome {
	return journal.Outcome{Error: &journal.Error{Type: journal.PayloadTooLargeError, Message: message}, Final: true}
}

func (a *attempt) readFailure(response *http.Response) (journal.Outcome, error) {
	var outcome journal.Outcome
	if response.StatusCode == http.StatusSwitchingProtocols {
		// What follows is no body but the bare connection, which the timeout no longer governs.
		outcome.Error = a.httpError(response.StatusCode)
		return outcome, nil
	}
	body, whole, err := readBody(response, maxFailureBytes)
	if err != nil {
		return outcome, err
	}
	a.reply = body
	value, isJSON := compact(body)
	if isJSON = isJSON && whole; isJSON {
		a.reply = value
		outcome.Error = handlerError(value, mediaType(response) == "application/problem+json")
	}
	if outcome.Error == nil {
		outcome.Error = a.httpError(response.StatusCode)
	} else if outcome.Error.Message == "" {
		outcome.Error.Message = statusLine(response.StatusCode)
	}
	if isJSON && len(value) <= maxKeptBytes && a.withinLimits(value) {
		if value = a.withoutEchoes(value, outcome.Error); a.withinLimits(value) {
			outcome.Body = value
		}
	}
	return outcome, nil
}

func (a *attempt) httpError(status int) *journal.Error {
	message := statusLine(status)
	if status/100 == 3 {
		message += " (redirects are not followed; give the task the final url)"
	}
	if excerpt := a.excerpt(); excerpt != "" {
		message += ": " + excerpt
	}
	return &journal.Error{Type: journal.HTTPError, Message: message}
}

func statusLine(status int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
}

// handlerError is the error that a JSON body states, or nil if it states none.
func handlerError(body []byte, problem bool) *journal.Error {
	var stated struct {
		Error                     struct{ Type, Message string }
		Type, Code, Title, Detail string
	}
	_ = json.Unmarshal(body, &stated) // a member of another type is skipped, and the rest are still read
	switch {
	case stated.Error.Type != "":
		return &journal.Error{Type: stated.Error.Type, Message: stated.Error.Message}
	case problem:
		if stated.Type == "about:blank" { // RFC 9457's way to say that there is no type
			stated.Type = ""
		}
		return &journal.Error{
			Type:    cmp.Or(stated.Type, stated.Code, journal.HTTPError),
			Message: cmp.Or(stated.Detail, stated.Title),
		}
	default:
		return nil
	}
}

// compact strips the white space from JSON, in place, and changes nothing else. It leaves alone what is not JSON.
func compact(text []byte) (value []byte, ok bool) {
	v := jsontext.Value(text)
	if !utf8.Valid(text) || v.Compact() != nil {
		return nil, false
	}
	return v, true
}

func (a *attempt) withinLimits(value []byte) bool {
	return a.options.Limits.CheckValue("", value) == nil
}

// withoutSecrets keeps the secrets that a handler echoes in a body or in usage off the journal. Short ones stay,
// because masking a chance match would corrupt the value.
func (a *attempt) withoutSecrets(value []byte) []byte {
	var telling []string
	for _, secret := range a.secrets {
		if len(secret) >= minTellingBytes {
			telling = append(telling, secret)
		}
	}
	return redaction.Scrub(value, telling)
}

// stillEncoded relies on roundTrip, which takes the header away when it decodes a body.
func stillEncoded(response *http.Response) bool {
	return slices.ContainsFunc(response.Header.Values("Content-Encoding"), func(encoding string) bool {
		return encoding != "" && !strings.EqualFold(encoding, "identity")
	})
}

func mediaType(response *http.Response) string {
	name, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func claimsJSON(mediaType string) bool {
	return strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}
