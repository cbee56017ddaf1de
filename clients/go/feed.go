package satay

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
)

// FeedItem is one message of a feed. It has a State, or a Type and a Value, or a Status.
type FeedItem struct {
	FeedMessage
	// ID is what [Client.Feed] takes to go on after this message.
	ID string
	// JSON is the message as the service sent it.
	JSON json.RawMessage
}

// Feed gives the states, emitted values and ends of a run and of those that continue or retry it, each once and in
// order, from the one after the ID given, or with "" from the first. It ends after the status completed. After another
// status it waits for a retry, unless the caller leaves the loop. It resumes and fails as [Client.Follow] does.
func (c *Client) Feed(ctx context.Context, runID, after string) iter.Seq2[FeedItem, error] {
	return func(yield func(FeedItem, error) bool) {
		after := after // Each use of the sequence begins at the same place.
		f := follower{outage: outage{client: c}}
		f.open = func(ctx context.Context) (*http.Response, error) {
			var params StreamRunFeedParams
			if after != "" {
				params.After = &after
			}
			return c.API.StreamRunFeed(ctx, runID, &params)
		}
		f.take = func(id string, data []byte) (bool, error) {
			item := FeedItem{ID: id, JSON: data}
			if err := json.Unmarshal(data, &item.FeedMessage); err != nil {
				return false, fmt.Errorf("read the message %s: %w", id, err)
			}
			after = id
			return yield(item, nil) && (item.Status == nil || *item.Status != RunStatusCompleted), nil
		}
		if err := f.follow(ctx, runID); err != nil {
			yield(FeedItem{}, err)
		}
	}
}

// FeedToken makes a token with which a browser reads a run's feed, and sends it the listed types of event.
func (c *Client) FeedToken(ctx context.Context, runID string, request FeedTokenRequest) (*FeedToken, error) {
	if err := checkRunID(runID); err != nil {
		return nil, err
	}
	return post[FeedToken](ctx, c, true, request, func(ctx context.Context, body io.Reader) (*http.Response, error) {
		return c.API.CreateFeedTokenWithBody(ctx, runID, jsonType, body)
	})
}
