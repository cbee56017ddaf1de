package webhook

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/satay-go/satay/internal/journal"
)

// The types of error of an attempt that was not sent because of a secret.
const (
	MissingSecretError = "MissingSecretError"
	InvalidSecretError = "InvalidSecretError"
)

// reserved lists the headers that carry the call's key or govern how the bytes travel. Satay-* is reserved too.
var reserved = map[string]bool{
	"Idempotency-Key": true, "Host": true, "Content-Length": true, "Content-Encoding": true, "Accept-Encoding": true,
	"Transfer-Encoding": true, "Connection": true, "Proxy-Connection": true, "Keep-Alive": true, "Upgrade": true,
	"Te": true, "Trailer": true, "Expect": true,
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

// SecretNames lists the names in the ${secret:NAME} references of a header value.
func SecretNames(value string) []string {
	var names []string
	journal.ExpandSecrets(value, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

func (a *attempt) setHeaders(header http.Header) *journal.Error {
	r := a.request
	// One array backs all the values, where Header.Set would allocate a slice for each.
	values := make([]string, 0, 9+len(r.Headers))
	set := func(canonicalName, value string) {
		values = append(values, value)
		header[canonicalName] = values[len(values)-1 : len(values) : len(values)]
	}
	set("User-Agent", "satay")
	set("Content-Type", "application/json")
	if a.url.User != nil {
		set("Authorization", "Basic "+basicCredentials(a.url.User))
	}
	for name, template := range r.Headers {
		value, failure := a.resolve(name, template)
		if failure != nil {
			return failure
		}
		set(http.CanonicalHeaderKey(name), value)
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
	if r.Identity.Key == "" {
		set("Satay-Ordinal", strconv.Itoa(r.Identity.Ordinal))
	} else {
		// With %20 for a space, path and form decoders both give the key back.
		set("Satay-Key", strings.ReplaceAll(url.QueryEscape(r.Identity.Key), "+", "%20"))
	}
	return nil
}

func basicCredentials(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

func (a *attempt) resolve(header, template string) (value string, failure *journal.Error) {
	value = journal.ExpandSecrets(template, func(name string) string {
		secret, _ := a.options.Secret(name)
		// A secret that was read from a file often ends in a line break.
		switch secret = strings.TrimSpace(secret); {
		case secret == "":
			failure = journal.Errorf(MissingSecretError,
				"header %s needs %s%s, which is unset or empty; set it in the service's environment and restart",
				header, journal.SecretPrefix, name)
		case !httpguts.ValidHeaderFieldValue(secret):
			failure = journal.Errorf(InvalidSecretError,
				"header %s needs %s%s, which holds a line break or another control character; correct it and restart",
				header, journal.SecretPrefix, name)
		default:
			a.secrets = append(a.secrets, secret)
		}
		return secret
	})
	return value, failure
}
