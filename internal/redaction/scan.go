package redaction

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// The functions here find their way through JSON without checking it. A decoder would be several times slower, and
// would give up on a document that was cut short, whose secrets must be found all the same. They keep no stack: a
// member's name is any string that a colon follows.

// nextMember finds the first member at or after from. It returns where its name and its value start.
func nextMember(doc []byte, from int) (name, value int, ok bool) {
	for i := from; i < len(doc); {
		if doc[i] != '"' {
			i++
			continue
		}
		end := StringEnd(doc, i)
		if value, ok := afterColon(doc, end); ok {
			return i, value, true
		}
		i = end
	}
	return 0, 0, false
}

// afterColon reports whether a colon comes next, and if so where what follows it starts.
func afterColon(doc []byte, i int) (int, bool) {
	if i = skipSpace(doc, i); i < len(doc) && doc[i] == ':' {
		return skipSpace(doc, i+1), true
	}
	return 0, false
}

func skipSpace(doc []byte, i int) int {
	for i < len(doc) && isSpace(doc[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func startsNumber(c byte) bool { return c == '-' || '0' <= c && c <= '9' }

// StringEnd returns the position after the string that opens at start.
func StringEnd(doc []byte, start int) int {
	for i := start + 1; ; i++ {
		n := bytes.IndexByte(doc[i:], '"')
		if n < 0 {
			return len(doc)
		}
		i += n
		if backslashesBefore(doc, i)%2 == 0 {
			return i + 1
		}
	}
}

// valueEnd returns the position after the value that starts at start.
func valueEnd(doc []byte, start int) int {
	depth := 0
	for i := start; i < len(doc); i++ {
		switch c := doc[i]; {
		case c == '"':
			if i = StringEnd(doc, i) - 1; depth == 0 {
				return i + 1
			}
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == '}' || c == ']' || c == ',' || isSpace(c)):
			return i
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(doc)
}

// unquote gives the text of a string, with U+FFFD for a lone surrogate. Of a broken string it gives what can be read.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return bytes.TrimSuffix(quoted[1:], []byte(`"`))
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}

// scalars yields the bounds of each string, names included, and of each number.
func scalars(doc []byte) func(yield func(start, end int) bool) {
	return func(yield func(start, end int) bool) {
		for i := 0; i < len(doc); i++ {
			if doc[i] == '"' || startsNumber(doc[i]) {
				end := valueEnd(doc, i)
				if !yield(i, end) {
					return
				}
				i = end - 1
			}
		}
	}
}

// editor replaces stretches of a document, from left to right, and copies nothing until the first one.
type editor struct {
	doc    []byte
	out    []byte
	copied int
}

func (e *editor) replace(start, end int, with string) {
	if string(e.doc[start:end]) == with {
		return
	}
	if e.out == nil {
		e.out = make([]byte, 0, len(e.doc)-(end-start)+4*len(with))
	}
	e.out = append(append(e.out, e.doc[e.copied:start]...), with...)
	e.copied = end
}

func (e *editor) result() (out []byte, changed bool) {
	if e.out == nil {
		return e.doc, false
	}
	return append(e.out, e.doc[e.copied:]...), true
}
