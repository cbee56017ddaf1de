package recovery

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// Plan says what a fork or retry would do.
type Plan struct {
	// ThroughSeq is the last event that is copied. Before is the identity that the cut comes before, "cancel", "end",
	// or "" for a cut that was given by its number.
	ThroughSeq int64
	Before     string
	// WouldSend lists the calls that were sent before and would be sent again. MaySend lists those that stay as
	// they are unless what comes before them now ends differently: it changes their input, or awaits a loser again.
	WouldSend, MaySend []Send
}

// Send is a call that was sent before, in the run RunID.
type Send struct {
	RunID, Identity, Task string
	SameKey               bool
}

// PlanRefusal is a refusal that comes with the plan which it refuses.
type PlanRefusal struct {
	*journal.Refusal
	Plan *Plan
}

func (r *PlanRefusal) Unwrap() error { return r.Refusal }

// trial is the first step of a draft, taken by the real machine and thrown away.
type trial struct {
	run journal.Run
	// scheduled has the event with which each twin was taken, by its Number. sent has the calls that would go out.
	scheduled map[int]*journal.Event
	sent      map[string]bool
}

func (d *Draft) try(config *machine.Config, world machine.World, now time.Time) *trial {
	m := machine.Begin(config, world, d.Code, d.Opening, now)
	defer m.Close()
	step := m.Flush()
	t := &trial{run: m.Run(), scheduled: map[int]*journal.Event{}, sent: map[string]bool{}}
	for i := range step.Events {
		if e := &step.Events[i]; e.Payload.Twin != 0 {
			t.scheduled[e.Payload.Twin] = e
		}
	}
	for i := range step.Attempts {
		t.sent[step.Attempts[i].Call] = !step.Attempts[i].Overtaken
	}
	return t
}

// Review is a draft with all that can be told of it without its children.
type Review struct {
	Plan
	// Children lists, by run id, those that would be done again.
	Children []string
	// Doubt says why a retry may do harm, or is "".
	Doubt string
	// Futile says that a retry could only end as its source did, and OnlyChildren that it would unless a child does not.
	Futile, OnlyChildren bool
}

// Review looks at what a draft would do. Unless thorough, it runs the code only where the verdict needs that.
func (d *Draft) Review(config *machine.Config, world machine.World, now time.Time, thorough bool) *Review {
	h, c := d.history, d.choice
	var t *trial
	if thorough || c == nil || len(c.later) > 0 || c.before == nil || !c.before.failed() {
		t = d.try(config, world, now)
	}
	r := &Review{Plan: Plan{ThroughSeq: int64(d.Keep), Before: d.before()}}
	unsent := false
	for _, o := range h.ops {
		if o.works() && o.end >= d.Keep {
			twin := d.twinOf[o]
			if twin == nil {
				twin = &journal.Twin{Identity: o.Identity, ChildRunID: o.event.Payload.ChildRunID, Unsent: !o.sent}
			}
			d.addToPlan(r, twin, t)
			unsent = unsent || o.isCall() && !o.sent
		}
	}
	for i := len(d.twinOf); i < len(d.Opening.Twins); i++ {
		d.addToPlan(r, &d.Opening.Twins[i], t)
	}
	if c != nil {
		r.Doubt = d.doubt(t)
		r.Futile = t != nil && sameEnd(&t.run, &h.Run)
		r.OnlyChildren = d.unchanged() && c.before != nil && c.cancel == none && len(r.WouldSend) == 0 && !unsent
	}
	return r
}

func (d *Draft) before() string {
	switch c := d.choice; {
	case c == nil:
		return d.Before
	case c.before != nil:
		return c.before.name
	case c.cancel != none:
		return "cancel"
	}
	return "end"
}

func (d *Draft) addToPlan(r *Review, twin *journal.Twin, t *trial) {
	name := twin.Identity.String()
	// reached says that the first step got to it, and begun that it was then done again.
	var reached, begun bool
	if t != nil {
		if e := t.scheduled[twin.Number]; e != nil {
			reached, begun = true, t.sent[e.Payload.Identity] || e.Type == journal.ChildWorkflowScheduled && !e.Payload.Reused
		} else if twin.Bound {
			reached, begun = true, t.sent[name]
		}
		reached = reached || t.run.Status.Terminal()
	}
	certain := begun || !reached && !twin.Reusable() && !twin.Held
	send := Send{d.history.Run.ID, name, twin.Identity.Name, d.ReuseKeys && !twin.ResultOnly}
	switch kind := twin.Identity.Kind; {
	case kind == journal.KindChild && certain:
		r.Children = append(r.Children, twin.ChildRunID)
	case kind != journal.KindCall || twin.Unsent:
	case certain:
		r.WouldSend = append(r.WouldSend, send)
	case twin.Held && (t == nil || !t.run.Status.Terminal()), !reached && !twin.Stands:
		r.MaySend = append(r.MaySend, send)
	}
}

func sameEnd(a, b *journal.Run) bool {
	if a.Status != b.Status || a.ContinuedAs != "" || (a.Error == nil) != (b.Error == nil) {
		return false
	}
	return bytes.Equal(a.Result, b.Result) && (a.Error == nil || a.Error.Type == b.Error.Type &&
		a.Error.Message == b.Error.Message)
}

// doubt looks for a reason why a retry may count undone work as done, or repeat work that took effect.
func (d *Draft) doubt(t *trial) string {
	h, c := d.history, d.choice
	if h.Run.ContinuedAs != "" {
		return fmt.Sprintf("run %s went on to continue as a new run, whose work a retry would do again; "+
			"check what that did, then send force: true", h.Run.ID)
	}
	var later []string
	firstTask := ""
	for _, o := range h.ops {
		if o.unreadable && c.redoes(o) && o.end >= d.Keep {
			return fmt.Sprintf("the handler of %s in run %s answered with a success that could not be read, so its work "+
				"is done, and a retry would send it again; mend the handler's answer, check that it drops a repeat of the "+
				"same key, then send force: true", o.name, h.Run.ID)
		}
		if c.later[o] && !slices.Contains(d.Retry.Harmless, o.Identity.Name) && !d.madeAnyway(o, t) {
			later, firstTask = append(later, o.name), cmp.Or(firstTask, o.Identity.Name)
		}
	}
	if len(later) == 0 {
		return ""
	}
	if h.Run.Status == journal.Cancelled && h.Run.Error != nil && c.cancel != none {
		return fmt.Sprintf("run %s was cancelled and failed to clean up, and a retry would take back the cancel, though "+
			"%s may have undone work that it would count as done. To finish the clean-up, send from: last_failure; to "+
			"take back the cancel, check what was undone, then send force: true", h.Run.ID, list(later))
	}
	undone := "it was cancelled"
	if o := c.before; o != nil && o.failed() {
		undone = o.name + " failed"
	} else if o != nil {
		undone = o.name + " lost a race"
	}
	return fmt.Sprintf("after %s, run %s went on to %s, which may have undone work that a retry would count as done. "+
		"If %s undoes nothing, as with an alert, name it under harmless; otherwise check what it did, then send "+
		"force: true or start a new run", undone, h.Run.ID, list(later), firstTask)
}

// madeAnyway reports whether the retry makes the same call before anything that it redoes has ended. Such a call was no
// answer to a failure: it belongs to another branch.
func (d *Draft) madeAnyway(o *op, t *trial) bool {
	twin := d.twinOf[o]
	return t.scheduled[twin.Number] != nil && twin.HasInput(t.scheduled[twin.Number].Value)
}
