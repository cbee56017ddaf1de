package journal

import "maps"

// A note is what workflow code tells the outside without awaiting anything. These are the bodies that record notes,
// under the rules of bodies.go. A replay does not depend on them, so new code may add and remove notes freely.

// WorkflowStateSet is a ctx.setState. Its value is the state.
type WorkflowStateSet struct {
	body
	// Inherited says that it is the state with which the run before this one continued. It is then the second event.
	Inherited bool `json:"inherited,omitempty" cbor:"1,keyasint,omitempty"`
}

// WorkflowEmitted is a ctx.emit, and has its value.
type WorkflowEmitted struct {
	body
	Type string `json:"type" cbor:"1,keyasint"`
	Twin int    `json:"twin,omitempty" cbor:"2,keyasint,omitempty"`
	// Reused says that the run which this one retries has emitted the value, so that a feed leaves it out.
	Reused bool `json:"reused,omitempty" cbor:"3,keyasint,omitempty"`
}

// WorkflowLabelsSet is a ctx.setLabels. It has the labels that changed.
type WorkflowLabelsSet struct {
	body
	Labels map[string]string `json:"labels" cbor:"1,keyasint"`
	// Replaced has the earlier values of those that had one.
	Replaced map[string]string `json:"-" cbor:"2,keyasint,omitempty"`
}

// EventHandled ends the handler of the event that the wait Identity took. Its value is the reply, unless it has an
// Error.
type EventHandled struct {
	body
	Identity  string `json:"identity" cbor:"1,keyasint"`
	EventType string `json:"event_type" cbor:"2,keyasint"`
	Error     *Error `json:"error,omitempty" cbor:"3,keyasint,omitempty"`
}

// InheritsState reports whether a journal begins with the state of the run that it continues.
func InheritsState(events []Event) bool {
	return len(events) > 1 && events[1].Body == WorkflowStateSet{Inherited: true}
}

// LabelsBefore gives the labels that a run had before its last events, from those that it has after them.
func LabelsBefore(labels map[string]string, last []Event) map[string]string {
	labels = maps.Clone(labels)
	for i := len(last) - 1; i >= 0; i-- {
		if set, ok := last[i].Body.(WorkflowLabelsSet); ok && labels != nil {
			for name := range set.Labels {
				delete(labels, name)
			}
			maps.Copy(labels, set.Replaced)
		}
	}
	return labels
}

// LabelsAfter gives the labels that a run has after some events, from those that it had before them.
func LabelsAfter(before map[string]string, events []Event) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, before)
	for i := range events {
		if set, ok := events[i].Body.(WorkflowLabelsSet); ok {
			maps.Copy(labels, set.Labels)
		}
	}
	return labels
}
