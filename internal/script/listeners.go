package script

import (
	"slices"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// What this file finds guides decisions that the journal then records, so a replay does not depend on it, but for
// those of timeouts.go.

// listeners says who would get the outcome of a command.
type listeners struct {
	function bool // the workflow's function awaits it
	callback bool // a forEach callback that the run must finish awaits it
	handler  bool // an event handler that is under way awaits it
	detached bool // code gets it, and nothing is seen to await that code
	runsCode bool // some workflow code gets it, even if only in a race that is lost
	racing   bool // it is in a race that is still open
	lost     bool // it is in a race that has settled
	late     bool // it is in a Promise.all that has been rejected
	// unreachable says that no code holds any of the promises on the way, so that it can add no listener.
	unreachable bool
}

// none reports whether nothing listens at all.
func (who listeners) none() bool { return !who.runsCode && !who.racing && !who.lost && !who.late }

// listenersOf follows a command's promise. visit, unless nil, is given each promise on the way, and each settled race.
func (r *Script) listenersOf(c *outstanding, visit func(promise object)) listeners {
	if c.cleared {
		return listeners{unreachable: true}
	}
	return r.follow(quickjs.Link{Settler: c.resolve.Object(), Kind: quickjs.Passes}, visit)
}

func (r *Script) follow(first quickjs.Link, visit func(promise object)) listeners {
	type step struct {
		quickjs.Link
		heard bool // code has been given the value on the way here
	}
	type place struct {
		promise object
		heard   bool
	}
	who := listeners{unreachable: true}
	seen := map[place]bool{}
	var links []quickjs.Link
	for todo := []step{{Link: first}}; len(todo) > 0; {
		next := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		heard := next.Kind == quickjs.Runs || next.heard && next.Kind != quickjs.Ignores
		who.runsCode = who.runsCode || heard
		promise := next.Settler
		if promise.IsSettler() {
			if promise = promise.Settles(); next.Settler.IsUsed() {
				who.late, who.lost = who.late || next.Kind == quickjs.Joins, who.lost || next.Kind != quickjs.Joins
				if visit != nil && next.Kind != quickjs.Joins {
					visit(promise)
				}
				continue
			}
			who.unreachable = who.unreachable && next.Settler.HoldsItsPromiseAlone()
		}
		if !promise.IsPending() { // It is a library's own kind of promise, which cannot be followed.
			who.detached, who.unreachable = true, false
			continue
		}
		if seen[place{promise, heard}] {
			continue
		}
		seen[place{promise, heard}] = true
		if visit != nil {
			visit(promise)
		}
		number, isRace := r.races.numbers[promise]
		who.racing = who.racing || isRace && number == 0 && next.Kind == quickjs.Races
		who.callback = who.callback || r.callbacks.promises[promise]
		who.handler = who.handler || r.handlers.endingWith(promise) != nil
		links = promise.AppendLinks(links[:0])
		if promise == r.function.Object() {
			who.function = true
		} else if len(links) == 0 && heard {
			who.detached = true
		}
		for _, l := range links {
			todo = append(todo, step{l, heard})
		}
	}
	return who
}

// raceLog numbers the races of Promise.race and Promise.any from 1, in the order in which they settle.
type raceLog struct {
	settled int
	// numbers has 0 for a race that is open. It does not keep the promises alive, so it is asked only about one that
	// is seen to be in a race.
	numbers map[object]int
}

// raceRange is the numbers from first to last. Its zero value is empty.
type raceRange struct{ first, last int }

// outlasted gives the races that settled while the command, or one that it follows from, was outstanding.
func (l *raceLog) outlasted(c *outstanding) raceRange {
	switch {
	case c.racesBefore == l.settled:
		return c.outlasted
	case c.outlasted.first == 0:
		return raceRange{c.racesBefore + 1, l.settled}
	}
	return raceRange{c.outlasted.first, l.settled}
}

// hostWatchRace gives a race's promise a handler that does not count as handling its rejection.
func (r *Script) hostWatchRace(args []value) value {
	v, race := r.vm, args[0].Object()
	if !race.IsPending() {
		return quickjs.Undefined
	}
	if r.races.numbers == nil {
		r.races.numbers = map[object]int{}
	}
	r.races.numbers[race] = 0
	v.Free(r.must(v.CallMethod(args[1], args[0], v.Dup(args[2]), v.Dup(args[2]))))
	race.MarkUnhandled()
	return quickjs.Undefined
}

func (r *Script) hostRaceSettled(args []value) value {
	r.races.settled++
	r.races.numbers[args[0].Object()] = r.races.settled
	return quickjs.Undefined
}

// unexplainedRaces lists, in order, the settled races with a loser that no command is seen to lead to. Such a promise
// was made by hand, so any call might be working for it.
func (r *Script) unexplainedRaces() (numbers []int) {
	explained := map[object]bool{}
	for _, c := range r.outstanding {
		promise := c.resolve.Object().Settles()
		explained[promise] = true
	}
	for _, promise := range r.dropped {
		explained[promise] = true
	}
	pending := r.vm.PendingPromises()
	var links []quickjs.Link
	for _, promise := range pending {
		links = promise.AppendLinks(links[:0])
		for _, l := range links {
			if l.Settler.IsSettler() {
				next := l.Settler.Settles()
				explained[next] = true
			}
		}
	}
	for _, promise := range pending {
		if !explained[promise] {
			r.follow(quickjs.Link{Settler: promise, Kind: quickjs.Passes}, func(p object) {
				if number := r.races.numbers[p]; number > 0 && !p.IsPending() {
					numbers = append(numbers, number)
				}
			})
		}
	}
	slices.Sort(numbers)
	return numbers
}

// Interest says how much workflow code wants the event that a wait would take.
type Interest int

// The degrees of interest.
const (
	Wanted      Interest = iota
	MaybeWanted          // code would get it, but may only pass it to a race that has settled
	Unwanted             // it would only go to races that have settled, unless the code listens again
	NeverWanted          // the same, and the code cannot
)

// Interest looks at an outstanding wait, and runs no code.
func (r *Script) Interest(id int) Interest {
	if r.outstanding[id] == nil {
		return Wanted
	}
	return inspect(r, func() Interest { return r.interestIn(r.outstanding[id]) })
}

func (r *Script) interestIn(c *outstanding) Interest {
	switch who := r.listenersOf(c, nil); {
	case who.function || who.callback || who.handler || c.listens:
		return Wanted
	case who.detached, who.runsCode && r.env.Cancelling: // After a cancel, the losers of races clean up too.
		return MaybeWanted
	case !who.lost && !who.late:
		return Wanted
	case who.unreachable && !who.runsCode:
		return NeverWanted
	}
	return Unwanted
}
