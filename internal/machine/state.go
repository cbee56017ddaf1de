package machine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// opBytes is roughly what an open op costs in memory, besides its input.
const opBytes = 400

// op is a call, timer, wait or child that has been scheduled and has not settled.
type op struct {
	kind journal.Kind
	name string // its identity, as text
	seq  int64  // of the event that scheduled it
	// dueAt is when a call's next attempt may start, a timer fires or a wait times out.
	dueAt  time.Time
	shield bool
	// held is set for a call or child that lost a race in the source of a retry. Nothing is done for it.
	held bool

	id journal.Identity // without the ordinal, for a timer or wait

	// Calls.
	input              journal.Value
	inputRedacted      bool
	echoes             []string // those in its input
	idempotencyKey     string
	twin               int // its Number, if the call took one since the last cut
	attempts, failures int
	resend             bool // The last failure was a refused token, and was not counted.
	lane               string
	// firstAt is when its first attempt started. The rest is for a breaker, and follows from its last failure.
	firstAt, giveUpAt time.Time
	lastFailure       *journal.Event
	marks             *flow.Marks
	inFlight          bool
	slot              Slot      // of its last attempt, if this machine started that
	startedAt         time.Time // of its last attempt
	lost              bool      // that attempt was lost in a crash
	// accepted says that it awaits a callback, until deadline at the latest, with a heartbeat that often if not 0.
	accepted  bool
	deadline  time.Time
	heartbeat time.Duration
	graceEnd  time.Time // puts the deadline off after an outage

	// Timers. sameDue is the last one before it that had the same due time.
	sameDue *op

	// Waits. consumed and timedOut say how the present step closed it.
	wait     *journal.Wait
	consumed int64
	timedOut bool
	listing

	// Children.
	childRunID string
	waiting    bool
	joined     bool

	stored     bool // the store has rows for it
	heldSlot   bool // it had an attempt under way after the last step
	wasQueued  bool // its row was in its lane's queue after the last step
	requeued   bool // that row must be written all the same
	holdStored bool // it has a row for its max_hold
	changed    bool // those rows must be written
}

func (o *op) work(priority int) journal.Work {
	switch {
	case o.timeoutHeld:
		return journal.Work{Item: o.name, State: journal.WorkTimer}
	case o.kind != journal.KindCall:
		return journal.Work{Item: o.name, State: journal.WorkTimer, DueAt: o.dueAt}
	}
	w := journal.Work{
		Item: o.name, State: journal.WorkDue, Task: o.id.Name, DueAt: o.dueAt, Lane: o.lane, Priority: priority,
	}
	switch w.First = o.lost; {
	case o.inFlight:
		w.State, w.DueAt = journal.WorkInFlight, time.Time{}
	case o.accepted:
		w.State = journal.WorkCallback
	}
	return w
}

func (o *op) callLane() journal.Lane { return journal.CallLane(o.id.Name, o.lane) }

// isQueued reports whether the op is a call that waits for its next attempt.
func (o *op) isQueued() bool { return o.kind == journal.KindCall && !o.holdsSlot() && !o.held }

// holdsSlot reports whether the op is a call with an attempt under way.
func (o *op) holdsSlot() bool { return o.inFlight || o.accepted }

// working reports whether the op is a call or a child.
func (o *op) working() bool { return o.kind == journal.KindCall || o.kind == journal.KindChild }

// busy reports whether the op keeps its run from the status "waiting".
func (o *op) busy() bool {
	return !o.held && (o.kind == journal.KindCall || o.kind == journal.KindChild && !o.waiting)
}

func (o *op) call() journal.Call   { return callOf(o.id, o.name) }
func (o *op) child() journal.Child { return childOf(o.id, o.name) }

func callOf(id journal.Identity, name string) journal.Call {
	return journal.Call{Identity: name, TaskName: id.Name, Ordinal: id.OrdinalOrNil(), Key: id.Key}
}

func childOf(id journal.Identity, name string) journal.Child {
	return journal.Child{Identity: name, WorkflowName: id.Name, Ordinal: id.OrdinalOrNil(), Key: id.Key}
}

// state is the fold of a journal. It needs no workflow code.
type state struct {
	seq int64
	// last is the latest event, at lastSeq, but for those of operators, and those of attempts during a pause.
	last    journal.Body
	lastSeq int64
	paused  bool
	time    time.Time
	created journal.WorkflowCreated
	fork    journal.RunForked // the last, or the zero value
	cancel  *journal.WorkflowCancelRequested
	// unpausedAt is when the last pause ended, or zero.
	unpausedAt time.Time
	// unreadable is the error with which the run ends once it has cleaned up, if a call's answer could not be read.
	unreadable *journal.Error
	echoes     redaction.Echoes

	open                    map[string]*op
	busy, working, inFlight int
	inputBytes              int
	lastTimer               map[int64]*op // by due time, in microseconds
	held                    []*op         // those held since the last cut; some may have been released or closed

	stubsUsed  map[string]int // attempts so far of each task, in a run that has stubs
	twinsTaken map[int]bool
}

func newState() state { return state{open: map[string]*op{}} }

// ForkState is what a fork takes over from its source's state.
type ForkState struct {
	// Fork is the body of the source's own RunForked, and TwinsTaken the Numbers of the twins that it has used.
	Fork       journal.RunForked
	TwinsTaken map[int]bool
	StubsUsed  map[string]int
}

// StateToFork folds a journal.
func StateToFork(events []journal.Event) ForkState {
	s := newState()
	for i := range events {
		s.apply(&events[i])
	}
	return ForkState{s.fork, s.twinsTaken, s.stubsUsed}
}

func (s *state) size() int { return opBytes*(len(s.open)+4) + s.inputBytes + s.echoes.Size() }

// seed is the run's latest random seed.
func (s *state) seed() uint64 { return s.created.Epochs[len(s.created.Epochs)-1].Seed }

func (s *state) isOpen(o *op) bool { return s.open[o.name] == o }

// inOrder lists the open ops in the order of their scheduling.
func (s *state) inOrder() []*op {
	return slices.SortedFunc(maps.Values(s.open), bySeq)
}

func bySeq(a, b *op) int { return cmp.Compare(a.seq, b.seq) }

// apply folds in the next event, and returns the op that it opened, changed or closed, if it is about one.
func (s *state) apply(e *journal.Event) (o *op) {
	s.seq, s.time = e.Seq, e.Time
	switch {
	case e.Seq == 2 && e.Body == (journal.WorkflowStateSet{Inherited: true}): // It is a part of the run's creation.
	case byOperator(e.Body), s.paused && !journal.Is[journal.WorkflowCancelRequested](*e):
	default:
		s.last, s.lastSeq = e.Body, e.Seq
	}
	s.echoes.Add(e.Echoes)
	switch b := e.Body.(type) {
	case journal.Scheduling:
		return s.add(e, b.Scheduled())
	case journal.Settling:
		o = s.open[b.Settled().Name]
		s.remove(o)
	case journal.TaskAttemptStarted:
		o = s.open[b.Identity]
		o.attempts, o.startedAt, o.lost = b.Attempt, e.Time, false
		if o.firstAt.IsZero() {
			o.firstAt = e.Time
		}
		s.release(o)
		s.setInFlight(o, true)
		if s.stubsUsed != nil {
			s.stubsUsed[b.TaskName]++
		}
	case journal.TaskAttemptAccepted:
		o = s.open[b.Identity]
		s.setInFlight(o, false)
		o.accepted, o.deadline, o.heartbeat = true, b.FireAt, duration(b.HeartbeatTimeout)
		o.dueAt = o.dueAfter(e.Time)
	case journal.TaskAttemptFailed:
		o = s.open[b.Identity]
		o.countFailure(e, &b)
		s.setInFlight(o, false)
		if o.dueAt = e.Time; b.NextDelay != nil {
			o.dueAt = e.Time.Add(duration(*b.NextDelay))
		}
	case journal.WorkflowCancelRequested:
		s.cancel = &journal.WorkflowCancelRequested{Reason: b.Reason, Deadline: b.Deadline}
		for _, name := range b.Interrupted {
			s.remove(s.open[name])
		}
	case journal.WorkAbandoned:
		s.unreadable = cmp.Or(s.unreadable, b.Error)
		for _, name := range b.Interrupted {
			if abandoned := s.open[name]; abandoned != nil {
				s.remove(abandoned)
			}
		}
	case journal.WorkflowResumed:
		for _, name := range b.Interrupted {
			s.setInFlight(s.open[name], false)
			s.open[name].lost = true // It keeps its due time, and so its place in its lane.
		}
	case journal.WorkflowEmitted:
		if b.Twin != 0 && s.twinsTaken != nil {
			s.twinsTaken[b.Twin] = true
		}
	case journal.WorkflowCreated:
		if s.created = b; b.Stubs != nil {
			s.stubsUsed = map[string]int{}
		}
	case journal.WorkflowPaused, journal.WorkflowUnpaused:
		if s.paused = journal.Is[journal.WorkflowPaused](*e); !s.paused {
			s.unpausedAt = e.Time
		}
	case journal.RunForked:
		s.paused = false
		s.last, s.lastSeq = e.Body, e.Seq // The cut may fall within a pause.
		s.cut(b, e.Time)
	}
	return o
}

func (o *op) countFailure(e *journal.Event, b *journal.TaskAttemptFailed) {
	if o.resend = b.Resend; !b.Resend && !b.BreakerOpen {
		o.failures++
	}
	if b.GiveUpAt.IsZero() {
		return
	}
	marks := &flow.Marks{First: b.Successes, Latest: b.Successes}
	if o.marks != nil {
		marks.First = o.marks.First
	}
	if o.lastFailure, o.marks = new(*e), marks; o.giveUpAt.IsZero() {
		o.giveUpAt = b.GiveUpAt
	}
}

func (s *state) add(e *journal.Event, p journal.Scheduled) *op {
	if p.Twin != 0 && s.twinsTaken != nil {
		s.twinsTaken[p.Twin] = true
	}
	o := &op{kind: p.ID.Kind, id: p.ID, name: p.Name, seq: e.Seq, dueAt: p.FireAt, shield: p.Shield}
	switch b := e.Body.(type) {
	case journal.TaskScheduled:
		o.input, o.inputRedacted, o.idempotencyKey = e.Value, b.InputRedacted, b.IdempotencyKey
		o.dueAt, o.twin, o.echoes, o.lane = e.Time, b.Twin, e.Echoes, b.Lane
	case journal.ChildWorkflowScheduled:
		// A run that was joined tells only of its end.
		if o.childRunID, o.joined, o.waiting = b.ChildRunID, b.Joined, b.Joined; p.Detached {
			return nil
		}
	case journal.EventSent:
		if p.Detached {
			return nil
		}
	case journal.EventWaitStarted:
		o.wait = &journal.Wait{Item: o.name, Types: b.Types(), Key: b.Key, Deadline: b.FireAt, Handler: b.Handler}
	case journal.TimerCreated:
		if s.lastTimer == nil {
			s.lastTimer = map[int64]*op{}
		}
		due := o.dueAt.UnixMicro()
		o.sameDue, s.lastTimer[due] = s.lastTimer[due], o
	}
	s.open[o.name] = o
	s.inputBytes += len(o.input.Data)
	if o.busy() {
		s.busy++
	}
	if o.working() {
		s.working++
	}
	if p.Held {
		s.hold(o)
	}
	return o
}

func (s *state) hold(o *op) {
	if !o.held {
		o.held, s.held = true, append(s.held, o)
		s.busy--
	}
}

func (s *state) release(o *op) {
	if o.held {
		o.held = false
		s.busy++
	}
}

func (s *state) remove(o *op) {
	delete(s.open, o.name)
	if o.sameDue = nil; s.lastTimer[o.dueAt.UnixMicro()] == o {
		delete(s.lastTimer, o.dueAt.UnixMicro())
	}
	s.setInFlight(o, false)
	s.inputBytes -= len(o.input.Data)
	if o.busy() {
		s.busy--
	}
	if o.working() {
		s.working--
	}
}

func (s *state) setInFlight(o *op, inFlight bool) {
	switch {
	case inFlight && !o.inFlight:
		s.inFlight++
	case !inFlight && o.inFlight:
		s.inFlight--
	}
	o.inFlight, o.accepted = inFlight, false
}

func (s *state) setWaiting(child *op, waiting bool) {
	switch {
	case waiting && !child.waiting:
		s.busy--
	case !waiting && child.waiting:
		s.busy++
	}
	child.waiting = waiting
}

func (s *state) markWaiting(childRunIDs []string) {
	if len(childRunIDs) == 0 {
		return
	}
	slices.Sort(childRunIDs)
	for _, o := range s.open {
		if _, found := slices.BinarySearch(childRunIDs, o.childRunID); found {
			s.setWaiting(o, true)
		}
	}
}

// cut starts a fork's own part. Unfinished calls get a fresh retry budget; all else unfinished is scheduled anew.
func (s *state) cut(fork journal.RunForked, at time.Time) {
	s.fork, s.twinsTaken, s.held = fork, map[int]bool{}, nil
	if s.stubsUsed != nil {
		maps.Copy(s.stubsUsed, fork.StubsUsed)
	}
	for _, o := range s.open {
		if o.kind != journal.KindCall {
			s.remove(o)
			continue
		}
		s.setInFlight(o, false)
		s.release(o)
		o.failures, o.resend, o.dueAt, o.twin = 0, false, at, 0
		o.firstAt, o.giveUpAt, o.lastFailure, o.marks = time.Time{}, time.Time{}, nil, nil
	}
	for _, name := range fork.Held {
		s.hold(s.open[name])
	}
}

// duration turns seconds into whole microseconds, which is what the store keeps.
func duration(seconds float64) time.Duration {
	return time.Duration(seconds*1e6+0.5) * time.Microsecond
}
