package script

import (
	"maps"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// ending is the time from the end of the workflow's function to the end of its run, in which the work that nobody
// awaited is finished.
type ending struct {
	value     value // the result, or with continues the successor's input
	continues bool
	err       *Error // what a function that is being cancelled threw

	// The commands from firstID to lastID were made in the turn in which the function ended.
	firstID, lastID int

	// ClassifyLeftovers has seen the commands up to classifiedID. Those of them in needed may still keep the run open.
	classifiedID     int
	needed           []int
	afterCallbacks   bool
	unexplainedRaces []int // nil until they are looked for
}

// callbacks is the async callbacks of forEach that began in this turn or, once the function has ended, since then.
type callbacks struct {
	// pending has, in order, all that may still be running, and ended some of the rest. Only a turn may free those.
	pending, ended []value
	promises       map[object]bool
	firstID        int // no command before this was made by one of them
}

func (r *Script) hostNoteCallback(args []value) value {
	c := &r.callbacks
	if !args[0].Object().IsPending() {
		return quickjs.Undefined
	}
	if firstID := args[1].Int() + 1; c.promises == nil {
		c.promises, c.firstID = map[object]bool{}, firstID
	} else {
		c.firstID = min(c.firstID, firstID)
	}
	c.pending, c.promises[args[0].Object()] = append(c.pending, r.vm.Dup(args[0])), true
	return quickjs.Undefined
}

// running reports whether any of the callbacks has yet to end.
func (c *callbacks) running() bool {
	for len(c.pending) > 0 && !c.pending[0].Object().IsPending() {
		delete(c.promises, c.pending[0].Object())
		c.ended, c.pending = append(c.ended, c.pending[0]), c.pending[1:]
	}
	return len(c.pending) > 0
}

func (c *callbacks) freeEnded(v *vm) {
	for _, promise := range c.ended {
		v.Free(promise)
	}
	c.ended = nil
}

func (c *callbacks) forget(v *vm) {
	c.ended = append(c.ended, c.pending...)
	c.freeEnded(v)
	*c = callbacks{}
}

// endFunction notes that the function has ended. Of two endings, the first counts.
func (r *Script) endFunction(x value, continues bool) {
	if r.ending == nil {
		r.ending = &ending{value: r.vm.Dup(x), continues: continues, firstID: r.turnFirstID}
	}
}

func (r *Script) hostComplete(args []value) value {
	r.endFunction(args[0], false)
	return quickjs.Undefined
}

// hostContinueAsNew stops the code that called it, with no catch or finally block run.
func (r *Script) hostContinueAsNew(args []value) value {
	if r.handlers.noteContinue() || r.ending != nil || len(r.outstanding) > 0 || r.vm.JobAfter(0) != 0 {
		r.endFunction(args[0], true)
		return r.stop()
	}
	// No other code could run, so a mistake in the input can be thrown from the line that made it.
	if r.failOnUnhandled(); r.turn.End != nil {
		panic(r.turn.End)
	}
	json, ok := r.encode(args[0], func() string { return "the input of continueAsNew" })
	if !ok {
		return quickjs.Thrown
	}
	panic(r.failureOr(&End{Value: json, Continue: true}))
}

// stop throws what no catch or finally block sees. An async function turns it into a rejection, so runJobs skips the
// jobs that would pass that on to those who await the function.
func (r *Script) stop() value {
	r.stopping, r.stopped = true, true
	r.vm.ThrowUncatchable(r.vm.Dup(r.stopSignal().Value()))
	return quickjs.Thrown
}

// stopSignal is what stop throws.
func (r *Script) stopSignal() object { return r.prelude.entry(r.vm, entryStop).Object() }

// afterJobs ends the script if its function has ended and nothing is left.
func (r *Script) afterJobs() {
	if r.callbacks.freeEnded(r.vm); r.env.Cancelling {
		r.passCancelThroughHandlers()
		r.shieldTimeouts()
	}
	switch e := r.ending; {
	case r.turn.End != nil:
	case e == nil:
		r.callbacks.forget(r.vm)
	case len(r.outstanding) == 0:
		r.conclude()
	case e.lastID == 0:
		e.lastID = r.lastID
	}
}

// Ending reports whether the workflow's function has ended, and the script has not.
func (r *Script) Ending() bool { return r.ending != nil && r.vm != nil }

// Conclude ends the script, whatever is outstanding. Its End has no value if the function has not ended.
func (r *Script) Conclude() Turn {
	if r.vm == nil {
		return Turn{}
	}
	return record(r, 0, func() Turn { return r.runTurn(r.env, r.conclude) })
}

func (r *Script) conclude() {
	ended := r.ending != nil
	if r.failOnUnhandled(); r.turn.End != nil {
		return
	}
	e := r.ending
	if !ended && e != nil && e.err.Type == cancelledError && r.env.EngineVersion > 1 {
		e.err = nil // It never reached the function, which is stuck short of its clean-up.
	}
	if !ended && r.env.Cancelling && r.handlers != nil {
		// It may only wait for its handlers, which is no deadlock.
		r.turn.End = r.failureOr(&End{Value: []byte("null"), Unreached: true})
		return
	}
	if !ended || e.err == nil && !e.continues && !r.env.Cancelling && r.callbacks.running() {
		r.turn.End = r.failureOr(&End{})
		return
	}
	json, ok := r.encode(e.value, func() string {
		if e.continues {
			return "the input of continueAsNew"
		}
		return "the workflow's result"
	})
	if !ok {
		r.failWithException()
	}
	if r.turn.End = r.failureOr(&End{Value: json, Continue: e.continues}); r.turn.End.Continue {
		r.replyForStoppedHandlers()
	}
}

// failureOr gives the error that was thrown while the run was being cancelled, if there was one.
func (r *Script) failureOr(end *End) *End {
	if r.ending != nil && r.ending.err != nil {
		return &End{Error: r.ending.err}
	}
	return end
}

// Leftover is an outstanding command that is to get no outcome.
type Leftover struct {
	ID int
	// Awaited says that code follows it, and that it is not known to have lost a race.
	Awaited bool
}

// ClassifyLeftovers sorts what is outstanding once the function has ended. If the run must go on, it gives the commands
// that it should drop meanwhile, each once. If the run is done, it gives all. It runs no code.
func (r *Script) ClassifyLeftovers() (drop []Leftover, done bool) {
	type verdict struct {
		drop []Leftover
		done bool
	}
	v := inspect(r, func() (v verdict) {
		v.drop, v.done = r.classifyLeftovers()
		return v
	})
	return v.drop, v.done
}

func (r *Script) classifyLeftovers() (drop []Leftover, done bool) {
	e := r.ending
	if r.callbacks.running() && len(r.outstanding) > 0 {
		// While callbacks run, they count as the function does, so only the commands made before them are classified.
		if e.classifiedID == 0 {
			drop, _ = r.classify(r.outstandingBetween(1, r.callbacks.firstID-1))
			e.classifiedID = r.lastID
		}
		return drop, false
	}
	if !e.afterCallbacks {
		e.afterCallbacks, e.classifiedID, e.unexplainedRaces = true, 0, nil
	}
	drop, needed := r.classify(r.outstandingBetween(e.classifiedID+1, r.lastID))
	e.classifiedID, e.needed = r.lastID, append(e.needed, needed...)
	// A command that was needed earlier may have had its outcome since, or lost a race.
	for ; len(e.needed) > 0; e.needed = e.needed[1:] {
		if c := r.outstanding[e.needed[0]]; c != nil && r.needs(e.needed[0], r.listenersOf(c, nil)) {
			return drop, false
		}
	}
	return r.leftovers(), true
}

func (r *Script) outstandingBetween(firstID, lastID int) (ids []int) {
	if firstID == 1 {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(r.outstanding)), func(id int) bool { return id > lastID })
	}
	for id := firstID; id <= lastID; id++ {
		if r.outstanding[id] != nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *Script) leftovers() (all []Leftover) {
	for _, id := range r.outstandingBetween(1, r.lastID) {
		all = append(all, r.leftover(id, r.listenersOf(r.outstanding[id], nil)))
	}
	return all
}

func (r *Script) leftover(id int, who listeners) Leftover {
	return Leftover{id, who.runsCode && !who.lost && !who.function && !r.outstanding[id].mayDrop}
}

// classify finds the commands that must be finished and those that must not go on. The rest may, but hold nothing open.
func (r *Script) classify(ids []int) (drop []Leftover, needed []int) {
	var others []int
	reached := map[object]bool{} // the promises that the needed commands lead to
	for _, id := range ids {
		if c := r.outstanding[id]; r.needs(id, r.listenersOf(c, nil)) {
			needed = append(needed, id)
			r.addReached(reached, c)
		} else {
			others = append(others, id)
		}
	}
	for _, id := range others {
		c, shares := r.outstanding[id], false
		who := r.listenersOf(c, func(promise object) { shares = shares || reached[promise] })
		// A timer or wait may be the timeout of a call that is being finished.
		timeout := (c.kind == Timer || c.kind == Wait) && !who.lost && (shares || who.racing && id > r.ending.lastID)
		mayBeAwaited := who.none() && (c.kind != Child || len(r.callbacks.pending) > 0)
		if !who.callback && !timeout && (!mayBeAwaited || c.kind == Call) {
			drop = append(drop, r.leftover(id, who))
		}
	}
	return drop, needed
}

// needs reports whether the run must see a command through, now that its function has ended.
func (r *Script) needs(id int, who listeners) bool {
	c, e := r.outstanding[id], r.ending
	switch {
	case c.detach, who.handler:
		return true
	case c.kind == Timer || c.kind == Wait || c.kind == Child && id < e.firstID:
		return false
	case who.lost || who.function: // A function that still awaits something was stopped by continueAsNew.
		return false
	}
	outlasted := r.races.outlasted(c)
	if outlasted.first == 0 {
		return true
	}
	if e.unexplainedRaces == nil {
		e.unexplainedRaces = append([]int{}, r.unexplainedRaces()...)
	}
	i, _ := slices.BinarySearch(e.unexplainedRaces, outlasted.first)
	return i == len(e.unexplainedRaces) || e.unexplainedRaces[i] > outlasted.last
}

// CleaningUp reports whether a run that is being cancelled has anything left to wait for. All that is outstanding
// counts, but for a timer or wait that has lost its race and has no code after it.
func (r *Script) CleaningUp() bool { return inspect(r, r.cleaningUp) }

func (r *Script) cleaningUp() bool {
	for _, c := range r.outstanding {
		if c.kind == Call || c.kind == Child || c.kind == Send {
			return true
		}
		who := r.listenersOf(c, nil)
		if spent := c.cleared || c.limitsCall && who.lost && !who.function; spent {
			continue
		}
		if who.runsCode || who.racing || !who.lost && !who.late {
			return true
		}
	}
	return false
}

// Drop forgets an outstanding command, whose promise then never settles.
func (r *Script) Drop(id int) {
	if r.outstanding[id] == nil {
		return
	}
	inspect(r, func() any {
		// Its values are not freed: that needs the engine, and unexplainedRaces must still see who listens to it.
		c := r.outstanding[id]
		r.observe(id)
		delete(r.outstanding, id)
		promise := c.resolve.Object().Settles()
		r.dropped = append(r.dropped, promise)
		return nil
	})
}

// Where gives the place in the source, as "file:line:column", that made an outstanding command, or "".
func (r *Script) Where(id int) string {
	if r.outstanding[id] == nil {
		return ""
	}
	return record(r, 0, func() string { return r.placeOf(r.outstanding[id]) })
}

func (r *Script) placeOf(c *outstanding) string {
	var frames string
	panicked, ok := r.runOnWorker(r.timeLimit(), func() {
		text := r.describe(c.site)
		if frames = r.vm.Text(text); frames == "" && !c.mapSite.IsUndefined() {
			frames = r.vm.Text(r.enter(entryWhere, r.vm.Dup(c.mapSite)))
		}
		r.vm.Free(text)
	})
	if !ok {
		return ""
	}
	r.raiseIfFault(panicked)
	places := framePosition.FindAllString(frames, -1)
	for _, place := range places {
		// The author's own line says more than that of a package.
		if place = r.code.positions.translate(place); !strings.Contains(place, "node_modules/") {
			return place
		}
	}
	if len(places) == 0 {
		return ""
	}
	return r.code.positions.translate(places[0])
}
