package cli

import (
	"context"

	satay "github.com/satay-go/satay/clients/go"
)

type runsFork struct {
	RunID         string  `arg:"" name:"run" help:"The id of the run to fork."`
	BeforeTask    *string `group:"Cut" placeholder:"NAME" help:"Cut before this task's first call."`
	BeforeOrdinal *int    `group:"Cut" placeholder:"N" help:"With --before-task: before the call with this ordinal."`
	BeforeKey     *string `group:"Cut" placeholder:"KEY" help:"With --before-task: before the call with this key."`
	ForkPointSeq  *int64  `group:"Cut" placeholder:"SEQ" help:"Keep the events up to this one."`
	input
	CodeVersion    *string `placeholder:"VERSION" help:"The workflow's version. Unset, the newest."`
	ReuseResults   bool    `help:"Past the cut, take the results of the source's calls that had the same input."`
	ReuseKeys      bool    `help:"Send calls under the idempotency keys that they had in the source."`
	IdempotencyKey string  `placeholder:"KEY" help:"Make the fork safe to repeat: it gives the same run."`
	making
	remote
}

func (c *runsFork) Help() string {
	return "With no cut, a failed or cancelled run is cut just before what ended it. With no input, it keeps its own."
}

func (c *runsFork) Run(ctx context.Context, out console) error {
	input, err := readValue(ctx, "--input", c.Input, c.InputFile)
	if err != nil {
		return err
	}
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	run, err := client.Fork(ctx, c.RunID, satay.ForkRunRequest{
		BeforeTask: c.BeforeTask, BeforeOrdinal: c.BeforeOrdinal, BeforeKey: c.BeforeKey, ForkPointSeq: c.ForkPointSeq,
		WorkflowInput: input, CodeVersion: c.CodeVersion, ReuseResults: &c.ReuseResults, ReuseKeys: &c.ReuseKeys,
	}, c.IdempotencyKey)
	if err != nil {
		return unsure(err, c.IdempotencyKey != "")
	}
	return c.report(ctx, out, client, c.format, run)
}
