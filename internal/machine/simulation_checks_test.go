package machine_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// This file has the handler, and holds the journals against what it and the clients saw.

type callID struct{ runID, call string }

type attemptID struct {
	callID
	number int
}

func attemptOf(runID string, a *machine.Attempt) attemptID {
	return attemptID{callID{runID, a.Call}, a.Number}
}

// callRecord is what became of a call. setbacks counts the failures that its attempts were answered with, and failures
// those on the journal.
type callRecord struct {
	effects, setbacks, failures int
	completed, shielded         bool
	key                         string
}

// attemptRecord is what became of an attempt that is on the journal.
type attemptRecord struct {
	// It was decided under one lease and committed under another, which is mostly the same.
	decided, committed *lease
	// unacknowledged says that its node never heard that it was committed.
	unacknowledged, sent bool
	outcome              *journal.Outcome
	// overdueAt is set once the attempt is accepted. It may not time out before then.
	overdueAt time.Time
	// over says that the journal has its failure, or has given it up for lost.
	over bool
}

// request sends an attempt, and gives its outcome to the node if that still lives.
func (s *simulation) request(from *node, runID string, a *machine.Attempt, reply func(*journal.Outcome)) {
	id := attemptOf(runID, a)
	s.logf("%s sends %v with the key %s: %s", from.lease.name, id, a.IdempotencyKey, a.Body)
	record := s.attempts[id]
	require.NotNil(s.t, record, "%v is sent before it is committed", id)
	require.False(s.t, record.sent, "%v is sent twice", id)
	callsBack := a.Identity.Name == "later" // An earlier attempt's result may then cross this one on its way.
	require.False(s.t, s.calls[id.callID].completed && !callsBack, "%v is sent after its call has completed", id)
	record.sent = true
	s.later(nil, func() {
		record.outcome = s.handle(s.calls[id.callID], a)
		s.logf("the handler answers %v: %s %v", id, record.outcome.Result, record.outcome.Error)
		answer := record.outcome
		if callsBack && !s.chance(5) {
			answer = &journal.Outcome{Accepted: true}
			s.callBackLater(id, record.outcome)
		}
		s.later(from, func() {
			if record.committed.removed {
				s.note(handlerReplyLate)
			}
			reply(answer)
		})
	})
}

// callBackLater has the handler send some heartbeats and then its outcome, perhaps before its 202 has arrived.
func (s *simulation) callBackLater(id attemptID, outcome *journal.Outcome) {
	s.later(nil, func() {
		c := &journal.Callback{Identity: id.call, Attempt: id.number, Result: outcome.Result, Error: outcome.Error}
		switch {
		case !s.chance(3):
			c = &journal.Callback{Identity: id.call, Heartbeat: true}
			s.callBackLater(id, outcome)
		case s.inject(callbackLost, 4):
			return
		case s.inject(callbackRepeated, 4):
			s.callBackLater(id, outcome)
		}
		s.signal(journal.Signal{To: id.runID, Callback: c})
	})
}

// handle applies an effect once for each key. It never fails a call of add more often than that may be retried.
func (s *simulation) handle(call *callRecord, a *machine.Attempt) *journal.Outcome {
	adds := a.Identity.Name == "add"
	mayFail := !adds || call.setbacks < s.tasks["add"].Retries
	if mayFail && s.chance(5) {
		call.setbacks++
		return &journal.Outcome{Error: journal.Errorf("Declined", "no to attempt %d", a.Number), Status: 500}
	}
	if s.replies[a.IdempotencyKey] == nil {
		call.effects++
		require.Equal(s.t, 1, call.effects, "the effect of %s is applied again", a.Call)
		result := len(s.replies)
		if adds {
			n, err := strconv.Atoi(string(a.Body))
			require.NoError(s.t, err)
			result = n + 1
		}
		s.replies[a.IdempotencyKey] = []byte(strconv.Itoa(result))
	}
	require.Equal(s.t, 1, call.effects, "%s has the key of another call", a.Call)
	if mayFail && s.inject(handlerReplyLost, 8) {
		call.setbacks++
		return &journal.Outcome{Error: journal.Errorf("Timeout", "no reply to attempt %d", a.Number)}
	}
	return &journal.Outcome{Result: s.replies[a.IdempotencyKey]}
}

// checkStep sees each step once it is stored.
func (s *simulation) checkStep(r *run, p *proposal, l *lease) {
	s.auditRows(r, p.machine, &p.Step)
	r.sent = append(r.sent, p.Attempts...)
	for i := range p.Events {
		e := &p.Events[i]
		id := attemptID{callID{r.ID, e.Payload.Identity}, e.Payload.Attempt}
		switch call := s.calls[id.callID]; e.Type {
		case journal.TaskScheduled:
			require.Nil(s.t, call, "%v is scheduled twice", id.callID)
			s.calls[id.callID] = &callRecord{shielded: e.Payload.Shield, key: e.Payload.IdempotencyKey}
		case journal.TaskAttemptAccepted:
			s.attempts[id].overdueAt = overdueAt(&e.Payload, e.Time)
		case journal.TaskAttemptStarted:
			require.Nil(s.t, s.attempts[id], "%v is started twice", id)
			require.False(s.t, call.completed, "%v is started after its call has completed", id)
			last := s.attempts[attemptID{id.callID, id.number - 1}]
			require.True(s.t, last == nil || last.over, "%v is started while the one before is under way", id)
			s.attempts[id] = &attemptRecord{decided: p.basis, committed: l}
		case journal.TaskCompleted:
			s.checkOutcome(id, e)
			call.completed = true
		case journal.TaskAttemptFailed:
			s.checkOutcome(id, e)
			s.attempts[id].over = true
			call.failures++
			retried := call.failures <= s.tasks[e.Payload.TaskName].Retries && (call.shielded || !r.cancelRequested(e.Seq))
			require.Equal(s.t, retried, e.Payload.NextDelay != nil,
				"only failures use the retry budget, and %v is failure %d", id, call.failures)
		case journal.WorkflowResumed:
			s.checkLost(r, e)
		case journal.TimerFired:
			s.checkTimeout(r, e)
		case journal.ChildWorkflowCompleted, journal.ChildWorkflowFailed:
			child := s.successor(s.runs[e.Payload.ChildRunID])
			require.True(s.t, child.Status.Terminal(), "%s has not ended", child.ID)
			require.Equal(s.t, child.Status == journal.Completed, e.Type == journal.ChildWorkflowCompleted)
			require.Equal(s.t, string(child.Result), string(e.Value), "the result of %s", child.ID)
		default:
		}
	}
}

// cancelRequested reports whether a run was asked to cancel within its first n events.
func (r *run) cancelRequested(n int64) bool {
	return slices.ContainsFunc(r.events[:n], func(e journal.Event) bool {
		return e.Type == journal.WorkflowCancelRequested
	})
}

func (s *simulation) checkOutcome(id attemptID, e *journal.Event) {
	switch failure, due := e.Payload.Error, s.attempts[id].overdueAt; {
	case failure == nil && e.Payload.TaskName == "later":
		require.Equal(s.t, string(s.replies[s.calls[id.callID].key]), string(e.Value), "the result of %v", id)
		return
	case failure != nil && failure.Type == journal.TimeoutError:
		require.False(s.t, due.IsZero() || e.Time.Before(due), "%v times out early", id)
		return
	}
	outcome := s.attempts[id].outcome
	require.NotNil(s.t, outcome, "the handler never answered %v", id)
	require.Nil(s.t, s.attempts[attemptID{id.callID, id.number + 1}], "%v ends after the next has started", id)
	require.Equal(s.t, outcome.Error, e.Payload.Error, "the error of %v", id)
	require.Equal(s.t, string(outcome.Result), string(e.Value), "the result of %v", id)
}

// checkLost allows WorkflowResumed only for attempts whose node lost its lease, or never heard of their commit.
func (s *simulation) checkLost(r *run, e *journal.Event) {
	require.NotEmpty(s.t, e.Payload.Interrupted, "%s is resumed for nothing", r.ID)
	for _, call := range e.Payload.Interrupted {
		id := attemptID{callID{r.ID, call}, 1}
		for s.attempts[attemptID{id.callID, id.number + 1}] != nil {
			id.number++
		}
		a := s.attempts[id]
		require.True(s.t, a.decided.lost || a.committed.lost || a.unacknowledged, "%v is resumed but was not lost", id)
		a.over = true
	}
}

func (s *simulation) checkTimeout(r *run, e *journal.Event) {
	require.False(s.t, s.now.Before(e.Payload.FireAt), "%s of %s fires early", e.Payload.Identity, r.ID)
	_, waits, _ := outstanding(r.events[:e.Seq-1])
	if w, ok := waits[e.Payload.Identity]; ok {
		require.Nil(s.t, s.match(r, &w), "%s of %s times out although its event came in time", w.Item, r.ID)
	}
}

// checkEnd runs once nothing more can happen.
func (s *simulation) checkEnd() {
	var events []string
	for _, l := range s.inbox {
		events = append(events, string(l.Payload))
	}
	asked, started := slices.Clone(s.starts), []string(nil)
	for _, r := range s.order {
		require.True(s.t, r.Status.Terminal(), "run %s is stuck with the rows %v", r.ID, r.rows)
		require.Zero(s.t, len(r.rows)+len(r.waits)+len(s.guards[r].inputs), "run %s has left rows", r.ID)
		s.checkResult(r)
		started = append(started, r.ID)
		for i := range r.events {
			switch e := &r.events[i]; {
			case e.Type == journal.ExternalEventReceived:
				events = append(events, string(e.Value))
			case e.Type == journal.ChildWorkflowScheduled:
				require.False(s.t, slices.ContainsFunc(r.events[:i], func(earlier journal.Event) bool {
					return earlier.Payload.Identity == e.Payload.Identity
				}), "%s of %s is started twice", e.Payload.Identity, r.ID)
				asked = append(asked, e.Payload.ChildRunID)
			case e.Payload.ContinuedAs != "":
				asked = append(asked, e.Payload.ContinuedAs)
			}
		}
	}
	require.ElementsMatch(s.t, asked, started, "one run for each start, child and continuation")
	require.Equal(s.t, ledgerResult, string(s.successor(s.runs["ledger"]).Result), "the ledger's result")

	var sent []string
	for i := range s.sends {
		sent = append(sent, fmt.Sprint(i+1))
	}
	require.ElementsMatch(s.t, sent, events, "each event is consumed once, or still in the inbox")
	for _, n := range s.nodes {
		for _, id := range sortedKeys(n.residents) {
			require.Empty(s.t, n.residents[id].requests, "%s still holds requests of %s", n.lease.name, id)
		}
	}
}

// checkResult runs the workflow's code afresh on the outcomes that checkStep has vouched for, and expects the same end.
func (s *simulation) checkResult(r *run) {
	if r.Status == journal.Cancelled {
		parent := s.runs[r.ParentRunID]
		byParent := parent != nil &&
			(!parent.FinishedAt.After(r.FinishedAt) || parent.cancelRequested(int64(len(parent.events))))
		require.True(s.t, s.cancelled[r] || byParent, "nobody cancelled %s", r.ID)
	}
	if r.Error != nil {
		require.NotEqual(s.t, journal.NondeterminismError, r.Error.Type, "run %s: %s", r.ID, r.Error.Message)
	}
	if r.Status == journal.Cancelled && *r.events[len(r.events)-1].Payload.Reason != gently {
		return
	}
	rec := &recording{service: s.service, runID: r.ID, events: r.events, code: s.code(r.CodeVersion)}
	rec.checkContinuation(len(r.events) - 1)
}
