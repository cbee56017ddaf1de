package redaction

import (
	"bytes"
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
)

// Value masks the value of every member with a sensitive name, at any depth, in a user's JSON value. It returns raw
// itself if that changes nothing, and never writes to it. JSON that is broken or cut short is redacted as far as its
// members can be made out.
func (r *Redactor) Value(raw []byte) (out []byte, changed bool) {
	e := editor{doc: raw}
	r.mask(&e, 0, len(raw))
	return e.result()
}

// Envelope redacts the users' values inside one of the service's own JSON documents. It returns doc itself if that
// changes nothing.
func (r *Redactor) Envelope(doc []byte, role func(name string) Role) []byte {
	if _, _, ok := r.nextSensitive(doc, 0); !ok {
		return doc
	}
	e := editor{doc: doc}
	for at := 0; ; {
		name, start, ok := nextMember(doc, at)
		if !ok {
			out, _ := e.result()
			return out
		}
		whose := role(string(unquote(name)))
		if whose == Own {
			at = start
			continue
		}
		at = valueEnd(doc, start)
		if whose == Foreign && r.hides(name, doc[start:]) {
			e.replace(start, at, quotedMask)
		} else {
			r.mask(&e, start, at)
		}
	}
}

func (r *Redactor) mask(e *editor, from, to int) {
	for {
		start, end, ok := r.nextSensitive(e.doc[:to], from)
		if !ok {
			return
		}
		e.replace(start, end, quotedMask)
		from = end
	}
}

// nextSensitive finds the bounds of the first value at or after from that must be hidden.
func (r *Redactor) nextSensitive(doc []byte, from int) (start, end int, ok bool) {
	for {
		name, start, ok := nextMember(doc, from)
		if !ok {
			return 0, 0, false
		}
		if r.hides(name, doc[start:]) {
			return start, valueEnd(doc, start), true
		}
		from = start
	}
}

// hides judges a member by its name and the rest of the document from its value on.
func (r *Redactor) hides(quotedName, rest []byte) bool {
	v := r.judge(unquote(quotedName))
	return v != harmless && len(rest) > 0 && (v == sensitive || !startsNumber(rest[0]))
}

// Hidden lists the text of every string and number that Value would hide, so that a caller can look for their echoes.
func (r *Redactor) Hidden(raw []byte) []string {
	var texts []string
	for from := 0; ; {
		start, end, ok := r.nextSensitive(raw, from)
		if !ok {
			return texts
		}
		value := raw[start:end]
		for i, j := range scalars(value) {
			if _, isName := afterColon(value, j); !isName {
				texts = append(texts, string(scalarText(value[i:j])))
			}
		}
		from = end
	}
}

// Scrub masks each of secrets wherever it occurs in a string of a JSON value, however that string is escaped, and
// wherever it is a whole number. It returns raw itself if there is none. No secret may be empty.
func Scrub(raw []byte, secrets []string) []byte {
	if len(secrets) == 0 {
		return raw
	}
	e := editor{doc: raw}
	for start, end := range scalars(raw) {
		text, found := scalarText(raw[start:end]), false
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
	e, hiddenTo := editor{doc: raw}, 0
	for start, end := range scalars(raw) {
		if start < hiddenTo {
			continue
		}
		value, isName := afterColon(raw, end)
		if isName && raw[start] == '"' && r.hides(raw[start:end], raw[value:]) {
			hiddenTo = valueEnd(raw, value)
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
