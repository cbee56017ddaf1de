package tally

import (
	"maps"
	"math/bits"
	"slices"
)

// keptBits is how many leading bits two durations of one bin share, which puts them within 1/32 of each other. Stored
// tallies depend on it.
const keptBits = 6

// Durations is a histogram of how long runs took, whose bins are numbered in their order. A run's Value is its duration
// in microseconds, so each bin knows its slowest run.
type Durations map[int]Group

// add adds runs that belong in one bin.
func (d Durations) add(group Group) {
	dropped := max(bits.Len64(uint64(group.Value))-keptBits, 0)
	bin := dropped<<keptBits | int(group.Value>>dropped)
	d[bin] = d[bin].plus(group)
}

// Add adds other's runs.
func (d Durations) Add(other Durations) {
	for _, group := range other {
		d.add(group)
	}
}

// Percentiles gives, for each of the ascending percents, the bin that holds the run of that nearest rank. It gives
// nothing if there are no runs.
func (d Durations) Percentiles(percents ...int) (bins []Group) {
	total, passed := 0, 0
	for _, group := range d {
		total += group.Count
	}
	for _, bin := range slices.Sorted(maps.Keys(d)) {
		passed += d[bin].Count
		for len(bins) < len(percents) && passed*100 >= total*percents[len(bins)] {
			bins = append(bins, d[bin])
		}
	}
	return bins
}
