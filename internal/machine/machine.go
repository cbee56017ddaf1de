// Package machine decides what a run does next. Load folds a journal into a state, and each Step takes inputs and gives
// a Ready: what to store and what to send. It has no database, socket or clock. The time is an argument, an Env answers
// from memory, and a value that was left in the store is read through values.Access.
//
// A step panics if the node is at fault, with a Fault or a values.ReadFailure. The machine must then be closed, and
// nothing of its step stored.
//
// A call that can go at once has its TaskScheduled and TaskAttemptStarted in the step of the outcome that led to it, so
// a run of three calls is four commits. A queued run takes its slot in a step of its own, with WorkflowBegan, and its
// code runs in the next. A start that is merged into it is a StartMerged event before that.
package machine

import (
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/values"
)

// EngineVersion is recorded in each new journal.
const EngineVersion = script.EngineVersion

// usualEvents is what most steps record: an outcome, the call that it leads to, and that call's attempt.
const usualEvents = 3

// Config is what all runs share.
type Config struct {
	Sandbox *script.Sandbox
	Limits  journal.Limits
	Values  values.Access
	// Redactor redacts the texts of errors and reasons, with write redaction on or off. It may be nil where no
	// outcome has echoes.
	Redactor *redaction.Redactor
	// OnFailure is the failure handler of the workflows that name none, or "".
	OnFailure string
}

// Policy is the part of a task's definition that decisions depend on.
type Policy struct {
	Retries                 int
	BackoffBase, BackoffCap float64 // seconds
	NoRetryStatuses         []int
	SideEffect, Idempotent  bool
	// Timeout and HeartbeatTimeout bound an attempt that is answered by callback, in seconds.
	Timeout, HeartbeatTimeout float64
	// RetryFor, unless 0, stands in for Retries. MaxHold is 0 unless the task has a breaker. Both are in seconds.
	RetryFor, MaxHold float64
	Lane              flow.Template
}

// Slot is permission to make an attempt.
type Slot int

// The answers to a request for a slot.
const (
	NoSlot Slot = iota
	// LocalSlot is known only to this node. If the node dies, the attempt is found through the run's owner.
	LocalSlot
	// StoredSlot also gets a row in the scheduler table, since other nodes must count it, or accept its callback.
	StoredSlot
)

// Env answers, from memory, the questions that a journal cannot.
type Env interface {
	// Task gives the zero Policy for a task that does not exist. Its call is made all the same, and its attempt fails.
	Task(name string) (Policy, bool)
	// Newest gives the version with which a new run of the workflow starts.
	Newest(workflow string) (codeVersion string, ok bool)
	// Settings gives a workflow's, which are zero if it does not exist.
	Settings(workflow string) *flow.Workflow
	// Placed gives where the child with this id is known to go. Until that is known, it is taken to begin.
	Placed(runID string) flow.Placement
	// Admit says whether an attempt may start now. queued says that the call has reached the front of its task's queue.
	// Each slot is followed by one Attempt in the Ready, in the same order.
	Admit(lane journal.Lane, queued bool) Slot
	// Busy gives the run that is known to be still doing the work of the given one, as its successor or its retry, or "".
	Busy(runID string) string
	// Undeliverable gives why a run is known to take no events, or nil.
	Undeliverable(runID string) *journal.Error
	// NameRun names the run that another starts for the given identity. seed is the latest of the run that starts it.
	NameRun(startedBy string, seed uint64, identity string) journal.Epoch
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
	// Behind says that the run's code has not yet seen its last event.
	Behind          bool
	WaitingChildren []string
	// CallbacksDue has the due times of the calls that await a callback. Heartbeats move them and add no event.
	CallbacksDue map[string]time.Time
}

// Machine is one run. Its workflow code is replayed only once something has to be delivered to it. It is not safe for
// concurrent use.
type Machine struct {
	config *Config
	env    Env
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

	// These belong to the present step.
	now       time.Time
	ready     Ready
	changed   []*op              // ops whose rows must be written
	startable []*op              // calls whose first attempt may start once the input has been dealt with
	messages  []*journal.Message // those that inputs have brought, and no wait has taken
	refusals  []refusal
	burst     burst
	handler   *journal.NewRun // of the run's failure
	reusable  reuseQueue
	waits     waitReview
	summary   bool // status or warnings changed
	flushed   journal.Status
	// pauseChanged says that the run was paused or resumed, and shelved lists the callbacks that it awaits no more.
	pauseChanged bool
	shelved      []string
}

// Load rebuilds a run that has not ended.
func Load(config *Config, env Env, code Code, stored *Stored) *Machine {
	m := &Machine{
		config: config, env: env, run: stored.Run, chain: stored.Chain, state: newState(),
		behind: stored.Behind, behindStored: stored.Behind, flushed: stored.Run.Status,
	}
	for i := range stored.Events {
		m.state.apply(&stored.Events[i])
		m.showInRun(&stored.Events[i])
	}
	for _, o := range m.state.open {
		o.stored, o.heldSlot, o.wasQueued, o.holdStored = true, o.holdsSlot(), o.isQueued(), !o.giveUpAt.IsZero()
		if due, ok := stored.CallbacksDue[o.name]; ok && o.accepted {
			o.dueAt = due
		}
	}
	m.waits.unreviewed = m.state.waitsInOrder()
	m.state.markWaiting(stored.WaitingChildren)
	m.twins = newTwins(stored.Twins, m.state.twinsTaken, stored.Events)
	m.replay = newReplay(config, code, stored.Events)
	if m.replay.quietThrough = m.state.seq; m.behind {
		m.replay.quietThrough = m.state.lastSeq - 1
	}
	return m
}

// LoadNew is Load for a run that is not in the store yet, and will be stored with its first step.
func LoadNew(config *Config, env Env, code Code, n *journal.NewRun) *Machine {
	m := Load(config, env, code, &Stored{Run: n.Run, Chain: n.Chain, Events: n.Events, Twins: n.Twins, Behind: true})
	m.behindStored = false
	for _, o := range m.state.open {
		o.stored, o.wasQueued = false, false
	}
	return m
}

// Run returns the run's summary, with all inputs so far.
func (m *Machine) Run() journal.Run { return m.run }

// Seq is the length of the journal, which is also what a replay costs.
func (m *Machine) Seq() int64 { return m.state.seq }

// Size estimates the bytes that the machine holds.
func (m *Machine) Size() int {
	size := m.state.size() + m.replay.size() + m.twins.size()
	if m.run.State != nil {
		size += len(m.run.State.Value.Data)
	}
	return size
}

// Close releases the run's script.
func (m *Machine) Close() { m.replay.close() }

// Behind reports whether the run's code has yet to see the last event.
func (m *Machine) Behind() bool { return m.behind }

// IsOpen reports whether the op of this identity has yet to be settled.
func (m *Machine) IsOpen(identity string) bool { return m.state.open[identity] != nil }

// Created is the body of the run's first event.
func (m *Machine) Created() *journal.WorkflowCreated { return &m.state.created }

func (m *Machine) ended() bool { return m.run.Status.Terminal() }

// record appends an event. It reports false if the run has ended, which it does here when the journal is full.
func (m *Machine) record(body journal.Body, value journal.Value) bool {
	if m.ended() {
		return false
	}
	event := journal.Event{Seq: m.state.seq + 1, Time: m.now, Body: body, Value: value}
	if limit := m.config.Limits.Events; event.Seq >= int64(limit) && !journal.Is[journal.Ending](event) {
		m.fail(journal.Errorf(journal.LimitExceededError,
			"the run has reached the limit of %d events (--max-events); use continueAsNew or child workflows", limit), "")
		return false
	}
	if m.ready.Events == nil {
		m.ready.Events = make([]journal.Event, 0, usualEvents)
	}
	m.ready.Events = append(m.ready.Events, event)
	e := &m.ready.Events[len(m.ready.Events)-1]
	if !journal.Is[journal.Scheduling](event) { // An input has been redacted already, to be matched with its twin's.
		m.config.Values.RedactEvent(e)
	}
	m.config.Values.MarkEchoes(e, &m.state.echoes)
	m.touch(m.state.apply(e))
	m.showInRun(e)
	m.replay.add(e)
	m.twins.follow(e)
	return true
}

// note records an event that has no value.
func (m *Machine) note(body journal.Body) bool { return m.record(body, journal.Value{}) }

func (m *Machine) updateStatus() {
	if m.ended() || m.Paused() {
		return
	}
	status := journal.Running
	if m.state.busy == 0 && !m.behind {
		status = journal.Waiting
		if _, noted := m.state.last.(journal.WorkflowWaiting); !noted && !m.note(journal.WorkflowWaiting{}) {
			return
		}
	}
	m.run.Status = status
}
