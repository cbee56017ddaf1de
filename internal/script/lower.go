package script

import (
	"regexp"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

var forAwait = regexp.MustCompile(`\bfor(?:\s|/\*.*?\*/)+await\b`)

// loopEnd matches the end of a loop that esbuild has written out. That keeps whether to close the iterator, and what
// was thrown, in variables of the whole function, so the next time through the same loop would throw an old error
// again.
// clearedLoopEnd clears both, and moves no line.
var loopEnd = regexp.MustCompile(`((more\d*) && \(temp\d* = iter\d*\.return\) && await .*` +
	`\s+\} finally \{\s+if \()(error\d*)(\)\s+throw )error\d*\[0\]`)

const clearedLoopEnd = `${1}${2} = false, ${3}${4}[${3}[0], ${3} = void 0][0]`

// lower writes out each "for await" loop, since the engine does not await the iterator's return() when such a loop is
// left early. Runs replay what this gives, so a test holds its form still.
func lower(source string) (string, error) {
	if !forAwait.MatchString(source) {
		return source, nil
	}
	result := esbuild.Transform(source, esbuild.TransformOptions{
		Sourcefile: sourceFile, Format: esbuild.FormatESModule, Supported: map[string]bool{"for-await": false},
		Charset: esbuild.CharsetUTF8, Sourcemap: esbuild.SourceMapInline, SourcesContent: esbuild.SourcesContentExclude,
		KeepNames: true, TreeShaking: esbuild.TreeShakingFalse,
	})
	if len(result.Errors) == 0 {
		return loopEnd.ReplaceAllString(string(result.Code), clearedLoopEnd), nil
	}
	mistake := &SourceError{Line: 1, Column: 1, Message: "SyntaxError: " + result.Errors[0].Text}
	if at := result.Errors[0].Location; at != nil {
		mistake.Line, mistake.Column = at.Line, at.Column+1
	}
	return "", mistake
}
