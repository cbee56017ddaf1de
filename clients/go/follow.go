package satay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"
)

// Message is one event of a stream.
type Message struct {
	Event
	// JSON is the event as the service sent it.
	JSON json.RawMessage
}

// Ends reports whether an event of this type is its run's last.
func (e EventType) Ends() bool {
	return e == EventTypeWorkflowCompleted || e == EventTypeWorkflowFailed || e == EventTypeWorkflowCancelled
}

// Follow gives a run's events with a greater seq than after, those to come as well, each once and in order, and ends
// after the run's last. It resumes a stream that breaks, as [Resend] would. Leaving the loop closes the connection.
// An error is the last thing that it gives.
func (c *Client) Follow(ctx context.Context, runID string, after int64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		f := follower{outage: outage{client: c}, runID: runID, after: after, yield: yield}
		err := checkRunID(runID)
		for err == nil {
			if err = f.connect(ctx); err == nil {
				return
			}
			err = f.endure(ctx, err)
		}
		yield(Message{}, err)
	}
}

// follower is one reader's place in a journal, over as many connections as it takes.
type follower struct {
	outage
	runID string
	after int64
	yield func(Message, error) bool
}

// connect reads one stream. It returns nil when the run or the reader wants no more.
func (f *follower) connect(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(f.client.timeout(), func() { cancel(errSilent) })
	defer silence.Stop()
	response, err := f.client.API.StreamRunEvents(ctx, f.runID, &StreamRunEventsParams{After: &f.after})
	if err := refusal(response, err); err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return errNotSatay
	}
	f.since = time.Time{} // The delay goes on growing until an event comes, in case each stream breaks at once.
	return f.read(bufio.NewReader(&watchedReader{response.Body, silence, f.client.timeout()}))
}

// read relies on the service's putting each event on one data line. A line that was cut short is dropped.
func (f *follower) read(stream *bufio.Reader) error {
	for {
		line, err := stream.ReadBytes('\n')
		if err != nil {
			return &brokenAnswerError{err}
		}
		data, found := bytes.CutPrefix(line, []byte("data:"))
		if !found {
			continue
		}
		message := Message{JSON: bytes.TrimSpace(data)}
		if err := json.Unmarshal(message.JSON, &message.Event); err != nil {
			return fmt.Errorf("read the event after %d: %w", f.after, err)
		}
		f.after, f.delay = message.Seq, 0
		if !f.yield(message, nil) || message.Type.Ends() {
			return nil
		}
	}
}

// watchedReader runs a timer only while it waits for bytes, so that neither a large event nor a slow consumer counts
// as silence.
type watchedReader struct {
	io.Reader
	silence *time.Timer
	limit   time.Duration
}

func (r *watchedReader) Read(p []byte) (int, error) {
	r.silence.Reset(r.limit)
	defer r.silence.Stop()
	return r.Reader.Read(p)
}
