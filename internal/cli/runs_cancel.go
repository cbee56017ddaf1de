package cli

import (
	"context"
	"errors"
	"fmt"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/views"
)

type runsCancel struct {
	Reason           *string `placeholder:"TEXT" help:"Why, for the journal."`
	Graceful         bool    `help:"Let attempts in flight finish, and the workflow clean up."`
	UnlessCancelling bool    `help:"Leave a run that is cleaning up to finish that."`
	chain
	changing
}

func (c *runsCancel) Help() string {
	return "Given one run, the command fails if that had already completed or failed."
}

func (c *runsCancel) ofOne() bool { return len(c.RunIDs) == 1 && !c.DryRun }

func (c *runsCancel) Validate() error {
	if c.NoFollow && !c.ofOne() {
		return errors.New("--no-follow is for one run, not for several, --all or --dry-run")
	}
	return c.changing.Validate()
}

func (c *runsCancel) Run(ctx context.Context, out console) error {
	var unlessCancelling *bool // An older service refuses the member.
	if c.UnlessCancelling {
		unlessCancelling = &c.UnlessCancelling
	}
	if !c.ofOne() {
		return c.change(out, satay.ChangedRunOutcomeCancelled, func(client *satay.Client) (*satay.ChangeReport, error) {
			return client.CancelAll(ctx, satay.CancelRunsRequest{
				RunIds: idsOrNil(c.RunIDs), Filter: c.request(), Limit: c.Limit, DryRun: &c.DryRun,
				Reason: c.Reason, Graceful: &c.Graceful, UnlessCancelling: unlessCancelling,
			})
		})
	}
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	cancel := client.Cancel
	if c.NoFollow {
		cancel = client.CancelAlone
	}
	run, err := cancel(ctx, c.RunIDs[0], satay.CancelRunRequest{
		Reason: c.Reason, Graceful: &c.Graceful, UnlessCancelling: unlessCancelling,
	})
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
	case run.Pause != nil:
		_, err = fmt.Fprintf(out.stdout, "Run %s is paused, and will clean up once it is resumed.\n", views.Escape(run.RunID))
	default:
		_, err = fmt.Fprintf(out.stdout, "Run %s will be cancelled once it has cleaned up.\n", views.Escape(run.RunID))
	}
	return err
}
