package webhook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/large"
	"github.com/satay-go/satay/internal/redaction"
)

const (
	maxFailureBytes = 1 << 20  // of a failure's body are read
	maxKeptBytes    = 64 << 10 // of a failure's body go on the journal
	// minDistinctiveBytes is the length from which a text that equals a credential counts as an echo of it.
	minDistinctiveBytes = 8
)

func (a *attempt) readSuccess(response *http.Response) (journal.Outcome, error) {
	if a.request.Response == ResponseNone {
		return discard(response)
	}
	limit := a.options.Limits.ValueBytes
	if response.ContentLength <= int64(limit) {
		body, whole, err := readBody(response, limit)
		if err != nil {
			return journal.Outcome{}, err
		}
		if whole && len(body) > large.Bytes {
			// A connection that went back to the pool after the wait would be taken for one that was just in use.
			_ = response.Body.Close()
			response.Body = http.NoBody
			defer large.Begin(response.Request.Context(), len(body))()
		}
		if whole {
			return a.result(body, response)
		}
	}
	return tooLarge(fmt.Sprintf(
		"the answer is over the limit of %d bytes (--max-value-size); return a reference to the data instead", limit)), nil
}

// textResult gives the JSON that a body of text stands for.
func (a *attempt) textResult(body []byte, response *http.Response) (result []byte, err error) {
	text, isText := asText(body, response.Header)
	claimed := claimsJSON(mediaType(response)) || a.request.Response == ResponseJSON
	if claimed && endsWithConnection(response) && unfinishedJSON(text) {
		return nil, io.ErrUnexpectedEOF
	}
	if !isText {
		return nil, unreadableError(
			`it is not text in its declared charset, or else in UTF-8; return JSON, or give the task "response": "bytes"`)
	}
	if a.request.Response == ResponseText {
		return jsontext.AppendQuote(nil, text)
	}
	var isJSON bool
	switch {
	case !claimed && isNonCanonicalNumber(text):
	case journal.IsCompact(text): // asText has checked that it is UTF-8.
		isJSON = jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	default:
		isJSON = (*jsontext.Value)(&text).Compact() == nil
	}
	switch {
	case isJSON:
		result = text
	case len(text) == 0 || claimed && len(bytes.TrimSpace(text)) == 0:
		result = journal.Null
	case (text[0] == '[' || text[0] == '{' || claimed) && !a.withinLimits(text):
		// The parser gives up on extreme nesting, which is to be refused for its depth, not taken for text.
		result = text
	case a.request.Response == ResponseJSON:
		return nil, unreadableError(`it is not JSON, which the task's "response" asks for`)
	default:
		result, _ = jsontext.AppendQuote(nil, text) // it fails only on invalid UTF-8
	}
	return result, nil
}

// unfinishedJSON reports whether text is the beginning of a JSON value, and no more.
func unfinishedJSON(text []byte) bool {
	_, err := newDecoder(text).ReadValue()
	return errors.Is(err, io.ErrUnexpectedEOF)
}

// isNonCanonicalNumber reports whether text is a number that a workflow would write back in another way, as it would
// the version 1.10 or the id 12345678e3.
func isNonCanonicalNumber(text []byte) bool {
	number := jsontext.Value(bytes.TrimSpace(text))
	if number.Kind() != '0' {
		return false
	}
	if !bytes.ContainsAny(number, ".eE") {
		return string(number) == "-0" // Any other integer keeps its digits, if need be as a BigInt.
	}
	written := number.Clone()
	return written.Canonicalize() != nil || !bytes.Equal(written, number) // RFC 8785 writes numbers as JavaScript does.
}

func tooLarge(message string) journal.Outcome {
	return journal.Outcome{Error: &journal.Error{Type: journal.PayloadTooLargeError, Message: message}}
}

func (a *attempt) readFailure(response *http.Response) (journal.Outcome, error) {
	var outcome journal.Outcome
	if response.StatusCode == http.StatusSwitchingProtocols {
		// What follows is no body but the bare connection, which the timeout no longer governs.
		outcome.Error = a.httpError(response.StatusCode)
		return outcome, nil
	}
	body, whole, err := readBody(response, maxFailureBytes)
	if _, unreadable := errors.AsType[unreadableError](err); err != nil && !unreadable { // The status says enough.
		return outcome, err
	}
	body, _ = asText(body, response.Header) // A message is cleaned of what is not text.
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
		if kept, echoes := a.keptBody(value, outcome.Error); a.withinLimits(kept) {
			outcome.Body, outcome.BodyEchoes = kept, echoes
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

// handlerError is the error that a JSON body states, or nil if it states none. Names are matched exactly, since "Type"
// may be an extension beside "type", and a member that is no string is ignored.
func handlerError(body []byte, problem bool) *journal.Error {
	text := func(members []member, name string) string {
		if value := lookUp(members, name); value.Kind() == '"' {
			return scalarText(value)
		}
		return ""
	}
	members := children(body)
	switch own := children(lookUp(members, "error")); {
	case text(own, "type") != "":
		return &journal.Error{Type: text(own, "type"), Message: text(own, "message")}
	case problem:
		problemType := text(members, "type")
		if problemType == "about:blank" { // RFC 9457's way to say that there is no type
			problemType = ""
		}
		return &journal.Error{
			Type:    cmp.Or(problemType, text(members, "code"), journal.HTTPError),
			Message: cmp.Or(text(members, "detail"), text(members, "title")),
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

// withoutSecrets keeps the secrets that a handler echoes in usage off the journal. Short ones stay, because masking a
// chance match would corrupt the value.
func (a *attempt) withoutSecrets(value []byte) []byte {
	var distinctive []string
	for _, secret := range a.secrets {
		if len(secret) >= minDistinctiveBytes {
			distinctive = append(distinctive, secret)
		}
	}
	return redaction.Scrub(value, distinctive)
}
