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
	chain
	remote
}

func (c *runsResult) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	return printResult(ctx, out, client, c.format, c.RunID, c.Timeout, c.chain)
}

// printResult waits for a run and those that continue it, and prints how the last one ended.
func printResult(
	ctx context.Context, out console, client *satay.Client, f format, runID string, timeout *server.Duration, ch chain,
) error {
	stopProgress := showProgress(ctx, out.stderr, client, runID)
	run, err := ch.await(ctx, client, runID, timeout)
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

// await returns a run, or the last of its chain, once it has ended or as it stands when the time is up.
func (ch chain) await(
	ctx context.Context, client *satay.Client, runID string, timeout *server.Duration,
) (*satay.Run, error) {
	waiting := ctx
	if timeout != nil {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Duration(*timeout))
		defer cancel()
	}
	wait := client.Wait
	if ch.NoFollow {
		wait = client.WaitAlone
	}
	run, err := wait(waiting, runID)
	if err == nil || waiting.Err() == nil {
		return run, err
	}
	hasty := *client
	hasty.ResendFor, hasty.Timeout = 0, lastLook
	return satay.Resend(ctx, &hasty, func(ctx context.Context) (*satay.Run, error) {
		params := &satay.GetRunResultParams{Follow: new(!ch.NoFollow)}
		return satay.Decode[satay.Run](client.API.GetRunResult(ctx, runID, params))
	})
}

// lastLook is how long the service may take over a question that only improves a message, such as how a run stands
// once the time to wait is up.
const lastLook = 10 * time.Second
