package cli

import (
	"context"

	satay "github.com/satay-go/satay/clients/go"
)

type runsPause struct {
	Reason *string `placeholder:"TEXT" help:"Why, for the journal."`
	changing
}

func (c *runsPause) Run(ctx context.Context, out console) error {
	return c.change(out, satay.ChangedRunOutcomePaused, func(client *satay.Client) (*satay.ChangeReport, error) {
		return client.PauseAll(ctx, satay.PauseRunsRequest{
			RunIds: idsOrNil(c.RunIDs), Filter: c.request(), Limit: c.Limit, DryRun: &c.DryRun, Reason: c.Reason,
		})
	})
}

type runsResume struct {
	changing
}

func (c *runsResume) Run(ctx context.Context, out console) error {
	return c.change(out, satay.ChangedRunOutcomeResumed, func(client *satay.Client) (*satay.ChangeReport, error) {
		return client.ResumeAll(ctx, satay.ResumeRunsRequest{
			RunIds: idsOrNil(c.RunIDs), Filter: c.request(), Limit: c.Limit, DryRun: &c.DryRun,
		})
	})
}

type runsUpgrade struct {
	CodeVersion *string `placeholder:"VERSION" help:"The version to move to. Unset, the newest."`
	changing
}

func (c *runsUpgrade) Run(ctx context.Context, out console) error {
	return c.change(out, satay.ChangedRunOutcomeUpgraded, func(client *satay.Client) (*satay.ChangeReport, error) {
		return client.UpgradeAll(ctx, satay.UpgradeRunsRequest{
			RunIds: idsOrNil(c.RunIDs), Filter: c.request(), Limit: c.Limit, DryRun: &c.DryRun,
			CodeVersion: c.CodeVersion,
		})
	})
}
