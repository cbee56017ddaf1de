package redaction

import (
	"regexp"
	"strings"
)

// quotedName matches a member's name and colon, in the quotes of JSON, of JSON within a JSON string, or of Python.
var quotedName = regexp.MustCompile(`["']([^"'\\]+)(\\*["'])\s*:\s*`)

// Text masks the values of members with a sensitive name in a message that quotes JSON, also where that is escaped as
// a string or written as a Python dict. Unlike Value it looks inside strings, so the result is only for reading.
func (r *Redactor) Text(text string) string {
	doc, _ := r.Value([]byte(text))
	e := editor{doc: doc}
	for at := 0; ; {
		match := quotedName.FindSubmatchIndex(doc[at:])
		if match == nil {
			out, _ := e.result()
			return string(out)
		}
		name, quote := doc[at+match[2]:at+match[3]], string(doc[at+match[4]:at+match[5]])
		at += match[1]
		if v := r.judge(name); v == harmless || at == len(doc) || v == sensitiveUnlessNumber && startsNumber(doc[at]) {
			continue
		}
		end := quotedValueEnd(doc, at)
		e.replace(at, end, quote+Mask+quote)
		at = end
	}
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
