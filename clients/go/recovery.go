package satay

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// errDryRun keeps the answer to a dry run, which is the source, from being taken for a new run.
var errDryRun = errors.New("a dry run makes no run; call PlanRetry or PlanFork, or leave out DryRun")

// Retry goes on from where a run stopped, and returns the new run. Asking again gives the same one. If the run may have
// compensated, the [*Problem] has the plan that was refused. For a dry run, call [Client.PlanRetry].
func (c *Client) Retry(ctx context.Context, runID string, request RetryRunRequest) (*Run, error) {
	if request.DryRun != nil && *request.DryRun {
		return nil, errDryRun
	}
	return retry[Run](ctx, c, runID, request)
}

// PlanRetry says what [Client.Retry] would do, or gives the same refusal, and stores nothing. It returns the source
// with the plan. If the source has been retried already, it has RetriedAs and no Cut.
func (c *Client) PlanRetry(ctx context.Context, runID string, request RetryRunRequest) (*RunWithPlan, error) {
	request.DryRun = new(true)
	return retry[RunWithPlan](ctx, c, runID, request)
}

func retry[T any](ctx context.Context, c *Client, runID string, request RetryRunRequest) (*T, error) {
	if err := checkRunID(runID); err != nil {
		return nil, err
	}
	return post[T](ctx, c, true, request, func(ctx context.Context, body io.Reader) (*http.Response, error) {
		return c.API.RetryRunWithBody(ctx, runID, nil, jsonType, body)
	})
}

// RetryAll retries the runs that RunIds names or Filter matches, or with DryRun only plans that. A run that is refused
// is in the report, and is no error.
//
// The request is sent once, and only ctx bounds it: it can take minutes, and a resend could take more runs than Limit.
func (c *Client) RetryAll(ctx context.Context, request RetryRunsRequest) (*RetryReport, error) {
	return Decode[RetryReport](c.API.RetryRuns(ctx, request))
}

// Fork forks a run that has ended, and returns the new run. The idempotency key may be empty; with one, the request
// is sent again as that of [Client.Start] is. For a dry run, call [Client.PlanFork].
func (c *Client) Fork(ctx context.Context, runID string, request ForkRunRequest, idempotencyKey string) (*Run, error) {
	if request.DryRun != nil && *request.DryRun {
		return nil, errDryRun
	}
	return fork[Run](ctx, c, runID, request, keyHeader(idempotencyKey))
}

// PlanFork says what [Client.Fork] would do, and stores nothing. It returns the source with the plan.
func (c *Client) PlanFork(ctx context.Context, runID string, request ForkRunRequest) (*RunWithPlan, error) {
	request.DryRun = new(true)
	return fork[RunWithPlan](ctx, c, runID, request, nil)
}

func fork[T any](ctx context.Context, c *Client, runID string, request ForkRunRequest, key *string) (*T, error) {
	if err := checkRunID(runID); err != nil {
		return nil, err
	}
	repeatable := key != nil || request.DryRun != nil && *request.DryRun
	return post[T](ctx, c, repeatable, request, func(ctx context.Context, body io.Reader) (*http.Response, error) {
		return c.API.ForkRunWithBody(ctx, runID, &ForkRunParams{IdempotencyKey: key}, jsonType, body)
	})
}
