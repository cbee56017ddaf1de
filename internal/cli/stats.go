package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	satay "github.com/satay-go/satay/clients/go"
)

//nolint:lll // A tag cannot be wrapped.
type stats struct {
	Workflow       *string `placeholder:"NAME" help:"Only runs of this workflow."`
	FinishedAfter  *moment `placeholder:"TIME" help:"The window's start: an RFC 3339 time, or how long ago, like 7d. The default is 24 hours before its end."`
	FinishedBefore *moment `placeholder:"TIME" help:"The window's end. The default is now."`
	remote
}

func (c *stats) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	found, err := client.Stats(ctx, satay.GetStatsParams{
		Workflow: c.Workflow, FinishedAfter: (*time.Time)(c.FinishedAfter), FinishedBefore: (*time.Time)(c.FinishedBefore),
	})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(out.stdout, found)
	}
	fmt.Fprintf(out.stdout, "From %s to %s: %d completed, %d failed, %d cancelled.\n",
		found.FinishedAfter.Format(time.RFC3339), found.FinishedBefore.Format(time.RFC3339),
		found.Ended.Completed, found.Ended.Failed, found.Ended.Cancelled)
	_, err = fmt.Fprintf(out.stdout, "Now: %d queued, %d running, %d waiting, %d paused.\n",
		found.Live.Queued, found.Live.Running, found.Live.Waiting, found.Live.Paused)
	if err == nil && len(found.Workflows) > 0 {
		err = printWorkflowStats(out.stdout, found)
	}
	if err == nil && len(found.Failures) > 0 {
		err = printFailureGroups(out.stdout, found)
	}
	if err == nil && len(found.Queues) > 0 {
		fmt.Fprintln(out.stdout)
		err = printQueues(out.stdout, found.Queues)
	}
	return err
}

func printWorkflowStats(w io.Writer, found *satay.Stats) error {
	fmt.Fprintln(w)
	list := newTable(w, 0, "WORKFLOW", "COMPLETED", "FAILED", "CANCELLED", "P50", "P90", "P99", "MAX")
	for _, own := range found.Workflows {
		var p50, p90, p99, longest string
		if d := own.Durations; d != nil {
			p50, p90, p99, longest = runTime(d.P50), runTime(d.P90), runTime(d.P99), runTime(d.Max)
		}
		list.row(own.Workflow, strconv.Itoa(own.Ended.Completed), strconv.Itoa(own.Ended.Failed),
			strconv.Itoa(own.Ended.Cancelled), p50, p90, p99, longest)
	}
	return flushWithRest(w, list, found.WorkflowCount-len(found.Workflows))
}

func printFailureGroups(w io.Writer, found *satay.Stats) error {
	fmt.Fprintln(w)
	list := newTable(w, 0, "WORKFLOW", "ERROR", "FAILED", "NOT RETRIED", "LATEST", "MESSAGE")
	for _, group := range found.Failures {
		var latest, message string
		if group.Latest != nil {
			latest, message = group.Latest.RunID, shortened(valueOf(group.Latest.Error).Message, errorWidth)
		}
		list.row(group.Workflow, group.ErrorType, strconv.Itoa(group.Count), strconv.Itoa(group.NotRetried), latest, message)
	}
	return flushWithRest(w, list, found.FailureGroupCount-len(found.Failures))
}

// flushWithRest ends a table, and says how many rows the service left out of it.
func flushWithRest(w io.Writer, list *table, leftOut int) error {
	err := list.Flush()
	if err == nil && leftOut > 0 {
		_, err = fmt.Fprintf(w, "And %d more, with fewer runs.\n", leftOut)
	}
	return err
}

func runTime(d satay.RunDuration) string {
	return time.Duration(d.Seconds * float64(time.Second)).Round(time.Millisecond).String()
}
