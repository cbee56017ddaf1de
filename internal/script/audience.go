package script

import (
	"slices"

	qjs "modernc.org/libquickjs"
)

// audience is what follows from the outcome of a command.
type audience struct {
	function bool // the workflow's function awaits it
	callback bool // so does a forEach callback that the run must finish
	detached bool // code gets it, and nothing is seen to await that code
	runsCode bool // some workflow code gets it, be that only in a race that is lost
	racing   bool // it is in a race that is still open
	lost     bool // it is in a race that has settled
	late     bool // it is in a Promise.all that has been rejected
	// unreachable says that no code holds any of the promises on the way, so that nothing can be added to this.
	unreachable bool
}

// none reports whether nothing listens at all.
func (a audience) none() bool { return !a.runsCode && !a.racing && !a.lost && !a.late }

// audienceOf follows a command's promise. visit, unless nil, is given each promise on the way, and each settled race.
func (r *Script) audienceOf(c *outstanding, visit func(promise object)) audience {
	if c.cleared {
		return audience{unreachable: true}
	}
	return r.follow(link{objectOf(c.resolve), passes}, visit)
}

func (r *Script) follow(first link, visit func(promise object)) audience {
	type step struct {
		link
		heard bool // code has been given the value on the way here
	}
	type place struct {
		promise object
		heard   bool
	}
	a := audience{unreachable: true}
	seen := map[place]bool{}
	var links []link
	for todo := []step{{link: first}}; len(todo) > 0; {
		next := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		heard := next.kind == runs || next.heard && next.kind != ignores
		a.runsCode = a.runsCode || heard
		promise := next.settler
		if promise.isSettler() {
			var pair *qjs.TJSPromiseFunctionDataResolved
			if promise, pair = promise.settles(); pair.Falready_resolved != 0 {
				a.late, a.lost = a.late || next.kind == joins, a.lost || next.kind != joins
				if visit != nil && next.kind != joins {
					visit(promise)
				}
				continue
			}
			a.unreachable = a.unreachable && blockHeader(uintptr(promise)).Fref_count == pair.Fref_count
		}
		if !promise.isPending() { // A library's own kind of promise.
			a.detached, a.unreachable = true, false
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
		a.racing = a.racing || isRace && number == 0 && next.kind == races
		a.callback = a.callback || r.callbacks.promises[promise]
		links = promise.appendLinks(links[:0])
		if promise == objectOf(r.function) {
			a.function = true
		} else if len(links) == 0 && heard {
			a.detached = true
		}
		for _, l := range links {
			todo = append(todo, step{l, heard})
		}
	}
	return a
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
	v, race := r.vm, objectOf(args[0])
	if !race.isPending() {
		return undefined
	}
	if r.races.numbers == nil {
		r.races.numbers = map[object]int{}
	}
	r.races.numbers[race] = 0
	v.free(r.must(v.callMethod(args[1], args[0], v.keep(args[2]), v.keep(args[2]))))
	race.promise().Fis_handled = 0
	return undefined
}

func (r *Script) hostRaceSettled(args []value) value {
	r.races.settled++
	r.races.numbers[objectOf(args[0])] = r.races.settled
	return undefined
}

// unexplainedRaces lists, in order, the settled races with a loser that no command is seen to lead to. Such a promise
// was made by hand, so any call might be working for it.
func (r *Script) unexplainedRaces() (numbers []int) {
	explained := map[object]bool{}
	for _, c := range r.outstanding {
		promise, _ := objectOf(c.resolve).settles()
		explained[promise] = true
	}
	for _, promise := range r.dropped {
		explained[promise] = true
	}
	pending := r.vm.pendingPromises()
	var links []link
	for _, promise := range pending {
		links = promise.appendLinks(links[:0])
		for _, l := range links {
			if l.settler.isSettler() {
				next, _ := l.settler.settles()
				explained[next] = true
			}
		}
	}
	for _, promise := range pending {
		if !explained[promise] {
			r.follow(link{promise, passes}, func(p object) {
				if number := r.races.numbers[p]; number > 0 && !p.isPending() {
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
	switch a := r.audienceOf(c, nil); {
	case a.function || a.callback:
		return Wanted
	case a.detached, a.runsCode && r.env.Cancelling: // After a cancel, the losers of races clean up too.
		return MaybeWanted
	case !a.lost && !a.late:
		return Wanted
	case a.unreachable && !a.runsCode:
		return NeverWanted
	}
	return Unwanted
}
