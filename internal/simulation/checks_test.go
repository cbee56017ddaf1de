package simulation

import (
	"database/sql"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/tests/workflowgen"
)

// stepChecks must hold after every commit of a step. Each may rely on what those before it have recorded.
var stepChecks = []func(*simulation, *step){
	recordOperators, checkOwner, checkRows, checkCalls, checkTimersAndWaits, checkChildren, checkCancel, checkSecrets,
	recordQueues, recordStartedAgain, checkLaneRows, checkLimits, checkBreakers, checkOrder, checkSharedRuns,
	checkDeadline,
	recordSends, checkFailureHandler, checkHandlers,
}

// idleChecks must hold whenever nothing can happen until a client acts or the clock moves. Every node then works.
var idleChecks = []func(*simulation){
	checkNothingIsOverdue, checkNoSlotIdles, checkNoWaitMissesItsEvent, checkPausesTookEffect,
}

// endChecks must hold once nothing more can happen.
var endChecks = []func(*simulation){
	checkAllEnded, checkOneRunForEachStart, checkJournals, checkResults, checkInbox, checkLanesAreForgotten, checkReplies,
	checkPaidOnce, checkFeeds,
}

func checkOwner(s *simulation, st *step) {
	require.False(s.t, st.node.lease.lost, "a step of %s is stored without a lease", st.RunID)
	row := query[struct {
		Status   journal.Status
		Owner    string
		InFlight int `db:"in_flight"`
		LastSeq  int `db:"last_seq"`
	}](s.t, s.db,
		`SELECT status, coalesce(owner, '') AS owner, in_flight, last_seq FROM runs WHERE run_id = ?`, st.RunID)[0]
	require.Equal(s.t, st.run.ended(), row.Status.Terminal(), "%s is stored as %s", st.RunID, row.Status)
	require.Len(s.t, st.run.events, row.LastSeq, "the length of %s", st.RunID)
	require.True(s.t, row.InFlight == 0 || row.Status == journal.Running, "no take-over would find %s", st.RunID)
	if st.run.paused { // It counts its node's requests, so none that was lost.
		open := s.countInFlight(st.run, func(a *attempt) bool { return a.sent && !a.kept && !a.lease.lost })
		require.GreaterOrEqual(s.t, row.InFlight, open, "the open requests of %s", st.RunID)
	} else {
		require.Equal(s.t, st.open.count("", journal.WorkInFlight), row.InFlight, "the open requests of %s", st.RunID)
	}
	require.True(s.t, row.InFlight == 0 || row.Owner == st.node.lease.nodeID, "%s has requests and no owner", st.RunID)
}

// checkRows holds the scheduler table and the line of waits against the journal.
func checkRows(s *simulation, st *step) {
	rows, behind := map[string]journal.Work{}, false
	for _, row := range query[struct {
		Item  string
		State journal.WorkState
		DueAt sql.NullInt64 `db:"due_at"`
	}](s.t, s.db, `SELECT item, state, due_at FROM work WHERE run_id = ?`, st.RunID) {
		state, shelved := strings.CutPrefix(string(row.State), "paused ")
		require.True(s.t, st.run.paused || !shelved, "%s of %s is still shelved", row.Item, st.RunID)
		if row.State = journal.WorkState(state); state == "answered" {
			row.State = journal.WorkInFlight
		}
		if behind = behind || row.Item == journal.AdvanceItem; strings.HasPrefix(row.Item, "#") {
			st.ownRows[row.Item] = timeOf(row.DueAt)
		} else if row.State != journal.WorkInput {
			require.Contains(s.t, st.open.rows, row.Item, "%s has a row too many", st.RunID)
			rows[row.Item] = journal.Work{State: row.State, DueAt: timeOf(row.DueAt)}
		}
	}
	for item, want := range st.open.rows {
		got, stored := rows[item]
		if want.State == journal.WorkInFlight && !stored {
			continue // Its node alone needs to know of it.
		}
		require.Equal(s.t, want.State, got.State, "the row %s of %s", item, st.RunID)
		_, isWait := st.open.waits[item]
		switch {
		case want.State == journal.WorkCallback: // Heartbeats and outages move it, and are not on the journal.
			require.WithinRange(s.t, got.DueAt, want.DueAt, s.now.Add(seconds(s.tasks[want.Task].Timeout)))
		case isWait && !got.DueAt.IsZero() && !got.DueAt.After(s.now): // An event has woken it.
		case isWait && got.DueAt.IsZero() && st.run.parked[item] && !want.DueAt.After(s.now): // Its timeout is held.
		default:
			require.Equal(s.t, want.DueAt, got.DueAt, "when %s of %s is due", item, st.RunID)
		}
	}
	var inLine []string
	for item := range st.open.waits {
		if !st.run.parked[item] {
			inLine = append(inLine, item)
		}
	}
	listed := query[string](s.t, s.db, `SELECT DISTINCT item FROM waits WHERE run_id = ?`, st.RunID)
	require.ElementsMatch(s.t, inLine, listed, "the waits of %s", st.RunID)
	require.True(s.t, st.run.ended() || !st.run.began || behind || len(st.open.rows)+len(st.open.children) > 0,
		"nothing would ever wake %s", st.RunID)
}

func checkTimersAndWaits(s *simulation, st *step) {
	for _, e := range st.Events {
		if b, ok := e.Body.(journal.ExternalEventReceived); ok {
			index := s.indexOfMessage(e.Value.Data)
			m, wait := s.messages[index], outstanding(st.run.events[:e.Seq-1]).waits[b.Identity]
			require.True(s.t, m.isFor(st.run, &wait), "event %d is consumed twice, or by the wrong wait", index)
			m.consumed = true
		}
	}
	for _, e := range st.Events {
		b, ok := e.Body.(journal.TimerFired)
		if !ok {
			continue
		}
		before := outstanding(st.run.events[:e.Seq-1])
		require.False(s.t, e.Time.Before(before.rows[b.Identity].DueAt), "%s of %s fires early", b.Identity, st.RunID)
		// A wait whose event the code would not get may time out beside it. A rival has no such wait.
		wanted := st.run.workflow == "rival" || slices.ContainsFunc(st.Waits, func(w journal.WaitChange) bool {
			return w.Item == b.Identity && w.TimedOut
		})
		if wait, isWait := before.waits[b.Identity]; isWait && wanted {
			require.False(s.t, s.hasEvent(st.run, &wait), "%s of %s times out with its event there", b.Identity, st.RunID)
		}
	}
}

func (m *message) isFor(r *run, w *journal.Wait) bool {
	return !m.unsent && !m.consumed && (m.to == nil || m.to.first == r.first) && m.Key == w.Key &&
		slices.Contains(w.Types, m.Type) && (w.Deadline.IsZero() || !m.ReceivedAt.After(w.Deadline))
}

func (s *simulation) hasEvent(r *run, w *journal.Wait) bool {
	return slices.ContainsFunc(s.messages, func(m *message) bool { return m.isFor(r, w) })
}

func checkChildren(s *simulation, st *step) {
	for _, e := range st.Events {
		switch b := e.Body.(type) {
		case journal.ChildWorkflowScheduled:
			first := slices.IndexFunc(st.run.events, func(other journal.Event) bool { return other.Identity() == b.Identity })
			require.Equal(s.t, e.Seq, st.run.events[first].Seq, "%s of %s is started twice", b.Identity, st.RunID)
		case journal.ChildWorkflowCompleted:
			end := s.successor(s.runs[b.ChildRunID]).last()
			require.IsType(s.t, journal.WorkflowCompleted{}, end.Body, "the end of %s", b.ChildRunID)
			require.Equal(s.t, string(end.Value.Data), string(e.Value.Data), "the result of %s", b.ChildRunID)
		case journal.ChildWorkflowFailed:
			if b.ChildRunID == "" || s.runs[b.ChildRunID].first.shared && st.run.cancelRequested(int(e.Seq)) {
				continue // It was refused, or goes on for those who share it.
			}
			child := s.successor(s.runs[b.ChildRunID])
			require.True(s.t, child.ended() && !journal.Is[journal.WorkflowCompleted](*child.last()),
				"%s has not failed", child.id)
		}
	}
}

// checkCancel checks that after a request to cancel nothing new happens but what is shielded, and that the run does
// not end of its own accord with an attempt under way.
func checkCancel(s *simulation, st *step) {
	requested, shielded := false, map[string]bool{}
	for i, e := range st.run.events {
		switch b := e.Body.(type) {
		case journal.WorkflowCancelRequested:
			require.False(s.t, requested, "%s is asked to cancel twice", st.RunID)
			requested = true
		case journal.Scheduling:
			shielded[e.Identity()] = b.Scheduled().Shield
			require.True(s.t, !requested || b.Scheduled().Shield, "%s of %s is not shielded", e.Identity(), st.RunID)
		case journal.TimerFired, journal.ExternalEventReceived:
			require.True(s.t, !requested || shielded[e.Identity()], "%s of %s outlived the cancel", e.Identity(), st.RunID)
		case journal.WorkflowCancelled:
			if before := outstanding(st.run.events[:i]); b.Error == nil && b.Reason == gently {
				require.Len(s.t, before.rows, before.count("", journal.WorkTimer), "%s has left a call behind", st.RunID)
			}
		case journal.Ending:
			late := e.Failure() != nil && e.Failure().Type == journal.DeadlineExceededError
			require.False(s.t, requested && !late, "%s does not end as cancelled", st.RunID)
		}
	}
}

func checkSecrets(s *simulation, st *step) {
	for i := 0; s.writeRedaction && i < len(st.Events); i++ {
		require.NotContains(s.t, s.describe(&st.Events[i]), workflowgen.Secret)
	}
}

func checkNothingIsOverdue(s *simulation) {
	for _, r := range s.order {
		if r.ended() {
			continue
		}
		open, kept := outstanding(r.events), 0
		if r.paused {
			kept = s.countInFlight(r, func(a *attempt) bool { return a.kept })
		}
		require.Equal(s.t, kept, open.count("", journal.WorkInFlight), "nobody has a request of %s", r.id)
	}
	require.Empty(s.t, query[string](s.t, s.db,
		`SELECT run_id || ' ' || item FROM work
		WHERE due_at <= ? AND state NOT IN ('due', 'queued') AND state NOT LIKE 'paused %'`, s.now.UnixMicro()),
		"no node takes these rows")
	require.Empty(s.t, query[string](s.t, s.db, `SELECT run_id FROM runs WHERE in_flight > 0`), "these count requests")
}

func checkNoWaitMissesItsEvent(s *simulation) {
	for _, r := range s.order {
		if r.paused || r.ended() {
			continue
		}
		for item, wait := range outstanding(r.events).waits {
			require.False(s.t, !r.parked[item] && s.hasEvent(r, &wait), "%s of %s is not woken", item, r.id)
		}
	}
}

func checkAllEnded(s *simulation) {
	for _, r := range s.order {
		require.True(s.t, r.ended(), "%s is stuck", r.id)
	}
	require.Zero(s.t, s.db.count(s.t, "work")+s.db.count(s.t, "waits"), "rows are left")
	for _, n := range s.nodes {
		for task := range s.tasks {
			taken, _ := n.driving.Gate.Slots(task, &flow.Limits{})
			require.Zero(s.t, taken, "%s still holds slots of %s", n.id, task)
		}
	}
}

func checkOneRunForEachStart(s *simulation) {
	var asked []string
	for _, st := range s.starts {
		workflow, key, runID := st.Workflow, st.Key, ""
		if st.byHook {
			workflow, key, runID = "", "", st.ownID
		}
		found, err := s.nodes[0].store.FindStarted(s.t.Context(), workflow, key, runID)
		require.NoError(s.t, err)
		if len(st.runs) == 0 {
			require.True(s.t, st.refused && found == nil, "%s is in no run", st.Key)
			continue
		}
		last := st.runs[len(st.runs)-1]
		require.True(s.t, found != nil && found.Run.ID == last.id, "the key of %s does not lead to %s", st.Key, last.id)
		if last.start == st && last.parent == nil && last.first == last {
			asked = append(asked, last.id)
		}
	}
	for _, r := range s.order {
		for _, e := range r.events {
			if child, ok := e.Body.(journal.ChildWorkflowScheduled); ok && !child.Joined && !child.Refused {
				asked = append(asked, child.ChildRunID)
			}
		}
		if next := r.continuedAs() + r.handlerRunID(); next != "" {
			asked = append(asked, next)
		}
		if r.retry != nil {
			asked = append(asked, r.retry.id)
		}
	}
	require.ElementsMatch(s.t, asked, query[string](s.t, s.db, `SELECT run_id FROM runs`),
		"one run for each start, child, continuation, retry and failure handler")
}

// checkJournals expects the store to have every step that it acknowledged, and no other.
func checkJournals(s *simulation) {
	for _, r := range s.order {
		stored, err := s.nodes[0].store.Journal(s.t.Context(), r.id)
		require.NoError(s.t, err)
		require.Len(s.t, stored, len(r.events), "the journal of %s", r.id)
		for i := range stored {
			require.Equal(s.t, s.describe(&r.events[i]), s.describe(&stored[i]), "the journal of %s", r.id)
		}
		summary, err := s.nodes[0].store.Run(s.t.Context(), r.id)
		require.NoError(s.t, err)
		require.Equal(s.t, r.last().Body.(journal.Ending).Status(), summary.Status, "the status of %s", r.id)
	}
}

func checkResults(s *simulation) {
	for _, st := range s.starts {
		if st.result != "" {
			require.Equal(s.t, st.result, string(s.successor(s.runs[st.runID]).last().Value.Data), "of %s", st.Workflow)
		}
	}
	for _, r := range s.order {
		if err := r.last().Failure(); err != nil {
			require.NotEqual(s.t, journal.NondeterminismError, err.Type, "%s: %s", r.id, err.Message)
			if strings.HasPrefix(err.Message, "the service died") {
				require.Equal(s.t, 5, r.crashesOnTrial, "%s is given up for crashes that it had no part in", r.id)
				continue
			}
		}
		if cancelled, ok := r.last().Body.(journal.WorkflowCancelled); ok {
			p := r.parent
			byParent := p != nil &&
				(!p.last().Time.After(r.last().Time) || p.cancelRequested(len(p.events)) || p.abandoned(r.first))
			require.True(s.t, r.first.cancelled || byParent, "nobody cancelled %s", r.id)
			if cancelled.Reason != gently {
				continue
			}
		}
		if r.began {
			s.nodes[0].checkReplay(r)
		}
	}
}

// checkReplay runs a workflow's code afresh on the outcomes that the other checks vouch for, and expects the same end.
func (n *node) checkReplay(r *run) {
	code, err := runs.Code(n.t.Context(), n.catalog, r.workflow, r.codeVersion)
	require.NoError(n.t, err)
	env := replayEnv{runs.Definitions{Catalog: n.catalog}, r.continuedAs() + r.handlerRunID()}
	m := machine.Load(n.driving.Machine, env, code, &machine.Stored{
		Run:    journal.Run{ID: r.id, Workflow: r.workflow, CodeVersion: r.codeVersion, Status: journal.Running},
		Events: slices.Clone(r.events[:len(r.events)-1]), Behind: true,
	})
	defer m.Close()
	again := m.Step(r.last().Time, machine.Advance{}).Events
	require.NotEmpty(n.t, again, "a replay of %s does not end", r.id)
	require.Equal(n.t, n.describe(r.last()), n.describe(&again[0]), "a replay of %s", r.id)
}

type replayEnv struct {
	runs.Definitions
	successor string // or the failure handler
}

func (replayEnv) Admit(journal.Lane, bool) machine.Slot { return machine.NoSlot }
func (replayEnv) Busy(string) string                    { return "" }

func (replayEnv) Placed(string) flow.Placement { return flow.Placement{} }

func (replayEnv) Undeliverable(string) *journal.Error { return nil }

func (e replayEnv) NameRun(string, uint64, string) journal.Epoch {
	return journal.Epoch{RunID: e.successor}
}

func checkInbox(s *simulation) {
	unread := slices.DeleteFunc(slices.Clone(s.messages), func(m *message) bool { return m.consumed || m.unsent })
	require.Len(s.t, unread, s.db.count(s.t, "inbox"), "each event is consumed, or still in the inbox")
}
