package store

import (
	"context"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/telemetry"
)

// maxBacklogQueues bounds the cost of reading the backlog, and its series.
const maxBacklogQueues = 100

// rejoinPoll is how often WatchLease looks for the lease that follows a lost one.
const rejoinPoll = 50 * time.Millisecond

// Backlog reads what is due at now, from the scheduler table's index. It has the workflows and registered tasks that
// have waited longest.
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
		case queue.State == journal.WorkCallback:
			backlog.Callbacks = max(backlog.Callbacks, delay)
		case queue.State == journal.WorkTimer:
			backlog.Timers = max(backlog.Timers, delay)
		case queue.State == journal.WorkInput:
			backlog.Inputs = max(backlog.Inputs, delay)
		}
	}
	encryption, err := s.Encryption(ctx)
	if err != nil {
		return backlog, err
	}
	backlog.EncryptionIncomplete = encryption != Encryption{}
	if backlog.Paused, err = s.countPaused(ctx); err != nil {
		return backlog, err
	}
	if err = s.addQueues(ctx, &backlog, heads, now); err == nil && s.Shared() {
		backlog.LiveNodes, err = s.LiveNodes(ctx)
	}
	return backlog, err
}

func (s *Store) addQueues(ctx context.Context, to *telemetry.Backlog, heads map[Queue]time.Time, now time.Time) error {
	queues, err := s.laneQueues(ctx, heads, now)
	// Workflow code can call any name, and each would become a series of its own.
	var registered []string
	if err == nil && len(queues) > 0 {
		err = s.selectAll(ctx, &registered, `SELECT name FROM tasks`)
	}
	queues = slices.DeleteFunc(queues, func(q QueueSummary) bool {
		return q.State == journal.WorkDue && !slices.Contains(registered, q.Task)
	})
	for i := 0; i < min(len(queues), maxBacklogQueues) && err == nil; i++ {
		q := &queues[i]
		if err = s.CountQueue(ctx, q, now); q.Due+q.OpenLanes == 0 && !q.Open {
			continue
		}
		shown := telemetry.Queue{Name: q.Task, Due: q.Due, Delay: q.Delay}
		if q.State == journal.WorkQueued {
			to.Workflows = append(to.Workflows, shown)
			continue
		}
		to.Tasks = append(to.Tasks, telemetry.TaskQueue{
			Queue: shown, Paused: s.limitsOf(q.whole()).Paused, BreakerOpen: q.Open, OpenLanes: q.OpenLanes,
		})
	}
	return err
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
