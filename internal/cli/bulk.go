package cli

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	satay "github.com/satay-go/satay/clients/go"
)

// choosing is the flags of a command that takes a filter in place of the ids of runs.
type choosing struct {
	All   bool `help:"Take all the runs that match the filter, in place of those named."`
	Limit *int `group:"Filter" placeholder:"N" help:"The most runs to take. Unset, 10000."`
	filter
}

func (c *choosing) validate(runIDs []string) error {
	switch filtered := !reflect.ValueOf(c.filter).IsZero(); {
	case c.All == (len(runIDs) > 0):
		return errors.New("give either the ids of runs, or --all and a filter")
	case c.All && !filtered:
		return errors.New("--all needs a filter, such as --status failed or --workflow NAME")
	case !c.All && (filtered || c.Limit != nil):
		return errors.New("a filter and --limit need --all")
	}
	return nil
}

func idsOrNil(runIDs []string) *[]string {
	if len(runIDs) == 0 {
		return nil
	}
	return &runIDs
}

// changing is what the commands have that change live runs.
type changing struct {
	RunIDs []string `arg:"" optional:"" name:"run" help:"The ids of the runs."`
	DryRun bool     `help:"Say what would be done with each run, and do nothing."`
	choosing
	remote
}

func (c *changing) Validate() error { return c.validate(c.RunIDs) }

// change sends a bulk request, and prints its report. done is the outcome that it aims at.
func (c *changing) change(
	out console, done satay.ChangedRunOutcome, send func(*satay.Client) (*satay.ChangeReport, error),
) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	stop := showStatus(out.stderr, func() string { return "going through the runs" })
	report, err := send(client)
	switch stop(); {
	case err != nil && c.DryRun:
		return err
	case err != nil:
		return unsure(err, true)
	case c.JSON:
		err = printJSON(out.stdout, report)
	default:
		err = printChanges(out.stdout, report, done, true)
	}
	if err == nil && report.Refused > 0 && !c.DryRun {
		return fmt.Errorf("%d run(s) were refused", report.Refused)
	}
	return err
}

// printChanges lists every run, or only those that were refused, and sums the report up.
func printChanges(w io.Writer, report *satay.ChangeReport, done satay.ChangedRunOutcome, every bool) error {
	if every && report.Matched > 0 || report.Refused > 0 {
		list := newTable(w, 1, "RUN", "OUTCOME", "WHY NOT")
		for _, run := range report.Runs {
			if run.Detail != nil {
				list.row(run.RunID, string(run.Outcome), valueOf(run.Code)+": "+inCommandTerms.Replace(*run.Detail))
			} else if every {
				list.row(run.RunID, string(run.Outcome), "")
			}
		}
		if err := list.Flush(); err != nil {
			return err
		}
	}
	summary := fmt.Sprintf("%d matched, %d %s, %d unchanged, %d refused.\n",
		report.Matched, report.Changed, done, report.Unchanged, report.Refused)
	if report.More {
		summary += "More runs match; repeat the command, or raise --limit.\n"
	}
	if report.DryRun {
		summary += dryRunNote + "\n"
	}
	_, err := io.WriteString(w, summary)
	return err
}
