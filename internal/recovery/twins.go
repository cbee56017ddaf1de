package recovery

import (
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// makeTwins lists what the source did, or had left to do, after the cut. After that come the twins that the source had
// and never took, so that a key or an event outlives a fork that failed before it got that far.
func (d *Draft) makeTwins(config *machine.Config, state *machine.ForkState, now time.Time) {
	h := d.history
	ops := slices.DeleteFunc(slices.Clone(h.ops), func(o *op) bool {
		return o.end < d.Keep || d.Retry == nil && !o.hasEffect()
	})
	if d.Retry != nil {
		ops = d.withoutTimersThatRestart(ops)
	}
	volatile := d.findVolatile(config, ops, now)
	twins := make([]journal.Twin, len(ops))
	for i, o := range ops {
		twins[i] = d.twin(config, o, volatile[o])
	}
	d.Opening.Twins, d.twinOf = append(twins, d.untaken(config, state)...), map[*op]*journal.Twin{}
	for i := range d.Opening.Twins {
		if d.Opening.Twins[i].Number = i + 1; i < len(ops) {
			d.twinOf[ops[i]] = &d.Opening.Twins[i]
		}
	}
}

func (d *Draft) twin(config *machine.Config, o *op, volatile journal.Volatile) journal.Twin {
	p := &o.event.Payload
	input, scrubbed := d.inputOf(config, o)
	twin := journal.Twin{
		Identity: o.Identity, Item: p.Item, Input: journal.Fingerprint(volatile.Blank(input)), Volatile: volatile,
		IdempotencyKey: p.IdempotencyKey, ChildRunID: p.ChildRunID, Bound: d.isOpen(o) && !o.isChild(),
		Foreseen: d.unchanged(), Unsent: o.isCall() && !o.sent, Exact: !o.hasEffect(),
	}
	if o.cause >= d.Keep {
		twin.After = d.history.Events[o.cause].Payload.Identity
	}
	if c := d.choice; c != nil && o.hasEffect() {
		// What came after an undone failure may be given another input or item, and so may all under another input.
		independent := !c.afterUndone[o] && d.Input == nil
		twin.Stands = independent && o.outcome != nil && !c.undone[o]
		twin.OwnItem = independent && p.Item != ""
		twin.Held = o.outcome == nil && !p.Detached && !c.redoes(o)
		// The call that takes an alert's place on the path to success must not get the alert's key.
		twin.Exact = c.afterUndone[o] && slices.Contains(d.Retry.Harmless, o.Identity.Name)
	}
	// A fork may be there to change a secret, which two redacted inputs would not show.
	hidden := o.isCall() && (p.InputRedacted || scrubbed) && d.Retry == nil
	switch {
	case !d.ReuseResults || hidden || o.name == d.Before:
	case p.Detached:
		twin.Output = journal.Null // Starting it was all there was to do.
	case o.completed() || o.failed() && d.choice != nil && !d.choice.undone[o]:
		setOutcome(config, &twin, o.outcome)
	case !o.hasEffect():
		twin.Timer = d.timeLeft(o)
	}
	return twin
}

// inputOf gives an op's input as the fork would store it, and reports whether that took part of it away.
func (d *Draft) inputOf(config *machine.Config, o *op) ([]byte, bool) {
	if o.hasEffect() {
		return config.StoredValue(*o.event)
	}
	return o.Input, false
}

func setOutcome(config *machine.Config, twin *journal.Twin, e *journal.Event) {
	p := &e.Payload
	twin.CompletedSeq, twin.Error, twin.Status = e.Seq, config.Storable(p.Error), p.Status
	if twin.Output, _ = config.Stored(e.Value); twin.Output == nil {
		twin.Output = journal.Null
	}
	if e.Type == journal.ExternalEventReceived {
		twin.EventType, twin.EventKey = p.EventType, p.Key
	}
}

// timeLeft says how far a timer or wait had got when the source stopped, or gives nil if it has no due time.
func (d *Draft) timeLeft(o *op) *journal.TwinTimer {
	switch fireAt := o.event.Payload.FireAt; {
	case fireAt.IsZero():
		return nil
	case o.Seconds == nil:
		return &journal.TwinTimer{Until: fireAt}
	default:
		return &journal.TwinTimer{Length: *o.Seconds, Left: max(0, fireAt.Sub(d.history.Events[o.end].Time).Seconds())}
	}
}

// withoutTimersThatRestart drops the timers and waits that raced a call which is redone, as that call must get its
// full time; those that fired after they had lost, lest they win now; and those on the run's way out, lest a sleep on
// the path to success be taken for one. An event is never dropped.
func (d *Draft) withoutTimersThatRestart(ops []*op) []*op {
	racing := map[int][]*op{}
	for _, o := range ops {
		for _, place := range o.Places {
			if place.Kind == machine.InRace && d.choice.redoes(o) {
				racing[place.Group] = append(racing[place.Group], o)
			}
		}
	}
	return slices.DeleteFunc(ops, func(o *op) bool {
		if o.hasEffect() || o.outcome != nil && o.outcome.Type == journal.ExternalEventReceived {
			return false
		}
		if o.outcome != nil && o.Lost || d.choice.stopped && d.choice.answersUndone[o] {
			return true
		}
		return slices.ContainsFunc(o.Places, func(place machine.Place) bool {
			return slices.ContainsFunc(racing[place.Group], func(call *op) bool {
				return call.start < o.end && !call.isIn(place)
			})
		})
	})
}

// skewMargin is added to the time that has passed, so that a day, hour, minute, second and millisecond all differ.
const skewMargin = 37*time.Hour + time.Minute + time.Second + time.Millisecond

// findVolatile finds the parts of the ops' inputs that come from the clock or from random numbers. It replays the
// source under its own code with each of those changed after the cut, as they will be in a retry.
func (d *Draft) findVolatile(config *machine.Config, ops []*op, now time.Time) map[*op]journal.Volatile {
	h := d.history
	if d.Retry == nil || !slices.ContainsFunc(ops, func(o *op) bool {
		return o.cause >= d.Keep || o.event.Payload.Twin != 0 // An earlier retry may have given it an earlier input.
	}) {
		return nil
	}
	var skews []machine.Skew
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
	found := map[*op]journal.Volatile{}
	for _, skew := range skews {
		skewed := machine.Rehearse(config, &machine.Rehearsal{Code: h.Code, Events: h.safeEvents(), Skew: skew})
		for _, o := range ops {
			request := skewed.Requests[o.name]
			// A random delay after a failure would otherwise match a sleep of any length.
			if request == nil || d.isOpen(o) || !o.hasEffect() && d.choice.answersUndone[o] {
				continue
			}
			if found[o] == nil {
				found[o] = journal.Volatile{}
			}
			input, _ := d.inputOf(config, o)
			found[o].Add(input, request.Input)
		}
	}
	return found
}

// unknownCause, as a twin's After, matches the identity of no outcome.
const unknownCause = "?"

func (d *Draft) untaken(config *machine.Config, state *machine.ForkState) (twins []journal.Twin) {
	h := d.history
	for _, twin := range h.Twins {
		kind := twin.Identity.Kind
		works := kind == journal.KindCall || kind == journal.KindChild
		if state.TwinsTaken[twin.Number] || twin.Bound && twin.EventType == "" || !works && d.Retry == nil {
			continue
		}
		if twin.CompletedSeq != 0 {
			twin.CompletedSeq += int64(len(h.Events))
		}
		undone := twin.Error != nil && (d.Retry == nil || d.Retry.From == FromFirstFailure)
		if twin.Output, _ = config.Stored(twin.Output); !d.ReuseResults || undone {
			twin.Output, twin.Error = nil, nil
		}
		if d.Retry == nil || d.Input != nil {
			twin.Stands, twin.OwnItem, twin.Held = false, false, twin.Held && d.Retry != nil
		}
		// What led to it is named as in an earlier run, which means nothing here.
		twin.After, twin.Foreseen, twin.Bound = unknownCause, false, false
		if twin.ResultOnly = twin.ResultOnly || !state.Fork.ReuseKeys; !twin.ResultOnly || twin.Reusable() {
			twins = append(twins, twin)
		}
	}
	return twins
}
