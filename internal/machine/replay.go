package machine

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// eventBytes is roughly what an event costs in memory, besides its value.
const eventBytes = 250

// command is what the script has asked for, under its identity.
type command struct {
	script.Command
	id   journal.Identity
	name string
	turn int
	// These are for a run that is being cancelled.
	rejected         bool
	rejectionsBefore int
}

func (a *command) scope() journal.Scope {
	return journal.Scope{Map: a.Map, Item: a.Item, Shield: a.Shield}
}

// replay leads a script through a journal. A run's first execution takes the same path, event by event, which is why
// the two cannot differ.
//
// Events are fed to the script one at a time, in journal order, and its promise jobs are drained after each. Identities
// are compared, not arguments. If TaskScheduled says that the stored input was redacted, each attempt's body comes from
// the replayed script. The last WorkflowUpgraded or RunForked lists the answers of ctx.patched, so asking adds no
// event.
type replay struct {
	config      *Config
	code        Code
	script      *script.Script
	engine      int // the run's engine version
	epochs      []journal.Epoch
	scheduledAt time.Time
	turn        int
	// patches has the answers of ctx.patched that are fixed.
	patches map[string]bool

	// backlog is the events that the script has not seen.
	backlog      []*journal.Event
	backlogBytes int

	// asked holds the commands that the journal has no event for yet, and order lists them among some that it has.
	asked map[string]*command
	order []*command
	// scheduled holds the commands that have such an event, and no outcome.
	scheduled map[string]*command
	// byID holds all the commands that the script has outstanding.
	byID map[int]*command
	// instant holds outcomes that need no event. Each is delivered once all that was asked before has been scheduled.
	instant []script.Outcome
	notes   []script.Note  // those that the journal has no event for yet
	failed  map[int]string // the identities of commands that were rejected
	end     *script.End
	// cancelling says that commands which are not shielded are rejected, and rejections counts those.
	cancelling bool
	rejections int
	// endsWithFunction says that the cancel was recorded by engine version 1, under which no code ran after the function.
	endsWithFunction bool
	// stoppedAt is set once a request got no rejection, to the words for its place in the source.
	stoppedAt *string
	// completedAfterEnd lists the calls and children, not shielded, that completed unseen by any code after the function
	// of a cancelled run had ended, and failedLate the shielded ones that failed by then.
	completedAfterEnd, failedLate []journal.Identity

	// Logs are kept only from the turns that follow the event with seq quietThrough.
	quietThrough int64
	logs         []script.Log
	// These are for a Rehearsal. matched, unless nil, is given each command that the journal has an event for.
	matched func(*command)
	emitted func(seq int64, value []byte)
	observe bool
	tally   bool
	skew    Skew
	// unpatched is the answer false for names that are not in patches. patchesAsked, unless nil, gathers all answers.
	unpatched    bool
	patchesAsked map[string]Patch
	// pinnedTurn is the last turn on whose doings the journal depends.
	pinnedTurn int
}

func newReplay(config *Config, code Code, events []journal.Event) replay {
	r := replay{
		config: config, code: code, backlog: make([]*journal.Event, len(events)), pinnedTurn: -1,
		patches: journal.PatchesOf(events),
		asked:   map[string]*command{}, scheduled: map[string]*command{}, byID: map[int]*command{},
	}
	for i := range events {
		r.backlog[i] = &events[i]
		r.backlogBytes += eventBytes + len(events[i].Value.Data)
	}
	return r
}

func (r *replay) size() int {
	size := r.backlogBytes + opBytes*len(r.scheduled)
	if r.script != nil {
		size += r.script.Size()
	}
	return size
}

func (r *replay) close() {
	if r.script != nil {
		r.script.Close()
	}
}

// add queues an event for the script, if it is one that the script has to follow.
func (r *replay) add(e *journal.Event) {
	switch e.Body.(type) {
	case journal.Scheduling, journal.Settling, journal.WorkflowCancelRequested, journal.WorkAbandoned,
		journal.WorkflowBegan:
		r.backlog = append(r.backlog, e)
		r.backlogBytes += eventBytes + len(e.Value.Data)
	}
}

// catchUp feeds the backlog to the script. An error means that the run cannot go on.
func (r *replay) catchUp() *journal.Error {
	if r.code.Missing != nil {
		panic(script.Faultf("load the workflow's code: %v", r.code.Missing))
	}
	for _, e := range r.backlog {
		if err := r.feed(e); err != nil {
			return err
		}
		r.deliverInstant(e)
	}
	r.backlog, r.backlogBytes = nil, 0
	return nil
}

func (r *replay) feed(e *journal.Event) *journal.Error {
	if len(r.notes) > 0 {
		r.followNotes(e)
	}
	switch b := e.Body.(type) {
	case journal.WorkflowCreated:
		r.engine, r.epochs, r.scheduledAt = b.EngineVersion, b.Epochs, b.ScheduledAt
		r.start(e)
	case journal.RunForked:
		r.askAgain()
	case journal.WorkflowCancelRequested:
		return r.cancel(e, b)
	case journal.WorkAbandoned:
		return r.abandon(e, b)
	case journal.Scheduling:
		return r.match(e, b.Scheduled())
	case journal.Settling:
		return r.settle(e, b.Settled())
	}
	return nil
}

// start takes the script's first turn. That of a run which was queued has the time at which it began.
func (r *replay) start(created *journal.Event) {
	e, input := created, created.Value
	next := slices.IndexFunc(r.backlog[1:], func(e *journal.Event) bool {
		return !journal.Is[journal.StartMerged](*e) && !byOperator(e.Body)
	})
	if next >= 0 && journal.Is[journal.WorkflowBegan](*r.backlog[1+next]) {
		if e = r.backlog[1+next]; !e.Value.IsZero() {
			input = e.Value
		}
	}
	var turn script.Turn
	r.script, turn = r.config.Sandbox.Start(r.code.Program, r.config.Values.Read(input), r.env(e))
	r.took(&turn, nil, e)
}

// events gives the whole journal of a run whose script has not been started.
func (r *replay) events() []journal.Event {
	events := make([]journal.Event, len(r.backlog))
	for i, e := range r.backlog {
		events[i] = *e
	}
	return events
}

func (r *replay) env(e *journal.Event) script.Env {
	epoch := r.epochs[0]
	for _, later := range r.epochs[1:] {
		if later.FromTurn <= r.turn {
			epoch = later
		}
	}
	env := script.Env{
		EngineVersion: r.engine, RunID: epoch.RunID, Seed: epoch.Seed, Now: e.Time, ScheduledAt: r.scheduledAt,
		Cancelling: r.cancelling && !r.endsWithFunction, Replaying: r.replaying(e), Observe: r.observe,
		Patches: r.patches, Unpatched: r.unpatched, NotePatches: r.patchesAsked != nil, Tally: r.tally,
	}
	r.skew.apply(&env, e.Seq, r.turn)
	return env
}

// replaying reports whether this very code has been through the event before.
func (r *replay) replaying(e *journal.Event) bool {
	// A rehearsal is quiet throughout, but its code or input may be new.
	return e.Seq <= r.quietThrough && r.quietThrough != math.MaxInt64
}

// took notes what the script did in a turn. The turn followed from event e, and gave it the outcome of cause if any.
func (r *replay) took(turn *script.Turn, cause *command, e *journal.Event) {
	r.end = turn.End
	r.tookNotes(turn.Notes)
	for name, answer := range turn.Patches {
		if _, asked := r.patchesAsked[name]; !asked {
			r.patchesAsked[name] = Patch{answer, r.turn}
		}
	}
	looping := false
	for i := range turn.Commands {
		c := &turn.Commands[i]
		id := journal.Identity{Kind: journal.Kind(c.Kind), Name: c.Name, Ordinal: c.Ordinal, Key: c.Key}
		a := &command{Command: *c, id: id, name: id.String(), turn: r.turn, rejectionsBefore: cause.rejectionsThrough(c)}
		if r.byID[a.ID] = a; r.cancelling && !a.Shield {
			looping = a.rejectionsBefore > loudRejections
			r.reject(a)
		} else {
			r.asked[a.name], r.order = a, append(r.order, a)
		}
	}
	if e.Seq > r.quietThrough && !looping {
		r.logs = append(r.logs, turn.Logs...)
	}
	if r.endsWithFunction && r.script.Ending() {
		r.conclude()
	}
}

func (r *replay) deliver(o script.Outcome, e *journal.Event) {
	if r.end != nil {
		r.pinnedTurn = r.turn // Had that turn not ended, it might have asked for what the journal lacks.
		return
	}
	r.turn++
	cause := r.byID[o.ID]
	delete(r.byID, o.ID)
	turn := r.script.Deliver(o, r.env(e))
	r.took(&turn, cause, e)
}

// conclude ends the script, whatever it has outstanding.
func (r *replay) conclude() {
	turn := r.script.Conclude()
	r.end, r.logs = turn.End, append(r.logs, turn.Logs...)
	r.tookNotes(turn.Notes)
}

// unscheduled lists what the script has asked for and the journal does not have yet, in program order.
func (r *replay) unscheduled() []*command {
	r.order = slices.DeleteFunc(r.order, func(a *command) bool { return r.asked[a.name] != a })
	return r.order
}

// spent reports whether the script has nothing left to do, not even a detached child to start.
func (r *replay) spent() bool {
	if r.end == nil && r.script.Ending() && !r.cancelling {
		_, done := r.script.ClassifyLeftovers()
		return done
	}
	return r.end != nil && !slices.ContainsFunc(r.unscheduled(), func(a *command) bool { return a.Detach })
}

func (r *replay) match(e *journal.Event, s journal.Scheduled) *journal.Error {
	a := r.asked[s.Name]
	if a == nil {
		return r.diverged(e)
	}
	if a.Detach != s.Detached && !s.Refused {
		return journal.Errorf(journal.NondeterminismError, "at event %d the journal has %s with detach: %t, but the "+
			"workflow's code asked for it with detach: %t", e.Seq, a.name, s.Detached, a.Detach)
	}
	if delete(r.asked, a.name); r.matched != nil {
		r.matched(a)
	}
	r.pinnedTurn = max(r.pinnedTurn, a.turn)
	if s.Detached {
		r.instant = append(r.instant, script.Outcome{ID: a.ID, Value: []byte(`"` + s.ChildRunID + `"`)})
	} else {
		r.scheduled[a.name] = a
	}
	return nil
}

// deliverInstant delivers the outcomes that need no event, for as long as nothing waits to be scheduled.
func (r *replay) deliverInstant(e *journal.Event) {
	for len(r.asked) == 0 {
		if r.order = nil; len(r.instant) == 0 {
			break
		}
		next := r.instant[0]
		r.instant = r.instant[1:]
		r.deliver(next, e)
	}
}

func (r *replay) settle(e *journal.Event, p journal.Settled) *journal.Error {
	a := r.scheduled[p.Name]
	if a == nil || len(r.asked) > 0 && r.end == nil {
		return r.diverged(e)
	}
	delete(r.scheduled, a.name)
	outcome := script.Outcome{ID: a.ID, Value: r.config.Values.Read(e.Value), EventType: p.EventType}
	if p.Error != nil {
		outcome.Value, outcome.Failure = nil, &script.Failure{
			Type: p.Error.Type, Message: p.Error.Message, Status: p.Status, Body: outcome.Value, ChildRunID: p.ChildRunID,
			Cancelled: r.cancelling && p.Error.Type == journal.CancelledError,
		}
		if p.Error.Cause != nil || p.Error.Data != nil {
			outcome.Failure.Details, _ = journal.Marshal(p.Error) // It was decoded from JSON, or checked as such.
		}
		if r.cancelling && a.Shield && (r.end != nil || r.script.Ending()) {
			r.failedLate = append(r.failedLate, a.id)
		}
		if r.failed == nil {
			r.failed = map[int]string{}
		}
		r.failed[a.ID] = a.name
	}
	if r.cancelling && p.Error == nil && !a.Shield &&
		(r.end != nil || r.script.Ending() && r.script.Interest(a.ID) >= script.Unwanted) {
		r.completedAfterEnd = append(r.completedAfterEnd, a.id)
	}
	r.deliver(outcome, e)
	return nil
}

// askAgain makes the timers, waits and children that a fork's cut left unfinished wait for their scheduling anew.
func (r *replay) askAgain() {
	inOrder := func(a, b *command) int { return cmp.Compare(a.ID, b.ID) }
	for _, a := range slices.SortedFunc(maps.Values(r.scheduled), inOrder) {
		if a.Kind == script.Call {
			continue
		}
		if delete(r.scheduled, a.name); r.cancelling && !a.Shield {
			r.reject(a)
		} else {
			r.asked[a.name] = a
		}
	}
	r.order = slices.SortedFunc(maps.Values(r.asked), inOrder)
}

func (r *replay) diverged(e *journal.Event) *journal.Error {
	did := "waited"
	switch commands := r.unscheduled(); {
	case r.end != nil && r.end.Error != nil && r.end.Error.Type == journal.LimitExceededError:
		if r.replaying(e) { // The journal goes on, so the code has passed here on a faster node, or under higher limits.
			panic(script.Faultf("a replay did not get as far as the run has: %s", r.end.Error.Message))
		}
		return runError(r.end.Error)
	case r.end != nil && r.end.Error != nil:
		did = "threw " + r.end.Error.Type
	case len(commands) > 0:
		did = "asked for " + commands[0].name
	case r.end != nil || r.script.Ending():
		did = "returned"
	}
	return journal.Errorf(journal.NondeterminismError, "at event %d the journal has %s for %s, but the workflow's code %s",
		e.Seq, journal.TypeName(e.Body), cmp.Or(e.Identity(), "the run"), did)
}

func runError(e *script.Error) *journal.Error {
	if e == nil {
		return nil
	}
	return &journal.Error{Type: e.Type, Message: e.Message, Stack: e.Stack, Cause: runError(e.Cause), Data: e.Data}
}
