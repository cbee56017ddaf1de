package machine

import (
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// Ready is what a step came to. Commit its Change first, and only then send its Attempts and write its Logs and
// Warnings. If the commit fails, the machine must be closed and loaded anew.
type Ready struct {
	journal.Change
	Attempts []Attempt
	Logs     []script.Log
	Warnings []journal.Warning // those that are new
	// Taken counts the inputs that were dealt with. The rest came after the run's end.
	Taken int
	// ChildForks lists those of the NewRuns that must be made forks of their twins before the commit.
	ChildForks []ChildFork
	// RanCode says that workflow code saw something new, and did not kill the process. A replay that only recovers a
	// redacted input does not count: it would clear, at every start, a run whose next turn is the deadly one.
	RanCode bool
	// Diverged is set if a replay parted from the journal. The step fails the run, which is right only for one that is
	// not stored yet. For any other, throw the step away, load the run again and pause it.
	Diverged *journal.Error
}

// touch notes that an op's rows must be written by this step.
func (m *Machine) touch(o *op) {
	if o != nil && !o.changed {
		o.changed = true
		m.changed = append(m.changed, o)
	}
}

// flush completes the Ready of this step, and starts the next.
func (m *Machine) flush() Ready {
	for _, o := range m.changed {
		m.flushOp(o)
	}
	for i := range m.ready.Attempts {
		a := &m.ready.Attempts[i]
		call := m.state.open[a.Call]
		a.Overtaken = m.ended() || call == nil || !call.inFlight || call.attempts != a.Number
	}
	switch behind := m.behind && !m.ended(); {
	case behind && !m.behindStored:
		m.ready.Put = append(m.ready.Put, journal.AdvanceWork(m.now))
		m.behindStored = true
	case !behind && m.behindStored:
		m.ready.Drop = append(m.ready.Drop, journal.AdvanceItem)
		m.behindStored = false
	}
	if m.ended() && m.Paused() {
		m.run.Pause, m.pauseChanged = nil, true
	}
	if moved := m.run.Status != m.flushed || m.pauseChanged; moved || m.summary {
		m.ready.Summary = &journal.Summary{
			Status: m.run.Status, FinishedAt: m.run.FinishedAt, Warnings: m.run.Warnings, ContinuedAs: m.run.ContinuedAs,
			Error:       m.run.Error.WithoutEchoes(m.config.Redactor, &m.state.echoes),
			CodeVersion: m.run.CodeVersion, Pause: m.run.Pause,
		}
		if parent := m.state.created.Parent; moved && parent != nil && !parent.Detached {
			m.signal(parent.RunID, journal.ChildChanged{Parent: *parent})
		}
	}
	if m.handler != nil { // It comes last, so that it cannot take the index of a ChildFork.
		m.ready.NewRuns, m.handler = append(m.ready.NewRuns, *m.handler), nil
	}
	m.flushLane()
	m.flushPause()
	ready := m.ready
	if ready.RunID = m.run.ID; !m.ended() {
		ready.InFlight, ready.Owned = m.state.inFlight, m.state.inFlight > 0 || m.behind
	}
	m.ready, m.changed, m.messages, m.summary, m.flushed = Ready{}, nil, nil, false, m.run.Status
	return ready
}

// flushLane notes that the run has left its lane's queue, or given up its slot.
func (m *Machine) flushLane() {
	lane := journal.RunLane(m.run.Workflow, m.state.created.Lane)
	switch {
	case m.flushed == m.run.Status:
		return
	case m.flushed == journal.Queued:
		m.ready.Drop, m.ready.Dequeued = append(m.ready.Drop, journal.BeginItem), append(m.ready.Dequeued, lane)
	case m.ended() && m.run.ContinuedAs == "":
		m.ready.Freed = append(m.ready.Freed, journal.Freed{Lane: lane})
	}
	if m.ended() && !m.state.created.DeadlineAt.IsZero() {
		m.ready.Drop = append(m.ready.Drop, journal.DeadlineItem)
	}
}

func (m *Machine) signal(to string, signal journal.Signal) {
	m.ready.Signals = append(m.ready.Signals, journal.AddressedSignal{To: to, Signal: signal})
}

// flushOp brings the store's rows for one op in line with it.
func (m *Machine) flushOp(o *op) {
	open := m.state.isOpen(o) && !m.ended()
	if o.kind == journal.KindWait && (open || o.stored) {
		m.ready.Waits = append(m.ready.Waits, journal.WaitChange{
			Wait: *o.wait, Opened: !o.stored, Closed: !open, Consumed: o.consumed, TimedOut: o.timedOut,
			Parked: open && o.parked, Unparked: open && o.stored && o.unparked,
		})
	}
	stored := open
	switch {
	case open && o.stored && o.interest >= script.Unwanted && !o.woken: // Its timeout stays as it is, or is held.
	case o.kind == journal.KindChild: // It has no row here: its own run has.
	case open && o.held:
	case open && o.wasQueued && o.isQueued() && !o.requeued: // It keeps its place.
	case open && o.inFlight && !o.stored && o.slot == LocalSlot:
		stored = false
	case open:
		m.ready.Put = append(m.ready.Put, o.work(m.state.created.PriorityOrDefault()))
	case o.stored:
		m.ready.Drop = append(m.ready.Drop, o.name)
	}
	if o.kind == journal.KindCall {
		m.flushCall(o, open)
	}
	o.stored, o.changed, o.unparked, o.woken, o.requeued = stored, false, false, false, false
}

// flushCall notes what has become of a call's slot, its place in its lane's queue, and the timer of its max_hold.
func (m *Machine) flushCall(o *op, open bool) {
	holdsSlot, queued, limited := open && o.holdsSlot(), open && o.isQueued(), open && !o.giveUpAt.IsZero()
	if o.heldSlot && !holdsSlot {
		m.ready.Freed = append(m.ready.Freed, journal.Freed{Lane: o.callLane(), Counted: o.slot == StoredSlot})
	}
	if o.wasQueued && !queued {
		m.ready.Dequeued = append(m.ready.Dequeued, o.callLane())
	}
	if limited && !o.holdStored {
		dueAt := o.giveUpAt
		if holdsSlot && !dueAt.After(m.now) {
			dueAt = m.now.Add(holdRecheck)
		}
		m.ready.Put = append(m.ready.Put, o.holdTimer(dueAt))
	} else if !open && !o.giveUpAt.IsZero() {
		m.ready.Drop = append(m.ready.Drop, journal.HoldPrefix+o.name)
	}
	o.heldSlot, o.wasQueued, o.holdStored = holdsSlot, queued, limited
}
