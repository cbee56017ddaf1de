package journal

import "github.com/satay-go/satay/internal/redaction"

// IsCompact reports whether JSON has no white space outside its strings. It does not check that text is JSON, and is
// many times faster than compacting long strings.
func IsCompact(text []byte) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c == '"' {
			i = redaction.StringEnd(text, i) - 1
		} else if c <= ' ' {
			return false
		}
	}
	return true
}
