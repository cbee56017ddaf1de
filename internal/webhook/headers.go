package webhook

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/textproto"
	"net/url"
	"path"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/satay-go/satay/internal/journal"
)

const userAgent = "satay"

// usualHeaders is how many headers of the service's own an attempt mostly has.
const usualHeaders = 10

// reserved lists the headers that carry the call's key or signature, or govern how the bytes travel. Satay-* is
// reserved too.
var reserved = map[string]bool{
	"Idempotency-Key": true, "Host": true, "Content-Length": true, "Content-Encoding": true, "Accept-Encoding": true,
	"Transfer-Encoding": true, "Connection": true, "Proxy-Connection": true, "Keep-Alive": true, "Upgrade": true,
	"Te": true, "Trailer": true, "Expect": true, "Webhook-Id": true, "Webhook-Timestamp": true, "Webhook-Signature": true,
}

// CheckHeader says why a task may not have this header. The error quotes neither name nor value.
func CheckHeader(name, value string) error {
	switch canonical := http.CanonicalHeaderKey(name); {
	case !httpguts.ValidHeaderFieldName(name):
		return errors.New("the name must be letters, digits and hyphens, with no space or colon")
	case reserved[canonical] || strings.HasPrefix(canonical, "Satay-"):
		return errors.New("the service sets this header itself; leave it out")
	case !httpguts.ValidHeaderFieldValue(value):
		return errors.New("the value must not hold line breaks or other control characters")
	case journal.MentionsSecret(journal.WithoutSecrets(value)):
		return errors.New("write a secret as ${secret:NAME}, where NAME is letters, digits and _")
	default:
		return nil
	}
}

func (a *attempt) setHeaders(header http.Header, sent *encoded) *journal.Error {
	r := a.request
	// One array backs all the values, where Header.Set would allocate a slice for each.
	values := make([]string, 0, usualHeaders+len(r.Headers))
	set := func(canonicalName, value string) {
		values = append(values, value)
		header[canonicalName] = values[len(values)-1 : len(values) : len(values)]
	}
	set("User-Agent", userAgent)
	set("Accept-Encoding", "gzip")
	if sent.contentType != "" {
		set("Content-Type", sent.contentType)
	}
	if a.url.User != nil {
		set("Authorization", "Basic "+basicCredentials(a.url.User))
	}
	for name, template := range r.Headers {
		value, failure := a.resolve(name, template)
		if failure != nil {
			return failure
		}
		set(http.CanonicalHeaderKey(name), textproto.TrimString(value)) // HTTP/2 forbids space around a value.
	}
	set("Idempotency-Key", r.IdempotencyKey)
	set("Satay-Run-Id", r.RunID)
	set("Satay-Workflow", r.Workflow)
	set("Satay-Task", r.Identity.Name)
	set("Satay-Attempt", strconv.Itoa(r.Attempt))
	if r.CallbackURL != "" {
		set("Satay-Callback-Url", r.CallbackURL)
		a.secrets = append(a.secrets, path.Base(r.CallbackURL)) // Whoever has it can end the call.
	}
	if r.Traceparent != "" {
		set("Traceparent", r.Traceparent)
	}
	if r.Tracestate != "" {
		set("Tracestate", r.Tracestate)
	}
	if r.Identity.Key == "" {
		set("Satay-Ordinal", strconv.Itoa(r.Identity.Ordinal))
	} else {
		set("Satay-Key", escape(r.Identity.Key))
	}
	signer, failure := a.signer()
	if failure != nil {
		return within("signing_secret", failure)
	}
	signer.sign(header, r.IdempotencyKey, sent.body)
	return nil
}

func basicCredentials(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

func (a *attempt) resolve(header, template string) (value string, failure *journal.Error) {
	value = ExpandHeader(template, func(name string) string {
		secret, invalid := a.options.Secret.forHeader(name)
		if invalid != nil {
			failure = within("header "+header, invalid)
		}
		a.secrets = append(a.secrets, secret)
		return secret
	}, func(name string) string { return a.members[name] })
	return value, failure
}
