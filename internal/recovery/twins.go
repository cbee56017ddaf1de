package recovery

import (
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/values"
)

// makeTwins lists what the source did, or had left to do, after the cut. After that come the twins that the source had
// and never took, so that their keys and messages are not lost when a fork fails before it reaches them.
func (d *Draft) makeTwins(state *machine.ForkState, now time.Time) {
	h := d.history
	ops := slices.DeleteFunc(slices.Clone(h.ops), func(o *op) bool {
		return o.end < d.Keep || d.Retry == nil && !o.hasEffect()
	})
	if d.Retry != nil {
		ops = d.withoutTimersThatRestart(ops)
	}
	volatile := d.findVolatile(ops, now)
	twins := make([]journal.Twin, len(ops))
	for i, o := range ops {
		twins[i] = d.twin(o, volatile[o])
	}
	d.NewRun.Twins, d.twinOf = slices.Concat(twins, d.emitTwins(now), d.untaken(state)), map[*op]*journal.Twin{}
	for i := range d.NewRun.Twins {
		if d.NewRun.Twins[i].Number = i + 1; i < len(ops) {
			d.twinOf[ops[i]] = &d.NewRun.Twins[i]
		}
	}
}

func (d *Draft) twin(o *op, volatile journal.Volatile) journal.Twin {
	p := &o.scheduled
	stored, scrubbed := d.inputOf(o)
	input := d.config.Values.Read(stored)
	twin := journal.Twin{
		Identity: o.Identity, Item: p.Item, Input: journal.Fingerprint(volatile.Blank(input)), Volatile: volatile,
		IdempotencyKey: p.IdempotencyKey, ChildRunID: p.ChildRunID, Bound: d.isOpen(o) && !o.isChild() && !o.isSend(),
		SameCodeAndInput: d.unchanged(), Unsent: !o.isChild() && o.hasEffect() && !o.sent, Exact: !o.hasEffect(),
	}
	if values.IsBlob(stored) {
		twin.InputBlob = stored.Ref
	}
	if o.cause >= d.Keep {
		twin.After = d.history.Events[o.cause].Identity()
	}
	if c := d.choice; c != nil && o.hasEffect() {
		// What came after an undone failure may be given another input or item, and so may all under another input.
		independent := !c.afterUndone[o] && d.Input == nil
		twin.ForAnyInput = independent && (o.outcome != nil || o.isSend()) && !c.undone[o]
		twin.OwnItem = independent && p.Item != ""
		twin.Held = o.outcome == nil && !p.Detached && !c.redoes(o)
		// A harmless call that only reported the failure must not pass its key to another call of that task, which the
		// retry makes at the same point once it succeeds.
		twin.Exact = c.afterUndone[o] && d.isHarmless(o)
	}
	// A fork may be there to change a secret, which two redacted inputs would not show.
	hidden := o.isCall() && (p.InputRedacted || scrubbed) && d.Retry == nil
	switch {
	case !d.ReuseResults || hidden || o.name == d.Before:
	case p.Detached:
		twin.Output = journal.JSON(journal.Null) // Starting it was all there was to do.
	case o.completed() || o.failed() && d.choice != nil && !d.choice.undone[o]:
		d.setOutcome(&twin, o)
	case !o.hasEffect():
		twin.Timer = d.timeLeft(o)
	}
	return twin
}

// inputOf gives an op's input as the fork would store it, and reports whether that took part of it away.
func (d *Draft) inputOf(o *op) (journal.Value, bool) {
	if !o.hasEffect() {
		return journal.JSON(o.terms), false
	}
	e := *o.event
	redacted := d.config.RedactCopiedEvent(&e)
	return d.inputIn(&e), redacted
}

// inputIn gives what the twin of a call, child or send is matched by, from the event that scheduled it.
func (d *Draft) inputIn(e *journal.Event) journal.Value {
	if sent, ok := e.Body.(journal.EventSent); ok {
		return journal.JSON(sent.Terms(d.config.Values.Read(e.Value)))
	}
	return e.Value
}

func (d *Draft) setOutcome(twin *journal.Twin, o *op) {
	twin.CompletedSeq, twin.Error, twin.Status = o.outcome.Seq, d.config.Storable(o.settled.Error), o.settled.Status
	twin.EventType, twin.EventKey = o.settled.EventType, o.settled.EventKey
	if twin.Output, _ = d.config.Values.Redact(o.outcome.Value); twin.Output.IsZero() {
		twin.Output = journal.JSON(journal.Null)
	}
}

// timeLeft says how far a timer or wait had got when the source stopped, or gives nil if it has no due time.
func (d *Draft) timeLeft(o *op) *journal.TwinTimer {
	switch fireAt := o.scheduled.FireAt; {
	case fireAt.IsZero():
		return nil
	case o.Seconds == nil:
		return &journal.TwinTimer{Until: fireAt}
	default:
		return &journal.TwinTimer{Length: *o.Seconds, Left: max(0, fireAt.Sub(d.history.Events[o.end].Time).Seconds())}
	}
}

// withoutTimersThatRestart drops the timers and waits that must start afresh:
//   - those that raced a call which is redone, since that call must get its full time;
//   - those that fired after they had lost a race, since they could win it now;
//   - those on the path of failure, since a sleep on the path of success could be matched with one.
//
// A wait that took a message is always kept.
func (d *Draft) withoutTimersThatRestart(ops []*op) []*op {
	racing := map[int][]*op{}
	for _, o := range ops {
		for _, branch := range o.Branches {
			if branch.Kind == machine.InRace && d.choice.redoes(o) {
				racing[branch.Group] = append(racing[branch.Group], o)
			}
		}
	}
	return slices.DeleteFunc(ops, func(o *op) bool {
		if o.hasEffect() || o.settled.EventType != "" {
			return false
		}
		if o.outcome != nil && o.Lost || d.choice.stopped && d.choice.causedByUndone[o] {
			return true
		}
		return slices.ContainsFunc(o.Branches, func(branch machine.Branch) bool {
			return slices.ContainsFunc(racing[branch.Group], func(call *op) bool {
				return call.start < o.end && !call.isIn(branch)
			})
		})
	})
}

// skewMargin is added to the time that has passed, so that a day, hour, minute, second and millisecond all differ.
const skewMargin = 37*time.Hour + time.Minute + time.Second + time.Millisecond

// findVolatile finds the parts of the ops' inputs that come from the clock or from random numbers. It replays the
// source under its own code with each of those changed after the cut, as they will be in a retry.
func (d *Draft) findVolatile(ops []*op, now time.Time) map[*op]journal.Volatile {
	h := d.history
	if d.Retry == nil || !slices.ContainsFunc(ops, func(o *op) bool {
		return o.cause >= d.Keep || o.scheduled.Twin != 0 // An earlier retry may have given it an earlier input.
	}) {
		return nil
	}
	skews, found := d.skews(now), map[*op]journal.Volatile{}
	for _, o := range ops {
		// A random delay after a failure would otherwise match a sleep of any length.
		if len(skews) > 0 && !d.isOpen(o) && (o.hasEffect() || !d.choice.causedByUndone[o]) {
			found[o] = journal.Volatile{}
		}
	}
	see := func(name string, skewed []byte, _ bool) {
		if o := h.byName[name]; found[o] != nil {
			if stored, _ := d.inputOf(o); !values.Holds(stored, skewed) {
				found[o].Add(d.config.Values.Read(stored), skewed)
			}
		}
	}
	for _, skew := range skews {
		machine.Rehearse(d.config, &machine.Rehearsal{
			Code: h.Code, Events: h.safeEvents(), Patches: journal.PatchesOf(h.Events), Skew: skew, SeeInput: see,
		})
	}
	return found
}

// skews lists the changes of the clock and the seed that the source's code could notice.
func (d *Draft) skews(now time.Time) (skews []machine.Skew) {
	h := d.history
	if h.rehearsed.ReadClock {
		// With one skew alone, a weekday or a "PM" would often be the same by chance.
		passed := now.Sub(h.Events[d.Keep-1].Time)
		for _, by := range []time.Duration{passed + time.Millisecond, passed + skewMargin} {
			skews = append(skews, machine.Skew{AfterSeq: int64(d.Keep), Time: by})
		}
	}
	if h.rehearsed.DrewRandom {
		skews = append(skews, machine.Skew{AfterSeq: int64(d.Keep), Seed: true})
	}
	return skews
}

// emitTwins lists the values that the source emitted after the cut, so that its retry does not show them again.
func (d *Draft) emitTwins(now time.Time) (twins []journal.Twin) {
	h := d.history
	if d.Retry == nil || !slices.ContainsFunc(h.Events[d.Keep:], journal.Is[journal.WorkflowEmitted]) {
		return nil
	}
	stored := func(e journal.Event) []byte {
		d.config.RedactCopiedEvent(&e)
		return d.config.Values.Read(e.Value)
	}
	volatile := map[int64]journal.Volatile{}
	see := func(seq int64, skewed []byte) {
		if seq <= int64(d.Keep) {
			return
		}
		if volatile[seq] == nil {
			volatile[seq] = journal.Volatile{}
		}
		volatile[seq].Add(stored(h.Events[seq-1]), skewed)
	}
	for _, skew := range d.skews(now) {
		machine.Rehearse(d.config, &machine.Rehearsal{Code: h.Code, Events: h.safeEvents(), Skew: skew, SeeEmitted: see})
	}
	for _, e := range h.Events[d.Keep:] {
		if emitted, ok := e.Body.(journal.WorkflowEmitted); ok {
			twins = append(twins, journal.Twin{
				Identity: journal.Identity{Kind: journal.KindEmit, Name: emitted.Type}, Exact: true, Unsent: true,
				Input: journal.Fingerprint(volatile[e.Seq].Blank(stored(e))), Volatile: volatile[e.Seq],
			})
		}
	}
	return twins
}

// unknownCause, as a twin's After, matches the identity of no outcome.
const unknownCause = "?"

// untaken gives the twins that the source had and never took, as the fork inherits them.
func (d *Draft) untaken(state *machine.ForkState) (twins []journal.Twin) {
	h := d.history
	for _, twin := range h.Twins {
		kind := twin.Identity.Kind
		works := kind != journal.KindTimer && kind != journal.KindWait && kind != journal.KindEmit
		if state.TwinsTaken[twin.Number] || twin.Bound && twin.EventType == "" || !works && d.Retry == nil {
			continue
		}
		if twin.CompletedSeq != 0 {
			twin.CompletedSeq += int64(len(h.Events))
		}
		undone := twin.Error != nil && (d.Retry == nil || d.Retry.From == FromFirstFailure)
		if twin.Output, _ = d.config.Values.Redact(twin.Output); !d.ReuseResults || undone {
			twin.Output, twin.Error = journal.Value{}, nil
		}
		if d.config.Values.Scrub != nil {
			twin.InputBlob = nil // It may be from before write redaction was on.
		}
		if d.Retry == nil || d.Input != nil {
			twin.ForAnyInput, twin.OwnItem, twin.Held = false, false, twin.Held && d.Retry != nil
		}
		// Its After is an identity of an earlier run, which means nothing here.
		twin.After, twin.SameCodeAndInput, twin.Bound = unknownCause, false, false
		if twin.ResultOnly = twin.ResultOnly || !state.Fork.ReuseKeys; !twin.ResultOnly || twin.Reusable() {
			twins = append(twins, twin)
		}
	}
	return twins
}
