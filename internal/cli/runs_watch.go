package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

type runsWatch struct {
	RunID string `arg:"" name:"run" help:"The run's id."`
	After uint32 `placeholder:"SEQ" help:"Leave out the events up to this one."`
	chain
	remote
}

func (c *runsWatch) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	for runID, after := c.RunID, int64(c.After); ; after = 0 {
		run, err := c.follow(ctx, out.stdout, client, runID, after)
		if err != nil {
			return leftAlone(ctx, runID, err)
		}
		printWarnings(out, run)
		if run.ContinuedAs == nil || c.NoFollow {
			return outcome(run)
		}
		runID = *run.ContinuedAs
	}
}

// follow prints one run's events, and returns the run once it has ended.
func (c *runsWatch) follow(
	ctx context.Context, w io.Writer, client *satay.Client, runID string, after int64,
) (*satay.Run, error) {
	colours := paletteOf(w)
	for message, err := range client.Follow(ctx, runID, after) {
		if err == nil && c.JSON {
			err = printJSON(w, message.JSON)
		} else if err == nil {
			err = printEvent(w, colours, &message)
		}
		if err != nil {
			return nil, err
		}
	}
	return client.Get(ctx, runID)
}

func printEvent(w io.Writer, colours palette, message *satay.Message) error {
	var sent struct{ Payload json.RawMessage }
	if err := json.Unmarshal(message.JSON, &sent); err != nil {
		return fmt.Errorf("read event %d: %w", message.Seq, err)
	}
	line := views.BareLine(message.Seq, message.TS, string(message.Type)) // The service may be of a newer release.
	if body, err := journal.ParseBody(string(message.Type), sent.Payload); err == nil {
		line = views.Line(&journal.Event{Seq: message.Seq, Time: message.TS, Body: body})
	}
	_, err := fmt.Fprintln(w, colours.paintEvent(line))
	return err
}
