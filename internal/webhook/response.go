package webhook

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// What a successful answer gives as the call's result.
const (
	ResponseAuto  = "auto"  // its JSON if it is JSON, or else its text
	ResponseJSON  = "json"  // its JSON, whatever type it claims
	ResponseText  = "text"  // its text, even if that is JSON
	ResponseBytes = "bytes" // its bytes, in base64
	ResponseNone  = "none"  // null
	ResponseFull  = "full"  // its status, its headers, and its body as for ResponseAuto
)

// Responses lists those that a task may have.
var Responses = []string{ResponseAuto, ResponseJSON, ResponseText, ResponseBytes, ResponseNone, ResponseFull}

// discard reads a body to its end, since a handler may give up its work if the client hangs up. The status has said all
// that the task asks, so a body that breaks off is no failure.
func discard(response *http.Response) (journal.Outcome, error) {
	if _, err := io.Copy(io.Discard, response.Body); err != nil && response.Request.Context().Err() != nil {
		return journal.Outcome{}, err
	}
	return journal.Outcome{Result: journal.Null}, nil
}

// result makes the call's result of a whole body.
func (a *attempt) result(body []byte, response *http.Response) (journal.Outcome, error) {
	var result []byte
	var err error
	if a.request.Response == ResponseBytes {
		result = a.inBase64(body)
	} else if result, err = a.textResult(body, response); err != nil {
		return journal.Outcome{}, err
	}
	var echoes []string
	if a.request.Response == ResponseFull {
		var headers []byte
		headers, echoes = a.echoesIn(a.headers(response))
		result = fmt.Appendf(nil, `{"status":%d,"headers":%s,"body":%s}`, response.StatusCode, headers, result)
	}
	if err := a.options.Limits.CheckValue("the answer", result); err != nil {
		return tooLarge(err.Error()), nil
	}
	return journal.Outcome{Result: a.withoutWithheldSecrets(result), BodyEchoes: echoes}, nil
}

// inBase64 masks every secret first, since no read would know one in base64.
func (a *attempt) inBase64(body []byte) []byte {
	for _, secret := range a.distinctiveSecrets() {
		if bytes.Contains(body, []byte(secret)) {
			body = bytes.ReplaceAll(body, []byte(secret), []byte(redaction.Mask))
		}
	}
	quoted := append(make([]byte, 0, base64.StdEncoding.EncodedLen(len(body))+len(`""`)), '"')
	return append(base64.StdEncoding.AppendEncode(quoted, body), '"')
}

// headers gives an answer's headers as a JSON object, as fetch would show them. Every secret is masked: servers repeat
// requests in Link and Location as a matter of course.
func (a *attempt) headers(response *http.Response) []byte {
	var members []member
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		// Invalid UTF-8 is mended as well as reported.
		quotedName, _ := jsontext.AppendQuote(nil, strings.ToLower(name))
		value, _ := jsontext.AppendQuote(nil, strings.Join(response.Header[name], ", "))
		members = append(members, member{quotedName: quotedName, value: value})
	}
	return redaction.Scrub(objectOf(members), a.distinctiveSecrets())
}

// echoesIn lists the sensitive values of the call's input that an answer's headers repeat, such as a user's token in
// the URL of the next page. The workflow may need them, so only write redaction takes them out.
func (a *attempt) echoesIn(headers []byte) (kept []byte, echoes []string) {
	redactor := a.options.Redactor
	sent := slices.Concat(redactor.Hidden(a.request.Body), a.filledCredentials(), a.taskCredentials(false))
	sought := redaction.NewEchoes(slices.DeleteFunc(sent, func(s string) bool {
		return len(s) < minDistinctiveBytes || s == redaction.Mask
	}))
	if a.options.WriteRedaction {
		return redactor.WithoutEchoes(headers, sought), nil
	}
	return headers, sought.In(headers)
}

// distinctiveSecrets lists the task's secrets and credentials that would not occur by chance, in each spelling.
func (a *attempt) distinctiveSecrets() (all []string) {
	for _, secret := range slices.Concat(a.secrets, a.passedSecrets(), a.literalCredentials()) {
		if len(secret) >= minDistinctiveBytes {
			all = append(all, spellings(secret)...)
		}
	}
	// The longest go first, so that masking a part of one leaves no rest of it.
	slices.SortFunc(all, func(x, y string) int { return len(y) - len(x) })
	return all
}
