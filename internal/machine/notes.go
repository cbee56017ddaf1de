package machine

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// A turn's notes are recorded before anything else that it leads to. So a replay forgets the notes of each turn that
// the journal has gone past, whatever they were, and only those of the last turn have to be matched with events.

// tookNotes adds a turn's notes to those that the journal does not have yet.
func (r *replay) tookNotes(notes []script.Note) {
	isState := func(n script.Note) bool { return n.Kind == script.State }
	if slices.ContainsFunc(notes, isState) {
		r.notes = slices.DeleteFunc(r.notes, isState)
	}
	r.notes = append(r.notes, notes...)
}

// followNotes forgets the notes that an event records, or shows to be past.
func (r *replay) followNotes(e *journal.Event) {
	switch b := e.Body.(type) {
	case journal.Scheduling, journal.Settling, journal.WorkflowCancelRequested, journal.WorkAbandoned:
		// Other code may end a handler sooner than the journal's did, and its caller still needs the reply.
		r.notes = slices.DeleteFunc(r.notes, func(n script.Note) bool { return n.Kind != script.Reply })
	case journal.WorkflowStateSet:
		r.takeNote(func(n script.Note) bool { return n.Kind == script.State && !b.Inherited })
	case journal.WorkflowLabelsSet:
		r.takeNote(func(n script.Note) bool { return n.Kind == script.Labels })
	case journal.EventHandled:
		r.takeNote(func(n script.Note) bool { return n.Kind == script.Reply && waitOf(&n) == b.Identity })
	case journal.WorkflowEmitted:
		value := r.takeNote(func(n script.Note) bool { return n.Kind == script.Emit && n.Name == b.Type })
		if value != nil && r.emitted != nil {
			r.emitted(e.Seq, value)
		}
	}
}

// takeNote removes the first note that matches, and gives its value.
func (r *replay) takeNote(matches func(script.Note) bool) (value []byte) {
	if i := slices.IndexFunc(r.notes, matches); i >= 0 {
		value = r.notes[i].Value
		copy(r.notes[1:], r.notes[:i]) // It is mostly the first, and a turn may have thousands.
		r.notes = r.notes[1:]
	}
	return value
}

func waitOf(reply *script.Note) string {
	return journal.Identity{Kind: journal.KindWait, Name: reply.Name, Ordinal: reply.Ordinal}.String()
}

// recordNotes reports whether there were any.
func (m *Machine) recordNotes() bool {
	notes := m.replay.notes
	m.replay.notes = nil
	for i := 0; i < len(notes) && !m.ended(); i++ {
		switch n := &notes[i]; n.Kind {
		case script.State:
			m.record(journal.WorkflowStateSet{}, journal.JSON(n.Value))
		case script.Emit:
			m.emit(n)
		case script.Labels:
			m.setLabels(n.Value)
		case script.Reply:
			err := m.config.Storable(m.hideInTexts(runError(n.Error)))
			m.record(journal.EventHandled{Identity: waitOf(n), EventType: n.Name, Error: err}, journal.JSON(n.Value))
		}
	}
	return len(notes) > 0
}

func (m *Machine) emit(n *script.Note) {
	b := journal.WorkflowEmitted{Type: n.Name}
	if m.twins != nil {
		stored, _ := m.config.Values.RedactJSON(n.Value)
		b.Twin = m.twins.emitted(n.Name, stored)
		b.Reused = b.Twin != 0
	}
	m.record(b, journal.JSON(n.Value))
}

// emitted gives the Number of the twin of an emitted value, or 0.
func (t *twins) emitted(valueType string, value []byte) int {
	id := journal.Identity{Kind: journal.KindEmit, Name: valueType}
	for _, input := range t.fingerprints(id, value) {
		if twin := t.first(line{kind: id.Kind, name: id.Name, by: byInput, input: input}); twin != nil {
			return twin.Number
		}
	}
	return 0
}

// storableLabels gives labels from the run's code as they are kept. Nothing masks an echo in a stored label.
func (m *Machine) storableLabels(given map[string]string) map[string]string {
	labels := maps.Clone(m.config.Values.RedactLabels(given))
	for name, value := range labels {
		labels[name] = m.state.echoes.Hide(value)
	}
	return labels
}

func (m *Machine) checkLabels(labels map[string]string) *journal.Error {
	if limit := m.config.Limits.Labels; len(labels) > limit {
		return journal.Errorf(journal.LimitExceededError,
			"the workflow gives a run %d labels, over the limit of %d (--max-labels); drop some", len(labels), limit)
	}
	return nil
}

func (m *Machine) setLabels(object []byte) {
	var given map[string]string
	_ = json.Unmarshal(object, &given) // The prelude has checked it.
	set := journal.WorkflowLabelsSet{Labels: m.storableLabels(given), Replaced: map[string]string{}}
	for name, value := range set.Labels {
		if old, had := m.run.Labels[name]; had && old == value {
			delete(set.Labels, name)
		} else if had {
			set.Replaced[name] = old
		}
	}
	if len(set.Labels) == 0 {
		return
	}
	all := map[string]string{}
	maps.Copy(all, m.run.Labels)
	maps.Copy(all, set.Labels)
	if err := m.checkLabels(all); err != nil {
		m.fail(err, "")
	} else if m.note(set) {
		m.run.Labels, m.ready.Labels = all, all
	}
}

// showInRun keeps up the parts of the run's summary that follow from its journal.
func (m *Machine) showInRun(e *journal.Event) {
	switch e.Body.(type) {
	case journal.WorkflowStateSet:
		m.run.State = new(*e)
	case journal.WorkflowCancelRequested:
		m.run.Cancelling = true
	case journal.EventWaitStarted:
		m.run.MayWait = true
	}
}

// passStateOn gives a successor the run's state.
func (m *Machine) passStateOn(next *journal.NewRun) {
	state := m.run.State
	if state == nil {
		return
	}
	e := journal.Event{
		Seq: 2, Time: m.now, Body: journal.WorkflowStateSet{Inherited: true},
		Value: journal.JSON(m.config.Values.Read(state.Value)), Echoes: state.Echoes,
	}
	m.config.Values.RedactEvent(&e)
	next.Events = append(next.Events, e)
}

// interruptHandlers rejects the waits and timers of event handlers, once the function has ended. It reports whether
// there were any.
func (m *Machine) interruptHandlers() bool {
	abandoned := journal.WorkAbandoned{Rejected: true}
	var open []*op
	for _, id := range m.replay.script.HandlerWaits() {
		name := m.replay.byID[id].name
		abandoned.Interrupted, open = append(abandoned.Interrupted, name), append(open, m.state.open[name])
	}
	if len(open) > 0 && m.note(abandoned) {
		for _, o := range open {
			m.touch(o)
		}
	}
	return len(open) > 0
}
