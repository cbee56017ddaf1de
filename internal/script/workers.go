package script

import (
	"iter"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// minWorkers is many more than a small machine has processors, so that a few slow turns stall nobody.
const minWorkers = 32

// idleLife is how long workers are kept once none has a turn.
const idleLife = time.Second

// workers runs workflow code on goroutines of its own, and stops code that runs too long. They are long-lived because
// the engine needs a deep stack, which a new goroutine would have to grow at every turn. They are coroutines because
// waking a goroutine through the scheduler costs as much as a short turn; the runtime therefore requires that callers
// are not locked to their threads.
//
// A turn starts in a slot for short turns. After each time slice it yields its slot, and queues for a slot for long
// turns, of which there is one for each processor but one. It is not charged for the wait (watchdog.go).
//
// One code version may hold every slot for short turns, but only one for each processor while it has a long turn. It
// may hold half of those for heavy turns. Native code cannot be made to wait, so many native loops at once slow the
// service until they are stopped.
type workers struct {
	tick                          time.Duration
	shortTurnSlots, longTurnSlots *slots
	// heavyTurnSlots bound the turns that hold neither of those, and so their memory: the ones that wait with a large
	// heap, and the ones that run on in native code.
	heavyTurnSlots *slots

	mu              sync.Mutex
	idle            []*worker   // a stack, so that few are ever started and the warmest is next
	busy            []*worker   // those that are running, not waiting
	watchdog        *time.Timer // nil while it is not armed
	watchedAt       time.Time
	used            time.Duration // of processor time, at watchedAt
	idleTimer       *time.Timer   // ends the idle workers
	aborted, closed bool
}

type worker struct {
	resume func() (panicked any, ok bool)
	stop   func()

	vm   *vm
	code *module // on whose account the turn takes slots
	turn func()

	// While the worker is busy, the workers' mu guards these.
	slot       *slots        // for short or for long turns, whichever it holds one of; or nil
	long       bool          // it counts in its code's longTurns
	heavy      bool          // it holds a slot for heavy turns
	watched    bool          // a tick has seen this turn
	left       time.Duration // of the turn's limit
	sinceYield time.Duration // of work since it last yielded its slot
}

func processors() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) }

func newWorkers() *workers {
	few, many, long := processors(), max(minWorkers, 4*processors()), max(1, processors()-1)
	shortShare := func(code *module) int {
		if code.longTurns.Load() > 0 { // Its next turns are likely to be long too, and would crowd the processors.
			return few
		}
		return many
	}
	return &workers{
		tick: tick, shortTurnSlots: newSlots(many, shortShare), longTurnSlots: newSlots(long, fixedShare(long)),
		heavyTurnSlots: newSlots(many, fixedShare(many/2)),
	}
}

// run calls turn, which may use v, and gives what it panicked with. When v.mustYield is set, turn must call yieldSlot.
// If it works past the limit without doing so, v's heap is revoked, so no code is ever left spinning.
func (p *workers) run(v *vm, code *module, limit time.Duration, turn func()) (panicked any) {
	p.shortTurnSlots.take(code)
	return p.runInSlot(v, code, limit, turn)
}

// runInSlot is run for a caller that has taken a slot for short turns, which it takes over.
func (p *workers) runInSlot(v *vm, code *module, limit time.Duration, turn func()) (panicked any) {
	w := p.acquire(v, code, limit, turn)
	defer p.release(w)
	panicked, _ = w.resume()
	return panicked
}

func (p *workers) acquire(v *vm, code *module, limit time.Duration, turn func()) (w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w, p.idle = p.idle[last], p.idle[:last]
	} else {
		w = &worker{}
		w.resume, w.stop = iter.Pull(w.serve)
	}
	v.worker, w.vm, w.code, w.turn = w, v, code, turn
	w.slot, w.heavy, w.watched, w.left, w.sinceYield = p.shortTurnSlots, false, false, limit, 0
	p.startWatching(w)
	return w
}

func (p *workers) release(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unwatch(w)
	if w.long {
		w.long = false
		w.code.longTurns.Add(-1)
	}
	if w.heavy {
		p.heavyTurnSlots.give(w.code)
	}
	w.vm.worker = nil
	w.vm.Leave() // The next turn has that stack, so nothing may call the engine between turns.
	w.vm, w.code, w.turn = nil, nil, nil
	if p.closed || len(p.idle) == p.shortTurnSlots.total {
		w.stop()
	} else {
		p.idle = append(p.idle, w)
	}
}

// close ends the idle workers. A busy one ends with its turn.
func (p *workers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.stopIdle()
}

// stopSoon ends the idle workers, unless there are turns again by then. The caller holds mu.
func (p *workers) stopSoon() {
	if p.idleTimer != nil {
		p.idleTimer.Reset(idleLife)
		return
	}
	p.idleTimer = time.AfterFunc(idleLife, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.watchdog == nil {
			p.stopIdle()
		}
	})
}

func (p *workers) stopIdle() {
	for _, w := range p.idle {
		w.stop()
	}
	p.idle = nil
}

func (w *worker) serve(yield func(panicked any) bool) {
	debug.SetPanicOnFault(true) // Touching a revoked heap must end the turn, not the process.
	var stack *quickjs.Stack
	// Making the stack can panic, so it is done inside attempt: a worker that died would silently skip later turns.
	turn := func() {
		if stack == nil {
			stack = quickjs.NewStack()
		}
		w.vm.Enter(stack)
		w.turn()
	}
	for more := true; more; {
		panicked := attempt(turn)
		more = yield(panicked)
		if stack != nil && (panicked != nil || !more) { // A panic leaves the engine's stack in the middle of a call.
			stack.Close()
			stack = nil
		}
	}
}

func attempt(f func()) (panicked any) {
	defer func() { panicked = recover() }()
	f()
	return nil
}
