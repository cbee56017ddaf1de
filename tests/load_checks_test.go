package tests

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// ledger is what the service has after a load, by run id.
type ledger struct {
	*load
	runs     map[string]harness.Run
	journals map[string]harness.Journal
}

// finish stops the load, waits for its runs, and requires that the service kept every promise. It returns the
// journals by run id.
func (l *load) finish() map[string]harness.Journal {
	t := l.t
	t.Helper()
	harness.Until(t, "every story has been played", func() bool { return int(l.told.Load()) >= len(stories) })
	l.stop()
	found := &ledger{load: l, runs: map[string]harness.Run{}, journals: map[string]harness.Journal{}}
	fired := found.checkCrons()
	harness.Until(t, "every run has ended", func() bool {
		return len(l.node.Runs("status=queued&status=running&status=waiting&status=paused")) == 0
	})
	for id, result := range l.promised.Range {
		switch run := found.follow(id.(string)); result {
		case mustFail:
			requireFailure(t, plannedFailure, run)
		case mustExpire:
			requireFailure(t, "DeadlineExceededError", run)
		case mustBeUndone:
			found.requireUndone(run)
		case mustBeCancelled:
			require.Equal(t, "cancelled", run.Status, "%+v", run)
		default:
			requireResult(t, result.(string), run)
		}
	}
	found.checkShared()
	for _, run := range l.node.Runs("limit=1000") {
		require.NotNil(t, found.journals[run.ID], "nobody asked for this run: %+v", run)
	}
	var unread struct{ Events []json.RawMessage }
	l.node.Get("/v1/events").Expect(http.StatusOK).Decode(&unread)
	require.Empty(t, collect(unread.Events, func(e json.RawMessage) string { return string(e) }), "events are left over")
	requests := l.handler.Requests()
	require.Empty(t, audit(found.journals, requests))
	found.checkLimits(requests)
	found.checkTokens(requests)
	t.Logf("%d runs, %d of them by crons, %d stories, %d requests, %d resumes",
		len(found.journals), fired, l.told.Load(), len(requests), resumes(found.journals))
	return found.journals
}

// follow reads a run, its successors, their descendants and their failure handlers. It returns the last successor.
func (l *ledger) follow(runID string) harness.Run {
	l.t.Helper()
	run, journal := resultAlone(l.node, runID), l.node.Events(runID)
	l.runs[runID], l.journals[runID] = run, journal
	for _, event := range journal.Of("ChildWorkflowScheduled") {
		child := l.follow(event.Payload.ChildID)
		require.Equal(l.t, runID, child.ParentID)
		require.Equal(l.t, cmp.Or(offspring[event.Payload.Workflow].status, "completed"), child.Status, "%+v", child)
	}
	if run.Workflow == "mended" && run.Status == "failed" {
		requireResult(l.t, harness.Quote(runID), l.follow(journal[len(journal)-1].Payload.HandlerRunID))
	}
	if run.ContinuedAs != "" {
		return l.follow(run.ContinuedAs)
	}
	return run
}

// checkShared requires that each start that was batched, and each delivery, has reached code exactly once.
func (l *ledger) checkShared() {
	for _, workflow := range []string{"batched", "hooked"} {
		var want, got []int
		for n, to := range l.shared.Range {
			if to == workflow {
				want = append(want, n.(int))
			}
		}
		for _, run := range l.node.Runs("workflow=" + workflow) {
			var some []int
			require.NoError(l.t, json.Unmarshal(l.follow(run.ID).Result, &some), "%+v", run)
			got = append(got, some...)
		}
		slices.Sort(want)
		slices.Sort(got)
		require.Equal(l.t, want, got, workflow)
	}
}

// checkLimits goes by the attempts that completed their calls, since only those surely held a slot while the handler
// had them. The task scarce has one at a time, and the workflow that calls it two runs, but one in each lane.
func (l *ledger) checkLimits(requests []harness.Request) {
	var previous harness.Request
	between := map[string]string{} // by lane, the run that has made the first of its two calls
	for _, r := range requests {
		if r.Header.Get("Satay-Task") != "scarce" || !l.journalShows("TaskCompleted", r) {
			continue
		}
		require.GreaterOrEqual(l.t, r.Time.Sub(previous.Time), scarceWork, "run %s passed a task's limit", r.RunID())
		previous = r
		lane := l.runs[r.RunID()].Lane
		if between[lane] == r.RunID() {
			delete(between, lane)
			continue
		}
		require.Empty(l.t, between[lane], "run %s passed its lane's limit", r.RunID())
		between[lane] = r.RunID()
		require.LessOrEqual(l.t, len(between), 2, "run %s passed its workflow's limit", r.RunID())
	}
	require.NotZero(l.t, previous.Time, "no call met a limit")
}

// journalShows reports whether a request's attempt has an event of this type.
func (l *ledger) journalShows(eventType string, r harness.Request) bool {
	return slices.ContainsFunc(l.journals[r.RunID()].Of(eventType), func(e harness.Event) bool {
		return e.Identity() == r.Identity() && e.Payload.Attempt == r.Attempt()
	})
}

func resumes(journals map[string]harness.Journal) int {
	n := 0
	for _, journal := range journals {
		n += len(journal.Of("WorkflowResumed"))
	}
	return n
}
