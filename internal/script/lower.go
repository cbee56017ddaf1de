package script

import (
	"regexp"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

var forAwait = regexp.MustCompile(`\bfor(?:\s|/\*.*?\*/)+await\b`)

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
		return string(result.Code), nil
	}
	mistake := &SourceError{Line: 1, Column: 1, Message: "SyntaxError: " + result.Errors[0].Text}
	if at := result.Errors[0].Location; at != nil {
		mistake.Line, mistake.Column = at.Line, at.Column+1
	}
	return "", mistake
}
