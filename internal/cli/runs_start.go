package cli

import (
	"context"
	"errors"
	"fmt"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/project"
)

type runsStart struct {
	Workflow string `arg:"" help:"The workflow's name."`
	input
	IdempotencyKey *string             `placeholder:"KEY" help:"Make the start safe to repeat: it gives the same run."`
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
		Workflow: c.Workflow, Input: input, IdempotencyKey: c.IdempotencyKey, RunID: c.RunID,
		Labels: &labels, EffectSafety: c.EffectSafety,
	})
	if problem, ok := errors.AsType[*satay.Problem](err); ok && problem.Code == "UnknownWorkflowError" {
		problem.Detail = fmt.Sprintf("there is no workflow %q; %s", c.Workflow, c.suggest(ctx, client))
	}
	if err != nil {
		return unsure(err, c.IdempotencyKey != nil || c.RunID != nil)
	}
	return c.report(ctx, out, client, c.format, run)
}

// suggest says what to do about a workflow that the service does not have.
func (c *runsStart) suggest(ctx context.Context, client *satay.Client) string {
	const deploy = `"satay deploy" adds those of a project`
	ctx, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	list, err := satay.Decode[satay.WorkflowList](client.API.ListWorkflows(ctx))
	if err != nil || len(list.Workflows) == 0 {
		return deploy
	}
	var names []string
	for _, workflow := range list.Workflows {
		names = append(names, workflow.Name)
	}
	return project.Suggest(c.Workflow, names) + " (" + deploy + ")"
}
