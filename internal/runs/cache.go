package runs

import "container/heap"

// cacheEntry is a run's place in the cache.
type cacheEntry struct {
	cached bool
	index  int
	size   int
	worth  int64
}

// cache decides which idle runs keep their machines. It evicts the one that is cheapest to replay. Each eviction
// raises the floor that later entries are counted from, so a long run that has gone quiet is pushed out in the end.
type cache struct {
	budget, used int
	floor        int64
	runs         byWorth
}

func (c *cache) add(r *run, size int, replayCost int64) {
	// A run that is larger than the whole budget would otherwise be replayed at every step.
	r.entry = cacheEntry{cached: true, size: min(size, c.budget/2+1), worth: c.floor + replayCost}
	c.used += r.entry.size
	heap.Push(&c.runs, r)
}

func (c *cache) remove(r *run) {
	if r.entry.cached {
		heap.Remove(&c.runs, r.entry.index)
		c.used -= r.entry.size
		r.entry.cached = false
	}
}

// evict removes and returns a run if the cache is over its budget.
func (c *cache) evict() *run {
	if c.used <= c.budget {
		return nil
	}
	r := c.runs[0]
	c.floor = r.entry.worth
	c.remove(r)
	return r
}

// byWorth is a heap.Interface.
type byWorth []*run

func (h *byWorth) Len() int           { return len(*h) }
func (h *byWorth) Less(i, j int) bool { return (*h)[i].entry.worth < (*h)[j].entry.worth }

func (h *byWorth) Swap(i, j int) {
	runs := *h
	runs[i], runs[j] = runs[j], runs[i]
	runs[i].entry.index, runs[j].entry.index = i, j
}

func (h *byWorth) Push(x any) {
	r, _ := x.(*run)
	r.entry.index = len(*h)
	*h = append(*h, r)
}

func (h *byWorth) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return r
}
