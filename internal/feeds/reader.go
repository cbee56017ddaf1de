package feeds

import (
	"context"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/store"
)

// Message is one entry of a feed.
type Message struct {
	ID ID
	// Event is a WorkflowStateSet, a WorkflowEmitted or a journal.Ending. A large value is not loaded.
	Event journal.Event
}

// Progress says what a reader should do after a read.
type Progress int

// The kinds of progress.
const (
	More     Progress = iota // read again
	CaughtUp                 // read again once its Watch has changed
	Over                     // the last run has completed
)

// Reader is one client's place in a feed. It is not safe for concurrent use.
type Reader struct {
	service *Service
	// origin is the position of the feed's first run.
	origin int64
	// had is the last message that the client had when it came.
	had ID

	link  store.Link
	watch *runs.Watch
	seq   int64 // of the last event read
	// hasState says that the reader has the state that the run inherited.
	hasState bool
	repeats  *repeats
}

// Open places a reader after a message of a run's feed. With a grant, which must cover the run, it fails unless the
// grant's run still exists. The caller must Close the reader.
func (s *Service) Open(ctx context.Context, runID string, had ID, grant *Grant) (*Reader, error) {
	first, err := s.Store.Link(ctx, runID)
	if err != nil {
		return nil, err
	}
	if grant != nil && grant.RunID == runID && grant.Nonce != first.Nonce {
		return nil, runDeleted()
	}
	at, err := s.locate(ctx, &first, first.Position+had.run)
	if err != nil {
		return nil, err
	}
	r := &Reader{service: s, origin: first.Position, had: had}
	// What a retry repeats depends on the runs before it, so those are read again, and nothing of them is shown.
	r.moveTo(&at.original)
	if at.link.ID == at.original.ID && at.link.Position == first.Position+had.run {
		r.seq = min(had.offset/2, at.link.LastSeq)
		r.hasState = r.seq > 0
	}
	return r, nil
}

// Watch tells of commits to the run that the reader is at. It changes with each Read.
func (r *Reader) Watch() *runs.Watch { return r.watch }

// Close ends the reader's subscription.
func (r *Reader) Close() { r.watch.Close() }

func (r *Reader) moveTo(link *store.Link) {
	if r.watch != nil {
		r.watch.Close()
	}
	r.link, r.seq, r.watch = *link, 0, r.service.Watchers.Watch(link.ID)
}

// Read gives the next messages, of which there may be none. It is refused as NotFound if the run has been deleted.
func (r *Reader) Read(ctx context.Context) ([]Message, Progress, error) {
	p, err := r.service.pages.get(ctx, pageKey{r.link.ID, r.link.Nonce, r.seq})
	if err != nil {
		return nil, More, err
	}
	r.link = p.link
	var messages []Message
	for i := range p.events {
		messages = r.take(messages, &p.events[i])
	}
	switch {
	case r.seq < r.link.LastSeq:
		return messages, More, nil
	case !r.link.Status.Terminal():
		return messages, CaughtUp, nil
	}
	progress, err := r.leave(ctx)
	return messages, progress, err
}

// take adds the messages that an event gives.
func (r *Reader) take(messages []Message, e *journal.Event) []Message {
	r.seq = e.Seq
	add := func(offset int64, shown *journal.Event) {
		if id := (ID{r.link.Position - r.origin, offset}); id.after(r.had) {
			messages = append(messages, Message{id, *shown})
		}
	}
	if r.repeats != nil {
		repeated, state := r.repeats.take(e)
		if state != nil {
			add(2*e.Seq-1, state)
		}
		if repeated {
			return messages
		}
	}
	switch b := e.Body.(type) {
	case journal.WorkflowStateSet:
		if !b.Inherited || !r.hasState {
			add(2*e.Seq, e)
		}
	case journal.WorkflowEmitted:
		add(2*e.Seq, e)
	case journal.Ending:
		// A client stops at "completed", so that is kept for a run that nothing follows.
		if b.Status() != journal.Completed || r.link.ContinuedAs == "" && r.link.RetriedAs == "" {
			add(2*e.Seq, e)
		}
	}
	return messages
}

// leave goes on from a run that has ended, and has been read whole, to the one that follows it.
func (r *Reader) leave(ctx context.Context) (Progress, error) {
	next, found, err := r.service.after(ctx, &r.link, 0)
	switch {
	case err != nil:
		return More, err
	case !found && (r.link.ContinuedAs != "" || r.link.RetriedAs != ""):
		return More, runDeleted()
	case !found && r.link.Status == journal.Completed:
		return Over, nil
	case !found:
		return CaughtUp, nil
	case r.link.ContinuedAs != "":
		r.repeats, r.hasState = nil, next.ID == r.link.ContinuedAs
	default:
		if err := r.noteRepeats(ctx, &next); err != nil {
			return More, err
		}
	}
	r.moveTo(&next)
	return More, nil
}

// noteRepeats learns what a retry of the reader's run may show a second time.
func (r *Reader) noteRepeats(ctx context.Context, retry *store.Link) error {
	if r.repeats == nil {
		r.repeats = &repeats{ahead: map[string]int{}}
	}
	r.repeats.cut, r.repeats.held = 0, nil
	// A retry may have copied the RunForked of an earlier one, so its own is known by its source.
	err := r.each(ctx, retry, func(e *journal.Event) bool {
		if forked, ok := e.Body.(journal.RunForked); ok && forked.SourceRunID == r.link.ID {
			r.repeats.cut = forked.ForkPointSeq
		}
		return r.repeats.cut == 0
	})
	if err != nil {
		return err
	}
	return r.each(ctx, &r.link, func(e *journal.Event) bool { r.repeats.noteSource(e); return true })
}

// each hands the events of a run to take, until that returns false.
func (r *Reader) each(ctx context.Context, link *store.Link, take func(*journal.Event) bool) error {
	for after := int64(0); after < link.LastSeq; {
		p, err := r.service.pages.get(ctx, pageKey{link.ID, link.Nonce, after})
		if err != nil || len(p.events) == 0 {
			return err
		}
		for i := range p.events {
			if after = p.events[i].Seq; !take(&p.events[i]) {
				return nil
			}
		}
	}
	return nil
}

func runDeleted() error {
	return journal.Refuse(journal.NotFound, journal.UnknownRunError,
		"the run of this feed, or the one that follows it, has been deleted")
}
