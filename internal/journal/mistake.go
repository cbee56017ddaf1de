package journal

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	// Parsers stop either at a trailing comma or at the bracket after it.
	commaThenBracket = regexp.MustCompile(`^,\s*[}\]]`)
	notFinite        = regexp.MustCompile(`^-?(NaN|Infinity)`)
	bareName         = regexp.MustCompile(`^[\pL_]\w*\s*:`)
)

// JSONMistake names what is commonly wrong where a text stops being JSON. It quotes none of it, as it may be secret.
func JSONMistake(before, rest []byte) string {
	switch next, _ := utf8.DecodeRune(rest); {
	case next == '/' || next == '#':
		return "a comment"
	case commaThenBracket.Match(rest),
		(next == '}' || next == ']') && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		return "a comma before the closing bracket"
	case strings.ContainsRune("'‘’“”", next):
		return `a quote other than "`
	case next == '\u00a0':
		return "a no-break space"
	case next == '`':
		return "a backtick, as of a Markdown fence,"
	case notFinite.Match(rest):
		return "a number that is not finite"
	case len(before) > 0 && bareName.Match(rest):
		return "a name without quotes"
	case json.Valid(before):
		return "more text after the value"
	default:
		return "an unexpected character"
	}
}
