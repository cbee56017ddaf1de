package satay

import (
	"context"
	"io"
	"net/http"
)

// Statuses is what a filter takes for a status: a [RunStatus], a pointer to one, or an [AnyStatus].
type Statuses interface{ isStatuses() }

// AnyStatus matches the runs that have any of its statuses.
type AnyStatus []RunStatus

func (RunStatus) isStatuses() {}
func (AnyStatus) isStatuses() {}

// Pause stops a run, or its last successor or retry, from starting anything, and returns it.
func (c *Client) Pause(ctx context.Context, runID string, request PauseRunRequest) (*Run, error) {
	if err := checkRunID(runID); err != nil {
		return nil, err
	}
	return post[Run](ctx, c, true, request, func(ctx context.Context, body io.Reader) (*http.Response, error) {
		return c.API.PauseRunWithBody(ctx, runID, jsonType, body)
	})
}

// Resume has a paused run go on with all that was kept for it, and returns it.
func (c *Client) Resume(ctx context.Context, runID string) (*Run, error) {
	if err := checkRunID(runID); err != nil {
		return nil, err
	}
	return post[Run](ctx, c, true, nil, func(ctx context.Context, _ io.Reader) (*http.Response, error) {
		return c.API.ResumeRun(ctx, runID)
	})
}

// Upgrade moves a live run to other code, and returns it. If the code does not agree with the run's journal, the
// [*Problem] has the code IncompatibleCodeError, and the run is unchanged.
func (c *Client) Upgrade(ctx context.Context, runID string, request UpgradeRunRequest) (*Run, error) {
	if err := checkRunID(runID); err != nil {
		return nil, err
	}
	return post[Run](ctx, c, true, request, func(ctx context.Context, body io.Reader) (*http.Response, error) {
		return c.API.UpgradeRunWithBody(ctx, runID, jsonType, body)
	})
}

// Check replays new code against a workflow's stored runs. Nothing is sent or stored.
func (c *Client) Check(ctx context.Context, workflow string, request CheckWorkflowRequest) (*CheckReport, error) {
	return Decode[CheckReport](c.API.CheckWorkflow(ctx, workflow, nil, request))
}

// UpgradeAll upgrades many runs. It chooses them, reports and is sent as [Client.RetryAll] is.
func (c *Client) UpgradeAll(ctx context.Context, request UpgradeRunsRequest) (*ChangeReport, error) {
	return Decode[ChangeReport](c.API.UpgradeRuns(ctx, request))
}

// CancelAll cancels many runs. It chooses them, reports and is sent as [Client.RetryAll] is.
func (c *Client) CancelAll(ctx context.Context, request CancelRunsRequest) (*ChangeReport, error) {
	return Decode[ChangeReport](c.API.CancelRuns(ctx, request))
}

// PauseAll pauses many runs. It chooses them, reports and is sent as [Client.RetryAll] is.
func (c *Client) PauseAll(ctx context.Context, request PauseRunsRequest) (*ChangeReport, error) {
	return Decode[ChangeReport](c.API.PauseRuns(ctx, request))
}

// ResumeAll resumes many runs. It chooses them, reports and is sent as [Client.RetryAll] is.
func (c *Client) ResumeAll(ctx context.Context, request ResumeRunsRequest) (*ChangeReport, error) {
	return Decode[ChangeReport](c.API.ResumeRuns(ctx, request))
}
