package script

import "github.com/satay-go/satay/internal/script/quickjs"

// Standing is where a command stood in the workflow's code when it got its outcome, or when the script stopped.
type Standing struct {
	// Places are the maps, joins and races that the command was a part of.
	Places []Place
	// Lost says that its outcome would only have gone to races that had settled.
	Lost bool
}

// Place is one branch of something that runs several at once.
type Place struct {
	Kind PlaceKind
	// Group and Branch are numbers that mean nothing but which commands share them.
	Group, Branch int
	// Settled says that the group no longer waited for the branch.
	Settled bool
	// Rejected says that the branch ended with an error in the end, and so did not catch all that failed in it.
	Rejected bool
}

// PlaceKind says what kind of group a Place is in.
type PlaceKind int

// The kinds of place.
const (
	InMap  PlaceKind = iota // an item of a map
	InJoin                  // a branch of Promise.all or allSettled
	InRace                  // an entrant of Promise.race or any, or of a promise that was made by hand
	// OnPath is any other promise that a timer or wait leads to. It may be a race that was made by hand.
	OnPath
)

// observer collects the standings of a script that was started with Env.Observe.
type observer struct {
	standings map[int]Standing
	promises  map[object]int // each is kept alive, so that no other can get its address
	items     map[string][]Place
	rejected  map[int]bool // by branch
	numbers   int
}

func newObserver() *observer {
	return &observer{
		standings: map[int]Standing{}, promises: map[object]int{}, items: map[string][]Place{}, rejected: map[int]bool{},
	}
}

// Standings gives the standing of every command so far, by ID. The script must have been started with Env.Observe.
func (r *Script) Standings() map[int]Standing {
	if r.vm != nil {
		r.observeEnd()
	}
	for _, s := range r.observer.standings {
		for i := range s.Places {
			s.Places[i].Rejected = r.observer.rejected[s.Places[i].Branch]
		}
	}
	return r.observer.standings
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
		o.rejected[o.items[r.vm.Text(args[0])][0].Branch] = true
	}
	return quickjs.Undefined
}

// beginItem notes that a map has begun an item, perhaps within another.
func (o *observer) beginItem(item, enclosing string, mapOrdinal int) {
	o.numbers++
	place := Place{Kind: InMap, Group: -1 - mapOrdinal, Branch: o.numbers}
	o.items[item] = append([]Place{place}, o.items[enclosing]...)
}

func (o *observer) number(promise object) int {
	if o.promises[promise] == 0 {
		o.numbers++
		o.promises[promise] = o.numbers
		promise.Pin() // This also happens between turns, when the engine cannot be called.
	}
	return o.promises[promise]
}

// observe notes the standing of an outstanding command, if the script is observed.
func (r *Script) observe(id int) {
	o, c := r.observer, r.outstanding[id]
	if o == nil {
		return
	}
	s := Standing{Lost: r.isLost(c), Places: append([]Place{}, c.itemPlaces...)}
	c.eachEdge(func(e edge) {
		if e.kind != OnPath || c.kind == Timer || c.kind == Wait {
			place := Place{Kind: e.kind, Group: o.number(e.to), Branch: o.number(e.from), Settled: e.settled}
			s.Places = append(s.Places, place)
		}
	})
	o.standings[id] = s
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
	kind            PlaceKind
	settled, byHand bool
}

// eachEdge visits the edges that follow from the command's promise.
func (c *outstanding) eachEdge(visit func(edge)) {
	own := c.resolve.Object().Settles()
	seen := map[object]bool{own: true}
	for todo := []object{own}; len(todo) > 0; todo = todo[1:] {
		follow := func(settler object, kind PlaceKind, byHand bool) {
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
