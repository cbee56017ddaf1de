package recovery

import (
	"bytes"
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
	// they are unless what comes before them now ends differently: it changes their input, or awaits again one that
	// lost a race.
	WouldSend, MaySend []Send
}

// Send is a call of Task, or else an event of EventType, that was sent before, in the run RunID.
type Send struct {
	RunID, Identity, Task string
	EventType             string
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
	// otherInput has the input of each child that would get another one, by the run id of its twin.
	otherInput map[string][]byte
}

func (d *Draft) try(env machine.Env, now time.Time) *trial {
	m := machine.LoadNew(d.config, env, d.Code, d.NewRun)
	defer m.Close()
	step := m.Step(now, machine.Advance{})
	t := &trial{run: m.Run(), scheduled: map[int]*journal.Event{}, sent: map[string]bool{}}
	t.otherInput = map[string][]byte{}
	for _, child := range step.ChildForks {
		if !child.SameInput {
			t.otherInput[child.Source] = inputOf(&step.NewRuns[child.Index])
		}
	}
	for i := range step.Events {
		if b, ok := step.Events[i].Body.(journal.Scheduling); ok && b.Scheduled().Twin != 0 {
			t.scheduled[b.Scheduled().Twin] = &step.Events[i]
		}
	}
	for i := range step.Attempts {
		t.sent[step.Attempts[i].Call] = !step.Attempts[i].Overtaken
	}
	return t
}

// Review says what a draft would do, leaving aside what its children would.
type Review struct {
	Plan
	// Children lists those that would be done again.
	Children []Child
	// Risk says why a retry may do harm, or is "".
	Risk string
	// Futile says that a retry could only end as its source did. OnlyChildren says that it redoes nothing but children,
	// and so is futile if they all are.
	Futile, OnlyChildren bool
}

// Child is a run that a fork would fork in turn, with another Input unless that is nil.
type Child struct {
	RunID string
	Input []byte
}

// Review looks at what a draft would do. Unless thorough, it runs the code only where Risk or Futile depends on that.
func (d *Draft) Review(env machine.Env, now time.Time, thorough bool) *Review {
	h, c := d.history, d.choice
	var t *trial
	if thorough || c == nil || len(c.afterUndone) > 0 || c.first == nil || !c.first.failed() {
		t = d.try(env, now)
	}
	r := &Review{Plan: Plan{ThroughSeq: int64(d.Keep), Before: d.before()}}
	unsent := false
	for _, o := range h.ops {
		if o.hasEffect() && o.end >= d.Keep {
			twin := d.twinOf[o]
			if twin == nil {
				twin = &journal.Twin{Identity: o.Identity, ChildRunID: o.scheduled.ChildRunID, Unsent: !o.sent}
			}
			d.addToPlan(r, twin, t)
			unsent = unsent || !o.isChild() && !o.sent
		}
	}
	for i := len(d.twinOf); i < len(d.NewRun.Twins); i++ {
		if twin := &d.NewRun.Twins[i]; twin.Identity.Kind != journal.KindEmit {
			d.addToPlan(r, twin, t)
		}
	}
	if c != nil {
		r.Risk = d.risk(t)
		r.Futile = t != nil && d.sameEnd(&t.run, &h.Run)
		r.OnlyChildren = d.unchanged() && c.first != nil && c.cancel == never && len(r.WouldSend) == 0 && !unsent
	}
	return r
}

func (d *Draft) before() string {
	switch c := d.choice; {
	case c == nil:
		return d.Before
	case c.first != nil:
		return c.first.name
	case c.cancel != never:
		return "cancel"
	}
	return "end"
}

func (d *Draft) addToPlan(r *Review, twin *journal.Twin, t *trial) {
	name := twin.Identity.String()
	// The trial tells for certain what becomes of all that it reaches. Of the rest, which lies behind a call that is
	// redone, whatever has no outcome to reuse is taken to be done again.
	var reached, begun bool
	if t != nil {
		if e := t.scheduled[twin.Number]; e != nil {
			child, isChild := e.Body.(journal.ChildWorkflowScheduled)
			event, isSend := e.Body.(journal.EventSent)
			reached, begun = true, t.sent[e.Identity()] || isChild && !child.Reused || isSend && !event.Reused
		} else if twin.Bound {
			reached, begun = true, t.sent[name]
		}
		reached = reached || t.run.Status.Terminal()
	}
	certain := begun || !reached && !twin.Reusable() && !twin.Held
	send := Send{RunID: d.history.Run.ID, Identity: name}
	if twin.Identity.Kind == journal.KindSend {
		send.EventType = twin.Identity.Name
	} else {
		send.Task, send.SameKey = twin.Identity.Name, d.ReuseKeys && !twin.ResultOnly
	}
	switch kind := twin.Identity.Kind; {
	case kind == journal.KindChild && certain:
		child := Child{RunID: twin.ChildRunID}
		if t != nil {
			child.Input = t.otherInput[child.RunID]
		}
		r.Children = append(r.Children, child)
	case kind != journal.KindCall && kind != journal.KindSend || twin.Unsent:
	case certain:
		r.WouldSend = append(r.WouldSend, send)
	case twin.Held && (t == nil || !t.run.Status.Terminal()), !reached && !twin.ForAnyInput:
		r.MaySend = append(r.MaySend, send)
	}
}

func (d *Draft) sameEnd(a, b *journal.Run) bool {
	if a.Status != b.Status || a.ContinuedAs != "" || (a.Error == nil) != (b.Error == nil) {
		return false
	}
	return bytes.Equal(d.config.Values.Read(a.Result), d.config.Values.Read(b.Result)) &&
		(a.Error == nil || a.Error.Type == b.Error.Type && a.Error.Message == b.Error.Message)
}
