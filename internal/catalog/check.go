package catalog

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/webhook"
)

// The bounds of a task. They keep every duration far from overflow, and every request within what servers accept.
const (
	maxRetries     = 1_000_000
	maxSeconds     = 365 * 24 * 60 * 60
	maxURLBytes    = 8 << 10
	maxHeaders     = 100
	maxHeaderBytes = 32 << 10 // names and values together
	maxPathBytes   = 255
	maxConcurrency = 100_000
	minRate        = 0.00001 // a little under one a day
	maxRate        = 1_000_000
)

// checkTask refuses a task that could not be called. Its refusals name the field and never quote a value.
func (c *Catalog) checkTask(t *Task) error {
	return cmp.Or(
		checkName("a task's name", t.Name),
		c.checkURL(t.URL),
		checkRetries(t),
		checkSeconds("timeout", t.Timeout),
		// With a base or cap of 0, a failing handler would be called in a hot loop.
		checkSeconds("backoff.base", t.BackoffBase),
		checkSeconds("backoff.cap", t.BackoffCap),
		c.checkHeaders(t.Headers),
		checkChoice("method", t.Method, webhook.Methods...),
		checkChoice("encoding", t.Encoding, webhook.EncodingJSON, webhook.EncodingForm),
		checkChoice("arrays", t.Arrays, webhook.ArraysIndexed, webhook.ArraysRepeat),
		checkChoice("response", t.Response, webhook.Responses...),
		checkResultPath(t, "usage_path", t.UsagePath, "usage or choices.0.usage"),
		checkResultPath(t, "model_path", t.ModelPath, "model or meta.model"),
		c.checkOAuth2(t),
		c.checkTLS(t),
		c.checkSigningSecret(t.SigningSecret),
		checkChoice("mode", t.Mode, ModeSync, ModeCallback),
		checkHeartbeat(t),
		c.checkTaskFlow(t),
	)
}

func checkChoice(field, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return invalid("%s must be one of %s", field, strings.Join(choices, ", "))
}

// Brackets and $ are left out so that a path in another notation is refused, where it would never match.
var dottedPath = regexp.MustCompile(`^[^.$\[\]\pC]+(\.[^.\[\]\pC]+)*$`)

func checkResultPath(t *Task, field, path, examples string) error {
	switch {
	case path == "":
		return nil
	case len(path) > maxPathBytes || !utf8.ValidString(path) || !dottedPath.MatchString(path):
		return invalid("%s must be names or array indexes joined by dots, such as %s, in at most %d bytes",
			field, examples, maxPathBytes)
	case slices.Contains([]string{webhook.ResponseText, webhook.ResponseBytes, webhook.ResponseNone}, t.Response):
		return invalid(`%s needs a result with members, which "response": %q does not give`, field, t.Response)
	default:
		return nil
	}
}

func (c *Catalog) checkSigningSecret(reference string) error {
	if reference == "" {
		return nil
	}
	if err := c.options.Secret.CheckSigning(reference); err != nil {
		return invalid("signing_secret: %v", err)
	}
	return nil
}

func checkHeartbeat(t *Task) error {
	switch {
	case t.HeartbeatTimeout == 0:
		return nil
	case t.Mode != ModeCallback:
		return invalid(`heartbeat_timeout needs "mode": %q; set that, or leave it out`, ModeCallback)
	default:
		return checkSeconds("heartbeat_timeout", t.HeartbeatTimeout)
	}
}

// checkName refuses a name by which workflow code could not call a task or workflow. Were ctx.tasks to have these
// two, awaiting or logging it would make a call.
func checkName(what, name string) error {
	if name == "then" || name == "toJSON" {
		return invalid("%s cannot be %q, which JavaScript itself calls on any object; choose another", what, name)
	}
	return journal.CheckName(what, name)
}

func checkRetries(t *Task) error {
	if t.Retries < 0 || t.Retries > maxRetries {
		return invalid("retries must be from 0 to %d", maxRetries)
	}
	for i, status := range t.NoRetryStatuses {
		if status < 100 || status > 599 {
			return invalid("no_retry_statuses[%d] must be an HTTP status, from 100 to 599", i)
		}
	}
	return nil
}

func checkSeconds(field string, seconds float64) error {
	if seconds > 0 && seconds <= maxSeconds {
		return nil
	}
	return invalid("%s must be more than 0 seconds and at most %d (a year)", field, maxSeconds)
}

func (c *Catalog) checkURL(rawURL string) error {
	sample, badPlaceholder := webhook.SampleURL(rawURL)
	switch {
	case len(rawURL) > maxURLBytes:
		return invalid("url must be at most %d bytes; pass data in the call's input", maxURLBytes)
	case strings.Contains(strings.ReplaceAll(strings.ToUpper(rawURL), "%2A", "*"), redaction.Mask):
		return invalid("url holds the mask that stands for a credential when a task is read; send the real url")
	case badPlaceholder != nil:
		return invalid("url: %v", badPlaceholder)
	case !isCallable(sample):
		return invalid("url must be an absolute http or https URL with a host, such as http://127.0.0.1:9000/rate, " +
			"with spaces and other special characters percent-encoded")
	}
	if err := c.options.Secret.CheckReferences(rawURL); err != nil {
		return invalid("url: %v", err)
	}
	if _, holdsCredentials := c.maskURL(rawURL); holdsCredentials && c.options.WriteRedaction {
		return invalid("url holds a credential, which write redaction keeps out of the store; write it as "+
			"${secret:NAME} and set %sNAME in the service's environment", journal.SecretPrefix)
	}
	return nil
}

func isCallable(rawURL string) bool {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return false
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16)
	return err == nil && port > 0 && utf8.ValidString(rawURL) && !strings.ContainsFunc(rawURL, unicode.IsSpace)
}

// quotableHeader matches the names that a refusal may quote. Any other may be a whole header line, value and all.
var quotableHeader = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

func (c *Catalog) checkHeaders(headers map[string]string) error {
	if len(headers) > maxHeaders {
		return invalid("headers must have at most %d entries", maxHeaders)
	}
	seen, size := make(map[string]bool, len(headers)), 0
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		field := "headers"
		if quotableHeader.MatchString(name) {
			field += "." + name
		}
		if seen[strings.ToLower(name)] {
			return invalid("%s: the name is given twice, and case makes no difference; keep one", field)
		}
		seen[strings.ToLower(name)] = true
		if size += len(name) + len(headers[name]); size > maxHeaderBytes {
			return invalid("headers must be at most %d bytes in all; pass data in the call's input", maxHeaderBytes)
		}
		if err := c.checkHeader(field, name, headers[name]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) checkHeader(field, name, value string) error {
	if err := cmp.Or(webhook.CheckHeader(name, value), c.options.Secret.CheckReferences(value)); err != nil {
		return invalid("%s: %v", field, err)
	}
	if !utf8.ValidString(value) {
		return invalid("%s: the value must be UTF-8 text", field)
	}
	if strings.Contains(value, redaction.Mask) {
		return invalid("%s: the value is the mask that stands for it when a task is read; send the real value, "+
			"or ${secret:NAME}", field)
	}
	sensitive := c.options.Redactor.Matches(name) || strings.EqualFold(name, "Cookie")
	if c.options.WriteRedaction && sensitive && !onlyRefers(name, value) {
		return invalid("%s: write redaction keeps a literal credential out of the store; write it as ${secret:NAME} "+
			"and set %sNAME in the service's environment", field, journal.SecretPrefix)
	}
	return nil
}
