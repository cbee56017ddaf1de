package webhook

import (
	"cmp"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

const (
	maxTypeBytes    = 200
	maxMessageBytes = 1000
	// maxExcerptMessageBytes bounds a message of ours that quotes the handler's body.
	maxExcerptMessageBytes = 500
	// searchedBytes is how much of a text is searched for secrets. It is far more than is kept, so that a secret that
	// begins in the kept part is seen at length, even when it is written in escapes.
	searchedBytes = 16 << 10
	// prefixBytes is how much of a secret's beginning is searched for, since a handler may echo only its beginning.
	prefixBytes = 12
	// A secret of fewer than minInsideBytes is blanked only where it stands alone, not inside a word or number.
	minInsideBytes = 4
)

// excerpt is the beginning of the reply, redacted by name. It is fit to show only after sanitizeError.
func (a *attempt) excerpt() string {
	redacted, _ := a.options.Redactor.Value(a.reply)
	return strings.TrimSpace(a.options.Redactor.Text(string(redacted[:min(len(redacted), searchedBytes)])))
}

// sanitizeError makes an error fit for the journal and the log. Nothing redacts a message later on, and a handler may
// echo a secret under another name or in a sentence, so every secret that this attempt knows of is blanked here.
func (a *attempt) sanitizeError(failure *journal.Error) *journal.Error {
	secrets := a.knownSecrets(failure, a.taskCredentials(true))
	limit := maxMessageBytes
	if failure.Type == journal.HTTPError || failure.Type == journal.InvalidResponseError {
		limit = maxExcerptMessageBytes
	}
	// A handler's own message may quote JSON.
	// A secret that came from an earlier result is hidden here too, since a read would not know it once it is cut.
	message := a.options.Redactor.Conceal(a.options.Redactor.Text(failure.Message))
	// Workflows branch on the type, so "card" in a token must not spoil "card_error", nor a header that only may be a
	// secret, like "X-Service: Inventory", spoil "InventoryError".
	certain := a.knownSecrets(failure, a.taskCredentials(false))
	errorType := a.options.Redactor.Conceal(failure.Type)
	errorType = oneLine(blank(errorType, certain, maxTypeBytes, minDistinctiveBytes), maxTypeBytes)
	return &journal.Error{
		Type:    cmp.Or(errorType, journal.HTTPError),
		Message: oneLine(blank(message, secrets, limit, minInsideBytes), limit),
	}
}

// knownSecrets lists what must not be in a message, in each spelling in which a handler is likely to echo it.
func (a *attempt) knownSecrets(failure *journal.Error, credentials []string) []string {
	redactor := a.options.Redactor
	replied := redactor.Hidden(a.reply)
	// The members in which a handler reports its error are the journal's own, whatever the patterns say.
	if slices.ContainsFunc([]string{"error", "type", "message", "title", "detail"}, redactor.Matches) {
		replied = slices.DeleteFunc(replied, func(s string) bool { return s == failure.Type || s == failure.Message })
	}
	var secrets []string
	sent := slices.Concat(redactor.Hidden(a.request.Body), a.request.Echoes, a.filledCredentials())
	for _, secret := range slices.Concat(a.secrets, credentials, sent, replied) {
		secrets = append(secrets, spellings(secret)...)
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return s == "" || s == redaction.Mask })
}

// spellings lists a secret as it is, and as JSON, a URL or HTML would have it.
func spellings(secret string) []string {
	quoted, _ := jsontext.AppendQuote(nil, secret) // invalid UTF-8 is mended as well as reported
	all := []string{
		secret, string(quoted[1 : len(quoted)-1]), unescape(secret),
		url.QueryEscape(secret), url.PathEscape(secret), escape(secret), html.EscapeString(secret),
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// literalCredentials is taskCredentials without what the input added to the URL, so it is the same for all calls.
func (a *attempt) literalCredentials() []string {
	if len(a.request.Headers) == 0 && !strings.ContainsAny(a.request.URL, "?@") {
		return nil
	}
	own := attempt{options: a.options, request: a.request}
	if a.url != nil {
		query := strings.TrimPrefix(urlParts.FindStringSubmatch(a.request.URL)[3], "?")
		own.url = &url.URL{User: a.url.User, RawQuery: query}
	}
	return own.taskCredentials(false)
}

// taskCredentials lists the literal parts of the task's URL and headers that are credentials by their name or place.
// With includePossible it adds those that only may be.
func (a *attempt) taskCredentials(includePossible bool) []string {
	var found []string
	consider := func(name, value string) {
		if includePossible && len(value) >= minDistinctiveBytes || a.options.Redactor.Matches(name) {
			found = append(found, value)
		}
	}
	for name, value := range a.request.Headers {
		if strings.EqualFold(name, "Accept") || strings.EqualFold(name, "Content-Type") || journal.MentionsSecret(value) {
			continue
		}
		if len(headerMembers(value)) > 0 {
			texts, _ := splitHeader(value)
			for _, text := range texts {
				if text = text[strings.LastIndexByte(text, ' ')+1:]; len(text) >= minDistinctiveBytes {
					consider(name, strings.Trim(text, ":;,="))
				}
			}
			continue
		}
		consider(name, value)
		if _, credentials, ok := strings.Cut(value, " "); ok { // after a scheme, such as Bearer
			consider(name, credentials)
		}
	}
	if a.url == nil {
		return found
	}
	if user := a.url.User; user != nil {
		password, _ := user.Password()
		found = append(found, password, basicCredentials(user))
		if includePossible || password == "" {
			found = append(found, user.Username())
		}
	}
	for name, values := range a.url.Query() {
		if a.options.Redactor.Matches(name) {
			found = append(found, values...)
		}
	}
	// Only the task's own query may hold a credential under any name. What the input added was judged by name above.
	if includePossible {
		query := strings.TrimPrefix(urlParts.FindStringSubmatch(a.request.URL)[3], "?")
		found = append(found, strings.Split(query, "&")...)
		literals, _ := url.ParseQuery(query) // It reads all the pairs that it can.
		for name, values := range literals {
			for _, value := range values {
				consider(name, value)
			}
		}
	}
	return found
}

var optionalEscapes = regexp.MustCompile(`\\[\\/]|(\\u[0-9a-fA-F]{4})+`)

// unescape undoes the JSON escapes that some encoders use and others do not.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return optionalEscapes.ReplaceAllStringFunc(text, func(escape string) string {
		var decoded string
		if escape == `\\` || json.Unmarshal([]byte(`"`+escape+`"`), &decoded) != nil {
			return escape
		}
		return decoded
	})
}

// blank cuts text to a little over limit bytes and masks the secrets in it. Secrets may overlap or straddle the cut, so
// all are marked in the uncut text before any is replaced. One shorter than minInside counts only outside words.
func blank(text string, secrets []string, limit, minInside int) string {
	if len(secrets) == 0 {
		return text[:min(len(text), limit+1)]
	}
	text = unescape(text[:min(len(text), searchedBytes)])
	hidden := make([]bool, min(len(text), limit+1))
	for _, secret := range secrets {
		mark(hidden, text, secret, len(secret) >= minInside)
	}
	if len(text) > len(hidden) {
		return masked(text, hidden) + "…"
	}
	return masked(text, hidden)
}

// masked gives as much of text as hidden covers, with a mask for each hidden stretch.
func masked(text string, hidden []bool) string {
	var out strings.Builder
	for i := range hidden {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(redaction.Mask)
		}
	}
	return out.String()
}

// mark sets hidden for the bytes of text that belong to an occurrence of secret, or of a long beginning of it.
func mark(hidden []bool, text, secret string, insideWords bool) {
	prefix := secret[:min(len(secret), prefixBytes)]
	text = text[:min(len(text), len(hidden)+len(prefix))]
	for from := 0; from < len(hidden); from++ {
		n := strings.Index(text[from:], prefix)
		if n < 0 {
			return
		}
		from += n
		if !insideWords && (redaction.InWord(text, from-1) || redaction.InWord(text, from+len(secret))) {
			continue
		}
		for i := from; i < min(len(hidden), from+len(secret)) && text[i] == secret[i-from]; i++ {
			hidden[i] = true
		}
	}
}
