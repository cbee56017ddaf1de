package cli

import (
	"context"
	"fmt"

	satay "github.com/satay-go/satay/clients/go"
)

type runsStart struct {
	Workflow string `arg:"" help:"The workflow's name."`
	input
	IdempotencyKey *idempotencyKey     `placeholder:"KEY" help:"Make the start safe to repeat: it gives the same run."`
	RunID          *string             `placeholder:"ID" help:"The run's id. It also makes the start safe to repeat."`
	Label          []label             `sep:"none" placeholder:"NAME=VALUE" help:"A label. May be repeated."`
	EffectSafety   *satay.EffectSafety `enum:"off,warn,strict" placeholder:"MODE" help:"One of ${enum}."`
	making
	remote
}

func (c *runsStart) Run(ctx context.Context, out console) error {
	labels := satay.Labels{}
	for _, label := range c.Label {
		if _, twice := labels[label.name]; twice {
			return &exitError{fmt.Errorf("the label %q is given twice", label.name), exitUsage}
		}
		labels[label.name] = label.value
	}
	input, err := readValue(ctx, "--input", c.Input, c.InputFile)
	if err != nil {
		return err
	}
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	run, err := client.Start(ctx, satay.StartRunRequest{
		Workflow: c.Workflow, Input: input, IdempotencyKey: (*string)(c.IdempotencyKey), RunID: c.RunID,
		Labels: &labels, EffectSafety: c.EffectSafety,
	})
	if err != nil {
		return unsure(err, c.IdempotencyKey != nil || c.RunID != nil)
	}
	return c.report(ctx, out, client, c.format, run)
}
