// Package redaction hides the values that stand under sensitive names, in JSON, labels, URLs and log lines, and the
// secrets that it has been told of, wherever they stand. It leaves every other byte as it was.
package redaction

import (
	"bytes"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
)

// Mask stands in for a hidden value.
const Mask = "***REDACTED***"

// Redactor is safe for concurrent use.
type Redactor struct {
	// patterns holds the folded patterns by their first byte, so that most bytes of a name cost one look-up.
	patterns [256][]string
	except   map[string]bool

	known   atomic.Pointer[known] // nil until a secret is learnt
	learnMu sync.Mutex
}

// New makes a Redactor for names that contain one of patterns and are not, as a whole, one of except. Case and
// separators make no difference to either. A pattern of nothing but separators is ignored.
func New(patterns, except []string) *Redactor {
	r := &Redactor{except: make(map[string]bool, len(except))}
	for _, pattern := range patterns {
		if folded := fold(nil, []byte(pattern)); len(folded) > 0 {
			r.patterns[folded[0]] = append(r.patterns[folded[0]], string(folded))
		}
	}
	for _, name := range except {
		r.except[string(fold(nil, []byte(name)))] = true
	}
	return r
}

// sensitivity is what a name says of the value under it. A greater one hides more.
type sensitivity int

const (
	harmless              sensitivity = iota
	sensitiveUnlessNumber             // a count, such as input_tokens, or a set of them
	sensitive
)

// nameBytes is the longest name that can be judged without an allocation.
const nameBytes = 256

func (r *Redactor) sensitivityOf(name []byte) sensitivity {
	v, _ := r.classify(name)
	return v
}

func (r *Redactor) classify(name []byte) (sensitivity, nameKind) {
	var buffer [nameBytes]byte
	folded := fold(buffer[:0], name)
	kind := kindOfFolded(folded)
	if !r.containsPattern(folded) || r.except[string(folded)] {
		return harmless, kind
	}
	// OAuth's token_type only says "Bearer". An operator may still name it as a pattern.
	if before, ok := bytes.CutSuffix(folded, []byte("tokentype")); ok &&
		!r.containsPattern(before) && !r.containsPattern([]byte("type")) && !slices.Contains(r.patterns['t'], "tokentype") {
		return harmless, kind
	}
	if namesCounts(name, folded) {
		return sensitiveUnlessNumber, kind
	}
	return sensitive, kind
}

// tokensWord goes by a name's own spelling, since folding makes "tokens" of token_string and tokenSignature as well.
var tokensWord = regexp.MustCompile(`[Tt]okens|TOKENS`)

func namesCounts(name, folded []byte) bool {
	holds := func(text string) bool { return bytes.Contains(folded, []byte(text)) }
	return bytes.HasSuffix(folded, []byte("tokens")) || holds("tokencount") || holds("tokenusage") ||
		holds("tokens") && !holds("tokensecret") && tokensWord.MatchString(string(name))
}

func (r *Redactor) containsPattern(folded []byte) bool {
	for i, c := range folded {
		for _, pattern := range r.patterns[c] {
			if end := i + len(pattern); end <= len(folded) && folded[end-1] == pattern[len(pattern)-1] &&
				string(folded[i:end]) == pattern {
				return true
			}
		}
	}
	return false
}

// fold appends name in lower case and without separators.
func fold(dst, name []byte) []byte {
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case 'a' <= c && c <= 'z':
			dst = append(dst, c)
		case 'A' <= c && c <= 'Z':
			dst = append(dst, c+'a'-'A')
		case c == '_' || c == '-' || c == '.' || c == ' ':
		case c < utf8.RuneSelf:
			dst = append(dst, c)
		default:
			letter, size := utf8.DecodeRune(name[i:])
			// Going through upper case joins letters that have two lower cases, such as σ and ς.
			dst = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(letter)))
			i += size - 1
		}
	}
	return dst
}

// Matches reports whether name is sensitive.
func (r *Redactor) Matches(name string) bool { return r.sensitivityOf([]byte(name)) != harmless }

// hidesText judges a value that can only be text, where digits are as near to a number as one gets.
func (r *Redactor) hidesText(name, value string) bool {
	v := r.sensitivityOf([]byte(name))
	return v == sensitive || v == sensitiveUnlessNumber && strings.Trim(value, "0123456789") != ""
}

// Labels masks the labels that have a sensitive name. It returns labels itself if there is none, and never changes it.
func (r *Redactor) Labels(labels map[string]string) map[string]string {
	var masked map[string]string
	for name, value := range labels {
		if r.hidesText(name, value) {
			if masked == nil {
				masked = maps.Clone(labels)
			}
			masked[name] = Mask
		}
	}
	if masked == nil {
		return labels
	}
	return masked
}

// URL masks the userinfo, and the query and fragment values that have a sensitive name. It works on the text, because
// parsing and printing a URL would re-encode the rest.
func (r *Redactor) URL(rawURL string) (masked string, changed bool) {
	masked, fragment, hasFragment := strings.Cut(rawURL, "#")
	masked, query, hasQuery := strings.Cut(masked, "?")
	if scheme, rest, ok := strings.Cut(masked, "//"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		if at := strings.LastIndexByte(authority, '@'); at > 0 {
			masked = scheme + "//" + Mask + rest[at:]
		}
	}
	if hasQuery {
		masked += "?" + r.query(query)
	}
	if hasFragment {
		masked += "#" + r.query(fragment)
	}
	return masked, masked != rawURL
}

func (r *Redactor) query(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		rawName, value, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(rawName)
		if err != nil {
			name = rawName
		}
		if value != "" && r.hidesText(name, value) {
			pairs[i] = rawName + "=" + Mask
		}
	}
	return strings.Join(pairs, "&")
}
