package script

import (
	"iter"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"modernc.org/libc"
)

// minWorkers is many more than a small machine has processors, so that a few slow turns stall nobody.
const minWorkers = 32

// idleLife is how long workers are kept once none has a job.
const idleLife = time.Second

// workers runs workflow code on goroutines of its own, and stops what works too long. They are long-lived because the
// engine needs a deep stack, which a new goroutine would have to grow at every turn. They are coroutines because waking
// a goroutine through the scheduler costs as much as a short turn; the runtime therefore requires that callers are not
// locked to their threads.
//
// A turn starts in a slot for short turns. After each time slice it queues for a slot for long turns, of which there
// is one for each processor but one, and it is not charged for the wait (watchdog.go).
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
	lull            *time.Timer   // ends the idle workers
	aborted, closed bool
}

type worker struct {
	resume func() (panicked any, ok bool)
	stop   func()

	vm   *vm
	code *module // on whose account the job takes slots
	job  func()

	// While the worker is busy, the workers' mu guards these.
	slot    *slots        // for short or for long turns, whichever it holds one of; or nil
	long    bool          // it counts in its code's longTurns
	heavy   bool          // it holds a slot for heavy turns
	watched bool          // a tick has seen this job
	left    time.Duration // of the job's limit
	stretch time.Duration // of work since it last gave way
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

// run calls job, which may use v, and gives what it panicked with. When v.summoned is set, job must call giveWay. If
// it works past the limit without doing so, v's heap is revoked, so no code is ever left spinning.
func (p *workers) run(v *vm, code *module, limit time.Duration, job func()) (panicked any) {
	p.shortTurnSlots.take(code)
	return p.runInSlot(v, code, limit, job)
}

// runInSlot is run for a caller that has taken a slot for short turns, which it takes over.
func (p *workers) runInSlot(v *vm, code *module, limit time.Duration, job func()) (panicked any) {
	w := p.acquire(v, code, limit, job)
	defer p.release(w)
	panicked, _ = w.resume()
	return panicked
}

func (p *workers) acquire(v *vm, code *module, limit time.Duration, job func()) (w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w, p.idle = p.idle[last], p.idle[:last]
	} else {
		w = &worker{}
		w.resume, w.stop = iter.Pull(w.serve)
	}
	v.worker, w.vm, w.code, w.job = w, v, code, job
	w.slot, w.heavy, w.watched, w.left, w.stretch = p.shortTurnSlots, false, false, limit, 0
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
	w.vm.worker, w.vm.tls = nil, nil // The next job has that stack, so nothing may call the engine between turns.
	w.vm, w.code, w.job = nil, nil, nil
	if p.closed || len(p.idle) == p.shortTurnSlots.total {
		w.stop()
	} else {
		p.idle = append(p.idle, w)
	}
}

// close ends the idle workers. A busy one ends with its job.
func (p *workers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.stopIdle()
}

// stopSoon ends the idle workers, unless there are jobs again by then. The caller holds mu.
func (p *workers) stopSoon() {
	if p.lull != nil {
		p.lull.Reset(idleLife)
		return
	}
	p.lull = time.AfterFunc(idleLife, func() {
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
	debug.SetPanicOnFault(true) // Touching a revoked heap must end the job, not the process.
	var tls *libc.TLS
	// The stack is made within the attempt: a worker that ended with a panic would skip every later job in silence.
	job := func() {
		if tls == nil {
			tls = libc.NewTLS()
		}
		w.vm.tls = tls
		w.job()
	}
	for more := true; more; {
		panicked := attempt(job)
		more = yield(panicked)
		if tls != nil && (panicked != nil || !more) { // A panic leaves the engine's stack in the middle of a call.
			tls.Close()
			tls = nil
		}
	}
}

func attempt(f func()) (panicked any) {
	defer func() { panicked = recover() }()
	f()
	return nil
}
