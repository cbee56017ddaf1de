package runs

import (
	"sync"
	"sync/atomic"
)

// maxIdleGoroutines bounds the stacks that are kept for reuse.
const maxIdleGoroutines = 128

// goroutines runs each function on a goroutine of its own, and reuses those that have finished one. An attempt and the
// step that follows it need a deep stack, and growing a new one each time took a twentieth of the service's CPU.
type goroutines struct {
	sync.WaitGroup
	jobs chan func()
	idle atomic.Int64
	// closing ends the idle ones.
	closing <-chan struct{}
}

func (g *goroutines) run(job func()) {
	select {
	case g.jobs <- job:
	default:
		g.Go(func() { g.work(job) })
	}
}

func (g *goroutines) work(job func()) {
	for {
		job()
		if g.idle.Add(1) > maxIdleGoroutines {
			g.idle.Add(-1)
			return
		}
		select {
		case job = <-g.jobs:
			g.idle.Add(-1)
		case <-g.closing:
			return
		}
	}
}
