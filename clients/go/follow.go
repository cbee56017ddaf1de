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
// An error is the last thing that it gives. With types, it gives only events of those.
func (c *Client) Follow(ctx context.Context, runID string, after int64, types ...EventType) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		after := after // Each use of the sequence begins at the same place.
		f := follower{outage: outage{client: c}}
		f.open = func(ctx context.Context) (*http.Response, error) {
			params := &StreamRunEventsParams{After: &after}
			if len(types) > 0 {
				params.Type = &types
			}
			return c.API.StreamRunEvents(ctx, runID, params)
		}
		f.take = takeEvents(&after, yield)
		if err := f.follow(ctx, runID); err != nil {
			yield(Message{}, err)
		}
	}
}

// takeEvents makes the take of a follower of a journal. It keeps the seq of the last event in after.
func takeEvents(after *int64, yield func(Message, error) bool) func(string, []byte) (bool, error) {
	return func(_ string, data []byte) (bool, error) {
		message := Message{JSON: data}
		if err := json.Unmarshal(data, &message.Event); err != nil {
			return false, fmt.Errorf("read the event after %d: %w", *after, err)
		}
		*after = message.Seq
		return yield(message, nil) && !message.Type.Ends(), nil
	}
}

// follower reads server-sent events over as many connections as it takes.
type follower struct {
	outage
	// open asks for what follows the last message that take was given.
	open func(context.Context) (*http.Response, error)
	take func(id string, data []byte) (more bool, err error)
}

func (f *follower) follow(ctx context.Context, runID string) error {
	err := checkRunID(runID)
	for err == nil {
		if err = f.connect(ctx); err == nil {
			return nil
		}
		err = f.endure(ctx, err)
	}
	return err
}

// connect reads one stream. It returns nil when the run or the reader wants no more.
func (f *follower) connect(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(f.client.timeout(), func() { cancel(errSilent) })
	defer silence.Stop()
	response, err := f.open(ctx)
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
	return f.read(bufio.NewReader(&watchedReader{response.Body, silence, f.client.timeout()}))
}

// read relies on the service's putting each event on one data line. A line that was cut short is dropped.
func (f *follower) read(stream *bufio.Reader) error {
	for id := ""; ; {
		line, err := stream.ReadBytes('\n')
		if err != nil {
			return &brokenAnswerError{err}
		}
		switch field, value, _ := bytes.Cut(line, []byte(":")); string(field) {
		case "":
			// A comment, which a feed leaves out in an outage. The delay goes on growing until a message comes, in case
			// each stream breaks at once.
			f.since = time.Time{}
		case "id":
			id = string(bytes.TrimSpace(value))
		case "data":
			f.since, f.delay = time.Time{}, 0
			if more, err := f.take(id, bytes.TrimSpace(value)); !more {
				return err
			}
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
