package recovery

import (
	"slices"

	"github.com/satay-go/satay/internal/machine"
)

// A group is a map, a join or a race. Each of its items, promises or entrants is a branch.

// branchKey names a branch among those of all groups.
type branchKey struct{ group, id int }

// branchCounts counts ops by the groups and branches that they are in.
type branchCounts struct {
	ops      int
	groups   map[int]int
	branches map[branchKey]int
}

// add counts an op in those of its branches that are of the given kinds.
func (c *branchCounts) add(o *op, kinds ...machine.BranchKind) {
	if c.ops++; c.groups == nil {
		c.groups, c.branches = map[int]int{}, map[branchKey]int{}
	}
	for _, branch := range o.Branches {
		if slices.Contains(kinds, branch.Kind) {
			c.groups[branch.Group]++
			c.branches[branchKey{branch.Group, branch.ID}]++
		}
	}
}

// inSiblings gives how many of the counted ops are in the other branches of a branch's group.
func (c *branchCounts) inSiblings(branch machine.Branch) int {
	return c.groups[branch.Group] - c.branches[branchKey{branch.Group, branch.ID}]
}

// allInOtherItems reports whether each counted op shares a map with o, and is in another item of it. The sum has no op
// twice, since two ops in different items of one map share no map within those items.
func (c *branchCounts) allInOtherItems(o *op) bool {
	count := 0
	for _, branch := range o.Branches {
		if branch.Kind == machine.InMap {
			count += c.inSiblings(branch)
		}
	}
	return count == c.ops
}

var anyGroup = []machine.BranchKind{machine.InMap, machine.InJoin, machine.InRace}

// areSiblings reports whether two ops are in different branches of one group of the given kinds.
func areSiblings(a, b *op, kinds ...machine.BranchKind) bool {
	return slices.ContainsFunc(a.Branches, func(p machine.Branch) bool {
		return slices.Contains(kinds, p.Kind) && slices.ContainsFunc(b.Branches, func(q machine.Branch) bool {
			return p.Group == q.Group && p.ID != q.ID
		})
	})
}

func (o *op) isIn(branch machine.Branch) bool {
	return slices.ContainsFunc(o.Branches, func(own machine.Branch) bool {
		return own.Group == branch.Group && own.ID == branch.ID
	})
}
