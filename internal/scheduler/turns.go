package scheduler

import (
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

const (
	// sharedRows is divided among the workflows that have rows due. It is enough to share commits, and few enough that
	// another workflow's step waits well under a second if all of them turn out to be endless loops.
	sharedRows = 32
	// minShare keeps a workflow's turn worth the query that it costs.
	minShare = 8
)

// turns has workflows take turns for their timers, or for their inputs.
type turns struct {
	state journal.WorkState
	// last is the workflow that was last given rows.
	last string
}

// take goes once round the workflows that have a queue in due, in order of name and starting after the last. It calls
// offer for each, with how many more rows it may have, which can be 0. offer returns how many it used.
//
// A workflow keeps the rows that it got while its share was larger, however long its steps take. They count against the
// window, but against no other workflow's share.
func (t *turns) take(
	due map[store.Queue]time.Time, offered offers, offer func(q store.Queue, room int) (int, error),
) error {
	var workflows []string
	for q := range due {
		if q.State == t.state {
			workflows = append(workflows, q.Task)
		}
	}
	free := window
	for q, rows := range offered {
		if q.State == t.state {
			free -= len(rows)
		}
	}
	slices.Sort(workflows)
	next, found := slices.BinarySearch(workflows, t.last)
	if found {
		next++
	}
	for _, workflow := range slices.Concat(workflows[next:], workflows[:next]) {
		q, share := store.Queue{State: t.state, Task: workflow}, max(sharedRows/len(workflows), minShare)
		room := share - len(offered[q])
		if room < share/4 {
			room = 0 // It is not worth reading past the rows that are out. Each rings the alarm when it is done.
		}
		used, err := offer(q, min(room, free))
		if err != nil {
			return err
		}
		if used > 0 {
			t.last, free = workflow, free-used
		}
	}
	return nil
}
