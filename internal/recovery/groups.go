package recovery

import (
	"slices"

	"github.com/satay-go/satay/internal/machine"
)

// branch is one item of a map, one branch of a join or one entrant of a race.
type branch struct{ group, number int }

// tally counts ops by the groups and branches that they are in.
type tally struct {
	ops      int
	groups   map[int]int
	branches map[branch]int
}

// add counts an op at those of its places that are of the given kinds.
func (t *tally) add(o *op, kinds ...machine.PlaceKind) {
	if t.ops++; t.groups == nil {
		t.groups, t.branches = map[int]int{}, map[branch]int{}
	}
	for _, place := range o.Places {
		if slices.Contains(kinds, place.Kind) {
			t.groups[place.Group]++
			t.branches[branch{place.Group, place.Branch}]++
		}
	}
}

// beside counts the ops that are in other branches of a place's group.
func (t *tally) beside(place machine.Place) int {
	return t.groups[place.Group] - t.branches[branch{place.Group, place.Branch}]
}

// allBeside reports whether each op of the tally is in another item than o of some map. No op is counted twice: two
// ops in different items of one map share no map within that.
func (t *tally) allBeside(o *op) bool {
	count := 0
	for _, place := range o.Places {
		if place.Kind == machine.InMap {
			count += t.beside(place)
		}
	}
	return count == t.ops
}

var anyGroup = []machine.PlaceKind{machine.InMap, machine.InJoin, machine.InRace}

// apart reports whether two ops are in different branches of one group of the given kinds.
func apart(a, b *op, kinds ...machine.PlaceKind) bool {
	return slices.ContainsFunc(a.Places, func(p machine.Place) bool {
		return slices.Contains(kinds, p.Kind) && slices.ContainsFunc(b.Places, func(q machine.Place) bool {
			return p.Group == q.Group && p.Branch != q.Branch
		})
	})
}

func (o *op) isIn(place machine.Place) bool {
	return slices.ContainsFunc(o.Places, func(p machine.Place) bool {
		return p.Group == place.Group && p.Branch == place.Branch
	})
}
