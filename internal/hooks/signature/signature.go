// Package signature checks that a webhook comes from whoever has its secret, and signs samples in the same ways. It is
// pure: the time and the keys are arguments. No error quotes a request or a secret.
package signature

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// The defaults of the scheme HMAC.
const (
	DefaultAlgorithm = "sha256"
	DefaultEncoding  = "hex"
)

// Window is how far a signed timestamp may be from the present. The libraries of Stripe, Slack and Standard Webhooks
// all allow this much.
const Window = 5 * time.Minute

var algorithms = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// Scheme is how a hook's deliveries prove their origin.
type Scheme struct {
	Name string `json:"scheme"`
	// Header and Prefix are for HMAC and Token, and the other two for HMAC.
	Header    string `json:"header,omitempty"`
	Prefix    string `json:"prefix,omitempty"`
	Algorithm string `json:"algorithm,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
}

// Request is a delivery as it arrived.
type Request struct {
	Header http.Header
	URL    *url.URL
	Body   []byte
}

// Check says what is wrong with a scheme, starting with the field at fault. The other methods need one that passes.
func (s *Scheme) Check() error {
	_, fixed := formats[s.Name]
	switch {
	case !fixed && s.Name != HMAC && s.Name != Token:
		return errors.New("scheme must be stripe, github, standard, slack, shopify, hmac or token")
	case fixed && s.Header != "":
		return fmt.Errorf("header is only for the schemes hmac and token, as %s has its own; leave it out", s.Name)
	case fixed && s.Prefix != "":
		return fmt.Errorf("prefix is only for the schemes hmac and token, as %s has its own; leave it out", s.Name)
	case s.Name != HMAC && s.Algorithm != "":
		return errors.New("algorithm is only for the scheme hmac; leave it out")
	case s.Name != HMAC && s.Encoding != "":
		return errors.New("encoding is only for the scheme hmac; leave it out")
	case s.Header == "" && (s.Name == HMAC || s.Prefix != ""):
		return errors.New("header is needed: name the header that the provider puts its signature or token in")
	case s.Header != "" && !httpguts.ValidHeaderFieldName(s.Header):
		return errors.New("header must be only a header's name, such as X-Signature")
	case !httpguts.ValidHeaderFieldValue(s.Prefix):
		return errors.New("prefix must have no line break or other control character")
	case algorithms[cmp.Or(s.Algorithm, DefaultAlgorithm)] == nil:
		return errors.New("algorithm must be sha1, sha256 or sha512")
	case !slices.Contains([]string{"", "hex", "base64"}, s.Encoding):
		return errors.New("encoding must be hex or base64")
	}
	return nil
}

// Verify says why a request is not proven to come from a holder of one of the keys.
func (s *Scheme) Verify(r *Request, keys [][]byte, now time.Time) error {
	if s.Name == Token {
		return s.verifyToken(r, keys)
	}
	f := s.format()
	claimed, timestamp := f.read(r.Header)
	// The body is hashed even if there is no signature, or the time taken would tell which header a hook reads.
	matched := false
	for _, key := range keys {
		want := f.mac(key, firstOf(r.Header, f.id), timestamp, r.Body)
		for _, signature := range claimed {
			matched = hmac.Equal(f.decode(signature), want) || matched
		}
	}
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	switch age := now.Sub(time.Unix(seconds, 0)).Truncate(time.Second); {
	case firstOf(r.Header, f.signature) == "":
		return fmt.Errorf("it has no %s header; check the hook's scheme, and that the provider signs", f.signature[0])
	case len(claimed) == 0:
		return fmt.Errorf("its %s header has no signature that starts with %q", f.signature[0], f.prefix)
	case f.isTimed() && err != nil:
		return errors.New("it has no timestamp, in seconds since 1970")
	case !matched:
		return fmt.Errorf("its signature %s; check the secret, and that nothing on the way changes the body",
			matchesNo(keys))
	case f.isTimed() && age.Abs() > Window:
		return fmt.Errorf("its signature is right, but its timestamp is %s from this node's time, and %s is allowed; "+
			"it is a replay, or a clock is wrong", age.Abs(), Window)
	}
	return nil
}

func matchesNo(keys [][]byte) string {
	if len(keys) == 1 {
		return "does not match the secret"
	}
	return fmt.Sprintf("matches none of the %d secrets", len(keys))
}

// Sign gives a request the headers that the provider would. id is used if the scheme has a header for it.
func (s *Scheme) Sign(r *Request, key []byte, id string, now time.Time) {
	if s.Name == Token {
		r.Header.Set(cmp.Or(s.Header, "Authorization"), s.tokenPrefix()+string(key))
		return
	}
	f, timestamp := s.format(), strconv.FormatInt(now.Unix(), 10)
	value := f.prefix + f.encode(f.mac(key, id, timestamp, r.Body))
	if f.timePrefix != "" {
		value = f.timePrefix + timestamp + f.separator + value
	}
	r.Header.Set(f.signature[0], value)
	if f.timestamp != nil {
		r.Header.Set(f.timestamp[0], timestamp)
	}
	if f.id != nil {
		r.Header.Set(f.id[0], id)
	}
}

// DeliveryID gives the id that the scheme has in a header, or "".
func (s *Scheme) DeliveryID(header http.Header) string { return firstOf(header, formats[s.Name].id) }

// IDMember names the member of the body in which the scheme has its delivery id, or is "".
func (s *Scheme) IDMember() string { return formats[s.Name].idMember }

func (f *format) mac(key []byte, id, timestamp string, body []byte) []byte {
	mac := hmac.New(algorithms[f.algorithm], key)
	mac.Write([]byte(strings.NewReplacer("{id}", id, "{time}", timestamp).Replace(f.preamble)))
	mac.Write(body)
	return mac.Sum(nil)
}

func (f *format) encode(mac []byte) string {
	if f.encoding == "base64" {
		return base64.StdEncoding.EncodeToString(mac)
	}
	return hex.EncodeToString(mac)
}

// decode gives nil for a signature that is malformed.
func (f *format) decode(signature string) []byte {
	decode := hex.DecodeString
	if f.encoding == "base64" {
		decode = base64.StdEncoding.DecodeString
	}
	mac, err := decode(signature)
	if err != nil {
		return nil
	}
	return mac
}
