package telemetry

import "sync"

const (
	// maxNames bounds the series of a service whose users make up a task or workflow for each job. Names that
	// are only declared have a second allowance of this size, so idle definitions never crowd out those in use.
	maxNames = 1000
	// otherName stands for every name after those. No task or workflow can have it.
	otherName = "(other)"
)

// byName keeps the series of each task or workflow, so that counting hashes no labels and allocates nothing.
type byName[Series any] struct {
	create func(name string) *Series

	mu     sync.RWMutex
	series map[string]*Series
	// declared is how many of the series were made before anything was counted in them.
	declared int
}

func (b *byName[Series]) get(name string) *Series {
	b.mu.RLock()
	series := b.series[name]
	b.mu.RUnlock()
	if series != nil {
		return series
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.series == nil {
		b.series = map[string]*Series{}
	}
	if b.series[name] == nil && len(b.series)-b.declared >= maxNames {
		name = otherName
	}
	if b.series[name] == nil {
		b.series[name] = b.create(name)
	}
	return b.series[name]
}

// declare makes the series of those names that have none.
func (b *byName[Series]) declare(names []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.series == nil {
		b.series = map[string]*Series{}
	}
	for _, name := range names {
		if b.series[name] == nil && b.declared < maxNames {
			b.series[name] = b.create(name)
			b.declared++
		}
	}
}
