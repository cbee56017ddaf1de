package satay

import (
	"context"
	"iter"
)

// rowsPerPage is the most that the service allows, since it reads both journals for each page of a comparison.
const rowsPerPage = 10000

// Runs gives every run that matches, newest first, and asks for each page when it is needed. The filter's Limit is
// the size of a page. An error is the last thing that it gives.
func (c *Client) Runs(ctx context.Context, filter ListRunsParams) iter.Seq2[RunSummary, error] {
	return func(yield func(RunSummary, error) bool) {
		for params, more := filter, true; more; more = params.Cursor != nil {
			page, err := Resend(ctx, c, func(ctx context.Context) (*RunPage, error) {
				return Decode[RunPage](c.API.ListRuns(ctx, &params))
			})
			if err != nil {
				yield(RunSummary{}, err)
				return
			}
			if !yieldAll(page.Runs, yield) {
				return
			}
			params.Cursor = page.NextCursor
		}
	}
}

// Unread gives the events that no wait has consumed, oldest first, page by page as [Client.Runs] does.
func (c *Client) Unread(ctx context.Context, filter ListUnreadEventsParams) iter.Seq2[UnreadEvent, error] {
	return func(yield func(UnreadEvent, error) bool) {
		for params, more := filter, true; more; more = params.Cursor != nil {
			page, err := Resend(ctx, c, func(ctx context.Context) (*UnreadEventPage, error) {
				return Decode[UnreadEventPage](c.API.ListUnreadEvents(ctx, &params))
			})
			if err != nil {
				yield(UnreadEvent{}, err)
				return
			}
			if !yieldAll(page.Events, yield) {
				return
			}
			params.Cursor = page.NextCursor
		}
	}
}

// Comparison gives the rows of a comparison of two runs, page by page as [Client.Runs] does.
func (c *Client) Comparison(ctx context.Context, runID string, to CompareRunsParams) iter.Seq2[ComparisonRow, error] {
	if to.Limit == nil {
		to.Limit = new(rowsPerPage) // Without one the service would send every row at once.
	}
	return func(yield func(ComparisonRow, error) bool) {
		for params, more := to, true; more; more = params.Cursor != nil {
			page, err := Resend(ctx, c, func(ctx context.Context) (*Comparison, error) {
				if err := checkRunID(runID); err != nil {
					return nil, err
				}
				return Decode[Comparison](c.API.CompareRuns(ctx, runID, &params))
			})
			if err != nil {
				yield(ComparisonRow{}, err)
				return
			}
			if !yieldAll(page.Rows, yield) {
				return
			}
			params.Cursor = page.NextCursor
		}
	}
}

// Events gives the events that a run's journal holds now, page by page as [Client.Runs] does.
func (c *Client) Events(ctx context.Context, runID string, from ListRunEventsParams) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for params, more := from, true; more; more = params.After != nil {
			page, err := Resend(ctx, c, func(ctx context.Context) (*EventPage, error) {
				if err := checkRunID(runID); err != nil {
					return nil, err
				}
				return Decode[EventPage](c.API.ListRunEvents(ctx, runID, &params))
			})
			if err != nil {
				yield(Event{}, err)
				return
			}
			if !yieldAll(page.Events, yield) {
				return
			}
			params.After = page.NextAfter
		}
	}
}

func yieldAll[T any](items []T, yield func(T, error) bool) bool {
	for _, item := range items {
		if !yield(item, nil) {
			return false
		}
	}
	return true
}
