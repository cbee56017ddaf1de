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
	// nativeAfter is how much a turn may work without giving way, before it is taken to be in native code.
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
		if !w.watched { // It began somewhere within the period.
			w.watched = true
			continue
		}
		share := min(period, used/time.Duration(len(p.busy)))
		if w.left -= share; p.aborted {
			w.left = min(w.left, 0)
		}
		w.stretch += share
		if w.left <= 0 || w.stretch >= timeSlice {
			w.markLong()
			w.vm.summoned.Store(true)
		}
		if w.left <= -interruptGrace {
			w.vm.heap.revoke()
		}
		// Native code cannot be made to wait, but it need not keep others waiting.
		if w.stretch >= nativeAfter && (w.heavy || p.heavyTurnSlots.tryTake(w.code)) {
			w.heavy = true
			w.giveSlot()
		}
	}
}

// giveWay is called by a job that was summoned. It waits until the job may go on, or reports that its time is up.
func (p *workers) giveWay(w *worker) (overdue bool) {
	p.mu.Lock()
	if w.left <= 0 || p.aborted {
		p.mu.Unlock()
		return true
	}
	p.unwatch(w)
	p.mu.Unlock()

	if !w.heavy && w.vm.heap.touched > largeBytes {
		p.heavyTurnSlots.take(w.code)
		w.heavy = true
	}
	p.longTurnSlots.take(w.code)

	p.mu.Lock()
	defer p.mu.Unlock()
	// A slot mostly changes hands just after a tick, so the period under way counts.
	w.slot, w.stretch, w.watched = p.longTurnSlots, 0, p.watchdog != nil
	p.startWatching(w)
	return p.aborted
}

// timeLeft gives what remains of the limit of a job that is running.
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
	w.vm.summoned.Store(false)
	w.giveSlot()
}

func (w *worker) markLong() {
	if !w.long {
		w.long = true
		w.code.longTurns.Add(1)
		w.vm.keepHeap()
	}
}

func (w *worker) giveSlot() {
	if w.slot != nil {
		w.slot.give(w.code)
		w.slot = nil
	}
}
