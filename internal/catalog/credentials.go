package catalog

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/webhook"
)

// maxOAuthBytes bounds each of the texts in a task's auth.oauth2.
const maxOAuthBytes = 4 << 10

func (c *Catalog) checkOAuth2(t *Task) error {
	o := t.OAuth2
	if o == nil {
		return nil
	}
	for _, field := range [][2]string{{"token_url", o.TokenURL}, {"client_id", o.ClientID}, {"scope", o.Scope}} {
		switch name, text := field[0], field[1]; {
		case len(text) > maxOAuthBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
			return invalid("auth.oauth2.%s must be one line of at most %d bytes", name, maxOAuthBytes)
		case strings.Contains(text, redaction.Mask):
			return invalid("auth.oauth2.%s holds the mask that stands for a credential; send the real value", name)
		}
	}
	_, holdsCredentials := c.maskURL(o.TokenURL)
	switch {
	case !isCallable(o.TokenURL) || strings.ContainsAny(o.TokenURL, "{}"):
		return invalid("auth.oauth2.token_url must be an absolute http or https URL, with no {member} or ${secret:NAME}")
	case holdsCredentials:
		return invalid("auth.oauth2.token_url holds a credential; give that as client_id and client_secret")
	case o.ClientID == "" || journal.MentionsSecret(journal.WithoutSecrets(o.ClientID)):
		return invalid("auth.oauth2.client_id must be the id, or a ${secret:NAME} where NAME is letters, digits and _")
	case journal.MentionsSecret(o.Scope):
		return invalid("auth.oauth2.scope cannot hold a ${secret:NAME}; write the scopes out, with spaces between them")
	case setsAuthorization(t):
		return invalid("auth sets the Authorization header; leave that out of headers, and any user out of the url")
	}
	if err := c.options.Secret.CheckOAuth2(*o); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func setsAuthorization(t *Task) bool {
	for name := range t.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	sample, _ := webhook.SampleURL(t.URL) // checkURL reports a bad one.
	u, err := url.Parse(sample)
	return err == nil && u.User != nil
}

func (c *Catalog) checkTLS(t *Task) error {
	isSecure := func(rawURL string) bool { return strings.HasPrefix(strings.ToLower(rawURL), "https:") }
	switch {
	case t.TLS == nil:
		return nil
	case *t.TLS == webhook.TLS{}:
		return invalid("tls needs ca, or cert and key; give those, or leave it out")
	case (t.TLS.Cert == "") != (t.TLS.Key == ""):
		return invalid("tls needs cert and key together; one secret that holds both can be given for each")
	case !isSecure(t.URL) && (t.OAuth2 == nil || !isSecure(t.OAuth2.TokenURL)):
		return invalid("tls needs an https url")
	}
	if err := c.options.Secret.CheckTLS(*t.TLS); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// UnusableSecrets says, by the name of each task that has one, why this node cannot fill in one of its secrets.
func (c *Catalog) UnusableSecrets() map[string]error {
	c.mu.RLock()
	tasks := slices.Collect(maps.Values(c.tasks))
	c.mu.RUnlock()
	found := map[string]error{}
	for _, t := range tasks {
		err := cmp.Or(c.options.Secret.CheckReferences(t.URL), c.checkSigningSecret(t.SigningSecret), c.checkTLS(t))
		for _, value := range t.Headers {
			err = cmp.Or(err, c.options.Secret.CheckReferences(value))
		}
		if t.OAuth2 != nil {
			err = cmp.Or(err, c.options.Secret.CheckOAuth2(*t.OAuth2))
		}
		if err != nil {
			found[t.Name] = err
		}
	}
	return found
}
