package redaction

import (
	"bytes"
	"regexp"
	"strings"
)

// quotedName matches a member's name and colon, in the quotes of JSON, of JSON within a JSON string, or of Python.
var quotedName = regexp.MustCompile(`["']([^"'\\]+)(\\*["'])\s*:\s*`)

var (
	quotedText   = regexp.MustCompile(`^\\*["']([^"'\\]+)`)
	maskInQuotes = regexp.MustCompile(`\\*["']` + regexp.QuoteMeta(Mask) + `\\*["']`)
)

// Text masks the values of members with a sensitive name in a message that quotes JSON, also where that is escaped as
// a string or written as a Python dict. Unlike Value it looks inside strings, so the result is only for reading.
func (r *Redactor) Text(text string) string {
	doc, _ := r.Value([]byte(text))
	e := editor{doc: doc}
	var (
		keptTo, usageTo int         // the ends of the counts, and of the usage, that the search is in
		named           sensitivity // what the member before says, if it is the name of a pair
	)
	for at := 0; ; {
		match := quotedName.FindSubmatchIndex(doc[at:])
		if match == nil || at+match[1] == len(doc) {
			out, _ := e.result()
			return string(out)
		}
		name, quote := doc[at+match[2]:at+match[3]], string(doc[at+match[4]:at+match[5]])
		at += match[1]
		v, kind := r.classify(name)
		switch {
		case kind == pairValue:
			v = max(v, named)
		case kind == usageName && at >= usageTo:
			usageTo = quotedValueEnd(doc, at)
		}
		if named = harmless; kind == pairName {
			if text := quotedText.FindSubmatch(doc[at:]); text != nil {
				named = r.sensitivityOf(text[1])
			}
		}
		if v == sensitive && at < usageTo {
			v = sensitiveUnlessNumber
		}
		if v == harmless || v == sensitiveUnlessNumber && at < keptTo {
			continue
		}
		end := quotedValueEnd(doc, at)
		if v == sensitiveUnlessNumber && onlyCounts(doc[at:end]) {
			keptTo = end
			continue
		}
		e.replace(at, end, quote+Mask+quote)
		at = end
	}
}

// onlyCounts reports whether a value in a text has a count, and no string but names and masks.
func onlyCounts(value []byte) bool {
	if len(value) == 0 || value[0] != '{' && value[0] != '[' {
		return holdsCount(value)
	}
	rest := quotedName.ReplaceAll(maskInQuotes.ReplaceAll(value, nil), nil)
	return bytes.ContainsAny(rest, "0123456789") && !bytes.ContainsAny(rest, `"'`)
}

// quotedValueEnd is valueEnd for any of the quotes that Text knows.
func quotedValueEnd(doc []byte, start int) int {
	depth := 0
	for i := start; i < len(doc); i++ {
		switch c := doc[i]; {
		case c == '"' || c == '\'':
			if i = quotedStringEnd(doc, i) - 1; depth == 0 {
				return i + 1
			}
		case strings.IndexByte("{[(", c) >= 0:
			depth++
		case depth == 0 && (strings.IndexByte("}]),", c) >= 0 || isSpace(c)):
			return i
		case strings.IndexByte("}])", c) >= 0:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(doc)
}

// quotedStringEnd returns the position after the string whose opening quote is at start. Where in doubt, it reads on.
func quotedStringEnd(doc []byte, start int) int {
	opening := backslashesBefore(doc, start)
	for i := start + 1; i < len(doc); i++ {
		if doc[i] != doc[start] {
			continue
		}
		// Each level of escaping doubles the backslashes, and adds one to a double quote.
		if n := backslashesBefore(doc, i); n == opening || doc[i] == '"' && n%(2*opening+2) == opening {
			return i + 1
		}
	}
	return len(doc)
}

func backslashesBefore(doc []byte, i int) (n int) {
	for n < i && doc[i-1-n] == '\\' {
		n++
	}
	return n
}
