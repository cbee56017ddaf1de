package flow

import (
	"cmp"
	"slices"
	"time"
)

// OldestEvery keeps a low priority from being starved: of so many that leave a queue, the last is the one that has
// waited longest.
const OldestEvery = 20

// Rank is where queued work, or a lane, stands in its queue.
type Rank struct {
	Priority int
	DueAt    time.Time
	// Place orders those that are due at the same time.
	Place int64
}

func byAge(a, b Rank) int { return cmp.Or(a.DueAt.Compare(b.DueAt), cmp.Compare(a.Place, b.Place)) }

func oldest(ranks []Rank) int { return slices.Index(ranks, slices.MinFunc(ranks, byAge)) }

// Order gives the first n of some items that are due, as they are to be served: by priority, and then by age. served
// is how many have left their queue already.
func Order[T any](items []T, rank func(T) Rank, served, n int) []T {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b T) int {
		return cmp.Or(cmp.Compare(rank(a).Priority, rank(b).Priority), byAge(rank(a), rank(b)))
	})
	n = min(n, len(items))
	for i := OldestEvery - 1 - served%OldestEvery; i < n; i += OldestEvery {
		first := i
		for j := i + 1; j < len(items); j++ {
			if byAge(rank(items[j]), rank(items[first])) < 0 {
				first = j
			}
		}
		item := items[first]
		copy(items[i+1:first+1], items[i:first])
		items[i] = item
	}
	return items[:n]
}

// InTurns gives the first n of some lanes' items: one from each lane, then another from each, and so on.
func InTurns[T any](lanes [][]T, n int) (items []T) {
	for round, more := 0, true; more; round++ {
		more = false
		for _, lane := range lanes {
			if round < len(lane) && len(items) < n {
				items, more = append(items, lane[round]), true
			}
		}
	}
	return items
}
