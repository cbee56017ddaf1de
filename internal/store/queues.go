package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// These bound the cost of describing a queue, however long it is.
const (
	maxCounted   = 100_000
	busiestLanes = 10
)

// QueueSummary is what operators see of a task's queued calls or a workflow's queued runs.
type QueueSummary struct {
	Queue
	// Delay is how long the oldest has been due.
	Delay time.Duration
	// Due, OpenLanes and Open are set by CountQueue. Open is for the task's own breaker, or that of the lane "".
	Due, OpenLanes int
	Open           bool
	// The rest is set by DescribeQueue. Held is -1 if slots are not counted.
	Later, Held int
	Lanes       []LaneSummary
}

// LaneSummary is the work that is due in one lane.
type LaneSummary struct {
	Key      string `db:"lane"`
	Due      int    `db:"due"`
	OldestAt int64  `db:"oldest_at"`
	Delay    time.Duration
	Hold     flow.Hold
}

// LaneQueues lists the tasks and workflows that have work queued or a breaker open, the longest delayed first.
func (s *Store) LaneQueues(ctx context.Context, now time.Time) ([]QueueSummary, error) {
	heads, err := s.Queues(ctx, now)
	if err != nil {
		return nil, err
	}
	return s.laneQueues(ctx, heads, now)
}

func (s *Store) laneQueues(ctx context.Context, heads map[Queue]time.Time, now time.Time) ([]QueueSummary, error) {
	var open []string
	err := s.selectAll(ctx, &open, `SELECT DISTINCT name FROM lanes WHERE probe_at IS NOT NULL`)
	for _, task := range open {
		if q := (Queue{journal.WorkDue, task}); heads[q].IsZero() && s.limitsOf(q.whole()).Breaker != nil {
			heads[q] = now
		}
	}
	var queues []QueueSummary
	for q, dueAt := range heads {
		if q.InLanes() {
			queues = append(queues, QueueSummary{Queue: q, Delay: max(now.Sub(dueAt), 0)})
		}
	}
	slices.SortFunc(queues, func(a, b QueueSummary) int {
		return cmp.Or(cmp.Compare(b.Delay, a.Delay), cmp.Compare(a.Task, b.Task), cmp.Compare(a.State, b.State))
	})
	return queues, err
}

func (q Queue) whole() journal.Lane { return journal.Lane{State: q.State, Name: q.Task}.Whole() }

func (s *Store) countRows(ctx context.Context, count *int, rows string, args ...any) error {
	return s.get(ctx, count, `SELECT count(*) FROM (SELECT 1 FROM `+rows+` LIMIT ?) counted`, append(args, maxCounted)...)
}

const rowsOfQueue = `work WHERE state = ? AND task = ? AND due_at `

// CountQueue fills in what the metrics show.
func (s *Store) CountQueue(ctx context.Context, q *QueueSummary, now time.Time) error {
	err := s.countRows(ctx, &q.Due, rowsOfQueue+`<= ?`, string(q.State), q.Task, now.UnixMicro())
	if err != nil || s.limitsOf(q.whole()).Breaker == nil {
		return err
	}
	const open = `lanes WHERE probe_at IS NOT NULL AND state = 'due' AND name = ? AND lane `
	var own int
	err = cmp.Or(s.countRows(ctx, &q.OpenLanes, open+`NOT IN ('', ?)`, q.Task, journal.WholeKey),
		s.countRows(ctx, &own, open+`IN ('', ?)`, q.Task, journal.WholeKey))
	q.Open = own > 0
	return err
}

// DescribeQueue fills in all of a summary.
func (s *Store) DescribeQueue(ctx context.Context, q *QueueSummary, now time.Time) error {
	err := cmp.Or(s.CountQueue(ctx, q, now),
		s.countRows(ctx, &q.Later, rowsOfQueue+`> ?`, string(q.State), q.Task, now.UnixMicro()),
		s.selectAll(ctx, &q.Lanes, `
			SELECT lane, count(*) AS due, min(due_at) AS oldest_at
			FROM (SELECT lane, due_at FROM `+rowsOfQueue+`<= ? ORDER BY due_at LIMIT ?) oldest
			GROUP BY lane ORDER BY 2 DESC, 3, 1 LIMIT ?`,
			string(q.State), q.Task, now.UnixMicro(), maxCounted, busiestLanes))
	limits := s.limitsOf(q.whole())
	if q.Held = -1; err == nil && limits.Concurrency+limits.LaneLimit() > 0 {
		err = s.get(ctx, &q.Held, `SELECT `+countHeld(q.State, `?`, ``), q.Task, maxCounted)
	}
	for i := 0; i < len(q.Lanes) && err == nil; i++ {
		var lanes *flow.Lanes
		l := &q.Lanes[i]
		if lanes, err = s.Lanes(ctx, journal.Lane{State: q.State, Name: q.Task, Key: l.Key}); err == nil {
			l.Delay, l.Hold = now.Sub(fromMicros(l.OldestAt)), lanes.HeldBy(now)
		}
	}
	return err
}

// HoldOf says what a run's call waits for, or with journal.BeginItem the run itself. It gives nil if that is not
// queued.
func (s *Store) HoldOf(ctx context.Context, runID, item string, now time.Time) (*flow.Hold, error) {
	var rows []struct {
		State      journal.WorkState
		Task, Lane string
		DueAt      int64 `db:"due_at"`
	}
	err := s.selectAll(ctx, &rows, `
		SELECT state, task, lane, due_at FROM work WHERE run_id = ? AND item = ? AND state || '' IN ('due', 'queued')`,
		runID, item)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	lanes, err := s.Lanes(ctx, journal.Lane{State: rows[0].State, Name: rows[0].Task, Key: rows[0].Lane})
	if err != nil {
		return nil, err
	}
	return new(lanes.HoldOf(fromMicros(rows[0].DueAt), now)), nil
}
