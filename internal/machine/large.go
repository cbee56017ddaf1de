package machine

import "github.com/satay-go/satay/internal/journal"

// BytesToDeliver adds up the values of more than over bytes that a step with these inputs may give to the script: their
// own, and those of the journal that it has yet to see.
func (m *Machine) BytesToDeliver(over int, inputs ...Input) (total int) {
	add := func(size int) {
		if size > over {
			total += size
		}
	}
	for _, in := range inputs {
		switch in := in.(type) {
		case Cancel:
			if !in.UnlessCancelling {
				return total // It runs no code.
			}
		case AttemptEnded:
			add(len(in.Outcome.Result))
		case CalledBack:
			add(len(in.Callback.Result))
		case ChildChanged:
			if !in.Released {
				add(in.Child.Result.Size())
			}
		case TimerDue:
			if in.Message != nil {
				add(in.Message.Payload.Size())
			}
		}
	}
	for _, e := range m.replay.backlog {
		switch e.Body.(type) {
		case journal.Scheduling, journal.WorkflowStateSet, journal.WorkflowEmitted, journal.EventHandled:
		default:
			add(e.Value.Size())
		}
	}
	return total
}
