package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/views"
)

// localPatience is how long a local service may take over a timeline before its files are read in its place.
const localPatience = 10 * time.Second

type runsShow struct {
	RunID string `arg:"" name:"run" help:"The run's id."`
	remote
	keyFlag `group:"Connection"` // Only that group's flags take their variables.
}

func (c *runsShow) Help() string {
	return "The timeline holds no inputs or results. If no service answers on the data directory, it is read from " +
		"the SQLite store there. With --json the run itself is printed, which needs the service."
}

func (c *runsShow) Run(ctx context.Context, out console) error {
	if c.JSON {
		return c.printRun(ctx, out)
	}
	timeline, err := c.ask(ctx, out)
	if err != nil && ctx.Err() == nil && c.URL == "" && checkPath("--data-dir", c.DataDir) == nil {
		timeline, err = c.peek(ctx, out, err)
	}
	if err != nil {
		return err
	}
	return printTimeline(out.stdout, timeline)
}

func (c *runsShow) printRun(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return fmt.Errorf("--json needs the service, which alone knows what to redact: %w", err)
	}
	run, err := client.Get(ctx, c.RunID)
	if err != nil {
		return err
	}
	return printJSON(out.stdout, run)
}

// ask comes before the files, which are out of date if the store has since been copied to PostgreSQL.
func (c *runsShow) ask(ctx context.Context, out console) (string, error) {
	client, err := c.connect(out)
	if err != nil {
		return "", err
	}
	if c.URL == "" {
		client.ResendFor, client.Timeout = 0, localPatience
	}
	timeline, err := satay.Resend(ctx, client, func(ctx context.Context) ([]byte, error) {
		return satay.Read(client.API.GetRunTimeline(ctx, c.RunID, nil))
	})
	if err != nil {
		return "", err
	}
	return string(timeline) + c.queuedFor(ctx, client), nil
}

// queuedFor gives a line for what holds back the run, or each of its first calls that have not been sent. No journal
// has that. A question that fails only leaves its line out.
func (c *runsShow) queuedFor(ctx context.Context, client *satay.Client) (lines string) {
	ctx, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	run, err := satay.Decode[satay.Run](client.API.GetRun(ctx, c.RunID, nil))
	switch {
	case err == nil && run.QueuedFor != nil:
		return "The run is queued for " + awaited(run.QueuedFor) + ".\n"
	case err != nil || run.Status != satay.RunStatusRunning:
		return ""
	}
	tree, err := satay.Decode[satay.Tree](client.API.GetRunTree(ctx, c.RunID, nil))
	if err != nil {
		return ""
	}
	pending := slices.DeleteFunc(tree.Nodes, func(n satay.Node) bool { return n.Status != satay.NodeStatusPending })
	for _, node := range pending[:min(len(pending), mostNamed)] {
		call, err := satay.Decode[satay.Call](client.API.GetRunCall(ctx, c.RunID, node.Identity, nil))
		if err == nil && call.QueuedFor != nil {
			lines += fmt.Sprintf("The call %s is queued for %s.\n", views.Escape(node.Identity), awaited(call.QueuedFor))
		}
	}
	if rest := len(pending) - mostNamed; rest > 0 {
		lines += fmt.Sprintf("%d more call(s) are queued.\n", rest)
	}
	return lines
}

// peek reads the timeline from the data directory, after asking the service has failed. Even "no such run" is not the
// last word, since a killed service's address may by now be another's.
func (c *runsShow) peek(ctx context.Context, out console, asked error) (string, error) {
	keys, err := c.keys()
	if err != nil {
		return "", err
	}
	outline, echoed, err := store.PeekOutline(ctx, c.DataDir, keys, c.RunID)
	problem, answered := errors.AsType[*satay.Problem](asked)
	switch {
	case errors.Is(asked, errNoService):
	case err == nil:
		fmt.Fprintln(out.stderr, views.Escape("Read from the files in "+c.DataDir+", as the service did not give it."))
	case answered && problem.Status == http.StatusNotFound:
		err = asked
	default:
		err = errors.Join(err, errors.New(explain(asked)))
	}
	if err != nil {
		return "", err
	}
	redactor := redaction.New(nil, nil)
	if err := redactor.Learn(echoed); err != nil {
		return "", err
	}
	return views.ConcealedTimeline(c.RunID, outline, redactor.Conceal), nil
}

// printTimeline escapes each line again, since whatever is at the URL may have written it.
func printTimeline(w io.Writer, timeline string) error {
	colours, buffered := paletteOf(w), bufio.NewWriter(w)
	for line := range strings.Lines(timeline) {
		fmt.Fprintln(buffered, colours.paintEvent(views.Escape(strings.TrimSuffix(line, "\n"))))
	}
	return buffered.Flush()
}

// paintEvent colours a line of a timeline by its event's type, which follows the seq and the time.
func (p palette) paintEvent(line string) string {
	if !p {
		return line
	}
	if words := strings.Fields(strings.TrimPrefix(line, "⚡")); len(words) > 2 {
		return p.paint(words[2], line)
	}
	return line
}
