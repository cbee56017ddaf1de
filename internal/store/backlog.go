package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/telemetry"
)

// These bound the cost of reading the backlog, however large it is.
const (
	maxBacklogTasks = 100
	maxBacklogCalls = 100_000
)

// rejoinPoll is how often WatchLease looks for the lease that follows a lost one.
const rejoinPoll = 50 * time.Millisecond

// Backlog reads what is due at now, from the scheduler table's index. It has the registered tasks that have waited
// longest, and stops counting a task's calls at a limit. It does not know which tasks are paused.
func (s *Store) Backlog(ctx context.Context, now time.Time) (telemetry.Backlog, error) {
	backlog := telemetry.Backlog{LiveNodes: 1}
	if err := s.ping(ctx); err != nil {
		return backlog, err
	}
	heads, err := s.Queues(ctx, now)
	if err != nil {
		return backlog, err
	}
	for queue, dueAt := range heads {
		switch delay := now.Sub(dueAt); {
		case delay < 0:
		case queue.State == journal.WorkDue:
			backlog.Tasks = append(backlog.Tasks, telemetry.TaskBacklog{Task: queue.Task, Delay: delay})
		case queue.State == journal.WorkCallback:
			backlog.Callbacks = max(backlog.Callbacks, delay)
		case queue.State == journal.WorkTimer:
			backlog.Timers = max(backlog.Timers, delay)
		case queue.State == journal.WorkInput:
			backlog.Inputs = max(backlog.Inputs, delay)
		}
	}
	if len(backlog.Tasks) > 0 {
		// Workflow code can call any name, and each would become a series of its own.
		var registered []string
		if err := s.selectAll(ctx, &registered, `SELECT name FROM tasks ORDER BY name`); err != nil {
			return backlog, err
		}
		backlog.Tasks = slices.DeleteFunc(backlog.Tasks, func(task telemetry.TaskBacklog) bool {
			_, found := slices.BinarySearch(registered, task.Task)
			return !found
		})
	}
	slices.SortFunc(backlog.Tasks, func(a, b telemetry.TaskBacklog) int {
		return cmp.Or(cmp.Compare(b.Delay, a.Delay), cmp.Compare(a.Task, b.Task))
	})
	backlog.Tasks = backlog.Tasks[:min(len(backlog.Tasks), maxBacklogTasks)]
	for i := range backlog.Tasks {
		task := &backlog.Tasks[i]
		err := s.get(ctx, &task.Calls, `
			SELECT count(*) FROM (SELECT 1 FROM work WHERE state = 'due' AND task = ? AND due_at <= ? LIMIT ?) queued`,
			task.Task, now.UnixMicro(), maxBacklogCalls)
		if err != nil {
			return backlog, err
		}
	}
	if s.Shared() {
		err = s.get(ctx, &backlog.LiveNodes, `SELECT count(*) FROM nodes WHERE expires_at > `+databaseNow)
	}
	return backlog, err
}

// WatchLease calls lost whenever this node's lease ends, until ctx does. The store must have been joined.
func (s *Store) WatchLease(ctx context.Context, lost func()) {
	for {
		lease := s.Lease()
		select {
		case <-lease.held.Done():
			lost()
		case <-ctx.Done():
			return
		}
		for s.Lease() == lease {
			select {
			case <-time.After(rejoinPoll):
			case <-ctx.Done():
				return
			}
		}
	}
}
