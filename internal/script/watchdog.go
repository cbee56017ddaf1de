package script

import (
	"slices"
	"time"
)

const (
	// tick is the period of the watchdog.
	tick = 10 * time.Millisecond
	// maxCharge is the most that one tick can cost a turn, so that a pause of the whole machine fails no innocent run.
	maxCharge = 100 * time.Millisecond
	// timeSlice is how much a turn may work before it lets others go first.
	timeSlice = 20 * time.Millisecond
	// nativeAfter is how much a turn may work without yielding its slot, before it is taken to be in native code.
	nativeAfter = 3 * timeSlice
	// interruptGrace is how long overdue code has to notice, before it is stopped by force.
	interruptGrace = 200 * time.Millisecond
	// largeBytes is the size of heap from which a long turn needs a slot for heavy turns.
	largeBytes = 8 << 20
)

func (p *workers) watch() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.busy) == 0 {
		p.watchdog = nil
		p.stopSoon()
		return
	}
	now, used := time.Now(), processorTime()
	p.charge(min(now.Sub(p.watchedAt), maxCharge), used-p.used)
	p.watchedAt, p.used = now, used
	p.watchdog.Reset(p.tick)
}

// charge shares out the processor time that the process used in a period among the turns that ran in it. Go cannot
// tell what one goroutine used. The caller holds mu.
func (p *workers) charge(period, used time.Duration) {
	for _, w := range p.busy {
		if !w.watched { // It began within this period, at an unknown time, and is not charged for it.
			w.watched = true
			continue
		}
		share := min(period, used/time.Duration(len(p.busy)))
		if w.left -= share; p.aborted {
			w.left = min(w.left, 0)
		}
		w.sinceYield += share
		if w.left <= 0 || w.sinceYield >= timeSlice {
			w.markLong()
			w.vm.mustYield.Store(true)
		}
		if w.left <= -interruptGrace {
			w.vm.Revoke()
		}
		// Native code never yields, so its slot is taken from it and given to the next turn that waits.
		if w.sinceYield >= nativeAfter && (w.heavy || p.heavyTurnSlots.tryTake(w.code)) {
			w.heavy = true
			w.giveSlot()
		}
	}
}

// yieldSlot is called by a turn whose mustYield was set. It waits until the turn may go on, or reports that its time is
// up.
func (p *workers) yieldSlot(w *worker) (overdue bool) {
	p.mu.Lock()
	if w.left <= 0 || p.aborted {
		p.mu.Unlock()
		return true
	}
	p.unwatch(w)
	p.mu.Unlock()

	if !w.heavy && w.vm.Size() > largeBytes {
		p.heavyTurnSlots.take(w.code)
		w.heavy = true
	}
	p.longTurnSlots.take(w.code)

	p.mu.Lock()
	defer p.mu.Unlock()
	// Slots are mostly yielded just after a tick, so the next tick charges this turn for its whole period.
	w.slot, w.sinceYield, w.watched = p.longTurnSlots, 0, p.watchdog != nil
	p.startWatching(w)
	return p.aborted
}

// timeLeft gives what remains of the limit of a turn that is running.
func (p *workers) timeLeft(w *worker) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return w.left
}

// startWatching notes that w is running. The caller holds mu.
func (p *workers) startWatching(w *worker) {
	p.busy = append(p.busy, w)
	if p.watchdog == nil {
		p.watchdog = time.AfterFunc(p.tick, p.watch)
	}
}

// unwatch notes that w has stopped running. The caller holds mu.
func (p *workers) unwatch(w *worker) {
	i := slices.Index(p.busy, w)
	p.busy = slices.Delete(p.busy, i, i+1)
	w.vm.mustYield.Store(false)
	w.giveSlot()
}

// markLong notes that the turn has outlasted a time slice. No other run may then wait for its heap.
func (w *worker) markLong() {
	if !w.long {
		w.long = true
		w.code.longTurns.Add(1)
		w.vm.KeepHeap()
	}
}

func (w *worker) giveSlot() {
	if w.slot != nil {
		w.slot.give(w.code)
		w.slot = nil
	}
}
