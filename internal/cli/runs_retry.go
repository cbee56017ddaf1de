package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	satay "github.com/satay-go/satay/clients/go"
)

//nolint:lll // A tag cannot be wrapped.
type runsRetry struct {
	RunIDs      []string         `arg:"" optional:"" name:"run" help:"The ids of the runs to retry."`
	CodeVersion *string          `placeholder:"VERSION" help:"The workflow's version, or newest. Unset, each run's own."`
	From        *satay.RetryFrom `placeholder:"WHERE" enum:"first_failure,last_failure,end" help:"Go on from one of ${enum}. Unset, from where the run stopped."`
	Harmless    []string         `placeholder:"NAME" sep:"none" help:"A task or child workflow that undoes nothing, such as an alert. May be repeated."`
	Force       bool             `help:"Retry even if the workflow may have compensated for the failure, or can only end the same way."`
	planning
	making
	choosing
	remote
}

func (c *runsRetry) Validate() error {
	if err := c.validate(c.RunIDs); err != nil {
		return err
	}
	if len(c.RunIDs) != 1 && c.making != (making{}) {
		return errors.New("--wait, --timeout and --no-follow are for one run, not for several or for --all")
	}
	return c.refuseWaiting(c.making)
}

func (c *runsRetry) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	request := satay.RetryRunRequest{CodeVersion: c.CodeVersion, From: c.From, Force: &c.Force}
	if len(c.Harmless) > 0 {
		request.Harmless = &c.Harmless
	}
	if len(c.RunIDs) != 1 {
		return c.retryAll(ctx, out, client, request)
	}
	if c.DryRun {
		source, err := client.PlanRetry(ctx, c.RunIDs[0], request)
		if err != nil {
			return c.refused(out, err)
		}
		return printDryRun(out.stdout, c.format, source)
	}
	run, err := client.Retry(ctx, c.RunIDs[0], request)
	if err != nil {
		return c.refused(out, unsure(err, true))
	}
	return c.report(ctx, out, client, c.format, run)
}

// refused adds to an error the plan that was refused, if there is one. To a dry run, that is also the answer.
func (c *runsRetry) refused(out console, err error) error {
	problem, ok := errors.AsType[*satay.Problem](err)
	if !ok || problem.Cut == nil {
		return err
	}
	if c.DryRun && c.JSON {
		return errors.Join(err, printJSON(out.stdout, problem))
	}
	described := plan{problem.Cut, problem.WouldSend, problem.MaySend}.describe(c.RunIDs[0])
	return fmt.Errorf("%w\n\nNothing was done. With --force:\n%s", err, strings.TrimSpace(described))
}

func (c *runsRetry) retryAll(ctx context.Context, out console, client *satay.Client, each satay.RetryRunRequest) error {
	request := satay.RetryRunsRequest{
		CodeVersion: each.CodeVersion, From: each.From, Harmless: each.Harmless, Force: each.Force,
		Limit: c.Limit, DryRun: &c.DryRun, Filter: c.request(), RunIds: idsOrNil(c.RunIDs),
	}
	stop := showStatus(out.stderr, func() string { return "going through the runs" })
	report, err := client.RetryAll(ctx, request)
	stop()
	switch {
	case err != nil && c.DryRun:
		return err
	case err != nil:
		return unsure(err, true)
	case c.JSON:
		err = printJSON(out.stdout, report)
	default:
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
			why += ": " + inCommandTerms.Replace(*run.Detail)
		}
		list.row(run.RunID, string(run.Outcome), valueOf(run.RetriedAs), why)
	}
	if err := errors.Join(list.Flush(), printPlans(w, report)); err != nil {
		return err
	}
	summary := fmt.Sprintf("%d matched, %d retried, %d refused.\n", report.Matched, report.Retried, report.Refused)
	if report.More {
		summary += "More runs match; go on to them with --no-retried.\n"
	}
	if report.DryRun {
		summary += dryRunNote + "\n"
	}
	_, err := io.WriteString(w, summary)
	return err
}
