// Package machine decides what a run does next. It folds a journal into a state, takes inputs, and gives back what to
// store and what to send. It has no database, socket or clock: time is an argument, and so is the rest of the world.
//
// Whatever may run workflow code panics if the node is at fault; see script.Fault. The machine must then be closed, and
// nothing of its step stored.
package machine

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/script"
)

// EngineVersion is recorded in each new journal.
const EngineVersion = script.EngineVersion

// usualEvents is what most steps record: an outcome, the call that it leads to, and that call's attempt.
const usualEvents = 3

// Config is what all runs share.
type Config struct {
	Sandbox *script.Sandbox
	Limits  journal.Limits
	// Scrub redacts values before they reach the journal. It is nil unless write redaction is on.
	Scrub *redaction.Redactor
	// Redactor redacts the texts of errors and reasons, with write redaction on or off. It may be nil where no
	// outcome has echoes.
	Redactor *redaction.Redactor
}

// Policy is the part of a task's definition that decisions depend on.
type Policy struct {
	Retries                 int
	BackoffBase, BackoffCap float64 // seconds
	NoRetryStatuses         []int
	SideEffect, Idempotent  bool
	// Timeout and HeartbeatTimeout bound an attempt that is answered by callback, in seconds.
	Timeout, HeartbeatTimeout float64
}

// World answers the questions that a journal cannot. None of its methods may block for long.
type World interface {
	// Task gives the zero Policy for a task that does not exist. Its call is made all the same, and its attempt fails.
	Task(name string) (Policy, bool)
	// Newest gives the version with which a new run of the workflow starts.
	Newest(workflow string) (codeVersion string, ok bool)
	// Admit reports whether an attempt may start now. queued says that the call has waited its turn. Each yes is
	// followed by one Attempt in the step, in the same order.
	Admit(task string, queued bool) bool
	// Busy gives the run that is still doing the work of the given one, which may be its successor or its retry, or "".
	Busy(runID string) string
	// NewRun names the run that another starts for the given identity. seed is the latest of the run that starts it.
	NewRun(startedBy string, seed uint64, identity string) journal.Epoch
}

// Code is the workflow version that a run keeps to.
type Code struct {
	Program *script.Program
	// Missing is why this node has no Program. That is a fault, but only once the code is needed, which a cancel does not.
	Missing error
}

// Fault is what a panic carries when the node is at fault.
type Fault = script.Fault

// Stored is a run as the store has it.
type Stored struct {
	Run    journal.Run
	Chain  string
	Events []journal.Event
	Twins  []journal.Twin
	// Value reads the value of an Elided event. If it fails to, the caller must throw the step away.
	Value func(seq int64) []byte
	// Behind says that the run's code has not yet seen its last event.
	Behind          bool
	WaitingChildren []string
	// CallbacksDue has the due times of the calls that await a callback. Heartbeats move them and add no event.
	CallbacksDue map[string]time.Time
}

// Step is what the inputs since the last Flush came to. Commit its Change first, and only then send its Attempts and
// write its Logs and Warnings. If the commit fails, the machine must be closed and loaded anew.
type Step struct {
	journal.Change
	Attempts []Attempt
	Logs     []script.Log
	Warnings []journal.Warning // those that are new
	// Freed lists the tasks of which the step gives up a slot.
	Freed []string
	// Heirs must be made forks of their twins before the commit.
	Heirs []Heir
	// RanCode says that workflow code saw something new, and did not kill the process. A replay that only recovers a
	// redacted input does not count: it would clear, at every start, a run whose next turn is the deadly one.
	RanCode bool
}

// Machine is one run. Its workflow code is replayed only once something has to be delivered to it. It is not safe for
// concurrent use.
type Machine struct {
	config *Config
	world  World
	run    journal.Run
	chain  string
	state  state
	replay replay
	twins  *twins
	stubs  map[string][]Stub

	// behind says that the code has not seen the last event, and behindStored that a row in the store says so.
	behind, behindStored bool
	holdBack             bool
	releasesRecalled     bool

	now      time.Time
	step     Step
	changed  []*op // ops whose rows must be written
	ready    []*op // calls whose first attempt may start once the input has been dealt with
	reusable reuseQueue
	waits    waitReview
	summary  bool // status or warnings changed
	flushed  journal.Status
}

// Load rebuilds a run that has not ended.
func Load(config *Config, world World, code Code, stored *Stored) *Machine {
	m := &Machine{
		config: config, world: world, run: stored.Run, chain: stored.Chain, state: newState(),
		behind: stored.Behind, behindStored: stored.Behind, flushed: stored.Run.Status,
	}
	for i := range stored.Events {
		m.state.apply(&stored.Events[i])
	}
	for _, o := range m.state.open {
		o.stored, o.storedSlot = true, o.holdsSlot()
		if due, ok := stored.CallbacksDue[o.name]; ok && o.accepted {
			o.dueAt = due
		}
	}
	m.waits.unreviewed = m.state.waitsInOrder()
	m.state.markWaiting(stored.WaitingChildren)
	m.twins = newTwins(stored.Twins, m.state.twinsTaken, stored.Events)
	m.replay = newReplay(config.Sandbox, code, stored.Events)
	m.replay.quietThrough, m.replay.fetch = m.state.seq, stored.Value
	if m.behind {
		m.replay.quietThrough--
	}
	return m
}

// Begin takes the first step of a run that is not in the store yet.
func Begin(config *Config, world World, code Code, o *journal.Opening, now time.Time) *Machine {
	m := Load(config, world, code, &Stored{Run: o.Run, Chain: o.Chain, Events: o.Events, Twins: o.Twins, Behind: true})
	m.behindStored = false
	for _, op := range m.state.inOrder() {
		op.stored = false
		m.touch(op)
	}
	m.Advance(now)
	return m
}

// Run returns the run's summary, with all inputs so far.
func (m *Machine) Run() journal.Run { return m.run }

// Seq is the length of the journal, which is also what a replay costs.
func (m *Machine) Seq() int64 { return m.state.seq }

// Size estimates the bytes that the machine holds.
func (m *Machine) Size() int { return m.state.size() + m.replay.size() + m.twins.size() }

// Close releases the run's script.
func (m *Machine) Close() { m.replay.close() }

// Behind reports whether the run's code has yet to see the last event.
func (m *Machine) Behind() bool { return m.behind }

// HoldBack keeps the next input from the run's code: the input is recorded, and the code sees it in a later step. So
// an outcome is not lost if that code kills the process. The machine must not be Behind.
func (m *Machine) HoldBack() { m.holdBack = true }

// Advance lets the run's code catch up, if it is behind.
func (m *Machine) Advance(now time.Time) { m.input(now, func() {}) }

// input wraps what every input needs around apply, so that the journal does not depend on how inputs were batched.
func (m *Machine) input(now time.Time, apply func()) {
	if m.ended() {
		return
	}
	m.setTime(now)
	if m.recallReleases(); m.behind {
		m.catchUp()
		m.conclude()
	}
	if !m.ended() {
		apply()
		m.conclude()
	}
	m.holdBack = false
}

// conclude starts the calls that an input led to, and gives the run its status.
func (m *Machine) conclude() {
	for _, call := range m.ready {
		if m.state.isOpen(call) && !call.holdsSlot() && !call.held {
			m.attempt(call, false)
		}
	}
	m.ready = nil
	m.updateStatus()
}

// setTime keeps a journal's times in order even when the clock steps back, or differs between nodes.
func (m *Machine) setTime(now time.Time) {
	m.now = now
	if now.Before(m.state.time) {
		m.now = m.state.time
	}
}

func (m *Machine) ended() bool { return m.run.Status.Terminal() }

// record appends an event. It reports false if the run has ended, which it does here when the journal is full.
func (m *Machine) record(eventType journal.Type, payload *journal.Payload, value []byte) bool {
	if m.ended() {
		return false
	}
	if limit := m.config.Limits.Events; !eventType.Terminal() && m.state.seq+2 > int64(limit) {
		m.fail(journal.Errorf(journal.LimitExceededError,
			"the run has reached the limit of %d events (--max-events); use continueAsNew or child workflows", limit), "")
		return false
	}
	if m.step.Events == nil {
		m.step.Events = make([]journal.Event, 0, usualEvents)
	}
	m.step.Events = append(m.step.Events,
		journal.Event{Seq: m.state.seq + 1, Type: eventType, Time: m.now, Payload: *payload, Value: value})
	e := &m.step.Events[len(m.step.Events)-1]
	e.MarkEchoes(&m.state.echoes)
	m.touch(m.state.apply(e))
	m.replay.add(e)
	m.twins.follow(e)
	return true
}

func (m *Machine) touch(o *op) {
	if o != nil && !o.changed {
		o.changed = true
		m.changed = append(m.changed, o)
	}
}

func (m *Machine) updateStatus() {
	if m.ended() {
		return
	}
	status := journal.Running
	if m.state.busy == 0 && !m.behind {
		status = journal.Waiting
		if m.state.last != journal.WorkflowWaiting && !m.record(journal.WorkflowWaiting, &journal.Payload{}, nil) {
			return
		}
	}
	m.run.Status = status
}

// Flush returns the step that the inputs so far came to, and starts the next.
func (m *Machine) Flush() Step {
	for _, o := range m.changed {
		m.flushOp(o)
	}
	for i := range m.step.Attempts {
		a := &m.step.Attempts[i]
		call := m.state.open[a.Call]
		a.Overtaken = m.ended() || call == nil || !call.inFlight || call.attempts != a.Number
	}
	switch behind := m.behind && !m.ended(); {
	case behind && !m.behindStored:
		m.step.Put = append(m.step.Put, journal.Work{Item: journal.AdvanceItem, State: journal.WorkInput, DueAt: m.now})
		m.behindStored = true
	case !behind && m.behindStored:
		m.step.Drop = append(m.step.Drop, journal.AdvanceItem)
		m.behindStored = false
	}
	if moved := m.run.Status != m.flushed; moved || m.summary {
		m.step.Summary = &journal.Summary{
			Status: m.run.Status, FinishedAt: m.run.FinishedAt, Warnings: m.run.Warnings, ContinuedAs: m.run.ContinuedAs,
			Error: m.run.Error.WithoutEchoes(m.config.Redactor, &m.state.echoes),
		}
		if parent := m.state.created.Parent; moved && parent != nil && !parent.Detached {
			m.step.Signals = append(m.step.Signals, journal.Signal{To: parent.RunID, Child: parent})
		}
	}
	step := m.step
	step.RunID, step.Owned = m.run.ID, (m.state.inFlight > 0 || m.behind) && !m.ended()
	m.step, m.changed, m.summary, m.flushed = Step{}, nil, false, m.run.Status
	return step
}

// flushOp brings the store's rows for one op in line with it.
func (m *Machine) flushOp(o *op) {
	open := m.state.isOpen(o) && !m.ended()
	if o.kind == journal.KindWait && (open || o.stored) {
		m.step.Waits = append(m.step.Waits, journal.WaitChange{
			Wait: *o.wait, Opened: !o.stored, Closed: !open, Consumed: o.consumed, TimedOut: o.timedOut,
			Parked: open && o.parked, Unparked: open && o.stored && o.unparked,
		})
	}
	switch {
	case open && o.stored && o.interest >= script.Unwanted && !o.woken: // Its timeout stays as it is, or is held.
	case o.kind == journal.KindChild: // It has no row here: its own run has.
	case open && o.held:
	case open:
		m.step.Put = append(m.step.Put, o.work())
	case o.stored:
		m.step.Drop = append(m.step.Drop, o.name)
	}
	slot := open && o.holdsSlot()
	if o.storedSlot && !slot {
		m.step.Freed = append(m.step.Freed, o.id.Name)
	}
	o.stored, o.storedSlot, o.changed, o.unparked, o.woken = open, slot, false, false, false
}
