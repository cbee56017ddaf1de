package catalog

import (
	"regexp"
	"strings"

	"github.com/satay-go/satay/internal/script"
)

// TypeScriptAdvice is what to tell whoever puts TypeScript.
const TypeScriptAdvice = `the service takes JavaScript; deploy TypeScript with "satay deploy", or compile it first`

var (
	// typeDeclaration matches a line that only TypeScript has.
	typeDeclaration = regexp.MustCompile(
		`^\s*(import\s+(\{\s*)?type\s+[\w{]|(export\s+)?(interface|enum|type|declare|abstract)\s+[\w{])`)
	// typeSyntax matches TypeScript's additions from where a JavaScript parser stops at them.
	typeSyntax = regexp.MustCompile(`^(\??:\s*[\w{\[("']|(as|satisfies|implements)\s|<\w|![.;,)])`)
)

// likelyCause adds to a syntax error what the parser cannot know: how the source came to be no JavaScript.
func likelyCause(source string, mistake *script.SourceError) string {
	lines := strings.Split(source, "\n")
	if !strings.HasPrefix(mistake.Message, "SyntaxError") || mistake.File != "" || mistake.Line > len(lines) {
		return ""
	}
	line := []rune(lines[max(mistake.Line-1, 0)])
	rest := line[min(max(mistake.Column-1, 0), len(line)):]
	switch {
	case typeDeclaration.MatchString(string(line)), typeSyntax.MatchString(string(rest)):
		return ". This looks like TypeScript, and " + TypeScriptAdvice
	case len(lines) == 1:
		return ". If the source had line breaks, they were lost; with curl, send it by --data-binary @FILE, and not by -d"
	}
	return ""
}
