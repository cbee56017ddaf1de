package redaction

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const quotedMask = `"` + Mask + `"`

// Role says whose a member of one of the service's own documents is.
type Role int

// The roles of a member.
const (
	Foreign    Role = iota // a user's: its name is judged, and so is every name inside it
	Own                    // the service's: it stays, and the members inside it have roles of their own
	HoldsValue             // the service's: it stays, and what is inside it is a user's value
	HoldsText              // the service's: it holds texts that a user wrote, such as a message or a key
)

// Value masks the value of every member with a sensitive name, at any depth, in a user's JSON value. It returns raw
// itself if that changes nothing, and never writes to it. JSON that is broken or cut short is redacted as far as its
// members can be made out.
func (r *Redactor) Value(raw []byte) (out []byte, changed bool) {
	e := editor{doc: raw}
	e.mask(r.find(raw, 0, len(raw)))
	return e.result()
}

// Usage is Value for a list of usage entries, in which every number stays.
func (r *Redactor) Usage(raw []byte) []byte {
	e, f := editor{doc: raw}, r.find(raw, 0, len(raw))
	f.usageTo = len(raw)
	e.mask(f)
	out, _ := e.result()
	return out
}

// Envelope redacts the users' values inside one of the service's own JSON documents. It returns doc itself if that
// changes nothing.
func (r *Redactor) Envelope(doc []byte, role func(name string) Role) []byte {
	whole := r.find(doc, 0, len(doc))
	if _, _, ok := whole.next(); !ok {
		return doc
	}
	e := editor{doc: doc}
	for at := 0; ; {
		nameAt, start, ok := nextMember(doc, at)
		if !ok {
			out, _ := e.result()
			return out
		}
		name := unquote(doc[nameAt:StringEnd(doc, nameAt)])
		switch role(string(name)) {
		case Own, HoldsText:
			at = start
		case Foreign:
			at = valueEnd(doc, start)
			e.mask(r.find(doc, nameAt, at))
		case HoldsValue:
			at = valueEnd(doc, start)
			f := r.find(doc, start, at)
			if kindOf(name) == usageName {
				f.usageTo = at
			}
			e.mask(f)
		}
	}
}

func (e *editor) mask(f finder) {
	for start, end, ok := f.next(); ok; start, end, ok = f.next() {
		e.replace(start, end, quotedMask)
	}
}

// Hidden lists the text of every string and number that Value would hide, so that a caller can look for their echoes.
func (r *Redactor) Hidden(raw []byte) []string {
	var texts []string
	f := r.find(raw, 0, len(raw))
	for start, end, ok := f.next(); ok; start, end, ok = f.next() {
		value := raw[start:end]
		for i, j := range scalars(value) {
			if _, isName := afterColon(value, j); !isName {
				texts = append(texts, string(scalarText(value[i:j])))
			}
		}
	}
	return texts
}

// Scrub masks each of secrets wherever it occurs in a string of a JSON value, however that string is escaped, and
// wherever it is a whole number. It returns raw itself if there is none. No secret may be empty.
func Scrub(raw []byte, secrets []string) []byte {
	return scrub(raw, secrets, func([]byte) bool { return true })
}

// ScrubSentences is Scrub for only those strings that hold a space and are not themselves one of secrets.
func ScrubSentences(raw []byte, secrets []string) []byte {
	return scrub(raw, secrets, func(text []byte) bool {
		return bytes.IndexByte(text, ' ') >= 0 && !slices.Contains(secrets, string(text))
	})
}

func scrub(raw []byte, secrets []string, applies func(text []byte) bool) []byte {
	if len(secrets) == 0 {
		return raw
	}
	e := editor{doc: raw}
	for start, end := range scalars(raw) {
		text, found := scalarText(raw[start:end]), false
		if !applies(text) {
			continue
		}
		for _, secret := range secrets {
			if string(text) == secret || raw[start] == '"' && bytes.Contains(text, []byte(secret)) {
				text, found = []byte(strings.ReplaceAll(string(text), secret, Mask)), true
			}
		}
		if found {
			quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is mended as well as reported
			e.replace(start, end, string(quoted))
		}
	}
	out, _ := e.result()
	return out
}

// EditVisible gives edit, in order, the text of each string and number that Value would show, but for sensitive names,
// and puts what it returns in its place as a string. It returns raw itself if edit changes nothing.
func (r *Redactor) EditVisible(raw []byte, edit func(text string, isName bool) string) []byte {
	e, f := editor{doc: raw}, r.find(raw, 0, len(raw))
	hiddenFrom, hiddenTo, more := f.next()
	for start, end := range scalars(raw) {
		for more && start >= hiddenTo {
			hiddenFrom, hiddenTo, more = f.next()
		}
		value, isName := afterColon(raw, end)
		if more && (start >= hiddenFrom || isName && value == hiddenFrom) {
			continue
		}
		text := string(scalarText(raw[start:end]))
		if edited := edit(text, isName); edited != text {
			quoted, _ := jsontext.AppendQuote(nil, edited) // invalid UTF-8 is mended as well as reported
			e.replace(start, end, string(quoted))
		}
	}
	out, _ := e.result()
	return out
}

func scalarText(scalar []byte) []byte {
	if scalar[0] == '"' {
		return unquote(scalar)
	}
	return scalar
}
