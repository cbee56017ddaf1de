package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/mattn/go-isatty"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

// format is the flag that chooses between output for people and for programs.
type format struct {
	JSON bool `help:"Print JSON, one document a line."`
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb"
}

// The colours' codes all have two digits, so that painted cells of one column stay aligned.
const (
	plain  = "39"
	red    = "31"
	green  = "32"
	yellow = "33"
)

// colours has the colour of each word that says how something went.
var colours = map[string]string{
	"completed": green, "retried": green, "WorkflowCompleted": green,
	"failed": red, "refused": red, "WorkflowFailed": red, "TaskFailed": red, "ChildWorkflowFailed": red,
	"cancelled": yellow, "changed": yellow, "only_a": yellow, "only_b": yellow,
	"WorkflowCancelled": yellow, "WorkflowResumed": yellow, "TaskAttemptFailed": yellow,
}

// palette is whether output is coloured.
type palette bool

func paletteOf(w io.Writer) palette { return palette(isTerminal(w) && os.Getenv("NO_COLOR") == "") }

// paint gives text the colour of a word.
func (p palette) paint(word, text string) string {
	if !p {
		return text
	}
	colour, known := colours[word]
	if !known {
		colour = plain
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// table aligns rows, and escapes every cell. One column is painted.
type table struct {
	*tabwriter.Writer
	palette palette
	painted int
}

func newTable(w io.Writer, painted int, titles ...string) *table {
	t := &table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), paletteOf(w), painted}
	t.row(titles...)
	return t
}

func (t *table) row(cells ...string) {
	for i, cell := range cells {
		if cells[i] = views.Escape(cell); cell == "" {
			cells[i] = "-"
		}
	}
	cells[t.painted] = t.palette.paint(cells[t.painted], cells[t.painted])
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// printJSON prints a value on one line.
func printJSON(w io.Writer, value any) error {
	text, err := safeJSON(value)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n", text)
	}
	return err
}

// printValue prints a user's value, indented if a person is reading.
func printValue(w io.Writer, value json.RawMessage) error {
	if !isTerminal(w) {
		return printJSON(w, value)
	}
	text, err := safeJSON(value)
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, text, "", "  "); err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, &indented)
	return err
}

// safeJSON also escapes the unsafe characters that JSON allows in a string, which leaves the value as it is.
func safeJSON(value any) ([]byte, error) {
	text, err := journal.Marshal(value)
	safe := bytes.NewBuffer(make([]byte, 0, len(text)))
	for _, r := range string(text) {
		if views.Unsafe(r) {
			fmt.Fprintf(safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.Bytes(), err
}

// escapeLines makes a message of several lines safe for a terminal.
func escapeLines(message string) string {
	lines := strings.Split(strings.ReplaceAll(message, "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = views.Escape(line)
	}
	return strings.Join(lines, "\n")
}

// shortened cuts a text that would crowd a table.
func shortened(text string, most int) string {
	if cut := fmt.Sprintf("%.*s", most, text); len(cut) < len(text) {
		return cut + "…"
	}
	return text
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
