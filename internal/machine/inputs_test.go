package machine_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// letter is an event in the inbox.
type letter struct {
	journal.Sent
	to      *run // nil if any run may take it
	arrived time.Time
	// offered keeps the waits of one step from being given the same event.
	offered bool
}

func (s *service) send(to *run, eventType, key, payload string) {
	s.sends++
	sent := journal.Sent{Position: s.sends, Type: eventType, Key: key, Payload: []byte(payload)}
	if to != nil {
		to = s.successor(to)
	}
	s.inbox = append(s.inbox, letter{Sent: sent, to: to, arrived: s.now})
}

// match is the oldest event that a wait may take, or nil.
func (s *service) match(r *run, w *journal.Wait) *letter {
	for i := range s.inbox {
		l := &s.inbox[i]
		inTime := w.Deadline.IsZero() || !l.arrived.After(w.Deadline)
		if (l.to == r || l.to == nil) && !l.offered && inTime && l.Key == w.Key && slices.Contains(w.Types, l.Type) {
			return l
		}
	}
	return nil
}

func (s *service) changeWaits(r *run, changes []journal.WaitChange) {
	for _, w := range changes {
		_, stored := r.waits[w.Item]
		require.Equal(s.t, !stored, w.Opened, "a wait is opened once, before all else")
		if r.waits[w.Item] = w.Wait; w.Closed {
			delete(r.waits, w.Item)
		}
		r.parked[w.Item] = w.Parked || r.parked[w.Item] && !w.Unparked && !w.Closed
		s.inbox = slices.DeleteFunc(s.inbox, func(l letter) bool { return l.Position == w.Consumed })
	}
	s.withdrawLetters()
}

// withdrawLetters ends a step's hold on the events that it was offered.
func (s *service) withdrawLetters() {
	for i := range s.inbox {
		s.inbox[i].offered = false
	}
}

func (s *service) advance(m *machine.Machine) { m.Advance(s.now) }

func (s *service) finish(r *run, attempt machine.Attempt, outcome *journal.Outcome) input {
	return func(m *machine.Machine) {
		delete(r.requests, attempt.Call)
		m.Finish(attempt.Call, attempt.Number, outcome, s.now)
	}
}

func (s *service) wake(r *run, item string) input {
	return func(m *machine.Machine) {
		if w := m.Awaited(item); w != nil {
			if l := s.match(r, w); l != nil {
				l.offered = m.Wake(item, &l.Sent, s.now)
				return
			}
		}
		m.Wake(item, nil, s.now)
	}
}

// crash loses the run's machine and its open requests, and gives the input with which the next start finds that out.
func (s *service) crash(r *run) input {
	r.drop()
	clear(r.requests)
	return func(m *machine.Machine) { m.Resume(func(string, int) bool { return false }, s.now) }
}

func (s *service) cancel(reason string) input {
	return func(m *machine.Machine) { m.Cancel(reason, s.now) }
}

func (s *service) requestCancel(reason string) input {
	return func(m *machine.Machine) { m.RequestCancel(reason, s.now) }
}

func (s *service) callBack(r *run, c *journal.Callback) input {
	return func(m *machine.Machine) {
		r.answered = append(r.answered, c.Identity)
		m.CallBack(c, s.now)
	}
}

// cancelSignal gives the input for the first cancel among a run's signals, or nil.
func (s *service) cancelSignal(r *run) input {
	i := slices.IndexFunc(r.signals, func(signal journal.Signal) bool { return signal.Cancel != nil })
	if i < 0 {
		return nil
	}
	cancel := r.signals[i].Cancel
	if !cancel.Graceful {
		return s.cancel(cancel.Reason)
	}
	return func(m *machine.Machine) {
		r.signals = slices.Delete(r.signals, i, i+1)
		m.RequestCancel(cancel.Reason, s.now)
	}
}

// offers lists the inputs that a run's rows and children have for it now. A cancel comes alone.
func (s *service) offers(r *run) (inputs []input) {
	if r.Status.Terminal() {
		return nil
	}
	if cancel := s.cancelSignal(r); cancel != nil {
		return []input{cancel}
	}
	told := map[string]bool{}
	for _, signal := range r.signals {
		// How many signals a child sends depends on how its inputs were batched, so only news counts.
		link, child := signal.Child, s.successor(s.runs[signal.Child.ChildRunID]).Run
		seen, ok := r.children[link.ChildRunID]
		if !ok {
			seen = journal.Running
		}
		if child.Status != seen {
			told[link.ChildRunID] = true
		}
	}
	for _, id := range sortedKeys(told) {
		inputs = append(inputs, func(m *machine.Machine) {
			child := s.successor(s.runs[id])
			r.children[id] = child.Status
			r.signals = slices.DeleteFunc(r.signals, func(sig journal.Signal) bool { return sig.Child.ChildRunID == id })
			m.ChildChanged(child.events[0].Payload.Parent, &child.Run, s.now)
		})
	}
	for _, item := range sortedKeys(r.rows) {
		row := r.rows[item]
		due := !row.DueAt.IsZero() && !row.DueAt.After(s.now)
		switch wait, waiting := r.waits[item]; {
		case row.State == journal.WorkInput:
			inputs = append(inputs, s.advance)
		case due && (row.State == journal.WorkDue || row.State == journal.WorkCallback):
			inputs = append(inputs, func(m *machine.Machine) { m.Due(item, s.now) })
		case row.State == journal.WorkTimer && (due || waiting && !r.parked[item] && s.match(r, &wait) != nil):
			inputs = append(inputs, s.wake(r, item))
		}
	}
	return inputs
}
