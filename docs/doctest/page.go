// Package doctest runs the shell blocks of a Markdown page against the real programs, as a reader would.
//
// The `sh` blocks of a page run in order, in one empty folder, and share their variables.
//   - A block with `go run ./PACKAGE` starts that program on a free port and leaves it running. From then on the port
//     that the page shows stands for that one. A block may name no other address.
//   - `satay` is cmd/satay, as if installed. A block with `satay serve` starts it in the same way, and a block whose
//     first line is "# With the service stopped:" stops the page's programs first.
//   - `satay dev` and `node handler.mjs` are started too, and satay.yaml is pointed at the handler. With `--app .`,
//     each block waits until what the one before it saved is deployed.
//   - A block that is `npm install PACKAGES` links them from the checkout, which has the versions of its lockfile.
//   - $DATABASE_URL names an empty PostgreSQL database of the page's own.
//   - A block of `go test` or `make` would run these tests again. It must be a command that .ci/run runs.
//   - A `json` or `text` block straight after a shell block is its output: see [Match]. A block that shows no
//     output must get no HTTP error.
package doctest

import (
	"fmt"
	"regexp"
	"strings"
)

// step is a shell block, with the output that the page shows for it.
type step struct {
	line           int
	script         string
	format, output string // Both are empty if the page shows no output.
}

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\\n(.*?)^ *```$")

func parse(page string) ([]step, error) {
	page = strings.ReplaceAll(page, "\r\n", "\n")
	var steps []step
	shellEnd := -1
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		line := 1 + strings.Count(page[:at[0]], "\n")
		language, body := page[at[2]:at[3]], page[at[4]:at[5]]
		switch language {
		case "sh":
			steps = append(steps, step{line: line, script: body})
			shellEnd = at[1]
		case "bash", "shell", "console":
			return nil, fmt.Errorf("line %d: mark the block as sh, so that it is run", line)
		case "json", "text":
			if shellEnd >= 0 && strings.TrimSpace(page[shellEnd:at[0]]) == "" {
				last := &steps[len(steps)-1]
				last.format, last.output = language, body
			}
		}
	}
	return steps, nil
}
