package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	satay "github.com/satay-go/satay/clients/go"
)

const (
	runsPerPage = 1000
	// errorWidth is the most characters of an error's message that a table shows.
	errorWidth = 60
)

// filter is the flags that choose runs.
//
//nolint:lll // A tag cannot be wrapped.
type filter struct {
	Workflow       *string           `group:"Filter" placeholder:"NAME" help:"Only runs of this workflow."`
	Status         []satay.RunStatus `group:"Filter" placeholder:"STATUS" enum:"queued,running,waiting,paused,completed,failed,cancelled" help:"One of ${enum}. May be repeated."`
	Label          []label           `group:"Filter" placeholder:"NAME=VALUE" sep:"none" help:"Only runs with this label. May be repeated."`
	Lane           *string           `group:"Filter" placeholder:"LANE" help:"Only runs in this lane."`
	QueuedTask     *string           `group:"Filter" placeholder:"TASK" help:"Only runs with a call in this task's queue."`
	ErrorType      *string           `group:"Filter" placeholder:"TYPE" help:"Only runs whose error has this type."`
	FinishedAfter  *moment           `group:"Filter" placeholder:"TIME" help:"Only runs that ended after this RFC 3339 time, or this long ago, like 2h."`
	FinishedBefore *moment           `group:"Filter" placeholder:"TIME" help:"Only runs that ended before this time."`
	Retried        *bool             `group:"Filter" negatable:"" help:"Only runs that have, or have not, been retried."`
	OnVersion      *string           `group:"Filter" placeholder:"VERSION" help:"Only runs that have this version of their workflow."`
	Parent         *string           `group:"Filter" placeholder:"RUN" help:"Only the children of this run."`
	ID             *string           `group:"Filter" placeholder:"TEXT" help:"Only runs whose id starts or ends with this."`
}

// request gives the filter as a bulk request takes it.
func (f *filter) request() satay.RunFilter {
	request := satay.RunFilter{
		Workflow: f.Workflow, Label: f.labels(), ErrorType: f.ErrorType, Retried: f.Retried, Lane: f.Lane,
		FinishedAfter: (*time.Time)(f.FinishedAfter), FinishedBefore: (*time.Time)(f.FinishedBefore),
		CodeVersion: f.OnVersion, ParentRunID: f.Parent, ID: f.ID, QueuedTask: f.QueuedTask,
	}
	if len(f.Status) > 0 {
		request.Status = satay.AnyStatus(f.Status)
	}
	return request
}

func (f *filter) labels() (pairs []string) {
	for _, label := range f.Label {
		pairs = append(pairs, label.name+":"+label.value)
	}
	return pairs
}

type runsList struct {
	Limit int `default:"20" help:"The most runs to list; 0 lists all."`
	filter
	remote
}

func (c *runsList) Validate() error {
	if c.Limit < 0 {
		return errors.New("--limit must be 0 or more")
	}
	return nil
}

func (c *runsList) params() satay.ListRunsParams {
	f := c.request()
	params := satay.ListRunsParams{
		Workflow: f.Workflow, Status: f.Status, ErrorType: f.ErrorType, Retried: f.Retried, Lane: f.Lane,
		FinishedAfter: f.FinishedAfter, FinishedBefore: f.FinishedBefore, CodeVersion: f.CodeVersion,
		ParentRunID: f.ParentRunID, ID: f.ID, QueuedTask: f.QueuedTask, Limit: new(runsPerPage),
	}
	if len(c.Label) > 0 {
		params.Label = new(c.labels())
	}
	if c.Limit > 0 && c.Limit < runsPerPage {
		params.Limit = new(c.Limit + 1) // The one too many shows that there are more.
	}
	return params
}

func (c *runsList) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	list := newTable(out.stdout, 2, "RUN", "WORKFLOW", "STATUS", "CREATED", "TOOK", "ERROR")
	listed, more := 0, false
	for run, err := range client.Runs(ctx, c.params()) {
		if err != nil {
			return err
		}
		if more = c.Limit > 0 && listed == c.Limit; more {
			break
		}
		listed++
		if !c.JSON {
			list.row(runCells(&run)...)
		} else if err := printJSON(out.stdout, run); err != nil {
			return err
		}
	}
	if !c.JSON {
		err = list.Flush()
	}
	if more {
		fmt.Fprintln(out.stderr, "More runs match; raise --limit, or give 0 for all.")
	}
	return err
}

func runCells(run *satay.RunSummary) []string {
	var took, failure string
	if run.FinishedAt != nil {
		took = run.FinishedAt.Sub(run.CreatedAt).Round(time.Millisecond).String()
	}
	if run.Error != nil {
		failure = run.Error.Type + ": " + shortened(run.Error.Message, errorWidth)
	}
	if run.Pause != nil {
		failure = shortened(run.Pause.Reason, errorWidth)
	}
	return []string{run.RunID, run.WorkflowName, string(run.Status), run.CreatedAt.Format(time.RFC3339), took, failure}
}
