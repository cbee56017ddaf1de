package cli

import (
	"context"
	"time"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/server"
)

type runsResult struct {
	RunID   string           `arg:"" name:"run" help:"The run's id."`
	Timeout *server.Duration `placeholder:"TIME" help:"Wait for no longer than this; 0 does not wait."`
	remote
}

func (c *runsResult) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	return printResult(ctx, out, client, c.format, c.RunID, c.Timeout)
}

// printResult waits for a run and those that continue it, and prints how the last one ended.
func printResult(
	ctx context.Context, out console, client *satay.Client, f format, runID string, timeout *server.Duration,
) error {
	stopProgress := showProgress(ctx, out.stderr, client, runID)
	run, err := await(ctx, client, runID, timeout)
	stopProgress()
	if err != nil {
		return leftAlone(ctx, runID, err)
	}
	printWarnings(out, run)
	if f.JSON {
		err = printJSON(out.stdout, run)
	} else if run.Status == satay.RunStatusCompleted {
		err = printValue(out.stdout, run.Result)
	}
	if err != nil {
		return err
	}
	return outcome(run)
}

// await returns the last of a line of runs, once it has ended or as it stands when the time is up.
func await(ctx context.Context, client *satay.Client, runID string, timeout *server.Duration) (*satay.Run, error) {
	waiting := ctx
	if timeout != nil {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Duration(*timeout))
		defer cancel()
	}
	for {
		run, err := client.Wait(waiting, runID)
		if err != nil && waiting.Err() != nil {
			hasty := *client
			hasty.ResendFor, hasty.Timeout = 0, lastLook
			run, err = hasty.Get(ctx, runID)
		}
		if err != nil || run.ContinuedAs == nil {
			return run, err
		}
		runID = *run.ContinuedAs
	}
}

// lastLook is how long the service may take over a question that only improves a message, such as how a run stands
// once the time to wait is up.
const lastLook = 10 * time.Second
