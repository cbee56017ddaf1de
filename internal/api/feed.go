package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/feeds"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/large"
)

const (
	feedRoute = "/v1/runs/:id/feed"
	// reconnectField has an EventSource come back after a second, and not its usual three.
	reconnectField = "retry: 1000\n\n"
)

// feed sends one run's feed to one client.
type feed struct {
	*server
	reader *feeds.Reader
	grant  *feeds.Grant // nil for another kind of token
	out    *redactingWriter
	// unsent and progress are what the last read gave.
	unsent   []feeds.Message
	progress feeds.Progress
	silence  *time.Timer
}

func (s *server) StreamRunFeed(c echo.Context, id RunID, params StreamRunFeedParams) error {
	ctx, out := c.Request().Context(), c.Response().Writer.(*redactingWriter)
	had, err := feeds.ParseID(valueOr(params.LastEventID, valueOr(params.After, "")))
	if err != nil {
		return err
	}
	f := &feed{server: s, grant: grantOf(c)}
	if f.reader, err = s.Feeds.Open(ctx, id, had, f.grant); err != nil {
		return err
	}
	defer func() {
		if !out.detached {
			f.reader.Close()
		}
	}()
	for err == nil && len(f.unsent) == 0 && f.progress == feeds.More {
		f.unsent, f.progress, err = f.reader.Read(ctx)
	}
	switch {
	case err != nil && len(f.unsent) == 0:
		return err
	case len(f.unsent) == 0 && f.progress == feeds.Over:
		return c.NoContent(http.StatusNoContent)
	}
	beginFeed(out)
	_, _ = io.WriteString(out, ": open\n\n")
	if isHead(ctx) {
		return nil
	}
	conn, detached, err := out.detach()
	if err != nil {
		return err
	}
	f.out = detached
	go f.serve(conn)
	return nil
}

func beginFeed(out *redactingWriter) {
	out.Header().Set(echo.HeaderContentType, eventStreamType)
	out.Header().Set(echo.HeaderCacheControl, "no-store")
	out.Header().Set("X-Accel-Buffering", "no") // or nginx holds the messages back
	out.WriteHeader(http.StatusOK)
	_, _ = io.WriteString(out, reconnectField)
}

// hidesOutage reports whether a problem is answered with a stream that ends at once. An EventSource then comes back,
// which it never would after another status.
func hidesOutage(c echo.Context, problem *Problem) bool {
	return c.Path() == feedRoute && (problem.Code == codeInternal || problem.Status == http.StatusServiceUnavailable)
}

// serve owns the connection and the reader until the feed's end, the client's leaving or the service's stop.
func (f *feed) serve(conn *bareConn) {
	f.Metrics.FeedOpened()
	defer f.Metrics.FeedClosed()
	defer f.reader.Close()
	defer conn.close()
	f.silence = time.NewTimer(f.keepAlive)
	defer f.silence.Stop()
	for work := f.catchUp; f.apart(conn.ctx, work) && f.progress != feeds.Over; {
		select {
		case <-f.reader.Watch().Changed:
			work, f.progress = f.catchUp, feeds.More
		case <-f.silence.C:
			work = f.keepOpen
		case <-f.reader.Watch().Stopping:
			return
		case <-conn.ctx.Done():
			return
		}
	}
}

// apart does some work on a goroutine of its own, so that an idle feed does not keep the stack that it took. It reports
// whether the feed may go on.
func (f *feed) apart(ctx context.Context, work func(context.Context) error) bool {
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer recoverInto(&err)
		err = work(ctx)
	}()
	err := <-done
	f.out.endBuilding()
	if err != nil && ctx.Err() == nil && !errors.Is(err, feeds.ErrExpired) && !journal.Refused(err, journal.NotFound) {
		f.Log.Error("closed a feed", "error", err.Error())
	}
	return err == nil
}

func (f *feed) checkExpiry() error {
	if f.grant != nil && f.grant.ExpiredAt(f.Clock.Now()) {
		return feeds.ErrExpired
	}
	return nil
}

func (f *feed) keepOpen(context.Context) error {
	_, _ = io.WriteString(f.out, ": keep-alive\n\n")
	f.flush()
	return f.checkExpiry()
}

// catchUp sends all that there is for the client.
func (f *feed) catchUp(ctx context.Context) (err error) {
	for {
		if err = cmp.Or(f.send(ctx), err, ctx.Err()); err != nil || f.progress != feeds.More {
			return err
		}
		f.unsent, f.progress, err = f.reader.Read(ctx)
	}
}

// send holds one large value at a time, so a client that has stalled holds no more.
func (f *feed) send(ctx context.Context) error {
	messages := f.unsent
	if f.unsent = nil; len(messages) == 0 {
		return f.checkExpiry()
	}
	if err := cmp.Or(f.checkExpiry(), f.refreshEchoes(ctx)); err != nil {
		return err
	}
	defer f.flush()
	for i := 0; i < len(messages) && ctx.Err() == nil; i++ {
		line, err := f.show(ctx, messages[i].Event)
		if err != nil {
			return err
		}
		// The writer only appends to memory. If the flush fails, the context ends.
		_, _ = fmt.Fprintf(f.out, "id: %s\ndata: %s\n", messages[i].ID, line)
		if len(f.out.held) >= pieceBytes {
			f.flush()
		}
	}
	return nil
}

func (f *feed) flush() {
	f.out.Flush()
	f.silence.Reset(f.keepAlive)
}

// show gives the JSON of a FeedMessage. It does not use that type, which would leave out a value that is null or empty.
func (f *feed) show(ctx context.Context, e journal.Event) ([]byte, error) {
	if end, ok := e.Body.(journal.Ending); ok {
		return encode(map[string]any{"status": end.Status()})
	}
	if e.Value.Data == nil && e.Value.Size() > large.Bytes {
		if err := f.out.beginBuilding(ctx); err != nil {
			return nil, err
		}
	}
	if err := f.Store.LoadValues(ctx, &e.Value); err != nil {
		return nil, err
	}
	value := e.WithoutEchoes(f.Redactor).Value.Data
	if emitted, ok := e.Body.(journal.WorkflowEmitted); ok {
		return encode(map[string]any{"type": emitted.Type, "value": value})
	}
	return encode(map[string]any{"state": value})
}
