package script

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"modernc.org/libc"
)

const (
	// minWorkers is many more than a small machine has processors, so that a few runaway loops stall nobody.
	minWorkers = 32
	// timeSlices is how many timer periods make up the time limit. A pause of the whole process, however long, uses
	// up only one of them, and so fails no innocent run.
	timeSlices = 5
	// interruptGrace is how long overdue code has to notice, before it is taken to be in a native loop.
	interruptGrace = 200 * time.Millisecond
)

// workers runs workflow code on a bounded number of goroutines. They are long-lived because the engine needs a deep
// stack, which a new goroutine would have to grow at every turn.
type workers struct {
	slots chan struct{} // one is held for each busy worker

	mu     sync.Mutex
	idle   []*worker // a stack, so that few are ever started and the warmest is next
	closed bool
	exited sync.WaitGroup
}

type worker struct {
	jobs  chan job
	done  chan any
	timer *time.Timer
}

type job struct {
	vm  *vm
	run func()
}

func newWorkers() *workers {
	return &workers{slots: make(chan struct{}, max(minWorkers, 4*runtime.GOMAXPROCS(0)))}
}

// run calls f, which may use v, and gives what it panicked with. Past the limit it sets v.overdue and makes f panic,
// so no code is left spinning when it returns.
func (p *workers) run(v *vm, limit time.Duration, f func()) (panicked any) {
	w := p.acquire()
	defer p.release(w)
	w.jobs <- job{v, f}
	for range timeSlices {
		if panicked, done := w.await(limit / timeSlices); done {
			return panicked
		}
	}
	v.overdue.Store(true)
	if panicked, done := w.await(interruptGrace); done {
		return panicked
	}
	v.heap.revoke()
	return <-w.done
}

func (p *workers) acquire() *worker {
	p.slots <- struct{}{}
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w
	}
	w := &worker{jobs: make(chan job, 1), done: make(chan any, 1), timer: time.NewTimer(time.Hour)}
	if p.closed {
		go w.serve() // for this one job, which close is no longer waiting for
	} else {
		p.exited.Go(w.serve)
	}
	return w
}

func (p *workers) release(w *worker) {
	w.timer.Stop()
	p.mu.Lock()
	if p.closed {
		close(w.jobs)
	} else {
		p.idle = append(p.idle, w)
	}
	p.mu.Unlock()
	<-p.slots
}

// close waits for the jobs under way, and for the workers to end.
func (p *workers) close() {
	p.mu.Lock()
	p.closed = true
	for _, w := range p.idle {
		close(w.jobs)
	}
	p.idle = nil
	p.mu.Unlock()
	p.exited.Wait()
}

func (w *worker) await(limit time.Duration) (panicked any, done bool) {
	w.timer.Reset(limit)
	select {
	case panicked = <-w.done:
		return panicked, true
	case <-w.timer.C:
		return nil, false
	}
}

func (w *worker) serve() {
	debug.SetPanicOnFault(true) // Touching a revoked heap must end the job, not the process.
	tls := libc.NewTLS()
	for j := range w.jobs {
		j.vm.tls = tls
		panicked := attempt(j.run)
		if panicked != nil {
			// The engine's stack was left in the middle of a call.
			tls.Close()
			tls = libc.NewTLS()
		}
		w.done <- panicked
	}
	tls.Close()
}

func attempt(f func()) (panicked any) {
	defer func() { panicked = recover() }()
	f()
	return nil
}
