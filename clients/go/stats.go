package satay

import "context"

// Stats sums up the runs that ended in a window of time, by default the last 24 hours, and what is live or queued now.
func (c *Client) Stats(ctx context.Context, params GetStatsParams) (*Stats, error) {
	return Resend(ctx, c, func(ctx context.Context) (*Stats, error) {
		return Decode[Stats](c.API.GetStats(ctx, &params))
	})
}
