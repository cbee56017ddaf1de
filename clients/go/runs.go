package satay

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"time"
)

// longestWait is the most that the service lets one request wait.
const longestWait = 300 * time.Second

func (c *Client) waitPerRequest() *float64 { return new(min(c.timeout()/2, longestWait).Seconds()) }

// Ended reports whether the status is one that never changes.
func (e RunStatus) Ended() bool {
	return e == RunStatusCompleted || e == RunStatusFailed || e == RunStatusCancelled
}

// Start starts a run, and returns once it is on disk. With an IdempotencyKey or a RunID, the request is sent again
// until it is answered, and makes one run. Without, it is sent once, and after a lost answer the run may exist.
// Under the workflow's settings the run may be queued, or be an earlier one that the start has joined.
func (c *Client) Start(ctx context.Context, request StartRunRequest) (*Run, error) {
	return c.start(ctx, request, nil)
}

func (c *Client) start(ctx context.Context, request StartRunRequest, params *StartRunParams) (*Run, error) {
	if err := checkKey(request.IdempotencyKey); err != nil {
		return nil, err
	}
	if event := request.Event; event != nil {
		if err := checkKey(event.Key); err != nil {
			return nil, err
		}
	}
	keyed := request.IdempotencyKey != nil || request.RunID != nil
	return post[Run](ctx, c, keyed, request, func(ctx context.Context, body io.Reader) (*http.Response, error) {
		return c.API.StartRunWithBody(ctx, params, jsonType, body)
	})
}

// Execute is [Client.Start] and then [Client.Result]. If only the wait fails, it returns the run as it was started.
func (c *Client) Execute(ctx context.Context, request StartRunRequest) (*Run, error) {
	started, err := c.Start(ctx, request)
	if err != nil {
		return nil, err
	}
	run, err := c.Result(ctx, started.RunID)
	if run == nil {
		return started, err
	}
	return run, err
}

// Get returns a run as it stands.
func (c *Client) Get(ctx context.Context, runID string) (*Run, error) {
	if err := checkRunID(runID); err != nil {
		return nil, err
	}
	return Resend(ctx, c, func(ctx context.Context) (*Run, error) { return Decode[Run](c.API.GetRun(ctx, runID, nil)) })
}

// Wait returns a run, or the last that continues it, once it has ended, however long that takes. A run that failed is
// no error. Ending the context cancels no run.
func (c *Client) Wait(ctx context.Context, runID string) (*Run, error) {
	return c.wait(ctx, runID, nil)
}

// WaitAlone is [Client.Wait] for this run, whether or not another continues it.
func (c *Client) WaitAlone(ctx context.Context, runID string) (*Run, error) {
	return c.wait(ctx, runID, new(false))
}

func (c *Client) wait(ctx context.Context, runID string, follow *bool) (*Run, error) {
	if err := checkRunID(runID); err != nil {
		return nil, err
	}
	params := &GetRunResultParams{Wait: c.waitPerRequest(), Follow: follow}
	for {
		run, err := Resend(ctx, c, func(ctx context.Context) (*Run, error) {
			return Decode[Run](c.API.GetRunResult(ctx, runID, params))
		})
		if err != nil || run.Status.Ended() {
			return run, err
		}
	}
}

// Result is [Client.Wait], but a run that did not complete comes with a [*RunFailedError].
func (c *Client) Result(ctx context.Context, runID string) (*Run, error) {
	run, err := c.Wait(ctx, runID)
	if err == nil && run.Status != RunStatusCompleted {
		err = &RunFailedError{run}
	}
	return run, err
}

// Cancel cancels a run, or the last that continues it. The status of the answer shows whether the cancel came in time.
func (c *Client) Cancel(ctx context.Context, runID string, request CancelRunRequest) (*Run, error) {
	return c.cancel(ctx, runID, request, nil)
}

// CancelAlone is [Client.Cancel] for this run. It leaves a run that continues it going.
func (c *Client) CancelAlone(ctx context.Context, runID string, request CancelRunRequest) (*Run, error) {
	return c.cancel(ctx, runID, request, new(false))
}

func (c *Client) cancel(ctx context.Context, runID string, request CancelRunRequest, follow *bool) (*Run, error) {
	if err := checkRunID(runID); err != nil {
		return nil, err
	}
	return post[Run](ctx, c, true, request, func(ctx context.Context, body io.Reader) (*http.Response, error) {
		return c.API.CancelRunWithBody(ctx, runID, &CancelRunParams{Follow: follow}, jsonType, body)
	})
}

// DropEvent deletes an event that [Client.Unread] gave. It is not sent again, since a repeat could not tell an event
// that was dropped from one that was consumed.
func (c *Client) DropEvent(ctx context.Context, id string) error {
	_, err := Read(c.API.DropEvent(ctx, id))
	return err
}

// Send sends an event to whichever run first waits for its type and key. The idempotency key is as for [Client.Fork].
func (c *Client) Send(ctx context.Context, event SendEventRequest, idempotencyKey string) (*EventReceipt, error) {
	if err := checkKey(event.Key); err != nil {
		return nil, err
	}
	key := keyHeader(idempotencyKey)
	return post[EventReceipt](ctx, c, key != nil, event, func(ctx context.Context, r io.Reader) (*http.Response, error) {
		return c.API.SendEventWithBody(ctx, &SendEventParams{IdempotencyKey: key}, jsonType, r)
	})
}

// SendTo is [Client.Send] to one run's inbox.
func (c *Client) SendTo(
	ctx context.Context, runID string, event SendEventRequest, idempotencyKey string,
) (*EventReceipt, error) {
	if err := cmp.Or(checkRunID(runID), checkKey(event.Key)); err != nil {
		return nil, err
	}
	key := keyHeader(idempotencyKey)
	return post[EventReceipt](ctx, c, key != nil, event, func(ctx context.Context, r io.Reader) (*http.Response, error) {
		return c.API.SendRunEventWithBody(ctx, runID, &SendRunEventParams{IdempotencyKey: key}, jsonType, r)
	})
}
