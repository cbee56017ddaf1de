package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/project"
	"github.com/satay-go/satay/internal/views"
)

const (
	// A check takes this many of a workflow's newest runs, and an upgrade this many in one request.
	liveRunsToCheck  = 10_000
	endedRunsToCheck = 1000
	runsPerUpgrade   = 100_000
	// checkedWidth is the most characters of an input or a result that a check prints.
	checkedWidth = 200
)

// liveFlags are the flags of a deploy that concern its workflows' runs.
type liveFlags struct {
	Check   bool `help:"Replay the code against stored runs, and deploy nothing. Fails if a live run does not fit."`
	Upgrade bool `help:"After deploying, move the live runs to the new code, and name those that cannot be moved."`
}

// liveDeployment adds to a deployment what was found or done in the runs of each workflow.
type liveDeployment struct {
	*deployment
	Checks   map[string]*satay.CheckReport  `json:"checks,omitempty"`
	Upgrades map[string]*satay.ChangeReport `json:"upgrades,omitempty"`
}

// goOnToRuns checks or upgrades the runs of a project that has been judged or deployed, and prints all of it.
func (c *deploy) goOnToRuns(ctx context.Context, out console, p *project.Project, d *deployment) error {
	live := liveDeployment{d, map[string]*satay.CheckReport{}, map[string]*satay.ChangeReport{}}
	text := out.stdout
	if c.JSON {
		text = io.Discard
	} else if err := d.print(out, true); err != nil {
		return err
	}
	client, err := c.client()
	refused := 0
	for _, change := range d.Changes {
		switch {
		case err != nil || change.Kind != satay.DefinitionKindWorkflow:
		case c.Check:
			if live.Checks[change.Name], err = checkRuns(ctx, client, p, change.Name); err == nil {
				refused += countUnfit(live.Checks[change.Name])
				err = printCheck(text, change.Name, live.Checks[change.Name])
			}
		default:
			var report *satay.ChangeReport
			if report, err = upgradeRuns(ctx, client, &change); err != nil {
				err = fmt.Errorf("the project is deployed, and repeating the command upgrades the runs that are left: %w", err)
			} else if live.Upgrades[change.Name], refused = report, refused+report.Refused; report.Matched > 0 {
				fmt.Fprintf(text, "\nLive runs of %s:\n", change.Name)
				err = printChanges(text, report, satay.ChangedRunOutcomeUpgraded, false)
			}
		}
	}
	if err == nil && refused > 0 && c.Check {
		err = fmt.Errorf("%d live run(s) do not fit the new code, and could not be upgraded to it", refused)
	} else if err == nil && refused > 0 {
		err = fmt.Errorf("the project is deployed, but %d run(s) could not be upgraded, and keep their code", refused)
	}
	if c.JSON {
		return errors.Join(err, printJSON(out.stdout, live))
	}
	return err
}

// checkRuns asks about live runs and ended ones separately, so that many of the second cannot crowd out the first.
func checkRuns(ctx context.Context, client *satay.Client, p *project.Project, name string) (*satay.CheckReport, error) {
	request, err := p.CheckRequest(name)
	if err != nil {
		return nil, err
	}
	request.Limit, request.Filter.Status = new(liveRunsToCheck), satay.AnyStatus{
		satay.RunStatusQueued, satay.RunStatusRunning, satay.RunStatusWaiting, satay.RunStatusPaused,
	}
	report, err := client.Check(ctx, name, request)
	if err != nil {
		return nil, err
	}
	request.Limit, request.Filter.Status = new(endedRunsToCheck), satay.AnyStatus{
		satay.RunStatusCompleted, satay.RunStatusFailed, satay.RunStatusCancelled,
	}
	ended, err := client.Check(ctx, name, request)
	if err != nil {
		return nil, err
	}
	report.Runs, report.More = append(report.Runs, ended.Runs...), report.More || ended.More
	return report, nil
}

func countUnfit(report *satay.CheckReport) (unfit int) {
	for i := range report.Runs {
		if run := &report.Runs[i]; !run.Status.Ended() && run.Verdict != satay.CheckedRunVerdictSame {
			unfit++
		}
	}
	return unfit
}

// upgradeRuns moves a workflow's runs to the version that was just deployed, even if another has been since.
func upgradeRuns(ctx context.Context, client *satay.Client, change *project.Change) (*satay.ChangeReport, error) {
	return client.UpgradeAll(ctx, satay.UpgradeRunsRequest{
		Filter: satay.RunFilter{Workflow: &change.Name}, CodeVersion: change.CodeVersion, Limit: new(runsPerUpgrade),
	})
}

// printCheck gives each difference once, with the newest of the runs that have it.
func printCheck(w io.Writer, workflow string, report *satay.CheckReport) error {
	type group struct{ stage, verdict, difference string }
	var groups []group
	runs := map[group][]*satay.CheckedRun{}
	for i := range report.Runs {
		run := &report.Runs[i]
		g := group{"live", string(run.Verdict), valueOf(run.Difference)}
		if run.Status.Ended() {
			g.stage = "ended"
		}
		if runs[g] == nil {
			groups = append(groups, g)
		}
		runs[g] = append(runs[g], run)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\nChecked %s against %d run(s).\n", workflow, len(report.Runs))
	for _, g := range groups {
		fmt.Fprintf(&text, "%6d %s: %s", len(runs[g]), g.stage, g.verdict)
		newest := runs[g][0]
		if g.difference != "" {
			fmt.Fprintf(&text, ", as in run %s: %s", views.Escape(newest.RunID), views.Escape(g.difference))
		}
		if text.WriteByte('\n'); newest.Values != nil {
			was, _ := safeJSON(newest.Values.Was) // They have just been decoded, so they encode.
			would, _ := safeJSON(newest.Values.WouldBe)
			fmt.Fprintf(&text, "         was       %s\n         would be  %s\n",
				shortened(string(was), checkedWidth), shortened(string(would), checkedWidth))
		}
	}
	if report.More {
		fmt.Fprintf(&text, "Only the newest %d live and %d ended runs are checked.\n", liveRunsToCheck, endedRunsToCheck)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
