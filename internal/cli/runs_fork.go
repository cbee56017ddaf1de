package cli

import (
	"context"

	satay "github.com/satay-go/satay/clients/go"
)

//nolint:lll // A tag cannot be wrapped.
type runsFork struct {
	RunID         string                    `arg:"" name:"run" help:"The id of the run to fork."`
	BeforeTask    *string                   `group:"Cut" placeholder:"NAME" help:"Cut before this task's first call."`
	BeforeOrdinal *int                      `group:"Cut" placeholder:"N" help:"With --before-task: before the call with this ordinal."`
	BeforeKey     *string                   `group:"Cut" placeholder:"KEY" help:"With --before-task: before the call with this key."`
	ForkPointSeq  *int64                    `group:"Cut" placeholder:"SEQ" help:"Keep the events up to this one."`
	From          *satay.ForkRunRequestFrom `group:"Cut" placeholder:"WHERE" enum:"first_failure,last_failure,end" help:"Cut before one of ${enum}."`
	input
	CodeVersion    *string `placeholder:"VERSION" help:"The workflow's version. Unset, the newest."`
	ReuseResults   bool    `help:"Past the cut, take the results of the source's calls that had the same input."`
	ReuseKeys      bool    `help:"Send calls under the idempotency keys that they had in the source."`
	IdempotencyKey string  `placeholder:"KEY" help:"Make the fork safe to repeat: it gives the same run."`
	planning
	making
	remote
}

func (c *runsFork) Help() string {
	return "With no cut, a failed or cancelled run is cut just before what ended it. With no input, it keeps its own."
}

func (c *runsFork) Validate() error { return c.refuseWaiting(c.making) }

func (c *runsFork) Run(ctx context.Context, out console) error {
	input, err := readValue(ctx, "--input", c.Input, c.InputFile)
	if err != nil {
		return err
	}
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	request := satay.ForkRunRequest{
		BeforeTask: c.BeforeTask, BeforeOrdinal: c.BeforeOrdinal, BeforeKey: c.BeforeKey, ForkPointSeq: c.ForkPointSeq,
		From: c.From, WorkflowInput: input, ReuseResults: &c.ReuseResults, ReuseKeys: &c.ReuseKeys,
		CodeVersion: c.CodeVersion,
	}
	if c.DryRun {
		source, err := client.PlanFork(ctx, c.RunID, request)
		if err != nil {
			return err
		}
		return printDryRun(out.stdout, c.format, source)
	}
	run, err := client.Fork(ctx, c.RunID, request, c.IdempotencyKey)
	if err != nil {
		return unsure(err, c.IdempotencyKey != "")
	}
	return c.report(ctx, out, client, c.format, run)
}
