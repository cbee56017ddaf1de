package script

import (
	"iter"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"modernc.org/libc"
)

const (
	// minWorkers is many more than a small machine has processors, so that a few runaway loops stall nobody.
	minWorkers = 32
	// maxTick is the longest period of the watchdog. It counts its own ticks instead of reading the clock, so that a
	// pause of the whole process, however long, fails no innocent run.
	maxTick = 100 * time.Millisecond
	// interruptGrace is how long overdue code has to notice, before it is taken to be in a native loop.
	interruptGrace = 200 * time.Millisecond
)

// workers runs workflow code on a bounded number of goroutines, and stops what runs too long. They are long-lived
// because the engine needs a deep stack, which a new goroutine would have to grow at every turn. They are coroutines
// because waking a goroutine through the scheduler costs as much as a short turn; the runtime therefore requires that
// callers are not locked to their threads.
type workers struct {
	limit, tick time.Duration
	slots       chan struct{} // one is held for each busy worker

	mu       sync.Mutex
	idle     []*worker // a stack, so that few are ever started and the warmest is next
	busy     []*worker
	watchdog *time.Timer // nil while it is not armed
	closed   bool
}

type worker struct {
	resume func() (panicked any, ok bool)
	stop   func()

	vm    *vm
	job   func()
	spent time.Duration // on this job, less the tick in which it began
}

func newWorkers(limit time.Duration) *workers {
	return &workers{
		limit: limit,
		tick:  min(max(limit/10, time.Millisecond), maxTick),
		slots: make(chan struct{}, max(minWorkers, 4*runtime.GOMAXPROCS(0))),
	}
}

// run calls job, which may use v, and gives what it panicked with. Past the limit it sets v.overdue, and then revokes
// v's heap, so no code is ever left spinning.
func (p *workers) run(v *vm, job func()) (panicked any) {
	w := p.acquire(v, job)
	defer p.release(w)
	panicked, _ = w.resume()
	return panicked
}

func (p *workers) acquire(v *vm, job func()) (w *worker) {
	p.slots <- struct{}{}
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w, p.idle = p.idle[last], p.idle[:last]
	} else {
		w = &worker{}
		w.resume, w.stop = iter.Pull(w.serve)
	}
	w.vm, w.job, w.spent = v, job, -p.tick
	p.busy = append(p.busy, w)
	if p.watchdog == nil {
		p.watchdog = time.AfterFunc(p.tick, p.watch)
	}
	return w
}

func (p *workers) release(w *worker) {
	p.mu.Lock()
	i := slices.Index(p.busy, w)
	p.busy = slices.Delete(p.busy, i, i+1)
	w.vm.overdue.Store(false)
	w.vm, w.job = nil, nil
	if p.closed {
		w.stop()
	} else {
		p.idle = append(p.idle, w)
	}
	p.mu.Unlock()
	<-p.slots
}

func (p *workers) watch() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.busy) == 0 {
		p.watchdog = nil
		return
	}
	for _, w := range p.busy {
		if w.spent += p.tick; w.spent >= p.limit+interruptGrace {
			w.vm.heap.revoke()
		} else if w.spent >= p.limit {
			w.vm.overdue.Store(true)
		}
	}
	p.watchdog.Reset(p.tick)
}

// close ends the idle workers. A busy one ends with its job.
func (p *workers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, w := range p.idle {
		w.stop()
	}
	p.idle = nil
}

func (w *worker) serve(yield func(panicked any) bool) {
	debug.SetPanicOnFault(true) // Touching a revoked heap must end the job, not the process.
	tls := libc.NewTLS()
	for more := true; more; {
		w.vm.tls = tls
		panicked := attempt(w.job)
		if panicked != nil {
			// The engine's stack was left in the middle of a call.
			tls.Close()
			tls = libc.NewTLS()
		}
		more = yield(panicked)
	}
	tls.Close()
}

func attempt(f func()) (panicked any) {
	defer func() { panicked = recover() }()
	f()
	return nil
}
