package project

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Anchors and variables let a short file stand for a huge or endless one, so reading is bounded.
const (
	maxExpandedBytes = 32 << 20
	nodeBytes        = 64 // what a node counts as, besides its text
	maxDepth         = 200
	maxMistakes      = 100
)

// reader walks the YAML tree of one file. It goes on after a mistake, so that one reading finds them all.
type reader struct {
	file      string
	lines     []string
	options   Options
	variables map[string]*yaml.Node
	// noVariables makes "${" text like any other.
	noVariables bool
	mistakes    []Mistake
	// spent is how many bytes the file has stood for so far, and depth how deep the walk is.
	spent, depth int
	stopped      bool
}

var lineBreak = regexp.MustCompile(`\r\n?|\n`)

func newReader(file string, text []byte, options Options) *reader {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text) // The parser reports bad bytes.
	return &reader{file: file, lines: lineBreak.Split(string(decoded), -1), options: options}
}

// member is a name and a value in a mapping.
type member struct{ key, value *yaml.Node }

const hardSpaceHint = "this line has a non-breaking space, as text pasted from a page may; type a plain one"

// syntaxHints explain lines that look right and are not YAML, for which the parser's own words are of little help.
var syntaxHints = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`\x{A0}`), hardSpaceHint},
	{regexp.MustCompile(`^ *[\w.-]+:\S`), "put a space after the colon"},
	{regexp.MustCompile(`\bcron: +[*@]`), "put the cron line in quotes"},
	{regexp.MustCompile(`\blane: +[^"'\s,]*\{`), `put the lane in quotes, as in lane: "{tenant}/{user.id}"`},
	{regexp.MustCompile(`[:-] +[{\[].*\$\{`), "within { } or [ ], put text that holds ${NAME} in quotes"},
}

// document returns the top of the file's tree, which is null if the file is empty or is not YAML.
func (r *reader) document(text []byte) *yaml.Node {
	top := &yaml.Node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return top
		case err != nil:
			r.mistakes = append(r.mistakes, r.syntaxMistake(err))
			return &yaml.Node{}
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case isNull(top):
			top = document.Content[0]
		default:
			r.failf(&document, `a second document starts here; remove the "---" and join the two`)
		}
	}
}

func (r *reader) syntaxMistake(err error) Mistake {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Mistake{File: r.file, Message: err.Error()}
	}
	message := "not valid YAML: " + failure.Message
	if failure.Stage == yaml.ReaderStage {
		return Mistake{File: r.file, Message: message + "; save it as plain UTF-8 text"}
	}
	// The parser may notice only on a later line, and then says where the thing that it was reading began.
	for _, at := range []yaml.Mark{failure.Mark, failure.ContextMark} {
		for _, known := range syntaxHints {
			if known.line.MatchString(r.line(at.Line)) {
				return Mistake{r.file, at.Line, at.Column, message + "; " + known.hint}
			}
		}
	}
	// A name whose colon has no plain space after it starts a text, which goes on until the next line's colon.
	if above := failure.Mark.Line - 1; strings.Contains(r.line(above), ":\u00A0") {
		return Mistake{r.file, above, 1, message + "; " + hardSpaceHint}
	}
	if began := failure.ContextMark.Line; began > 0 && began != failure.Mark.Line {
		message += fmt.Sprintf(", %s that begins on line %d", failure.ContextMsg, began)
	}
	return Mistake{r.file, failure.Mark.Line, failure.Mark.Column, message}
}

// line gives the text of a line, counted from 1, or "" if there is no such line.
func (r *reader) line(number int) string {
	if number < 1 || number > len(r.lines) {
		return ""
	}
	return r.lines[number-1]
}

func (r *reader) failf(node *yaml.Node, format string, args ...any) {
	if !r.stopped {
		if strings.ContainsRune(r.line(node.Line), '\u00A0') {
			format += "; " + hardSpaceHint
		}
		r.mistakes = append(r.mistakes, mistakeAt(r.file, node, format, args...))
		r.stopped = len(r.mistakes) == maxMistakes
	}
}

// spend counts bytes against the file's bounds, and reports whether the walk may go on.
func (r *reader) spend(node *yaml.Node, bytes int) bool {
	if r.spent += bytes; r.spent > maxExpandedBytes || r.depth > maxDepth {
		r.failf(node, "with its anchors and variables filled in, the file is over %d MiB or %d levels deep",
			maxExpandedBytes>>20, maxDepth)
		r.stopped = true
	}
	return !r.stopped
}

// follow gives the node that an alias stands for. Once the walk has stopped, every node is null.
func (r *reader) follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if !r.spend(node, nodeBytes+len(node.Value)) {
		return &yaml.Node{}
	}
	return node
}

// descend counts a level of the walk until the function that it returns is called.
func (r *reader) descend() func() {
	r.depth++
	return func() { r.depth-- }
}

// members lists a mapping, which may be left empty: its own members, and then those that "<<" adds to them.
func (r *reader) members(node *yaml.Node, what string) []member {
	defer r.descend()()
	if node = r.follow(node); isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.failf(node, `%s must be a mapping: indented lines of "name: value", with no dash before them`, what)
		return nil
	}
	var all, merged []member
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := r.follow(pair[0]), r.follow(pair[1])
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.failf(key, "a name must be text; put it in quotes")
		case r.isMisread(node, pair[0], pair[1]):
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, source := range value.Content {
				merged = append(merged, r.members(source, `what "<<" merges`)...)
			}
		case key.ShortTag() == "!!merge":
			merged = append(merged, r.members(value, `what "<<" merges`)...)
		case repeated:
			r.failf(key, "%.64q is also on line %d; keep one", key.Value, first)
		default:
			lines[key.Value], all = key.Line, append(all, member{key, value})
		}
	}
	for _, m := range merged {
		if _, replaced := lines[m.key.Value]; !replaced {
			lines[m.key.Value], all = m.key.Line, append(all, m)
		}
	}
	return all
}

// gluedMember matches "name:value", which YAML takes for one text. A URL is not meant.
var gluedMember = regexp.MustCompile(`^[\pL_][\pL\d_.-]*:[^\s/]`)

// isMisread reports the slips that are valid YAML, and give a mapping other members than its writer meant.
func (r *reader) isMisread(mapping, key, value *yaml.Node) bool {
	const glued = "put a space after the colon, or if this is one text, put it in quotes"
	inBraces := mapping.Style&yaml.FlowStyle != 0
	switch {
	case value.Kind != yaml.ScalarNode || value.Style != 0:
		return false
	case inBraces && value.Value == "" && key.Kind == yaml.ScalarNode && !r.hasColonBefore(value):
		if strings.Contains(key.Value, ":") {
			r.failf(key, glued)
		} else {
			r.failf(key, "this is read as a name with no value, since within { } a comma ends a value; "+
				"write a number without commas, and put text that holds one in quotes")
		}
		return true
	case !inBraces && value.Line > key.Line && gluedMember.MatchString(value.Value):
		r.failf(value, glued)
		return true
	}
	return false
}

// hasColonBefore tells the empty value of {a: } from that of {a}, which the tree does not.
func (r *reader) hasColonBefore(value *yaml.Node) bool {
	line := []rune(r.line(value.Line))
	return strings.HasSuffix(strings.TrimSpace(string(line[:min(max(value.Column-1, 0), len(line))])), ":")
}

func isNull(node *yaml.Node) bool {
	return node.IsZero() || node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
