package simulation

import (
	"database/sql"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// This file holds the slots that are taken, and those that are not, against the limits.

// usage is what a lane, or all of a task's or workflow's lanes together, has done of late.
type usage struct {
	// takenAt is when its last slot was taken, and rate the limit that held then.
	takenAt time.Time
	rate    float64
	// lifted says that the rate has been removed since, which lets the lane forget that slot.
	lifted bool
	// Until openUntil a breaker is known to be open, and probeAt is the earliest for its next attempt. A breaker is
	// forgotten at max_hold after its last failure.
	openUntil, probeAt time.Time
}

func (s *simulation) usageOf(lane journal.Lane) *usage {
	if s.usage[lane] == nil {
		s.usage[lane] = &usage{}
	}
	return s.usage[lane]
}

func (s *simulation) limitsOf(lane journal.Lane) flow.Limits {
	if lane.State == journal.WorkQueued {
		return s.settings[lane.Name].Limits
	}
	return s.tasks[lane.Name].Limits()
}

// bound is the limits on a lane, or on all lanes together.
type bound struct {
	lane        journal.Lane
	concurrency int
	rate        float64
}

func (s *simulation) boundsOf(lane journal.Lane) []bound {
	limits := s.limitsOf(lane)
	return []bound{{lane, limits.LaneLimit(), limits.LaneRate}, {lane.Whole(), limits.Concurrency, limits.Rate}}
}

// slotsTaken leaves out the attempts that went out while their task had no concurrency, since no row counts those.
func (s *simulation) slotsTaken(lane journal.Lane) (taken int) {
	within := func(other journal.Lane) bool { return other == lane || other.Whole() == lane }
	for _, r := range s.order {
		switch {
		case r.ended():
		case lane.State == journal.WorkDue:
			for item, row := range outstanding(r.events).rows {
				c := s.calls[callID{r.id, item}]
				holds := row.State == journal.WorkCallback && !slices.Contains(r.shelved, item) ||
					row.State == journal.WorkInFlight && c.last.counted && !c.last.kept
				if holds && within(c.lane()) {
					taken++
				}
			}
		case r.began && within(r.lane()):
			taken++
		}
	}
	return taken
}

// checkLimits expects every rate to be so low that it allows no burst. A slot counts from when its step is stored.
func checkLimits(s *simulation, st *step) {
	for _, w := range st.takers {
		require.False(s.t, w.dueAt.After(st.Now), "%v goes before it is due", w.callID)
		for _, b := range s.boundsOf(w.lane) {
			if b.concurrency > 0 {
				require.LessOrEqual(s.t, s.slotsTaken(b.lane), b.concurrency, "%v passes the concurrency of %q", w.callID, b.lane)
			}
			u := s.usageOf(b.lane)
			if b.rate > 0 && u.rate == b.rate && !u.lifted {
				require.False(s.t, s.now.Before(u.takenAt.Add(seconds(1/b.rate))), "%v passes the rate of %q", w.callID, b.lane)
			}
			u.takenAt, u.rate, u.lifted = s.now, b.rate, false
		}
	}
}

// noteSettings follows each definition of a task or a workflow.
func (s *simulation) noteSettings(whole journal.Lane) {
	s.noteWidth(whole)
	for lane, u := range s.usage {
		if lane.Whole() != whole {
			continue
		}
		rate := s.limitsOf(whole).LaneRate
		if lane == whole {
			rate = s.limitsOf(whole).Rate
		}
		u.lifted = u.lifted || rate == 0
	}
}

// checkBreakers allows a lane that a breaker holds one attempt in each cooldown, until any of the task's gets through.
func checkBreakers(s *simulation, st *step) {
	for _, report := range st.Reports {
		if !report.Failed {
			s.closeBreakers(report.Lane)
		}
	}
	for _, w := range st.takers {
		if u := s.usageOf(w.lane); u.openUntil.After(s.now) {
			require.False(s.t, s.now.Before(u.probeAt), "%v passes an open breaker", w.callID)
			u.probeAt = s.now.Add(seconds(s.limitsOf(w.lane).Breaker.Cooldown))
			s.note(probeSent)
		}
	}
	for _, report := range st.Reports {
		if !report.Failed {
			s.closeBreakers(report.Lane)
		} else if u := s.usageOf(report.Lane); report.Open {
			if !u.openUntil.After(s.now) {
				u.probeAt = time.Time{}
			}
			u.openUntil = st.Now.Add(seconds(s.limitsOf(report.Lane).Breaker.MaxHold))
		}
	}
}

func (s *simulation) closeBreakers(of journal.Lane) {
	for lane, u := range s.usage {
		if lane.Whole() == of.Whole() {
			u.openUntil, u.probeAt = time.Time{}, time.Time{}
		}
	}
}

// noteWidth notes how many of a lane's waiters may be offered together, and so take their slots in any order. A node
// may act on earlier settings, so the widest of all counts.
func (s *simulation) noteWidth(whole journal.Lane) {
	width := math.MaxInt
	for _, b := range s.boundsOf(whole) {
		if b.rate > 0 {
			width = 1
		} else if b.concurrency > 0 {
			width = min(width, b.concurrency)
		}
	}
	s.widths[whole] = max(s.widths[whole], width)
}

// checkOrder does not check a retry, which a stale offer of the attempt before may send as soon as it is due.
func checkOrder(s *simulation, st *step) {
	for _, w := range st.takers {
		limits, mayPass := s.limitsOf(w.lane), s.widths[w.lane.Whole()]-1
		if w.move == s.moves && limits.Any() { // It has not queued at all.
			mayPass = 0
		}
		var passed []callID
		for _, other := range s.waiters {
			ahead := other.dueAt.Before(w.dueAt) && !other.lost || !other.dueAt.After(w.dueAt) && other.arrival < w.arrival
			// One that was due first but stored later cannot call back an offer that may have been made by then.
			late := other.arrival > w.arrival && !other.arrivedAt.Before(w.dueAt)
			ahead = ahead && !late && !s.runs[other.runID].paused
			if ahead && other.lane == w.lane && other.priority == w.priority && other.move < s.moves && !w.again {
				passed = append(passed, other.callID)
			}
		}
		require.LessOrEqual(s.t, len(passed), mayPass, "%v overtakes %v", w.callID, passed)
	}
}

// heldUntil reports whether a limit holds a lane's waiters back, and when the first that time will lift does so.
func (s *simulation) heldUntil(lane journal.Lane) (held bool, until time.Time) {
	var lifts []time.Time
	for _, b := range s.boundsOf(lane) {
		held = held || b.concurrency > 0 && s.slotsTaken(b.lane) >= b.concurrency
		if u := s.usageOf(b.lane); b.rate > 0 {
			lifts = append(lifts, u.takenAt.Add(seconds(1/b.rate)))
		}
		if s.limitsOf(lane).Breaker != nil {
			lifts = append(lifts, timeOf(query[sql.NullInt64](s.t, s.db,
				`SELECT max(probe_at) FROM lanes WHERE state = 'due' AND name = ? AND lane = ?`, lane.Name, b.lane.Key)[0]))
		}
	}
	if lifts = slices.DeleteFunc(lifts, func(at time.Time) bool { return !at.After(s.now) }); len(lifts) == 0 {
		return held, until
	}
	return true, slices.MinFunc(lifts, time.Time.Compare)
}

// dueLanes gives the lanes that have a waiter which is due, each with one of those.
func (s *simulation) dueLanes() map[journal.Lane]callID {
	lanes := map[journal.Lane]callID{}
	for _, w := range s.waiters {
		if !w.dueAt.After(s.now) && !s.runs[w.runID].paused {
			lanes[w.lane] = w.callID
		}
	}
	return lanes
}

func checkNoSlotIdles(s *simulation) {
	for lane, waiting := range s.dueLanes() {
		held, _ := s.heldUntil(lane)
		if !held {
			state, err := s.nodes[0].store.LaneState(s.t.Context(), lane)
			require.NoError(s.t, err)
			rows := query[string](s.t, s.db, `SELECT run_id || ' ' || item || ' ' || state FROM work WHERE task = ?`, lane.Name)
			require.Failf(s.t, "a slot idles", "a slot of %q idles beside %v: %+v, with %q", lane, waiting, state, rows)
		}
	}
}

// checkLaneRows is checkRows for a run's place in its queue, its deadline, and its calls' max_hold.
func checkLaneRows(s *simulation, st *step) {
	r, want := st.run, map[string]time.Time{}
	if w := s.waiters[callID{r.id, journal.BeginItem}]; w != nil {
		want[journal.BeginItem] = w.dueAt
	}
	if !r.ended() && !r.created.DeadlineAt.IsZero() {
		want[journal.DeadlineItem] = r.created.DeadlineAt
	}
	for item := range st.open.rows {
		if c := s.calls[callID{r.id, item}]; c != nil && !c.giveUpAt.IsZero() {
			want[journal.HoldPrefix+item] = c.giveUpAt
		}
	}
	for item, dueAt := range st.ownRows {
		require.Contains(s.t, want, item, "%s has a row too many", r.id)
		if !strings.HasPrefix(item, journal.HoldPrefix) || want[item].After(s.now) { // An attempt may outlast max_hold.
			require.Equal(s.t, want[item], dueAt, "when %s of %s is due", item, r.id)
		}
	}
	for item := range want {
		if item != journal.DeadlineItem || !r.cancelRequested(len(r.events)) {
			require.Contains(s.t, st.ownRows, item, "%s lacks a row", r.id)
		}
	}
}

// checkSharedRuns checks the input that several starts come to, and that no parent cancels a run that others share.
func checkSharedRuns(s *simulation, st *step) {
	for _, e := range st.Events {
		reason := ""
		switch b := e.Body.(type) {
		case journal.WorkflowCancelRequested:
			reason = b.Reason
		case journal.WorkflowCancelled:
			if !st.run.cancelRequested(int(e.Seq)) {
				reason = b.Reason
			}
		case journal.WorkflowBegan:
			var inputs []string
			for _, earlier := range st.run.events[:e.Seq-1] {
				if earlier.Seq == 1 || journal.Is[journal.StartMerged](earlier) {
					inputs = append(inputs, string(earlier.Value.Data))
				}
			}
			if st.run.created.Batch {
				require.Equal(s.t, "["+strings.Join(inputs, ",")+"]", string(e.Value.Data), "the batch of %s", st.RunID)
			} else if len(inputs) > 1 {
				require.Equal(s.t, inputs[len(inputs)-1], string(e.Value.Data), "the debounced input of %s", st.RunID)
			}
		}
		require.False(s.t, st.run.first.shared && strings.Contains(reason, "parent"), "a parent cancels %s", st.RunID)
	}
}

func checkDeadline(s *simulation, st *step) {
	if err := st.run.last().Failure(); st.run.ended() && err != nil && err.Type == journal.DeadlineExceededError {
		require.False(s.t, st.run.first.created.DeadlineAt.After(s.now), "%s fails before its deadline", st.RunID)
		s.note(deadlinePassed)
	}
}

// checkLanesAreForgotten moves the clock past all that a rate or a breaker remembers.
func checkLanesAreForgotten(s *simulation) {
	_, err := s.nodes[0].store.ForgetIdleLanes(s.t.Context(), s.now.Add(time.Hour))
	require.NoError(s.t, err)
	require.Empty(s.t, query[string](s.t, s.db, `SELECT name || '/' || lane || ' ' || memory FROM lanes`),
		"lanes are left")
	require.Zero(s.t, s.db.count(s.t, "joined_parents"), "joined parents are left")
}
