package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

type runsWatch struct {
	RunID string   `arg:"" name:"run" help:"The run's id."`
	After uint32   `placeholder:"SEQ" help:"Leave out the events up to this one."`
	Types []string `name:"type" placeholder:"TYPE" help:"Print only events of this type. Repeatable."`
	Feed  bool     `help:"Print the run's feed: its state, emitted values and end, and those of its retries."`
	chain
	remote
}

func (c *runsWatch) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	if c.Feed {
		return leftAlone(ctx, c.RunID, c.followFeed(ctx, out, client))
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
	var types []satay.EventType
	for _, name := range c.Types {
		types = append(types, satay.EventType(name))
	}
	for message, err := range client.Follow(ctx, runID, after, types...) {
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

// followFeed prints a feed up to the end of a run that has no retry.
func (c *runsWatch) followFeed(ctx context.Context, out console, client *satay.Client) error {
	if c.After != 0 || c.Types != nil || c.NoFollow {
		return errors.New("--feed takes no --after, --type or --no-follow")
	}
	runID := c.RunID
	for item, err := range client.Feed(ctx, runID, "") {
		if err == nil {
			err = c.printItem(out.stdout, &item)
		}
		if err != nil {
			return err
		}
		if item.Status == nil || *item.Status == satay.RunStatusCompleted {
			continue
		}
		run, err := client.Wait(ctx, runID)
		for err == nil && run.Status == satay.RunStatusCompleted && run.RetriedAs != nil {
			run, err = client.Wait(ctx, *run.RetriedAs) // The feed shows no end for such a run.
		}
		if err != nil {
			return err
		}
		if run.RetriedAs == nil {
			return outcome(run)
		}
		runID = *run.RetriedAs
	}
	return nil
}

func (c *runsWatch) printItem(w io.Writer, item *satay.FeedItem) error {
	if c.JSON {
		return printJSON(w, item.JSON)
	}
	line := "state " + string(item.State)
	if item.Status != nil {
		line = "end   " + string(*item.Status)
	} else if item.Type != nil {
		line = "emit  " + *item.Type + " " + string(item.Value)
	}
	_, err := fmt.Fprintln(w, views.Escape(line))
	return err
}
