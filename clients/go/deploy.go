package satay

import (
	"context"
	"io"
	"net/http"
)

// Plan says what [Client.Deploy] would do, and lists every definition that it would refuse. It stores nothing.
func (c *Client) Plan(ctx context.Context, request PlanRequest) (*Plan, error) {
	return post[Plan](ctx, c, false, request, func(ctx context.Context, r io.Reader) (*http.Response, error) {
		return c.API.PlanDefinitionsWithBody(ctx, jsonType, r)
	})
}

// Deploy stores all of the definitions, or none. It is not sent again by itself, lest it undo a later deploy.
func (c *Client) Deploy(ctx context.Context, request PlanRequest) (*Plan, error) {
	return post[Plan](ctx, c, false, request, func(ctx context.Context, r io.Reader) (*http.Response, error) {
		return c.API.DeployWithBody(ctx, jsonType, r)
	})
}
