package simulation

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// record is what the store has acknowledged, and what the handler and the clients have seen.
type record struct {
	runs     map[string]*run
	order    []*run // of their creation
	calls    map[callID]*call
	attempts map[attemptID]*attempt
	results  map[string][]byte // the handler's memory, by idempotency key
	messages []*message

	// waiters has the calls and runs that are queued, and arrived counts all that ever were.
	waiters map[callID]*waiter
	arrived int
	usage   map[journal.Lane]*usage
	widths  map[journal.Lane]int
	// joined has the starts that have joined a run with an event, in that order.
	joined []*start
	// isNewCode is by code version.
	isNewCode map[string]bool
}

func newRecord() record {
	return record{
		runs: map[string]*run{}, calls: map[callID]*call{}, attempts: map[attemptID]*attempt{}, results: map[string][]byte{},
		waiters: map[callID]*waiter{}, usage: map[journal.Lane]*usage{}, widths: map[journal.Lane]int{},
		isNewCode: map[string]bool{},
	}
}

type run struct {
	id, workflow string
	// start led to it or to its oldest ancestor. first is the first of the runs that continue or retry one another.
	start         *start
	first, parent *run
	// continuation and retry are set once those are stored.
	continuation, retry *run
	// source is the run that it retries.
	source            *run
	retryAcknowledged bool
	follower          follower
	created           journal.WorkflowCreated
	events            []journal.Event
	// version is the least that its next step can have.
	version int64
	// parked has the waits that are out of the line for events.
	parked          map[string]bool
	began, replaced bool
	codeVersion     string
	// shelved has the calls whose callbacks have freed their slots during the present pause.
	paused   bool
	shelved  []string
	handling *handling
	// mergingSince is when it was queued, if later starts may be merged into it.
	mergingSince time.Time
	// strikes is as stored, and crashesOnTrial counts those of them that a crash has borne out.
	strikes, crashesOnTrial int
	// These are set on the first of a chain. cancelled says that a client or a later run has asked for that.
	cancelled, shared, toldPaused bool
}

func (r *run) last() *journal.Event { return &r.events[len(r.events)-1] }

func (r *run) ended() bool { return journal.Is[journal.Ending](*r.last()) }

func (r *run) continuedAs() string {
	completed, _ := r.last().Body.(journal.WorkflowCompleted)
	return completed.ContinuedAs
}

// cancelRequested reports whether a run was asked to cancel within its first n events.
func (r *run) cancelRequested(n int) bool {
	return slices.ContainsFunc(r.events[:n], journal.Is[journal.WorkflowCancelRequested])
}

// abandoned reports whether a run's function has ended while it still had this child.
func (r *run) abandoned(child *run) bool {
	identity := ""
	return slices.ContainsFunc(r.events, func(e journal.Event) bool {
		if b, ok := e.Body.(journal.ChildWorkflowScheduled); ok && b.ChildRunID == child.id {
			identity = b.Identity
		}
		b, ok := e.Body.(journal.WorkAbandoned)
		return ok && slices.Contains(b.Interrupted, identity)
	})
}

// next gives the run that continues or retries one, or nil.
func (r *run) next() *run { return cmp.Or(r.continuation, r.retry) }

func (s *simulation) successor(r *run) *run {
	for r.next() != nil {
		r = r.next()
	}
	return r
}

type callID struct{ runID, call string }

type call struct {
	scheduled journal.TaskScheduled
	input     []byte // as on the journal
	body      []byte // as first sent
	// setbacks counts the failures that its attempts were answered with, and failures those on the journal.
	setbacks, failures int
	// effects is shared with the same call in retries of its run.
	effects   *int
	last      *attempt
	completed bool
	// firstAt is when its first attempt started, and giveUpAt is set once it has failed under a breaker.
	firstAt, giveUpAt time.Time
}

type attemptID struct {
	callID
	number int
}

type attempt struct {
	// lease is the one under which it was committed. rejoined says that its node has had an earlier one.
	lease    *lease
	rejoined bool
	// unacknowledged says that its node never heard that it was committed.
	unacknowledged, sent bool
	// counted says that its task had a concurrency of either kind when it started.
	counted bool
	outcome *journal.Outcome
	// nodeWasDeaf says that its node got no reply at a time when it had no lease.
	nodeWasDeaf bool
	// overdueAt is set once the attempt is accepted. It may not time out before then.
	overdueAt time.Time
	// over says that the journal has its failure, or has given it up for lost.
	over bool
	// kept says that a pause has stored its outcome beside the journal.
	kept bool
}

// step is one that the store has taken. The record has its events and its new runs.
type step struct {
	*store.Step
	node *node
	run  *run
	// open is what the run has outstanding after it.
	open     *openWork
	attempts []*attempt // those that it starts
	// takers has the calls and runs that it gives slots.
	takers []*waiter
	// ownRows has the due times of the run's rows that belong to no op and are no inputs, once checkRows has read them.
	ownRows map[string]time.Time
}

func (n *node) recordStep(stored *store.Step) *step {
	n.logf("%s commits a step of %s", n.id, stored.RunID)
	st := &step{Step: stored, node: n, ownRows: map[string]time.Time{}}
	if stored.NewRun != nil && !stored.Placed.Stored() {
		n.place(st, stored.NewRun, stored.Placed.RunID)
		return st
	} else if stored.NewRun != nil {
		n.place(st, stored.NewRun, "")
	}
	r := n.runs[stored.RunID]
	require.GreaterOrEqual(n.t, stored.Version, r.version, "a step of %s was decided before the one it follows", r.id)
	r.version, r.strikes, r.crashesOnTrial = stored.Version+1, stored.Strikes, min(r.crashesOnTrial, stored.Strikes)
	n.recordEvents(r, stored.Events)
	st.run, st.open = r, outstanding(r.events)
	r.began = r.began || slices.ContainsFunc(stored.Events, journal.Is[journal.WorkflowBegan])
	for i := range stored.NewRuns {
		n.place(st, &stored.NewRuns[i], stored.NewRuns[i].Joins)
	}
	for _, w := range stored.Waits {
		r.parked[w.Item] = w.Parked || r.parked[w.Item] && !w.Unparked
	}
	for _, check := range stepChecks {
		check(n.simulation, st)
	}
	return st
}

// recordRun takes the run whose step makes this one, or nil.
func (s *simulation) recordRun(n *journal.NewRun, maker *run) *run {
	require.NotContains(s.t, s.runs, n.Run.ID, "a run is made twice")
	r := &run{id: n.Run.ID, workflow: n.Run.Workflow, parent: s.runs[n.Run.ParentRunID], parked: map[string]bool{}}
	r.first, r.created = r, journal.Created(n.Events)
	r.codeVersion = r.created.CodeVersion
	s.runs[r.id], s.order = r, append(s.order, r)
	s.recordEvents(r, n.Events)
	switch {
	case n.RetryOf != "":
		s.recordRetry(r, s.runs[n.RetryOf])
	case maker == nil:
		r.start = s.startOf(n)
	default:
		if r.start = maker.start; maker.continuedAs() == r.id {
			r.first, maker.continuation = maker.first, r
		}
	}
	return r
}

func (s *simulation) recordEvents(r *run, events []journal.Event) {
	for _, e := range events {
		s.logf("  %s %s", r.id, s.describe(&e))
		// A start that is merged has the time of its request, and may have been overtaken.
		inOrder := e.Seq == 1 || !e.Time.Before(r.last().Time) || journal.Is[journal.StartMerged](e)
		inPlace := e.Seq == int64(len(r.events)+1) && !e.Time.After(s.now) && inOrder && (e.Seq == 1 || !r.ended())
		require.True(s.t, inPlace, "event %d of %s is out of place", e.Seq, r.id)
		r.events = append(r.events, e)
	}
}

func (s *simulation) describe(e *journal.Event) string {
	payload, err := e.PublicPayload()
	require.NoError(s.t, err)
	return fmt.Sprintf("%d %s %s %s", e.Seq, e.Time.Format("15:04:05.999999"), journal.TypeName(e.Body), payload)
}

// openWork is what follows from a journal, by identity, in a reading that shares no code with the machine.
type openWork struct {
	rows     map[string]journal.Work
	waits    map[string]journal.Wait
	children map[string]bool
}

func outstanding(events []journal.Event) *openWork {
	o := &openWork{map[string]journal.Work{}, map[string]journal.Wait{}, map[string]bool{}}
	lastDue := map[string]time.Time{}
	put := func(item string, state journal.WorkState, task string, due time.Time) {
		if state == journal.WorkDue {
			lastDue[item] = due
		}
		o.rows[item] = journal.Work{Item: item, State: state, Task: task, DueAt: due}
	}
	drop := func(items ...string) {
		for _, item := range items {
			delete(o.rows, item)
			delete(o.waits, item)
			delete(o.children, item)
		}
	}
	for _, e := range events {
		switch b := e.Body.(type) {
		case journal.TaskScheduled:
			put(b.Identity, journal.WorkDue, b.TaskName, e.Time)
		case journal.TaskAttemptStarted:
			put(b.Identity, journal.WorkInFlight, b.TaskName, time.Time{})
		case journal.TaskAttemptAccepted:
			put(b.Identity, journal.WorkCallback, b.TaskName, overdueAt(&b, e.Time))
		case journal.TaskAttemptFailed:
			if b.NextDelay != nil {
				put(b.Identity, journal.WorkDue, b.TaskName, e.Time.Add(seconds(*b.NextDelay)))
			}
		case journal.WorkflowResumed:
			for _, lost := range b.Interrupted {
				put(lost, journal.WorkDue, o.rows[lost].Task, lastDue[lost]) // It keeps its place in its lane.
			}
		case journal.RunForked:
			for item, row := range o.rows {
				if row.Task != "" {
					put(item, journal.WorkDue, row.Task, e.Time)
				}
			}
		case journal.TimerCreated:
			put(b.Identity, journal.WorkTimer, "", b.FireAt)
		case journal.EventWaitStarted:
			put(b.Identity, journal.WorkTimer, "", b.FireAt)
			o.waits[b.Identity] = journal.Wait{Item: b.Identity, Types: b.Types(), Key: b.Key, Deadline: b.FireAt}
		case journal.ChildWorkflowScheduled:
			if !b.Detached {
				o.children[b.Identity] = true
			}
		case journal.WorkflowCancelRequested:
			drop(b.Interrupted...)
		case journal.WorkAbandoned:
			drop(b.Interrupted...)
		case journal.Settling:
			drop(b.Settled().Name)
		case journal.Ending:
			return &openWork{}
		}
	}
	return o
}

// count gives the number of rows in one of the states that are a task's or, with "", any.
func (o *openWork) count(task string, states ...journal.WorkState) (n int) {
	for _, row := range o.rows {
		if slices.Contains(states, row.State) && (task == "" || row.Task == task) {
			n++
		}
	}
	return n
}

func seconds(n float64) time.Duration { return time.Duration(math.Round(n*1e6)) * time.Microsecond }

// overdueAt is when an accepted attempt fails if its handler was last heard from at the given time.
func overdueAt(accepted *journal.TaskAttemptAccepted, heard time.Time) time.Time {
	if silent := heard.Add(seconds(accepted.HeartbeatTimeout)); silent.After(heard) && silent.Before(accepted.FireAt) {
		return silent
	}
	return accepted.FireAt
}
