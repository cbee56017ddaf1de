package webhook

import (
	"bytes"
	"net/url"
	"path"

	"github.com/satay-go/satay/internal/journal"
)

// Receive makes a callback fit for the journal, as Send does an answer: it has the same bounds, and is searched for the
// secrets that r carried. c.Usage is the body's field, to which the entries of the Satay-Usage headers are added.
func (s *Sender) Receive(r *Request, c *journal.Callback, usageHeaders []string) error {
	a := attempt{options: &s.options, request: r, secrets: []string{path.Base(r.CallbackURL)}}
	a.url, _ = url.Parse(r.URL) // One that does not parse was never sent.
	_, _ = a.resolveURL(r.URL)
	if r.OAuth2 != nil {
		a.withhold(s.tokens.from(r.OAuth2.TokenURL)...)
	}
	for name, template := range r.Headers {
		_, _ = a.resolve(name, template) // It notes the secrets. One that this node lacks cannot be looked for.
	}
	if err := s.options.Limits.CheckValue("result", c.Result); err != nil {
		return err
	}
	own, ok := a.usageEntries(c.Usage)
	if !ok && c.Usage != nil && !bytes.Equal(c.Usage, journal.Null) {
		return journal.Refuse(journal.Invalid, journal.ValidationError,
			`field "usage" must be an object or an array, of at most %d bytes and %d levels`,
			maxUsageBytes, s.options.Limits.ValueDepth)
	}
	c.Usage = a.usage(usageHeaders, own)
	if c.Error == nil {
		c.Result = a.withoutWithheldSecrets(c.Result)
		c.Echoed = a.echoed(c.Result)
		return nil
	}
	if oneLine(c.Error.Type, maxTypeBytes) == "" {
		return journal.Refuse(journal.Invalid, journal.ValidationError, `field "error.type" is blank; name the kind of error`)
	}
	c.Error = a.sanitizeError(c.Error)
	return nil
}
