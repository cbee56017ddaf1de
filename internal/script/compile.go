package script

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/satay-go/satay/internal/script/quickjs"
)

const (
	sourceFile  = "workflow.js"
	noImports   = "a workflow cannot import modules; bundle the code into its source, or move it into a task"
	exportShape = "export default async function (input, ctx) { ... }"
)

// Program is a compiled workflow. It never changes, and any number of scripts may be started from it at once.
type Program struct {
	// original is what engine version 1 runs, and lowered what later ones do. Most sources need only one.
	original, lowered *module
}

// module is a compiled source, and the way back from its lines to the author's.
type module struct {
	bytecode  []byte
	positions *sourceMap
	images    [EngineVersion + 1]imageSlot
	longTurns atomic.Int32 // how many of its turns that are under way have outlasted a time slice
}

func (p *Program) module(engineVersion int) *module {
	if engineVersion == 1 {
		return p.original
	}
	return p.lowered
}

// Size is how many bytes of memory the program holds.
func (p *Program) Size() int {
	size := len(p.original.bytecode) + p.original.positions.size()
	if p.lowered != p.original {
		size += len(p.lowered.bytecode) + p.lowered.positions.size()
	}
	return size
}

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

// Compile parses a workflow and tries its top-level code. Every error is a *SourceError or a *Fault.
func (s *Sandbox) Compile(source string) (_ *Program, err error) {
	defer catchFault(&err)
	p, err := s.Parse(source)
	if err != nil {
		return nil, err
	}
	if mistake := s.try(p, strings.TrimPrefix(source, "\uFEFF")); mistake != nil {
		return nil, mistake.at(p.original.positions)
	}
	return p, nil
}

// Parse is Compile for a source that was accepted before, perhaps for another engine version. It runs no code.
func (s *Sandbox) Parse(source string) (_ *Program, err error) {
	defer catchFault(&err)
	source = strings.TrimPrefix(source, "\uFEFF")
	original, err := s.parse(source)
	if err != nil {
		return nil, err
	}
	p := &Program{original, original}
	lowered, err := lower(source)
	if err == nil && lowered != source {
		p.lowered, err = s.parse(lowered)
	}
	return p, err
}

// at moves a mistake to where the source's map says that it came from.
func (e *SourceError) at(positions *sourceMap) *SourceError {
	if file, line, column := positions.find(e.Line, e.Column); file != "" && e.File == "" {
		e.File, e.Line, e.Column = file, line, column
	}
	return e
}

// compileEnv is what top-level code sees when it is tried.
var compileEnv = Env{EngineVersion: EngineVersion, Now: time.Unix(0, 0)}

func (s *Sandbox) parse(source string) (*module, error) {
	m, parser := &module{positions: readSourceMap(source)}, &Script{sandbox: s, code: &s.compiling}
	defer parser.Close()
	end := parser.begin(compileEnv, func() {
		var ok bool
		parser.vm.EnableCompiler()
		if m.bytecode, ok = parser.vm.Compile(sourceFile, source, quickjs.Module); !ok {
			parser.failWithException()
		}
	}).End
	if end != nil && end.Error.Message == noImports {
		statement := regexp.MustCompile(`\b(?:import|export)\b(?:[^;"'` + "`" + `]*?\bfrom)?\s*["']` +
			regexp.QuoteMeta(parser.imported) + `["']`)
		return nil, errorAtMatch(source, statement, noImports).at(m.positions)
	}
	if end != nil {
		return nil, errorAtFrame(end.Error, "").at(m.positions)
	}
	return m, nil
}

// try runs a program's top-level code. It takes the original, so that positions are those of the source.
func (s *Sandbox) try(p *Program, source string) *SourceError {
	trial := &Script{sandbox: s, code: &s.compiling}
	defer trial.Close()
	end := trial.begin(compileEnv, func() {
		loading, exports := trial.evaluate(p.original)
		trial.enter(entryInspect, loading, exports)
	}).End
	if trial.Ending() { // It has set a timeout.
		end = trial.Conclude().End
	}
	switch {
	case end == nil:
		return errorAtMatch(source, topLevelAwait,
			"top-level code awaits something that never settles; move it into the workflow's function")
	case end.Error != nil:
		return errorAtFrame(end.Error, "top-level code failed: ")
	case string(end.Value) == `"undefined"`:
		return errorAtMatch(source, defaultExport, "the source has no default export; write "+exportShape)
	case string(end.Value) != `"function"`:
		return errorAtMatch(source, defaultExport, "the default export is not a function; write "+exportShape)
	}
	return nil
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

// RefuseImport is a part of quickjs.Host.
func (v *vm) RefuseImport(module string) string {
	v.script.imported = cleanText(module, maxErrorBytes)
	return noImports
}
