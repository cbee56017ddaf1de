package runs

import (
	"time"

	"github.com/satay-go/satay/internal/large"
)

// gatherInSlot is gather for a step that first waits for a slot if it has large values. The step keeps that until it
// has been committed, so that only a few runs at a time have such values in their scripts. It must then call end.
func (d *Driver) gatherInSlot(r *run, inputs []input) (s stepInputs, now time.Time, end func(), err error) {
	now, resumed := d.opts.Clock.Now(), r.resumed
	if s, err = d.gather(r, inputs, now); err != nil {
		return s, now, func() {}, err
	}
	size := r.machine.BytesToDeliver(large.Bytes, s.list...)
	if end = d.awaitSlot(r, size); size > 0 {
		// A step must see all that was stored before its time, such as a heartbeat that came during the wait.
		now, r.resumed = d.opts.Clock.Now(), resumed
		s, err = d.gather(r, inputs, now)
	}
	return s, now, end, err
}

// awaitSlot is large.Begin for a step.
func (d *Driver) awaitSlot(r *run, size int) (end func()) {
	if size > 0 {
		// The run waits only for other large values, which is no reason to slow the starts of every workflow.
		d.mu.Lock()
		if r.counted {
			r.counted = false
			d.opts.Admission.EndStepping()
		}
		d.mu.Unlock()
	}
	return large.Begin(d.alive, size)
}
