package signature

import (
	"cmp"
	"net/http"
	"strings"
)

// The schemes.
const (
	Stripe   = "stripe"
	GitHub   = "github"
	Standard = "standard"
	Slack    = "slack"
	Shopify  = "shopify"
	HMAC     = "hmac"
	Token    = "token"
)

// format is how one provider signs: an HMAC of a preamble and the body, written in a header.
type format struct {
	algorithm, encoding string
	// signature, timestamp and id are the names that each header may have. The first is the usual one.
	signature, timestamp, id []string
	// prefix goes before each signature, and separator between several.
	prefix, separator string
	// timePrefix is set if the timestamp is one more entry of the signature's header.
	timePrefix string
	// preamble is what is signed before the body, with {id} and {time} for the delivery's.
	preamble string
	// idMember is the member of the body that holds the delivery's id, if no header does.
	idMember string
}

var formats = map[string]format{
	Stripe: {
		signature: []string{"Stripe-Signature"}, prefix: "v1=", separator: ",", timePrefix: "t=", preamble: "{time}.",
		idMember: "id",
	},
	GitHub: {signature: []string{"X-Hub-Signature-256"}, prefix: "sha256=", id: []string{"X-GitHub-Delivery"}},
	Standard: { // Svix, whose scheme became the standard, still sends the headers under its own name.
		signature: []string{"Webhook-Signature", "Svix-Signature"}, prefix: "v1,", separator: " ", encoding: "base64",
		timestamp: []string{"Webhook-Timestamp", "Svix-Timestamp"}, id: []string{"Webhook-Id", "Svix-Id"},
		preamble: "{id}.{time}.",
	},
	Slack: {
		signature: []string{"X-Slack-Signature"}, prefix: "v0=", timestamp: []string{"X-Slack-Request-Timestamp"},
		preamble: "v0:{time}:", idMember: "event_id",
	},
	Shopify: { // Its webhooks have the X-, and its Events do not.
		signature: []string{"X-Shopify-Hmac-Sha256", "Shopify-Hmac-Sha256"}, encoding: "base64",
		id: []string{"X-Shopify-Webhook-Id", "Shopify-Webhook-Id"},
	},
}

func (s *Scheme) format() format {
	f := formats[s.Name]
	if s.Name == HMAC {
		f = format{algorithm: s.Algorithm, encoding: s.Encoding, signature: []string{s.Header}, prefix: s.Prefix}
	}
	f.algorithm, f.encoding = cmp.Or(f.algorithm, DefaultAlgorithm), cmp.Or(f.encoding, DefaultEncoding)
	return f
}

func (f *format) isTimed() bool { return f.timestamp != nil || f.timePrefix != "" }

// read gives the signatures that a request claims, without their prefix, and its timestamp.
func (f *format) read(header http.Header) (signatures []string, timestamp string) {
	timestamp, entries := firstOf(header, f.timestamp), []string{firstOf(header, f.signature)}
	if f.separator != "" {
		entries = strings.Split(entries[0], f.separator)
	}
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		if signature, ok := strings.CutPrefix(entry, f.prefix); ok {
			signatures = append(signatures, signature)
		} else if seconds, ok := strings.CutPrefix(entry, f.timePrefix); ok && f.timePrefix != "" {
			timestamp = seconds
		}
	}
	return signatures, timestamp
}

func firstOf(header http.Header, names []string) string {
	for _, name := range names {
		if value := header.Get(name); value != "" {
			return value
		}
	}
	return ""
}
