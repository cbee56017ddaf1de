package simulation

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// This file records where new runs go and what waits in lanes. It shares no code with package flow.

// waiter is a call or a run in its lane's queue.
type waiter struct {
	callID
	lane     journal.Lane
	priority int
	dueAt    time.Time
	// arrivedAt is when it was committed, which for a slow step is well after it was due.
	arrivedAt time.Time
	// arrival counts the waiters so far, and move is the simulation's when this one arrived.
	arrival, move int
	// again says that the call has had an attempt, and lost that this was lost.
	again, lost bool
}

func (s *simulation) enqueue(r *run, item string, lane journal.Lane, dueAt time.Time) *waiter {
	s.arrived++
	w := &waiter{
		callID: callID{r.id, item}, lane: lane, priority: r.created.PriorityOrDefault(), dueAt: dueAt, arrival: s.arrived,
		move: s.moves, arrivedAt: s.now,
	}
	s.waiters[w.callID] = w
	return w
}

func (r *run) lane() journal.Lane { return journal.RunLane(r.workflow, r.created.Lane) }

func (c *call) lane() journal.Lane { return journal.CallLane(c.scheduled.TaskName, c.scheduled.Lane) }

// recordQueues brings the waiters up to date, and notes those that the step gives slots.
func recordQueues(s *simulation, st *step) {
	queueCall := func(item string) *waiter {
		dueAt := st.Now
		if row := st.open.rows[item]; row.State == journal.WorkDue {
			dueAt = row.DueAt
		}
		return s.enqueue(st.run, item, s.calls[callID{st.RunID, item}].lane(), dueAt)
	}
	leave := func(item string) {
		st.takers = append(st.takers, s.waiters[callID{st.RunID, item}])
		delete(s.waiters, callID{st.RunID, item})
	}
	for _, e := range st.Events {
		switch b := e.Body.(type) {
		case journal.TaskScheduled:
			queueCall(b.Identity)
		case journal.TaskAttemptFailed:
			queueCall(b.Identity).again = true
		case journal.WorkflowResumed:
			for _, item := range b.Interrupted {
				w := queueCall(item)
				w.again, w.lost = true, true
			}
		case journal.TaskAttemptStarted:
			leave(b.Identity)
		case journal.WorkflowBegan:
			require.Contains(s.t, s.waiters, callID{st.RunID, journal.BeginItem}, "%s begins and is not queued", st.RunID)
			leave(journal.BeginItem)
		}
	}
	for id := range s.waiters {
		queued := st.open.rows[id.call].State == journal.WorkDue || id.call == journal.BeginItem && !st.run.ended()
		if id.runID == st.RunID && !queued {
			delete(s.waiters, id)
		}
	}
}

// live gives the runs that fill a lane for when_full.
func (s *simulation) live(lane journal.Lane) []*run {
	return slices.DeleteFunc(slices.Clone(s.order), func(r *run) bool {
		return r.lane() != lane || r.ended() || r.replaced || r.paused && !r.began
	})
}

// place records what has become of a run that a step makes. joins is the run that stands in for it, or "".
func (s *simulation) place(st *step, n *journal.NewRun, joins string) {
	lane := journal.RunLane(n.Run.Workflow, n.Run.Lane)
	limits, live := s.limitsOf(lane), s.live(lane)
	full := limits.ActsWhenFull() && len(live) >= limits.LaneLimit()
	r := s.runs[joins]
	switch own := n == st.NewRun; {
	case journal.Created(n.Events).ContinuedFrom != "":
		s.recordRun(n, st.run).began = true
		return
	case own && st.Placed.Action == flow.Reject:
		require.True(s.t, full && limits.WhenFull == flow.WhenFullReject, "%s is rejected without cause", n.StartKey)
		s.note(startRejected)
		return
	case joins != "":
		require.Contains(s.t, live, r, "%s is shared, and is not live in the lane %v", joins, lane)
		if r.first.shared = true; limits.Merges() {
			s.merge(r, n, &limits, st.Now)
			break
		}
		require.True(s.t, full && limits.WhenFull == flow.WhenFullJoin, "%s is joined without cause", joins)
		s.note(startJoined)
	default:
		queues := limits.WhenFull == flow.WhenFullReject && own && s.startOf(n).byHook // Its sender might not try again.
		full = full && !queues
		require.True(s.t, !full || limits.WhenFull == flow.WhenFullReplace, "%s is made in a full lane", n.Run.ID)
		r = s.recordRun(n, st.run)
		s.queueOrBegin(st, r, &limits)
		if full {
			s.recordReplaced(st, live)
		}
	}
	if n == st.NewRun && n.RetryOf == "" {
		s.startOf(n).reach(s, r, n, joins != "" && !limits.Merges())
	}
}

func (s *simulation) queueOrBegin(st *step, r *run, limits *flow.Limits) {
	w := s.enqueue(r, journal.BeginItem, r.lane(), r.events[0].Time)
	if r.created.StartAt.After(w.dueAt) {
		w.dueAt = r.created.StartAt
	}
	if limits.Merges() {
		r.mergingSince = st.Now
		w.dueAt = r.mergedDueAt(limits, st.Now)
	}
	status := query[journal.Status](s.t, s.db, `SELECT status FROM runs WHERE run_id = ?`, r.id)
	require.NotEmpty(s.t, status, "%s is acknowledged and not stored", r.id)
	if r.began = status[0] != journal.Queued; r.began {
		st.takers = append(st.takers, w)
		delete(s.waiters, w.callID)
	} else {
		s.note(runQueued)
	}
}

// mergedDueAt is when a queued run may begin that has just got a start under a debounce or a batch.
func (r *run) mergedDueAt(limits *flow.Limits, now time.Time) time.Time {
	var ends []time.Time
	if first, batch := r.mergingSince, limits.Batch; batch != nil {
		if ends = append(ends, first.Add(seconds(batch.Period))); len(r.events) == batch.Size {
			ends = append(ends, now)
		}
	} else if ends = append(ends, now.Add(seconds(limits.Debounce.Period))); limits.Debounce.MaxWait > 0 {
		ends = append(ends, first.Add(seconds(limits.Debounce.MaxWait)))
	}
	return slices.MinFunc(ends, time.Time.Compare)
}

func (s *simulation) merge(r *run, n *journal.NewRun, limits *flow.Limits, now time.Time) {
	require.False(s.t, r.began, "a start is merged into %s, which has begun", r.id)
	require.Equal(s.t, limits.Batch != nil, r.created.Batch, "a start is merged into %s, which is of another kind", r.id)
	require.True(s.t, limits.Batch == nil || len(r.events) < limits.Batch.Size, "the batch %s is too large", r.id)
	merged := n.Events[0]
	merged.Seq, merged.Body = int64(len(r.events)+1), journal.StartMerged{}
	s.recordEvents(r, []journal.Event{merged})
	s.waiters[callID{r.id, journal.BeginItem}].dueAt = r.mergedDueAt(limits, now)
	s.note(startMerged)
}

// recordReplaced finds which of a full lane's runs has had to make way for a new one.
func (s *simulation) recordReplaced(st *step, live []*run) {
	replaced := query[string](s.t, s.db, `SELECT run_id FROM runs WHERE replaced = 1`)
	i := slices.IndexFunc(live, func(r *run) bool { return slices.Contains(replaced, r.id) })
	require.GreaterOrEqual(s.t, i, 0, "a step of %s adds a run to a full lane, and replaces none", st.RunID)
	s.logf("%s is replaced", live[i].id)
	live[i].replaced, live[i].first.cancelled = true, true
	delete(s.waiters, callID{live[i].id, journal.BeginItem})
	s.note(runReplaced)
}

// reach notes that a start has made a run, or that the run stands in for n.
func (st *start) reach(s *simulation, r *run, n *journal.NewRun, joined bool) {
	require.Empty(s.t, st.runs, "%s ends up in a second run, %s", st.Key, r.id)
	s.logf("%s ends up in %s", st.Key, r.id)
	st.runs, st.ownID = []*run{r}, n.Run.ID
	if st.byHook {
		s.noteDelivery(joined)
	}
	if st.message != nil && (joined || !st.byHook) {
		st.message.to, st.message.ReceivedAt, st.message.unsent = r, n.Run.CreatedAt, false
		if joined {
			s.joined = append(s.joined, st)
		}
	}
}

// recordStartedAgain expects a run that has completed to pass on the starts that joined it, if their events are unread.
func recordStartedAgain(s *simulation, st *step) {
	completed := journal.Is[journal.WorkflowCompleted](*st.run.last()) && st.run.continuedAs() == ""
	unread := slices.DeleteFunc(slices.Clone(s.joined), func(joined *start) bool {
		return !completed || joined.message.consumed || joined.message.to.first != st.run.first
	})
	if len(unread) == 0 {
		require.Empty(s.t, st.StartedAgain, "the end of %s starts a run for nothing", st.RunID)
		return
	}
	first := unread[0]
	require.Equal(s.t, first.ownID, st.StartedAgain, "%s is lost with the end of %s", first.Key, st.RunID)
	events, err := st.node.store.Journal(s.t.Context(), first.ownID)
	require.NoError(s.t, err)
	require.JSONEq(s.t, string(first.Input), string(events[0].Value.Data), "the input of %s", first.ownID)
	r := s.recordRun(&journal.NewRun{
		Run: journal.Run{ID: first.ownID, Workflow: first.Workflow}, Events: events, StartKey: first.Key,
	}, nil)
	r.shared, first.message.unsent = true, first.byHook // Code gets a delivery once, and now as its input.
	s.queueOrBegin(st, r, &flow.Limits{})
	for _, joined := range unread {
		joined.runs, joined.message.to = append(joined.runs, r), r
	}
	s.joined = slices.DeleteFunc(s.joined, func(joined *start) bool { return joined == first })
	s.note(startedAgain)
}
