package cli

import (
	"context"
	"fmt"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/views"
)

type runsCancel struct {
	RunID    string  `arg:"" name:"run" help:"The run's id."`
	Reason   *string `placeholder:"TEXT" help:"Why, for the journal."`
	Graceful bool    `help:"Let attempts in flight finish, and the workflow clean up."`
	chain
	remote
}

func (c *runsCancel) Help() string {
	return "The command fails if the run had already completed or failed."
}

func (c *runsCancel) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	cancel := client.Cancel
	if c.NoFollow {
		cancel = client.CancelAlone
	}
	run, err := cancel(ctx, c.RunID, satay.CancelRunRequest{Reason: c.Reason, Graceful: &c.Graceful})
	if err != nil {
		return unsure(err, true)
	}
	if c.JSON {
		if err := printJSON(out.stdout, run); err != nil {
			return err
		}
	}
	switch {
	case run.ContinuedAs != nil:
		return fmt.Errorf("too late: run %s was continued as run %s; leave out --no-follow", run.RunID, *run.ContinuedAs)
	case run.Status.Ended() && run.Status != satay.RunStatusCancelled:
		return fmt.Errorf("too late: run %s had already %s", run.RunID, run.Status)
	case c.JSON:
	case run.Status.Ended():
		_, err = fmt.Fprintf(out.stdout, "Run %s is cancelled.\n", views.Escape(run.RunID))
	default:
		_, err = fmt.Fprintf(out.stdout, "Run %s will be cancelled once it has cleaned up.\n", views.Escape(run.RunID))
	}
	return err
}
