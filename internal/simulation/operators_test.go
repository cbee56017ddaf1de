package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
)

// This file pauses, resumes and upgrades runs of any workload.

// anyRun picks one of the runs that have not ended and that match, or gives nil.
func (s *simulation) anyRun(matches func(*run) bool) *run {
	found := slices.DeleteFunc(slices.Clone(s.order), func(r *run) bool { return r.ended() || !matches(r) })
	if len(found) == 0 {
		return nil
	}
	return pick(s, found...)
}

func (n *node) pauseAnyRun() {
	if r := n.anyRun(func(*run) bool { return true }); r != nil {
		n.setPaused(r, true)
	}
}

// resumeAnyRun reports whether one was paused.
func (n *node) resumeAnyRun() bool {
	r := n.anyRun(func(r *run) bool { return r.paused })
	if r != nil {
		n.setPaused(r, false)
	}
	return r != nil
}

func (n *node) setPaused(r *run, paused bool) {
	ctx, hangUp := context.WithCancel(n.t.Context())
	hangUp()
	_, err := n.Signals.SetPaused(ctx, r.id, journal.SetPaused{Paused: paused})
	require.NoError(n.t, err)
	n.logf("%s is told paused=%t", r.id, paused)
	r.first.toldPaused = paused
}

// oldCode is a text in a workflow's source that its other version has as newCode. It may change only replies.
const oldCode, newCode = `"old code"`, `"new code"`

// upgradeAnyRun puts the version of a run's workflow that the run does not have, and moves the run to that.
func (n *node) upgradeAnyRun() {
	r := n.anyRun(func(*run) bool { return true })
	if r == nil {
		return
	}
	source := n.sources[r.workflow]
	if !n.isNewCode[r.codeVersion] {
		source = strings.ReplaceAll(source, oldCode, newCode) + "\n"
	}
	put, _, err := n.catalog.PutWorkflow(n.t.Context(), r.workflow, source, nil, nil)
	require.NoError(n.t, err)
	n.isNewCode[put.CodeVersion] = source != n.sources[r.workflow]
	n.spreadNews()
	n.logf("%s is told to upgrade", r.id)
	signal := func(on *node) {
		_, err := on.Signals.Post(r.id, journal.Upgrade{CodeVersion: put.CodeVersion})
		require.NoError(n.t, err)
	}
	if n.chance(3) { // As if another node had been asked.
		signal(n)
		return
	}
	request, before := n.name("request"), len(r.events)
	had := r.codeVersion == put.CodeVersion
	n.requests.Go(func() {
		err := n.Driver.Upgrade(r.id, put.CodeVersion)
		n.arrive(request, func() {
			if errors.Is(err, runs.ErrNotHere) {
				n.laterOnAnyNode(signal)
			} else if !journal.Refused(err, journal.Unavailable) {
				require.NoError(n.t, err, "an upgrade of %s to code that makes the same calls", r.id)
				require.True(n.t, had || slices.ContainsFunc(r.events[before:], journal.Is[journal.WorkflowUpgraded]),
					"an upgrade of %s is acknowledged and not stored", r.id)
			}
		})
	})
}

// recordOperators also checks that a paused run starts nothing, and that its code sees nothing.
func recordOperators(s *simulation, st *step) {
	r := st.run
	for _, e := range st.Events {
		switch b := e.Body.(type) {
		case journal.WorkflowPaused:
			require.False(s.t, r.paused || b.Diverged, "%s is paused twice, or for its replay: %s", r.id, b.Reason)
			r.paused = true
			s.note(runPaused)
		case journal.WorkflowUnpaused:
			require.True(s.t, r.paused, "%s is resumed and was not paused", r.id)
			r.paused, r.shelved = false, nil
			s.rejoinQueues(r)
		case journal.WorkflowUpgraded:
			require.Equal(s.t, r.codeVersion, b.From, "the code that %s had", r.id)
			r.codeVersion = b.CodeVersion
			s.note(runUpgraded)
		case journal.Scheduling, journal.Settling, journal.TaskAttemptStarted, journal.WorkflowBegan:
			require.False(s.t, r.paused, "%s is paused, and goes on with event %d", r.id, e.Seq)
		}
	}
	for _, a := range st.Answers {
		s.attempts[attemptID{callID{r.id, a.Call}, a.Attempt}].kept = true
		s.note(outcomeKept)
	}
	if st.Shelving != nil {
		r.shelved = append(r.shelved, st.Shelving.Items...)
	}
}

// rejoinQueues lets what was offered during a run's pause go before its waiters, which otherwise keep their places.
func (s *simulation) rejoinQueues(r *run) {
	s.arrived++
	for _, w := range s.waiters {
		if w.runID == r.id {
			w.arrival, w.again, w.lost = s.arrived, true, true
		}
	}
}

// countInFlight counts those of the attempts that a run's journal has in flight that match.
func (s *simulation) countInFlight(r *run, matches func(*attempt) bool) (count int) {
	for item, row := range outstanding(r.events).rows {
		if row.State == journal.WorkInFlight && matches(s.calls[callID{r.id, item}].last) {
			count++
		}
	}
	return count
}

func checkPausesTookEffect(s *simulation) {
	for _, r := range s.order {
		require.True(s.t, r.ended() || r.paused == r.first.toldPaused, "%s has paused=%t", r.id, r.paused)
	}
}
