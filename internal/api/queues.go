package api

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func (s *server) ListQueues(c echo.Context) error {
	queues, err := s.describeQueues(c.Request().Context())
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, QueueList{Queues: queues})
}

func (s *server) describeQueues(ctx context.Context) ([]Queue, error) {
	now := s.Clock.Now()
	queues, err := s.Store.LaneQueues(ctx, now)
	for i := 0; i < len(queues) && err == nil; i++ {
		err = s.Store.DescribeQueue(ctx, &queues[i], now)
	}
	return convert(queues, s.showQueue), err
}

func (s *server) showQueue(q *store.QueueSummary) Queue {
	limits := s.Catalog.Limits(journal.Lane{State: q.State, Name: q.Task})
	shown := Queue{
		Kind: QueueKindTask, Name: q.Task, Backlog: q.Due, Scheduled: q.Later, OldestAge: q.Delay.Seconds(),
		Paused: limits.Paused, Breaker: BreakerStatusNone, OpenLanes: q.OpenLanes, Lanes: convert(q.Lanes, showLane),
	}
	if q.State == journal.WorkQueued {
		shown.Kind = QueueKindWorkflow
	}
	if q.Held >= 0 {
		shown.Active = &q.Held
	}
	if q.Open {
		shown.Breaker = BreakerStatusOpen
	} else if limits.Breaker != nil {
		shown.Breaker = BreakerStatusClosed
	}
	return shown
}

func showLane(l *store.LaneSummary) QueueLane {
	return QueueLane{Lane: orNull(l.Key), Backlog: l.Due, OldestAge: l.Delay.Seconds(), QueuedFor: showHold(&l.Hold)}
}

func showHold(hold *flow.Hold) *QueuedFor {
	if hold == nil {
		return nil
	}
	return &QueuedFor{Limit: QueueLimit(hold.Limit), Until: timeOrNull(hold.Until)}
}

// queuedFor says what a row of the scheduler table waits for.
func (s *server) queuedFor(ctx context.Context, runID, item string) (*QueuedFor, error) {
	hold, err := s.Store.HoldOf(ctx, runID, item, s.Clock.Now())
	return showHold(hold), err
}
