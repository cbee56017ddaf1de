package redaction

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A secret that a handler has echoed is in the journal, and workflows may carry it to any place under any name. So
// it is known by its content. Only a digest of it is kept, which can outlive the secret's variable and its runs.

const (
	// MinSecretBytes is the length of the shortest secret that can be known. Shorter texts occur by chance.
	MinSecretBytes = 6
	// A secret of fewer than minInsideWordBytes is hidden only where it stands alone, not inside a word or number.
	minInsideWordBytes = 8

	windowMask   = 1<<(8*MinSecretBytes) - 1
	digestFormat = "%d:%04x:%x"
)

// known is a set of secrets. It never changes once it is in use.
type known struct {
	// prefixHashes has a bit for the prefixHash of each secret, so that most places in a text cost one look-up.
	prefixHashes [1 << 16 / 64]uint64
	byPrefixHash map[uint16][]digest
}

type digest struct {
	length int
	sum    [sha256.Size]byte
}

// prefixHash hashes the MinSecretBytes with which a secret begins to 16 bits, too few to give them away.
func prefixHash(window uint64) uint16 {
	return uint16((window & windowMask) * 0x9E3779B97F4A7C15 >> 48)
}

// Digest gives the text by which Learn knows a secret of at least MinSecretBytes. It is stored, so its form is fixed.
func Digest(secret string) string {
	var window uint64
	for i := range MinSecretBytes {
		window = window<<8 | uint64(secret[i])
	}
	return fmt.Sprintf(digestFormat, len(secret), prefixHash(window), sha256.Sum256([]byte(secret)))
}

// Learn adds to the secrets that Conceal hides.
func (r *Redactor) Learn(digests []string) error {
	if len(digests) == 0 {
		return nil
	}
	r.learnMu.Lock()
	defer r.learnMu.Unlock()
	next := &known{byPrefixHash: map[uint16][]digest{}}
	if present := r.known.Load(); present != nil {
		next.prefixHashes, next.byPrefixHash = present.prefixHashes, maps.Clone(present.byPrefixHash)
	}
	for _, text := range digests {
		var (
			d   digest
			at  uint16
			sum []byte
		)
		_, err := fmt.Sscanf(text, digestFormat, &d.length, &at, &sum)
		if err != nil || d.length < MinSecretBytes || copy(d.sum[:], sum) < sha256.Size {
			return fmt.Errorf("the digest of a secret is damaged: %q", text)
		}
		if next.prefixHashes[at/64] |= 1 << (at % 64); !slices.Contains(next.byPrefixHash[at], d) {
			next.byPrefixHash[at] = append(slices.Clip(next.byPrefixHash[at]), d)
		}
	}
	r.known.Store(next)
	return nil
}

// conceal masks the secrets in text. It gives nil if there is none. Secrets that overlap get one mask.
func (k *known) conceal(text []byte) (out []byte) {
	var window uint64
	copied := 0
	for i, c := range text {
		window = window<<8 | uint64(c)
		at, start := prefixHash(window), i+1-MinSecretBytes
		if k.prefixHashes[at/64]&(1<<(at%64)) == 0 || start < 0 {
			continue
		}
		for _, d := range k.byPrefixHash[at] {
			end := start + d.length
			if end > len(text) || end <= copied || sha256.Sum256(text[start:end]) != d.sum ||
				d.length < minInsideWordBytes && (InWord(text, start-1) || InWord(text, end)) {
				continue
			}
			if start >= copied {
				out = append(append(out, text[copied:start]...), Mask...)
			}
			copied = end
		}
	}
	if out == nil {
		return nil
	}
	return append(out, text[copied:]...)
}

// InWord reports whether text has an ASCII letter, a digit or an underscore at i, which may be out of its range.
func InWord[Text string | []byte](text Text, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// Conceal masks the known secrets in a text.
func (r *Redactor) Conceal(text string) string {
	if k := r.known.Load(); k != nil {
		if out := k.conceal([]byte(text)); out != nil {
			return string(out)
		}
	}
	return text
}

// ConcealEnvelope masks the known secrets in the users' values and texts of one of the service's own JSON documents:
// in strings however they are escaped, in names, and where one is a whole number. It returns doc itself if there
// is none.
func (r *Redactor) ConcealEnvelope(doc []byte, role func(name string) Role) []byte {
	k := r.known.Load()
	if k == nil {
		return doc
	}
	e, usersTo := editor{doc: doc}, 0
	for start, end := range scalars(doc) {
		if start >= usersTo {
			value, isName := afterColon(doc, end)
			if !isName {
				continue
			}
			whose := role(string(scalarText(doc[start:end])))
			if whose != Own {
				usersTo = valueEnd(doc, value)
			}
			if whose != Foreign {
				continue
			}
		}
		k.concealScalar(&e, start, end)
	}
	out, _ := e.result()
	return out
}

// concealValue is ConcealEnvelope for a user's value.
func (r *Redactor) concealValue(raw []byte) []byte {
	k := r.known.Load()
	if k == nil {
		return raw
	}
	e := editor{doc: raw}
	for start, end := range scalars(raw) {
		k.concealScalar(&e, start, end)
	}
	out, _ := e.result()
	return out
}

func (k *known) concealScalar(e *editor, start, end int) {
	if text := k.conceal(scalarText(e.doc[start:end])); text != nil && (e.doc[start] == '"' || string(text) == Mask) {
		quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is mended as well as reported
		e.replace(start, end, string(quoted))
	}
}

// Holds reports whether one of texts is in a string of a JSON value, however that is escaped, or is a whole number.
func Holds(raw []byte, texts ...string) bool {
	if !bytes.Contains(raw, []byte(`\`)) &&
		!slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(raw, []byte(text)) }) {
		return false
	}
	for start, end := range scalars(raw) {
		found := string(scalarText(raw[start:end]))
		if slices.ContainsFunc(texts, func(text string) bool {
			return found == text || raw[start] == '"' && strings.Contains(found, text)
		}) {
			return true
		}
	}
	return false
}
