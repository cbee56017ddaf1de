package script

import "github.com/satay-go/satay/internal/script/quickjs"

// CommandContext is where a command was in the workflow's code when it got its outcome, or when the script stopped.
type CommandContext struct {
	// Branches has one for each map, join and race that the command was a part of.
	Branches []Branch
	// Lost says that its outcome would only have gone to races that had settled.
	Lost bool
}

// Branch is one part of a group that runs several at once.
type Branch struct {
	Kind BranchKind
	// Group and ID name the group and the branch. They mean nothing but which commands share them.
	Group, ID int
	// Settled says that the group no longer waited for the branch.
	Settled bool
	// Rejected says that the branch ended with an error in the end, and so did not catch all that failed in it.
	Rejected bool
}

// BranchKind says what kind of group a Branch is in.
type BranchKind int

// The kinds of branch.
const (
	InMap  BranchKind = iota // an item of a map
	InJoin                   // a branch of Promise.all or allSettled
	InRace                   // an entrant of Promise.race or any, or of a promise that was made by hand
	// OnPath is any other promise that a timer or wait leads to. It may be a race that was made by hand.
	OnPath
)

// observer collects the contexts of the commands of a script that was started with Env.Observe.
type observer struct {
	contexts map[int]CommandContext
	promises map[object]int // each is kept alive, so that no other can get its address
	items    map[string][]Branch
	rejected map[int]bool // by branch
	numbers  int
}

func newObserver() *observer {
	return &observer{
		contexts: map[int]CommandContext{}, promises: map[object]int{}, items: map[string][]Branch{},
		rejected: map[int]bool{},
	}
}

// CommandContexts gives the context of every command so far, by ID. The script must have been started with Env.Observe.
func (r *Script) CommandContexts() map[int]CommandContext {
	if r.vm != nil {
		r.observeEnd()
	}
	for _, s := range r.observer.contexts {
		for i := range s.Branches {
			s.Branches[i].Rejected = r.observer.rejected[s.Branches[i].ID]
		}
	}
	return r.observer.contexts
}

// observeEnd notes what can only be read while the heap is there.
func (r *Script) observeEnd() {
	for id := range r.outstanding {
		r.observe(id)
	}
	for promise, number := range r.observer.promises {
		r.observer.rejected[number] = promise.IsRejected()
	}
}

func (r *Script) hostItemFailed(args []value) value {
	if o := r.observer; o != nil {
		o.rejected[o.items[r.vm.Text(args[0])][0].ID] = true
	}
	return quickjs.Undefined
}

// beginItem notes that a map has begun an item, perhaps within another.
func (o *observer) beginItem(item, enclosing string, mapOrdinal int) {
	o.numbers++
	branch := Branch{Kind: InMap, Group: -1 - mapOrdinal, ID: o.numbers}
	o.items[item] = append([]Branch{branch}, o.items[enclosing]...)
}

func (o *observer) number(promise object) int {
	if o.promises[promise] == 0 {
		o.numbers++
		o.promises[promise] = o.numbers
		promise.Pin() // This also happens between turns, when the engine cannot be called.
	}
	return o.promises[promise]
}

// observe notes the context of an outstanding command, if the script is observed.
func (r *Script) observe(id int) {
	o, c := r.observer, r.outstanding[id]
	if o == nil {
		return
	}
	s := CommandContext{Lost: r.isLost(c), Branches: append([]Branch{}, c.itemBranches...)}
	c.eachEdge(func(e edge) {
		if e.kind != OnPath || c.kind == Timer || c.kind == Wait {
			branch := Branch{Kind: e.kind, Group: o.number(e.to), ID: o.number(e.from), Settled: e.settled}
			s.Branches = append(s.Branches, branch)
		}
	})
	o.contexts[id] = s
}

// Lost reports whether an outstanding command's outcome would only go to races that have settled. Unlike Interest, it
// takes a handler that can settle a promise for an entrant of a race made by hand, though it might do more than that.
func (r *Script) Lost(id int) bool {
	return inspect(r, func() bool { return r.isLost(r.outstanding[id]) })
}

func (r *Script) isLost(c *outstanding) bool {
	who := r.listenersOf(c, nil)
	var lostByHand, racingByHand bool
	c.eachEdge(func(e edge) {
		lostByHand, racingByHand = lostByHand || e.byHand && e.settled, racingByHand || e.byHand && !e.settled
	})
	return !who.function && !who.callback && !who.racing && !racingByHand && (who.lost && !who.detached || lostByHand)
}

// edge leads from a promise to one that it helps to settle.
type edge struct {
	from, to        object
	kind            BranchKind
	settled, byHand bool
}

// eachEdge visits the edges that follow from the command's promise.
func (c *outstanding) eachEdge(visit func(edge)) {
	own := c.resolve.Object().Settles()
	seen := map[object]bool{own: true}
	for todo := []object{own}; len(todo) > 0; todo = todo[1:] {
		follow := func(settler object, kind BranchKind, byHand bool) {
			next := settler.Settles()
			e := edge{todo[0], next, kind, settler.IsUsed(), byHand}
			if visit(e); !e.settled && next.IsPending() && !seen[next] {
				seen[next], todo = true, append(todo, next)
			}
		}
		for _, l := range todo[0].AppendLinks(nil) {
			switch {
			case !l.Settler.IsSettler() || l.Kind == quickjs.Ignores:
			case l.Kind == quickjs.Joins:
				follow(l.Settler, InJoin, false)
			case l.Kind == quickjs.Races:
				follow(l.Settler, InRace, false)
			default:
				follow(l.Settler, OnPath, false)
			}
		}
		for reaction := range todo[0].Reactions() {
			const closures = 2 // (value) => finish(value), where finish cleans up and resolves
			handler := reaction.OnValue
			if handler.Class() == quickjs.ClassFunction {
				if settler := handler.CapturedSettler(closures, true); settler != 0 {
					follow(settler, InRace, true)
				}
			}
		}
	}
}
