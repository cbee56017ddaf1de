package script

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
}

// PlaceKind says what kind of group a Place is in.
type PlaceKind int

// The kinds of place.
const (
	InMap  PlaceKind = iota // an item of a map
	InJoin                  // a branch of Promise.all or allSettled
	InRace                  // an entrant of Promise.race or any, or a promise that is given another's settler
	// OnPath is any other promise that a timer or wait leads to. It may be a race that was made by hand.
	OnPath
)

// observer collects the standings of a script that was started with Env.Observe.
type observer struct {
	standings map[int]Standing
	promises  map[object]int // each is kept alive, so that no other can get its address
	items     map[string][]Place
	numbers   int
}

func newObserver() *observer {
	return &observer{standings: map[int]Standing{}, promises: map[object]int{}, items: map[string][]Place{}}
}

// Standings gives that of every command so far, by its ID. The script must have been started with Env.Observe.
func (r *Script) Standings() map[int]Standing {
	r.observeOutstanding()
	return r.observer.standings
}

func (r *Script) observeOutstanding() {
	for id := range r.outstanding {
		r.observe(id)
	}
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
		blockHeader(uintptr(promise)).Fref_count++ // This is also called between turns, when the engine cannot be.
	}
	return o.promises[promise]
}

// observe notes the standing of an outstanding command, if the script is observed.
func (r *Script) observe(id int) {
	o, c := r.observer, r.outstanding[id]
	if o == nil {
		return
	}
	a := r.audienceOf(c, nil)
	s := Standing{Lost: a.lost && !a.function && !a.callback && !a.racing && !a.detached}
	s.Places = append(s.Places, c.itemPlaces...)
	own, _ := objectOf(c.resolve).settles()
	seen := map[object]bool{own: true}
	for todo := []object{own}; len(todo) > 0; todo = todo[1:] {
		for _, l := range todo[0].appendLinks(nil) {
			if !l.settler.isSettler() || l.kind == ignores {
				continue
			}
			next, pair := l.settler.settles()
			place := Place{Kind: OnPath, Settled: pair.Falready_resolved != 0}
			switch l.kind {
			case joins:
				place.Kind = InJoin
			case races:
				place.Kind = InRace
			default:
			}
			if place.Kind != OnPath || c.kind == Timer || c.kind == Wait {
				place.Group, place.Branch = o.number(next), o.number(todo[0])
				s.Places = append(s.Places, place)
			}
			if !place.Settled && next.isPending() && !seen[next] {
				seen[next], todo = true, append(todo, next)
			}
		}
	}
	o.standings[id] = s
}
