package machine

import (
	"fmt"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// maxWarnings stops the warnings about what a run left undone, of which there can be any number.
const maxWarnings = 100

// windDown deals with what is outstanding when the workflow's function has ended, or its run is being cancelled. It
// concludes the script if the run need not wait for any of it, and reports whether it changed anything.
//
// What is dropped is named in a WorkAbandoned event, so that a replay never has to decide that again.
func (m *Machine) windDown() bool {
	r := &m.replay
	if r.cancelling {
		if len(r.asked) > 0 || r.script.CleaningUp() {
			return false
		}
		r.conclude()
		return true
	}
	if !r.script.Ending() {
		return false
	}
	if m.interruptHandlers() {
		return true
	}
	leftovers, done := r.script.ClassifyLeftovers()
	var abandoned journal.WorkAbandoned
	var open []*op
	for _, leftover := range leftovers {
		a := r.byID[leftover.ID]
		m.warnLeftover(a, leftover)
		if abandoned.Interrupted = append(abandoned.Interrupted, a.name); m.state.open[a.name] != nil {
			open = append(open, m.state.open[a.name])
		}
	}
	if done {
		r.conclude()
		return true
	}
	if len(leftovers) > 0 && m.note(abandoned) {
		for _, o := range open {
			if m.touch(o); o.kind == journal.KindChild {
				m.cancelChild(o, fmt.Sprintf("its parent, run %s, has returned without it", m.run.ID), false)
			}
		}
	}
	return len(leftovers) > 0
}

// abandon follows a WorkAbandoned event.
func (r *replay) abandon(e *journal.Event, abandoned journal.WorkAbandoned) *journal.Error {
	for _, name := range abandoned.Interrupted {
		a := r.asked[name]
		if a == nil {
			a = r.scheduled[name]
		}
		if a == nil || r.end == nil && !r.script.Ending() && abandoned.Error == nil {
			return r.diverged(e)
		}
		delete(r.asked, name)
		if delete(r.scheduled, name); abandoned.Rejected {
			r.reject(a)
			continue
		}
		delete(r.byID, a.ID)
		r.script.Drop(a.ID)
	}
	r.pinnedTurn = r.turn
	return nil
}

func (m *Machine) warnLeftover(a *command, leftover script.Leftover) {
	switch {
	case a.Kind == script.Call || a.Kind == script.Child:
		m.warnAbandoned(a.id, a.ID)
	case leftover.Awaited && len(m.run.Warnings) < maxWarnings:
		m.warnDropped(fmt.Sprintf("the workflow ended while code awaited the %s%s, so what follows it never ran; "+
			"await that code before returning, or start it as a detached child", a.Kind, m.madeAt(a.ID)))
	}
}

// warnAbandoned names the line too, if it is given the ID of a command that the script still has.
func (m *Machine) warnAbandoned(id journal.Identity, command int) {
	if (id.Kind == journal.KindCall || id.Kind == journal.KindChild) && len(m.run.Warnings) < maxWarnings {
		m.warn(journal.WarnAbandonedCall, id.Name, func() string {
			return fmt.Sprintf("the workflow ended while %s%s was outstanding, so it was abandoned and may or may not "+
				"have taken effect; await it, with Promise.allSettled if it may fail", id, m.madeAt(command))
		})
	}
}

func (m *Machine) madeAt(command int) string {
	if place := m.replay.script.Where(command); place != "" {
		return " at " + place
	}
	return ""
}

// warnDropped gives a warning once for each message.
func (m *Machine) warnDropped(message string) {
	if w := (journal.Warning{Code: journal.WarnDroppedWork, Message: message}); !slices.Contains(m.run.Warnings, w) {
		m.addWarning(w)
	}
}

// warn gives a warning, once for each code and task.
func (m *Machine) warn(code, task string, message func() string) {
	if !slices.ContainsFunc(m.run.Warnings, func(w journal.Warning) bool { return w.Code == code && w.TaskName == task }) {
		m.addWarning(journal.Warning{Code: code, TaskName: task, Message: message()})
	}
}

func (m *Machine) addWarning(w journal.Warning) {
	m.run.Warnings = append(slices.Clip(m.run.Warnings), w)
	m.ready.Warnings = append(slices.Clip(m.ready.Warnings), w)
	m.summary = true
}
