package store

import (
	"context"
	"errors"

	"github.com/satay-go/satay/internal/journal"
)

// ErrNoRoom refuses a step that would take a task past its concurrency. Nothing of the step was stored.
var ErrNoRoom = errors.New("the task has no free slot")

const countSlots = `
	SELECT (SELECT count(*) FROM work WHERE state = 'in_flight' AND task = ?) AS in_flight,
		(SELECT count(*) FROM work WHERE state = 'callback' AND task = ?) AS callback`

type slotCount struct {
	InFlight int `db:"in_flight"`
	Callback int `db:"callback"`
}

// Slots counts a task's attempts, on all nodes, that have a request open and that await a callback. It misses open
// requests that began while the task had neither a concurrency nor callbacks.
func (s *Store) Slots(ctx context.Context, task string) (inFlight, callback int, err error) {
	var count slotCount
	err = s.get(ctx, &count, countSlots, task, task)
	return count.InFlight, count.Callback, err
}

func slotsLock(task string) string { return "slots of " + task }

// slotsAllow checks that the attempts that a step starts keep each task within its concurrency.
func (b *batch) slotsAllow(step *Step) bool {
	if len(step.Concurrency) == 0 {
		return true
	}
	if b.slots == nil {
		b.slots = map[string]int{}
	}
	wanted := map[string]int{}
	for _, w := range step.Put {
		if w.State == journal.WorkInFlight {
			wanted[w.Task]++
		}
	}
	for task, limit := range step.Concurrency {
		if _, counted := b.slots[task]; !counted {
			var count slotCount
			_ = b.get(&count, countSlots, task, task) // A failure sticks to the transaction.
			b.slots[task] = count.InFlight + count.Callback
		}
		if wanted[task] > 0 && b.slots[task]+wanted[task] > limit {
			return false
		}
	}
	for task := range step.Concurrency {
		b.slots[task] += wanted[task]
	}
	return true
}
