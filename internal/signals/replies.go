package signals

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// replyRecheck is how soon a waiting sender learns that its message has expired or been dropped, which adds no event.
const replyRecheck = time.Second

// Answer is what the sender of a message is told.
type Answer struct {
	// RunID is the run that has the message, or had it. It is "" if a plain wait has taken it.
	RunID string
	// Reply is nil unless the message's handler has ended. Its value is the reply, unless it has a Failure.
	Reply *journal.Event
	// Refusal is set if no handler will begin, or if the reply has been deleted.
	Refusal error
}

// Taken reports whether a plain wait took the message, so that there is no reply.
func (a *Answer) Taken() bool { return a.RunID == "" }

// AwaitAnswer waits until a message has been dealt with or never can be, and gives what is known by the deadline. It
// follows the message to successors, retries, and a start that is made again.
func (s *Service) AwaitAnswer(ctx context.Context, ticket, runID string, deadline time.Time) (Answer, error) {
	for {
		w := s.Watchers.Watch(runID)
		answer, err := s.answer(ctx, ticket)
		final := err != nil || answer.Taken() || answer.Reply != nil || answer.Refusal != nil || !time.Now().Before(deadline)
		if !final && answer.RunID == runID {
			select {
			case <-w.Changed:
			case <-time.After(min(replyRecheck, time.Until(deadline))):
			case <-w.Stopping:
				final = true
			case <-ctx.Done():
				final = true
			}
		}
		if w.Close(); final {
			return answer, err
		}
		runID = answer.RunID
	}
}

func (s *Service) answer(ctx context.Context, ticket string) (Answer, error) {
	fate, err := s.Store.Fate(ctx, ticket, s.Clock.Now())
	answer := Answer{RunID: fate.RunID, Reply: fate.Handled}
	switch ended := fate.Status.Terminal(); {
	case err != nil:
	case fate.Stage == store.StageDropped:
		answer.Refusal = journal.Refuse(journal.Conflict, journal.EventDroppedError,
			"the event expired or was dropped before the run read it; send it again, under a new key")
	case fate.Stage == store.StageDeleted:
		answer.Refusal = journal.Refuse(journal.NotFound, journal.UnknownRunError,
			"the run that had this event has been deleted, and any reply with it")
	case fate.Stage == store.StageUnread && ended:
		answer.Refusal = journal.Refuse(journal.Conflict, journal.RunEndedError,
			"run %s ended as %s without reading the event; only a retry of that run can still get it", fate.RunID, fate.Status)
	case fate.Stage == store.StageHandling && ended:
		answer.Reply, err = s.cutShort(ctx, fate.RunID)
	}
	return answer, err
}

// cutShort gives the outcome of a handler that was under way when its run ended.
func (s *Service) cutShort(ctx context.Context, runID string) (*journal.Event, error) {
	run, err := s.Store.Run(ctx, runID)
	failure := run.Error
	switch {
	case run.Status == journal.Cancelled:
		failure = journal.Errorf(journal.CancelledError, "run %s was cancelled before the event's handler ended", runID)
	case failure == nil:
		failure = journal.Errorf(journal.RunEndedError,
			"run %s ended while the event's handler awaited something that nothing could settle", runID)
	}
	return &journal.Event{Body: journal.EventHandled{Error: failure}, Echoes: run.Echoes}, err
}
