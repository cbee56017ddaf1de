package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

var approval = journal.Wait{Item: "@wait:approve:0", Types: []string{"approve"}, Key: "k"}

func (h *handle) await(w journal.Wait) *handle {
	h.step(journal.Change{
		Put:   []journal.Work{{Item: w.Item, State: journal.WorkTimer, DueAt: w.Deadline}},
		Waits: []journal.WaitChange{{Wait: w, Opened: true}},
	})
	return h
}

func (h *handle) next(w journal.Wait) *journal.Message {
	event, err := h.s.NextMessage(h.t.Context(), h.id, &w, nil)
	require.NoError(h.t, err)
	return event
}

func closing(w journal.Wait, event *journal.Message) journal.Change {
	change := journal.WaitChange{Wait: w, Closed: true, TimedOut: event == nil}
	if event != nil {
		change.Consumed = event.Position
	}
	return journal.Change{Drop: []string{w.Item}, Waits: []journal.WaitChange{change}}
}

func delivery(runID, payload string) *store.Delivery {
	return &store.Delivery{
		RunID: runID, Message: journal.Message{Type: "approve", Key: "k", Payload: raw(payload), ReceivedAt: epoch},
	}
}

func send(t *testing.T, s *store.Store, d *store.Delivery) {
	t.Helper()
	_, _, err := s.Send(d)
	require.NoError(t, err)
}

func TestEventsWakeTheirWaitersOldestFirst(t *testing.T) {
	t.Parallel()
	s := open(t)
	first, second := create(t, s, newRun("z")).await(approval), create(t, s, newRun("a")).await(approval)
	require.Empty(t, due(t, s, timers))
	send(t, s, delivery("", `1`))
	send(t, s, delivery("", `2`))
	require.Equal(t, []string{"z @wait:approve:0"}, due(t, s, timers))

	event := first.next(approval)
	require.Equal(t, `1`, text(t, s, event.Payload))
	first.step(closing(approval, event))
	require.Equal(t, []string{"a @wait:approve:0"}, due(t, s, timers))
	require.ErrorIs(t, second.try(closing(approval, event)), store.ErrStale)
	require.Equal(t, `2`, text(t, s, second.next(approval).Payload))
}

func TestAnEarlyEventWakesOnlyTheWaitThatItMatches(t *testing.T) {
	t.Parallel()
	s := open(t)
	run, other := create(t, s, newRun("a")), create(t, s, newRun("b"))
	send(t, s, delivery("a", `1`))
	other.await(approval)
	run.await(journal.Wait{Item: "@wait:approve:1", Types: []string{"approve"}})
	require.Empty(t, due(t, s, timers))
	run.await(journal.Wait{Item: "@wait:any:0", Types: []string{"reject", "approve"}, Key: "k"})
	require.Equal(t, []string{"a @wait:any:0"}, due(t, s, timers))
}

func TestAnEventByTheDeadlineBeatsTheTimeout(t *testing.T) {
	t.Parallel()
	s := open(t)
	timed := approval
	timed.Deadline = epoch.Add(time.Hour)
	onTime, late := create(t, s, newRun("a")).await(timed), create(t, s, newRun("b")).await(timed)
	d := delivery("a", `1`)
	d.Message.ReceivedAt = timed.Deadline
	send(t, s, d)
	d.RunID, d.Message.ReceivedAt = "b", timed.Deadline.Add(time.Microsecond)
	send(t, s, d)

	require.ErrorIs(t, onTime.try(closing(timed, nil)), store.ErrStale)
	require.Nil(t, late.next(timed))
	late.step(closing(timed, nil))
}

func TestASuccessorGetsTheEventsAndKeysOfTheRunThatItContinues(t *testing.T) {
	t.Parallel()
	s := open(t)
	run := create(t, s, newRun("old"))
	keyed := delivery("old", `1`)
	keyed.IdempotencyKey, keyed.Fingerprint = "once", "print"
	send(t, s, keyed)
	next := newRun("new")
	next.Chain = "new"
	run.step(journal.Change{
		Summary: &journal.Summary{Status: journal.Completed, ContinuedAs: "new"}, NewRuns: []journal.NewRun{*next},
	})

	to, repeated, err := s.Send(keyed)
	require.NoError(t, err)
	require.True(t, repeated)
	require.Equal(t, "new", to)
	send(t, s, delivery("old", `2`))
	event, err := s.NextMessage(t.Context(), "new", &approval, nil)
	require.NoError(t, err)
	require.Equal(t, `1`, text(t, s, event.Payload))
	event, err = s.NextMessage(t.Context(), "new", &approval, map[int64]bool{event.Position: true})
	require.NoError(t, err)
	require.Equal(t, `2`, text(t, s, event.Payload))
}

// continueAs has a run's step start its successor, and returns that.
func (h *handle) continueAs(next *journal.NewRun) *handle {
	h.t.Helper()
	next.Chain = "chain"
	h.step(journal.Change{
		Summary: &journal.Summary{Status: journal.Completed, FinishedAt: epoch, ContinuedAs: next.Run.ID},
		NewRuns: []journal.NewRun{*next},
	})
	state, err := h.s.Load(h.t.Context(), next.Run.ID)
	require.NoError(h.t, err)
	return &handle{t: h.t, s: h.s, id: next.Run.ID, version: state.Version, seq: state.LastSeq}
}

func unread(t *testing.T, s *store.Store, runID string) (payloads []string) {
	t.Helper()
	for taken := map[int64]bool{}; ; {
		event, err := s.NextMessage(t.Context(), runID, &approval, taken)
		require.NoError(t, err)
		if event == nil {
			return payloads
		}
		payloads, taken[event.Position] = append(payloads, text(t, s, event.Payload)), true
	}
}

func TestAChainHandsItsInboxOverAndOnlyItsLastRunHasIt(t *testing.T) {
	t.Parallel()
	withAndWithoutKey(t, handInboxOver)
}

func handInboxOver(t *testing.T, s *store.Store) {
	first := create(t, s, newRun("first"))
	send(t, s, delivery("first", `1`))
	second := first.continueAs(newRun("second"))
	send(t, s, delivery("first", `2`))
	name := store.InWrite(t, s, `min(run_id) FROM inbox`)
	create(t, s, newRun("source"))
	send(t, s, delivery("source", `3`))
	retrying := newRun("third")
	retrying.RetryOf = "source"

	third := second.continueAs(retrying)

	require.Equal(t, 3, store.CountRows(t, s, "inbox WHERE run_id = '"+name+"'"))
	for _, runID := range []string{"first", "second"} {
		require.Empty(t, unread(t, s, runID))
		require.NoError(t, s.DeleteRun(t.Context(), runID))
		create(t, s, newRun(runID))
		require.Empty(t, unread(t, s, runID))
	}
	require.Equal(t, []string{`1`, `2`, `3`}, unread(t, s, "third"))

	third.fail("Error", epoch)
	retry := newRun("retry")
	retry.RetryOf = "third"
	last := create(t, s, retry).continueAs(newRun("last"))
	require.NoError(t, s.DeleteRun(t.Context(), "third"))
	require.Equal(t, []string{`1`, `2`, `3`}, unread(t, s, "last"))

	last.complete(`1`, epoch)
	require.NoError(t, s.DeleteRun(t.Context(), "last"))
	require.Zero(t, store.CountRows(t, s, "inbox"))
}

func TestRefusedEventsAreNotStored(t *testing.T) {
	t.Parallel()
	s := open(t)
	run := create(t, s, newRun("a"))
	keyed := delivery("a", `1`)
	keyed.IdempotencyKey, keyed.Fingerprint = "once", "print"
	send(t, s, keyed)
	run.complete(`1`, epoch)
	send(t, s, keyed)

	keyed.Fingerprint = "another"
	_, _, err := s.Send(keyed)
	requireRefusal(t, err, journal.Invalid, journal.KeyReusedError)
	_, _, err = s.Send(delivery("a", `2`))
	requireRefusal(t, err, journal.Conflict, "RunEndedError")
	_, _, err = s.Send(delivery("unknown", `2`))
	requireRefusal(t, err, journal.NotFound, journal.UnknownRunError)
	require.Equal(t, 1, store.CountRows(t, s, "inbox"))
}
