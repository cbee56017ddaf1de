package feeds

import "github.com/satay-go/satay/internal/journal"

// repeats keeps a retry from showing again what the runs before it have shown. A retry copies its source's journal up
// to a cut, and from there its code runs again. The journal marks the values that it emits a second time, and this
// works out the same for states.
//
// Only the reader of a retry has one.
type repeats struct {
	// cut is the seq of the last event that the retry copied.
	cut int64
	// ahead counts the states that earlier runs showed after the cut, and that the retry has yet to come to.
	ahead map[string]int
	// shown is the key of the state that the reader has. held is the retry's own state, if that is another.
	shown string
	held  *journal.Event
}

// keyOf tells states apart.
func keyOf(e *journal.Event) string {
	if ref := e.Value.Ref; ref != nil && ref.Hash != "" {
		return ref.Hash
	}
	return journal.Digest(string(e.Value.Data))
}

// noteSource takes each event of the run that is being retried.
func (r *repeats) noteSource(e *journal.Event) {
	if journal.Is[journal.WorkflowStateSet](*e) {
		if r.shown = keyOf(e); e.Seq > r.cut {
			r.ahead[r.shown]++
		}
	}
}

// take takes each event of the retry. It reports whether the reader has had it, and gives a state that must go first.
//
// The states that the retry goes through again are not shown. If it then does something new in another state than the
// reader has, that one is shown, so that a reader who has caught up has the run's state.
func (r *repeats) take(e *journal.Event) (repeated bool, state *journal.Event) {
	repeated = e.Seq <= r.cut
	switch b := e.Body.(type) {
	case journal.WorkflowStateSet:
		return r.takeState(e), nil
	case journal.WorkflowEmitted:
		repeated = repeated || b.Reused
	case journal.TaskAttemptStarted, journal.WorkflowWaiting, journal.Ending:
	default:
		return repeated, nil
	}
	if !repeated && r.held != nil {
		state, r.shown, r.held = r.held, keyOf(r.held), nil
	}
	return repeated, state
}

func (r *repeats) takeState(e *journal.Event) (repeated bool) {
	key := keyOf(e)
	if repeated = e.Seq <= r.cut; !repeated && r.ahead[key] > 0 {
		repeated = true
		r.ahead[key]--
	}
	if r.held = nil; !repeated {
		r.shown = key
	} else if key != r.shown {
		r.held = new(*e)
	}
	return repeated
}
