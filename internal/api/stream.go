package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
)

const (
	eventStreamType = "text/event-stream"
	// defaultKeepAlive is the longest silence on a stream. Proxies commonly close a connection after 30 or 60 s of it.
	defaultKeepAlive = 15 * time.Second
	// defaultStall is how long a client may take or send next to nothing before it is dropped.
	defaultStall = 15 * time.Second
	// streamPage is the most events that a stream holds at once. The store bounds their bytes as well.
	streamPage = 128
)

// stream sends one run's journal to one client.
type stream struct {
	*server
	request echo.Context
	out     *echo.Response
	runID   string
	after   int64       // the last seq that the client has, or does not want
	types   []EventType // that it wants, or none for all
	silence *time.Ticker
}

func (s *server) StreamRunEvents(c echo.Context, id RunID, params StreamRunEventsParams) error {
	ctx := c.Request().Context()
	watch := s.Watchers.Watch(id)
	defer watch.Close()
	// A reconnecting EventSource repeats its first URL, so the header is more recent than the query.
	st := &stream{server: s, request: c, out: c.Response(), runID: id, types: valueOr(params.Type, nil)}
	st.after = valueOr(params.LastEventID, valueOr(params.After, 0))
	switch over, err := st.over(ctx); {
	case err != nil:
		return err
	case over:
		return c.NoContent(http.StatusNoContent)
	}

	st.out.Header().Set(echo.HeaderContentType, eventStreamType)
	st.out.Header().Set(echo.HeaderCacheControl, "no-store")
	st.out.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	st.comment("open")
	if isHead(ctx) {
		return nil
	}
	if err := st.follow(ctx, watch); !journal.Refused(err, journal.NotFound) {
		return err
	}
	return nil // The run was deleted.
}

// over reports whether the run has ended and has no event for the client.
func (st *stream) over(ctx context.Context) (bool, error) {
	// The status comes first: once it is terminal, the journal is whole.
	run, err := st.Store.Run(ctx, st.runID)
	if err != nil || !run.Status.Terminal() {
		return false, err
	}
	for limit := 1; ; limit = streamPage {
		events, more, err := st.Store.Events(ctx, st.runID, st.after, limit)
		if wanted := slices.ContainsFunc(events, st.wants); wanted || !more {
			return !wanted, err
		}
		st.after = events[len(events)-1].Seq
	}
}

func (st *stream) wants(e journal.Event) bool {
	return len(st.types) == 0 || slices.Contains(st.types, EventType(journal.TypeName(e.Body)))
}

// follow sends events until the run's last, the client's leaving or the service's stop. Only a run that has ended can
// be deleted, so a deletion needs no signal of its own: the run's end woke the stream, and its next read fails.
func (st *stream) follow(ctx context.Context, watch *runs.Watch) error {
	st.silence = time.NewTicker(st.keepAlive)
	defer st.silence.Stop()
	for stopping := false; ; {
		if ended, err := st.catchUp(ctx); ended || stopping || err != nil {
			return err
		}
		select {
		case <-watch.Changed:
		case <-st.silence.C:
			st.comment("keep-alive")
		case <-watch.Stopping:
			stopping = true
		case <-ctx.Done():
			return nil
		}
	}
}

// catchUp sends what the journal holds beyond the client's place, and reports whether no more will come.
func (st *stream) catchUp(ctx context.Context) (ended bool, err error) {
	for more := true; more && ctx.Err() == nil; {
		var events []journal.Event
		if events, more, err = st.Store.Events(ctx, st.runID, st.after, streamPage); err != nil {
			return false, err
		}
		if len(events) == 0 {
			// A client whose place is past the journal's end would never be sent a terminal event.
			return st.over(ctx)
		}
		st.after, ended = events[len(events)-1].Seq, journal.Is[journal.Ending](events[len(events)-1])
		if events = slices.DeleteFunc(events, func(e journal.Event) bool { return !st.wants(e) }); len(events) == 0 {
			continue
		}
		if err := cmp.Or(st.loadEvents(st.request, events), st.refreshEchoes(ctx)); err != nil {
			return false, err
		}
		if err := st.send(events); err != nil {
			return false, err
		}
	}
	return ended, ctx.Err()
}

func (st *stream) send(events []journal.Event) error {
	for i := range events {
		shown, err := st.showEvent(st.runID, &events[i])
		if err != nil {
			return err
		}
		line, err := encode(shown)
		if err != nil {
			return err
		}
		events[i] = journal.Event{} // A slow client then holds the page once, and not twice.
		// The writer only appends to memory. If the flush fails, the request's context ends.
		_, _ = fmt.Fprintf(st.out, "id: %d\ndata: %s\n", shown.Seq, line)
		if len(line) >= pieceBytes {
			st.out.Flush()
		}
	}
	st.out.Flush()
	st.silence.Reset(st.keepAlive)
	return nil
}

func (st *stream) comment(text string) {
	_, _ = io.WriteString(st.out, ": "+text+"\n\n")
	st.out.Flush()
}
