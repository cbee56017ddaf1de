package cli

import (
	"context"
	"fmt"
	"time"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/views"
)

type eventsList struct {
	To    *string `name:"run" placeholder:"ID" help:"Only those sent to this run."`
	Type  *string `placeholder:"TYPE" help:"Only those of this type."`
	Key   *string `placeholder:"KEY" help:"Only those with this key."`
	Limit uint    `default:"20" help:"The most events to list; 0 lists all."`
	remote
}

func (c *eventsList) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	list, listed := newTable(out.stdout, 0, "ID", "TYPE", "KEY", "RUN", "RECEIVED", "EXPIRES"), uint(0)
	for event, err := range client.Unread(ctx, satay.ListUnreadEventsParams{RunID: c.To, EventType: c.Type, Key: c.Key}) {
		if err != nil {
			return err
		}
		if listed++; c.Limit > 0 && listed > c.Limit {
			defer fmt.Fprintln(out.stderr, "More events match; raise --limit, or give 0 for all.")
			break
		}
		expires := ""
		if event.ExpiresAt != nil {
			expires = event.ExpiresAt.Format(time.RFC3339)
		}
		if !c.JSON {
			list.row(event.ID, event.EventType, valueOf(event.Key), valueOf(event.RunID),
				event.ReceivedAt.Format(time.RFC3339), expires)
		} else if err := printJSON(out.stdout, event); err != nil {
			return err
		}
	}
	if c.JSON {
		return nil
	}
	return list.Flush()
}

type eventsDrop struct {
	ID string `arg:"" help:"The event's id, as \"events list\" shows it."`
	remote
}

func (c *eventsDrop) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	if err := client.DropEvent(ctx, c.ID); err != nil {
		return unsure(err, true)
	}
	if !c.JSON {
		_, err = fmt.Fprintf(out.stdout, "Event %s is dropped.\n", views.Escape(c.ID))
	}
	return err
}
