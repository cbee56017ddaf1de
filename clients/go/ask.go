package satay

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// HandlerFailedError says that an event has no reply, because its handler threw or its run ended meanwhile.
type HandlerFailedError struct{ *ReplyError }

func (e *HandlerFailedError) Error() string {
	if e.Message == nil {
		return "the event's handler failed: " + e.Type
	}
	return fmt.Sprintf("the event's handler failed: %s: %s", e.Type, *e.Message)
}

// Ask sends an event to a run, and returns what its ctx.onEvent handler replies, however long that takes. A handler
// that fails gives a [*HandlerFailedError]. The event is stored once: without an idempotency key, Ask makes one up.
func (c *Client) Ask(
	ctx context.Context, runID string, event SendEventRequest, idempotencyKey string,
) (json.RawMessage, error) {
	if err := cmp.Or(checkRunID(runID), checkKey(event.Key)); err != nil {
		return nil, err
	}
	params := &SendRunEventParams{IdempotencyKey: keyHeader(cmp.Or(idempotencyKey, rand.Text())), Wait: c.waitPerRequest()}
	for {
		answer, err := post[struct {
			EventReply
			Repeated *bool `json:"repeated"` // Only a receipt has it.
		}](ctx, c, true, event, func(ctx context.Context, r io.Reader) (*http.Response, error) {
			return c.API.SendRunEventWithBody(ctx, runID, params, jsonType, r)
		})
		switch {
		case err != nil:
			return nil, err
		case answer.Error != nil:
			return nil, &HandlerFailedError{answer.Error}
		case answer.Reply != nil:
			return answer.Reply, nil
		case answer.Repeated == nil:
			return nil, errNotSatay
		}
	}
}

// StartAndAsk is [Client.Start] for a request with an Event, and returns the run once it has that event's Reply. A
// handler that fails gives a [*HandlerFailedError] with the run. If no handler takes the event, the run is returned
// once it has ended, with no Reply. Without an IdempotencyKey or a RunID, StartAndAsk makes up a key.
func (c *Client) StartAndAsk(ctx context.Context, request StartRunRequest) (*Run, error) {
	if request.IdempotencyKey == nil && request.RunID == nil {
		request.IdempotencyKey = new(rand.Text())
	}
	for {
		run, err := c.start(ctx, request, &StartRunParams{Wait: c.waitPerRequest()})
		if err == nil && run.ReplyError != nil {
			err = &HandlerFailedError{run.ReplyError}
		}
		if err != nil || run.Reply != nil || run.Status.Ended() {
			return run, err
		}
	}
}
