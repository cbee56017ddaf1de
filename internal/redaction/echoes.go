package redaction

import (
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// An echo is a sensitive value that a failure's body has repeated under a harmless name. The workflow gets it and may
// pass it on, so it is known by its text. Unlike a task's secret it is known only to the runs that hold it: it may be
// one user's password, or a word such as "pending".

// Short texts occur by chance, so less is done with them.
const (
	// MinEchoBytes is the length of the shortest echo.
	MinEchoBytes = 4
	// MinInsideEchoBytes is the length from which an echo counts inside a word or number too.
	MinInsideEchoBytes = 6
	// minNameEchoBytes is the length from which an echo counts in a member's name.
	minNameEchoBytes = 8
)

// Echoes is a set of echoes. The zero value is empty.
type Echoes struct {
	// byPrefix has the spellings by their first MinEchoBytes.
	byPrefix map[string][]spelling
	all      map[string]bool
	bytes    int
}

type spelling struct{ text, echo string }

// NewEchoes makes a set of texts.
func NewEchoes(texts []string) *Echoes {
	s := &Echoes{}
	s.Add(texts)
	return s
}

// asURIComponent turns what url.QueryEscape gives into what JavaScript's encodeURIComponent does.
var asURIComponent = strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")

// Add adds texts, each also as JSON or a URL would escape it.
func (s *Echoes) Add(texts []string) {
	for _, echo := range texts {
		if len(echo) < MinEchoBytes || s.all[echo] {
			continue
		}
		if s.all == nil {
			s.all, s.byPrefix = map[string]bool{}, map[string][]spelling{}
		}
		s.all[echo] = true
		quoted, _ := jsontext.AppendQuote(nil, echo) // invalid UTF-8 is mended as well as reported
		inQuery := url.QueryEscape(echo)
		forms := []string{echo, string(quoted[1 : len(quoted)-1]), inQuery, asURIComponent.Replace(inQuery)}
		for _, text := range slices.Compact(forms) {
			s.byPrefix[text[:MinEchoBytes]] = append(s.byPrefix[text[:MinEchoBytes]], spelling{text, echo})
			s.bytes += len(text)
		}
	}
}

// Empty reports whether the set has no echo.
func (s *Echoes) Empty() bool { return len(s.all) == 0 }

// List gives the echoes in order.
func (s *Echoes) List() []string { return slices.Sorted(maps.Keys(s.all)) }

// Size estimates the bytes that the set holds.
func (s *Echoes) Size() int {
	const entryBytes = 150
	return s.bytes + entryBytes*len(s.all)
}

// occurrences yields, from left to right, each place in text where an echo begins.
func (s *Echoes) occurrences(text string) iter.Seq2[int, spelling] {
	return func(yield func(int, spelling) bool) {
		for at := 0; at+MinEchoBytes <= len(text); at++ {
			for _, found := range s.byPrefix[text[at:at+MinEchoBytes]] {
				size := len(found.text)
				if strings.HasPrefix(text[at:], found.text) &&
					(size >= MinInsideEchoBytes || !InWord(text, at-1) && !InWord(text, at+size)) && !yield(at, found) {
					return
				}
			}
		}
	}
}

// In lists, in order, the echoes that some JSON values hold.
func (s *Echoes) In(values ...[]byte) []string {
	if s.Empty() {
		return nil
	}
	held := map[string]bool{}
	for _, raw := range values {
		for start, end := range scalars(raw) {
			for _, found := range s.occurrences(string(scalarText(raw[start:end]))) {
				held[found.echo] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(held))
}

// Hide masks the echoes in a text. Those that touch or overlap get one mask.
func (s *Echoes) Hide(text string) string { return s.hide(text, false) }

func (s *Echoes) hide(text string, isName bool) string {
	if s.Empty() {
		return text
	}
	var out []byte
	copied := 0
	for at, found := range s.occurrences(text) {
		if isName && len(found.text) < minNameEchoBytes {
			continue
		}
		if at > copied || out == nil {
			out = append(append(out, text[copied:at]...), Mask...)
		}
		copied = max(copied, at+len(found.text))
	}
	if out == nil {
		return text
	}
	return string(out) + text[copied:]
}

// WithoutEchoes masks echoes in a JSON value. It leaves alone the members that Value hides, and returns raw itself if
// it changes nothing.
func (r *Redactor) WithoutEchoes(raw []byte, echoes *Echoes) []byte {
	if echoes.Empty() {
		return raw
	}
	out := r.EditVisible(raw, echoes.hide)
	// In {"name":"DB_PASSWORD","value":"x"}, an echo may be the very text that says to hide the value.
	if len(r.Hidden(out)) < len(r.Hidden(raw)) {
		byName, _ := r.Value(raw)
		return r.EditVisible(byName, echoes.hide)
	}
	return out
}
