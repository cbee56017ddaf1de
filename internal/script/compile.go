package script

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

const (
	sourceFile  = "workflow.js"
	noImports   = "a workflow cannot import modules; bundle the code into its source, or move it into a task"
	exportShape = "export default async function (input, ctx) { ... }"
)

// Program is a compiled workflow. It never changes, and any number of scripts may be started from it at once.
type Program struct {
	bytecode []byte
	origins  *sourceMap
}

// Size is how many bytes of memory the program holds.
func (p *Program) Size() int { return len(p.bytecode) + p.origins.size() }

// SourceError is a mistake in a workflow's source. Line and Column count from 1.
type SourceError struct {
	// File is set if the source's map says where the mistake came from. Line and Column are then in that file.
	File         string
	Line, Column int
	Message      string
}

func (e *SourceError) Error() string {
	if e.File != "" {
		return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
	}
	return fmt.Sprintf("source, line %d, column %d: %s", e.Line, e.Column, e.Message)
}

var (
	framePosition = regexp.MustCompile(regexp.QuoteMeta(sourceFile) + `:(\d+):(\d+)`)
	defaultExport = regexp.MustCompile(`\bexport\s+default\b|\bas\s+default\b`)
	// An await on a line that is not indented is most likely at the top level.
	topLevelAwait = regexp.MustCompile(`(?m)^(?:[^\s/].*?)??(\bawait\b)`)
)

// Compile parses a workflow and tries its top-level code. Every error is a *SourceError.
func (s *Sandbox) Compile(source string) (*Program, error) {
	origins := readSourceMap(source)
	p, mistake := s.compile(strings.TrimPrefix(source, "\uFEFF"))
	if mistake != nil {
		if file, line, column := origins.find(mistake.Line, mistake.Column); file != "" {
			mistake.File, mistake.Line, mistake.Column = file, line, column
		}
		return nil, mistake
	}
	p.origins = origins
	return p, nil
}

func (s *Sandbox) compile(source string) (*Program, *SourceError) {
	env := Env{EngineVersion: EngineVersion, Now: time.Unix(0, 0)}

	p, parser := &Program{}, &Script{sandbox: s}
	defer parser.Close()
	end := parser.begin(env, func() {
		var ok bool
		qjs.XJS_AddIntrinsicEval(parser.vm.tls, parser.vm.ctx)
		if p.bytecode, ok = parser.vm.compile(sourceFile, source, qjs.MJS_EVAL_TYPE_MODULE); !ok {
			parser.failWithException()
		}
	}).End
	if end != nil && end.Error.Message == noImports {
		statement := regexp.MustCompile(`\b(?:import|export)\b(?:[^;"'` + "`" + `]*?\bfrom)?\s*["']` +
			regexp.QuoteMeta(parser.imported) + `["']`)
		return nil, errorAtMatch(source, statement, noImports)
	}
	if end != nil {
		return nil, errorAtFrame(end.Error, "")
	}

	trial := &Script{sandbox: s}
	defer trial.Close()
	end = trial.begin(env, func() {
		loading, exports := trial.evaluate(p)
		trial.enter(entryInspect, loading, exports)
	}).End
	switch {
	case end == nil:
		return nil, errorAtMatch(source, topLevelAwait,
			"top-level code awaits something that never settles; move it into the workflow's function")
	case end.Error != nil:
		return nil, errorAtFrame(end.Error, "top-level code failed: ")
	case string(end.Value) == `"undefined"`:
		return nil, errorAtMatch(source, defaultExport, "the source has no default export; write "+exportShape)
	case string(end.Value) != `"function"`:
		return nil, errorAtMatch(source, defaultExport, "the default export is not a function; write "+exportShape)
	}
	return p, nil
}

func errorAtFrame(e *Error, prefix string) *SourceError {
	found := &SourceError{Line: 1, Column: 1, Message: prefix + e.Type + ": " + e.Message}
	if position := framePosition.FindStringSubmatch(e.Stack); position != nil {
		found.Line, _ = strconv.Atoi(position[1])
		found.Column, _ = strconv.Atoi(position[2])
	}
	return found
}

// errorAtMatch places a mistake for which the engine has no position: at the pattern's last group if it has any, else
// at its match, else at the start.
func errorAtMatch(source string, pattern *regexp.Regexp, message string) *SourceError {
	var before string
	if match := pattern.FindStringSubmatchIndex(source); match != nil {
		before = source[:match[len(match)-2]]
	}
	return &SourceError{
		Line:    1 + strings.Count(before, "\n"),
		Column:  1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
		Message: message,
	}
}

// refuseImport is the engine's resolver of module names, which every static and dynamic import goes through first.
func refuseImport(_ *libc.TLS, ctx, _, name, _ uintptr) uintptr {
	v := vmOfContext(ctx)
	v.script.imported = cleanText(libc.GoString(name), maxErrorBytes)
	v.throwTypeError(noImports)
	return 0
}
