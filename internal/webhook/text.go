package webhook

import (
	"strings"
	"unicode"
)

// oneLine makes a handler's text one line of valid UTF-8 without control characters, of at most limit bytes.
func oneLine(text string, limit int) string {
	const ellipsis = "…"
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
	}
	return strings.TrimSpace(text)
}
