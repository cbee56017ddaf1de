package satay

import "context"

// Queues gives each task and workflow that has work queued or a breaker open, those that have waited longest first.
func (c *Client) Queues(ctx context.Context) ([]Queue, error) {
	list, err := Resend(ctx, c, func(ctx context.Context) (*QueueList, error) {
		return Decode[QueueList](c.API.ListQueues(ctx))
	})
	if err != nil {
		return nil, err
	}
	return list.Queues, nil
}
