package hooks

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/hooks/signature"
	"github.com/satay-go/satay/internal/journal"
)

// minSoughtBytes is the shortest token that is looked for alone in other headers. A shorter one would be found by
// chance, so it counts only as a URL has it.
const minSoughtBytes = 8

// escapes are undone one by one, since url.PathUnescape gives up on a whole text for one stray percent sign.
var escapes = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// input gives the run's input.
func (d *Delivery) input(limits *journal.Limits) (json.RawMessage, error) {
	raw, err := d.inflate(limits.ValueBytes)
	if err != nil {
		return nil, err
	}
	headers, query := map[string]string{}, fields{}
	for name, values := range d.request.Header {
		if value := strings.Join(values, ", "); !d.isCredential(name, value) && !strings.EqualFold(name, d.Hook.Header) {
			headers[strings.ToLower(name)] = value
		}
	}
	for name, value := range pairs(d.request.URL.RawQuery) {
		if !d.isCredential(name, value) {
			query.add(name, value)
		}
	}
	body, encoding := decodeBody(raw, d.request.Header.Get("Content-Type"))
	rest, err := journal.Marshal(struct {
		Encoding string            `json:"encoding,omitempty"`
		Headers  map[string]string `json:"headers"`
		Query    fields            `json:"query"`
	}{encoding, headers, query})
	if err != nil {
		return nil, err
	}
	return slices.Concat([]byte(`{"body":`), body, []byte(","), rest[len("{"):]), nil
}

// isCredential also finds the token of a URL in the headers where proxies repeat it, such as X-Original-Uri.
func (d *Delivery) isCredential(name, value string) bool {
	if catalog.IsCredentialName(name) {
		return true
	}
	if d.Hook.Scheme.Name != signature.Token {
		return false
	}
	unescaped := escapes.ReplaceAllStringFunc(value, func(escape string) string {
		plain, _ := url.PathUnescape(escape)
		return plain
	})
	return slices.ContainsFunc(d.keys, func(key []byte) bool {
		sought := string(key)
		if len(key) < minSoughtBytes {
			sought = "token=" + sought
		}
		return strings.Contains(value+"\n"+unescaped, sought)
	})
}

// inflate gives the body without its Content-Encoding. Only a verified sender gets this much work out of a small body.
func (d *Delivery) inflate(most int) ([]byte, error) {
	encoding := d.request.Header.Get("Content-Encoding")
	if !strings.EqualFold(encoding, "gzip") && !strings.EqualFold(encoding, "x-gzip") {
		return d.request.Body, nil
	}
	var body []byte
	inflated, err := gzip.NewReader(bytes.NewReader(d.request.Body))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(inflated, int64(most)+1))
	}
	switch {
	case err != nil:
		return nil, journal.Refuse(journal.Invalid, journal.ValidationError,
			"the body is not gzip; compress it, or drop the Content-Encoding header")
	case len(body) > most:
		return nil, journal.Refuse(journal.TooLarge, journal.LimitExceededError,
			"the inflated body is over the limit of %d bytes (--max-value-size); send less, or raise the limit", most)
	}
	return body, nil
}
