package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	satay "github.com/satay-go/satay/clients/go"
)

type runsRetry struct {
	RunID       *string `arg:"" optional:"" name:"run" help:"The id of the run to retry."`
	Force       bool    `help:"Retry even if the workflow may have compensated for the failure."`
	CodeVersion *string `placeholder:"VERSION" help:"The workflow's version. Unset, the run's own."`
	making
	All    bool `help:"Retry all the runs that match the filter, in place of one."`
	Limit  *int `group:"Filter" placeholder:"N" help:"The most runs to take. Unset, 10000."`
	DryRun bool `help:"With --all: say what would be done, and do nothing."`
	filter
	remote
}

func (c *runsRetry) Validate() error {
	filtered := !reflect.ValueOf(c.filter).IsZero()
	switch {
	case c.All == (c.RunID != nil):
		return errors.New("give either a run's id, or --all and a filter")
	case c.All && !filtered:
		return errors.New("--all needs a filter, such as --status failed")
	case c.All && (c.CodeVersion != nil || c.making != making{}):
		return errors.New("--code-version, --wait, --timeout and --no-follow are for one run, not for --all")
	case !c.All && (filtered || c.DryRun || c.Limit != nil):
		return errors.New("a filter, --limit and --dry-run need --all")
	}
	return nil
}

func (c *runsRetry) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	if c.All {
		return c.retryAll(ctx, out, client)
	}
	run, err := client.Retry(ctx, *c.RunID, satay.RetryRunRequest{CodeVersion: c.CodeVersion, Force: &c.Force})
	if err != nil {
		return unsure(err, true)
	}
	return c.report(ctx, out, client, c.format, run)
}

// retryAll asks once and with no timeout: it can take minutes, and a resend could take more runs than --limit.
func (c *runsRetry) retryAll(ctx context.Context, out console, client *satay.Client) error {
	stop := showStatus(out.stderr, func() string { return "going through the runs that match" })
	report, err := satay.Decode[satay.RetryReport](client.API.RetryRuns(ctx, satay.RetryRunsRequest{
		Limit: c.Limit, DryRun: &c.DryRun, Force: &c.Force,
		Filter: satay.RunFilter{
			Workflow: c.Workflow, Status: c.Status, Label: c.labels(), ErrorType: c.ErrorType, Retried: c.Retried,
			FinishedAfter: (*time.Time)(c.FinishedAfter), FinishedBefore: (*time.Time)(c.FinishedBefore),
		},
	}))
	stop()
	if err != nil {
		return unsure(err, true)
	}
	if c.JSON {
		err = printJSON(out.stdout, report)
	} else {
		err = printRetries(out.stdout, report)
	}
	if err == nil && report.Refused > 0 && !c.DryRun {
		return fmt.Errorf("%d run(s) were refused", report.Refused)
	}
	return err
}

func printRetries(w io.Writer, report *satay.RetryReport) error {
	list := newTable(w, 1, "RUN", "OUTCOME", "RETRIED AS", "WHY NOT")
	for _, run := range report.Runs {
		why := valueOf(run.Code)
		if run.Detail != nil {
			why += ": " + *run.Detail
		}
		list.row(run.RunID, string(run.Outcome), valueOf(run.RetriedAs), why)
	}
	fmt.Fprintf(list, "%d matched, %d retried, %d refused.\n", report.Matched, report.Retried, report.Refused)
	if report.More {
		fmt.Fprintln(list, "More runs match; go on to them with --no-retried.")
	}
	if report.DryRun {
		fmt.Fprintln(list, "This was a dry run: nothing was done.")
	}
	return list.Flush()
}
