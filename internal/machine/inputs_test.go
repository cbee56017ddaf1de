package machine_test

import (
	"cmp"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// letter is an event in the inbox.
type letter struct {
	journal.Message
	to *run // nil if any run may take it
	// offered keeps the waits of one step from being given the same event.
	offered bool
}

func (s *service) send(to *run, eventType, key, payload string) {
	s.sends++
	message := journal.Message{
		Position: s.sends, Type: eventType, Key: key, ReceivedAt: s.now, Payload: s.asBlob(journal.JSON([]byte(payload))),
	}
	if to != nil {
		to = s.successor(to)
	}
	s.inbox = append(s.inbox, letter{Message: message, to: to})
}

// match is the oldest event that a wait may take, or nil.
func (s *service) match(r *run, w *journal.Wait) *letter {
	for i := range s.inbox {
		if l := &s.inbox[i]; (l.to == r || l.to == nil) && !l.offered && w.Accepts(&l.Message) {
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
	for i := range s.inbox {
		s.inbox[i].offered = false
	}
}

// input makes a machine's input just before its step, and notes that it has been given.
type input func(*machine.Machine) machine.Input

func given(in machine.Input) input { return func(*machine.Machine) machine.Input { return in } }

var advance = given(machine.Advance{})

func cancel(reason string) input        { return given(machine.Cancel{Reason: reason}) }
func requestCancel(reason string) input { return given(machine.RequestCancel{Reason: reason}) }

func unseen(in input) input {
	return func(m *machine.Machine) machine.Input { return machine.Unseen{Input: in(m)} }
}

func (s *service) finish(r *run, attempt machine.Attempt, outcome *journal.Outcome) input {
	return s.finishUnder(r, attempt, outcome, machine.BreakerAnswer{})
}

func (*service) finishUnder(r *run, a machine.Attempt, outcome *journal.Outcome, breaker machine.BreakerAnswer) input {
	return func(*machine.Machine) machine.Input {
		delete(r.requests, a.Call)
		return machine.AttemptEnded{AttemptID: a.AttemptID, Outcome: outcome, Breaker: breaker}
	}
}

func (s *service) wake(r *run, item string) input {
	return func(m *machine.Machine) machine.Input {
		due := machine.TimerDue{Item: item}
		if w := m.Awaited(item); w != nil {
			if l := s.match(r, w); l != nil {
				l.offered, due.Message = true, new(l.Message)
			}
		}
		return due
	}
}

// crash loses the run's machine and its open requests, and gives the input with which the next start finds that out.
func (s *service) crash(r *run) input {
	r.drop()
	clear(r.requests)
	return given(machine.Resume{})
}

func (s *service) callBack(r *run, c *journal.Callback) input {
	return func(*machine.Machine) machine.Input {
		r.answered = append(r.answered, c.Identity)
		return machine.CalledBack{Callback: c}
	}
}

// cancelSignal gives the input for the first of a run's signals to stop.
func (r *run) cancelSignal() input {
	first := r.cancels[0]
	if !first.Graceful {
		return cancel(first.Reason)
	}
	return func(*machine.Machine) machine.Input {
		r.cancels = r.cancels[1:]
		return machine.RequestCancel{Reason: first.Reason}
	}
}

// offers lists the inputs that a run's rows and children have for it now. A cancel comes alone.
func (s *service) offers(r *run) (inputs []input) {
	if r.Status.Terminal() {
		return nil
	}
	if len(r.cancels) > 0 {
		return []input{r.cancelSignal()}
	}
	for _, id := range sortedKeys(r.changed) {
		// How many signals a child sends depends on how its inputs were batched, so only news counts.
		if s.successor(s.runs[id]).Status == cmp.Or(r.children[id], journal.Running) {
			continue
		}
		inputs = append(inputs, func(*machine.Machine) machine.Input {
			child := s.successor(s.runs[id])
			r.children[id] = child.Status
			delete(r.changed, id)
			seen := child.Run
			seen.Result = s.asBlob(seen.Result)
			return machine.ChildChanged{Link: cmp.Or(r.joined[id], journal.Created(child.events).Parent), Child: &seen}
		})
	}
	for _, item := range sortedKeys(r.rows) {
		row := r.rows[item]
		due := !row.DueAt.IsZero() && !row.DueAt.After(s.now)
		switch wait, waiting := r.waits[item]; {
		case row.State == journal.WorkInput:
			inputs = append(inputs, advance)
		case due && (row.State == journal.WorkDue || row.State == journal.WorkCallback):
			inputs = append(inputs, given(machine.CallDue{Call: item}))
		case row.State == journal.WorkTimer && (due || waiting && !r.parked[item] && s.match(r, &wait) != nil):
			inputs = append(inputs, s.wake(r, item))
		}
	}
	return inputs
}
