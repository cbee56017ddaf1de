package runs

import (
	"errors"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

const (
	// maxInputs bounds the inputs of one step.
	maxInputs = 256
	// A step that could not be committed is tried again after a pause that doubles between these.
	minPause = 10 * time.Millisecond
	maxPause = time.Second
	// cheapReplay is the journal length up to which a waiting run is not worth keeping in memory.
	cheapReplay = 32
)

// input is something that happened to a run. With nothing set, it only makes the run check its attempts.
type input struct {
	birth   *birth
	outcome *outcome
	offer   *store.Offer
	// done, if set, is called once the input has been dealt with.
	done func()
}

// run is a run that has inputs, open requests or a cached machine. It has a goroutine only while it has inputs.
type run struct {
	id string

	// Engine.mu guards these.
	inbox []input
	busy  bool
	entry cacheEntry
	// wokenAs is the run's workflow, once it has been offered a timer or an input.
	wokenAs string
	counted bool // towards saturation, while it is busy

	// These belong to whoever set busy.
	machine *machine.Machine
	world   world
	basis   basis
	// version is the store's version of the run, and loadedAt what it was when the machine was made.
	version, loadedAt int64
	crashes, strikes  int
	cleared           bool // its code has run in this process, so crashes and strikes no longer count
	resumed           bool // the machine has been told which attempts are alive
	// requests holds each call's attempt from when it is sent until its outcome is committed.
	requests map[string]*request
	// answers has the outcomes that a fault left in the store, as of the load. The next step takes them first.
	answers []input
}

// forget drops what was replayed, and what a step that failed has left. It can all be had again from the journal.
func (r *run) forget() {
	if r.machine != nil {
		r.machine.Close()
	}
	r.machine, r.answers, r.world.err = nil, nil, nil
	r.world.releaseAll()
}

// post leaves an input for a run. It returns the run if the caller must now drive it, and ok false after Close.
func (e *Engine) post(runID string, in input) (idle *run, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, false
	}
	r := e.live[runID]
	if r == nil {
		r = &run{id: runID, world: world{engine: e}, requests: map[string]*request{}}
		e.live[runID] = r
	}
	r.inbox = append(r.inbox, in)
	if in.offer != nil && !in.startsAttempt() {
		r.wokenAs = in.offer.Task
	}
	if r.busy {
		return nil, true
	}
	r.busy = true
	e.admission.beginStepping(r)
	e.cache.remove(r)
	e.goroutines.Add(1)
	return r, true
}

// Offer gives a run a row of the scheduler table that has come due, and calls done once the run has dealt with it.
func (e *Engine) Offer(offer *store.Offer, done func()) {
	switch r, ok := e.post(offer.RunID, input{offer: offer, done: done}); {
	case !ok:
		done()
	case r != nil:
		go e.drive(r)
	}
}

// drive takes steps until the run has no input left.
func (e *Engine) drive(r *run) {
	for inputs := e.next(r); inputs != nil; inputs = e.next(r) {
		e.take(r, inputs)
	}
}

// driveOnce takes one step, and leaves any others to a new goroutine.
func (e *Engine) driveOnce(r *run) {
	e.take(r, e.next(r))
	if inputs := e.next(r); inputs != nil {
		go func() {
			e.take(r, inputs)
			e.drive(r)
		}()
	}
}

// next returns the inputs of the run's next step. If there are none, the run is no longer the caller's.
func (e *Engine) next(r *run) []input {
	size := 0
	if m := r.machine; m != nil && m.Run().Status == journal.Waiting && m.Seq() <= cheapReplay {
		r.forget()
	} else if m != nil {
		size = m.Size()
	}

	e.mu.Lock()
	if len(r.inbox) > 0 {
		count := slices.IndexFunc(r.inbox, func(in input) bool { return in.birth != nil })
		if count < 0 {
			count = len(r.inbox)
		}
		count = min(max(count, 1), maxInputs) // A birth is a step of its own.
		inputs := slices.Clone(r.inbox[:count])
		clear(r.inbox[:count])
		r.inbox = r.inbox[count:]
		e.mu.Unlock()
		return inputs
	}
	r.busy = false
	e.admission.endStepping(r)
	var evicted []*machine.Machine
	if r.machine != nil {
		e.cache.add(r, size, r.machine.Seq())
	}
	for victim := r; victim != nil; victim = e.cache.evict() {
		if victim.machine != nil && !victim.entry.cached {
			evicted, victim.machine = append(evicted, victim.machine), nil
		}
		if victim.machine == nil && len(victim.requests) == 0 {
			delete(e.live, victim.id)
		}
	}
	e.mu.Unlock()
	for _, m := range evicted {
		m.Close()
	}
	e.goroutines.Done()
	return nil
}

// take deals with inputs, however long the store keeps it from doing so. Outcomes are held meanwhile, so a full disk
// delays a run and loses nothing.
func (e *Engine) take(r *run, inputs []input) {
	defer func() {
		for _, in := range inputs {
			if in.done != nil {
				in.done()
			}
		}
	}()
	if b := inputs[0].birth; b != nil {
		e.bear(r, b)
		return
	}
	logged, left := false, inputs
	for pause := time.Duration(0); e.alive.Err() == nil; pause = min(max(2*pause, minPause), maxPause) {
		err := Guarded(func() error { return e.step(r, left) })
		if isFault(err) {
			err = e.putOff(r, left, err)
		}
		if err == nil {
			return
		}
		r.forget()
		switch {
		case errors.Is(err, store.ErrStale):
			err = e.Refresh(e.alive)
		case errors.Is(err, store.ErrNoRoom):
			// Another node was quicker. The calls stay in their queues, and the rest of the step goes without them.
			left, err = append(slices.DeleteFunc(slices.Clone(left), input.startsAttempt), input{}), nil
		}
		if err != nil && !logged && e.alive.Err() == nil {
			logged = true
			e.opts.Log.Error("a step could not be stored, and will be tried again", "run_id", r.id, "error", err)
		}
		select {
		case <-time.After(pause):
		case <-e.alive.Done():
		}
	}
}
