package recovery

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// Fork says what new run to make of a source.
type Fork struct {
	// Keep is how many of the source's events to copy, and Before the call that the user asked to cut before, or "".
	Keep   int
	Before string
	// Epoch names the new run.
	Epoch       journal.Epoch
	CodeVersion string
	Code        machine.Code
	// Input replaces the source's input unless it is nil.
	Input json.RawMessage
	// InputEchoes are those that the run which gave Input has found in it.
	InputEchoes []string

	ReuseResults, ReuseKeys bool
	// Retry, if set, chooses the cut in place of Keep, and reuses results and keys.
	Retry *Retry
	// These are set when the fork is itself a child or a successor.
	Parent               *journal.Parent
	Depth                int
	Chain, ContinuedFrom string
}

// Retry is what makes a fork a retry.
type Retry struct {
	From From
	// Harmless names tasks and workflows that undo nothing.
	Harmless []string
}

// Draft is a fork that is ready to be stored.
type Draft struct {
	Opening *journal.Opening
	Fork
	history *history
	choice  *choice // nil unless it is a retry
	twinOf  map[*op]*journal.Twin
}

// Draft copies the source up to the cut, and checks that the fork's code and input agree with the copy.
func (f *Fork) Draft(config *machine.Config, source *Source, now time.Time) (*Draft, error) {
	d := &Draft{Fork: *f, history: readHistory(source)}
	cuts := []int{f.Keep}
	if f.Retry != nil {
		d.history.rehearse(config, d.unchanged() && config.Scrub == nil)
		d.choice, d.ReuseResults, d.ReuseKeys = choose(d.history, f.Retry.From), true, true
		if cuts = []int{d.choice.keep, d.choice.shorter}; f.Input != nil {
			cuts = []int{1}
		}
	}
	if f.Parent != nil {
		// Nobody can be asked for another cut, and a new run in this child's place would send new keys.
		cuts = append(cuts, 1)
	}
	var first error
	for _, keep := range slices.Compact(cuts) {
		d.Keep = keep
		err := d.open(config, now)
		if err == nil {
			return d, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// unchanged reports whether the fork has its source's code and input.
func (d *Draft) unchanged() bool { return d.Input == nil && d.CodeVersion == d.history.Run.CodeVersion }

// isOpen reports whether an op is unfinished at the cut.
func (d *Draft) isOpen(o *op) bool { return o.start < d.Keep && o.end >= d.Keep }

func (d *Draft) open(config *machine.Config, now time.Time) error {
	if limit := config.Limits.Events; d.Keep+2 > limit {
		return journal.Refuse(journal.Invalid, journal.LimitExceededError,
			"the copied events would leave no room under the limit of %d (--max-events); cut earlier, or raise it", limit)
	}
	source := d.history.Source
	events := slices.Clone(source.Events[:d.Keep])
	if last := events[len(events)-1].Time; now.Before(last) {
		now = last
	}
	o := &journal.Opening{Chain: d.Chain, Run: journal.Run{
		ID: d.Epoch.RunID, Workflow: source.Run.Workflow, CodeVersion: d.CodeVersion, Status: journal.Running,
		CreatedAt: now, Labels: source.Run.Labels, ForkedFrom: source.Run.ID,
	}}
	state := machine.StateToFork(source.Events)
	forked := d.forkEvent(&state, now)
	created := &events[0].Payload
	created.CodeVersion, created.Parent, created.Depth = d.CodeVersion, d.Parent, d.Depth
	if created.ContinuedFrom, created.Nonce = d.ContinuedFrom, d.Epoch.Nonce; d.Parent != nil {
		o.Run.ParentRunID = d.Parent.RunID
	}
	if d.Retry != nil && source.Run.RetriedAs == "" {
		o.RetryOf = source.Run.ID
	}
	echoes := journal.EchoesOf(source.Events, d.InputEchoes...)
	if d.Input != nil {
		forked.Value, events[0].Value = events[0].Value, d.Input
		forked.MarkEchoes(echoes)
		events[0].MarkEchoes(echoes)
	}
	o.Events = append(events, forked)
	config.ScrubCopy(o, d.Input == nil && slices.ContainsFunc(source.Run.Warnings, func(w journal.Warning) bool {
		return w.Code == journal.WarnRedactedInput
	}))

	rehearsed, err := d.rehearse(config, o.Events[:d.Keep])
	if err != nil {
		return err
	}
	if created := &o.Events[0].Payload; !d.ReuseKeys {
		// The fork's own id and random numbers begin with the turn that the cut falls in, unless the copy has part of
		// what that turn asked for.
		own := d.Epoch
		own.FromTurn = rehearsed.FreeTurn
		created.Epochs = append(slices.DeleteFunc(slices.Clone(created.Epochs), func(e journal.Epoch) bool {
			return e.FromTurn >= own.FromTurn
		}), own)
	}
	d.Opening, d.twinOf = o, nil
	if d.ReuseKeys || d.ReuseResults {
		d.makeTwins(config, &state, now)
	}
	d.reopenCalls(rehearsed)
	config.PassEchoes(o, echoes)
	return nil
}

func (d *Draft) forkEvent(state *machine.ForkState, now time.Time) journal.Event {
	source := &d.history.Run
	p := journal.Payload{
		Identity: d.Before, SourceRunID: source.ID, ForkPointSeq: int64(d.Keep), InputOverridden: new(d.Input != nil),
		ReuseResults: d.ReuseResults, ReuseKeys: d.ReuseKeys,
	}
	if d.Retry != nil {
		p.Retry, p.Harmless = true, d.Retry.Harmless
	}
	if d.ReuseResults { // Reused results use up no stubs, so the fork goes on where the source stopped.
		p.StubsUsed = state.StubsUsed
	}
	if d.ReuseKeys || d.ReuseResults {
		p.ContinuedAs = cmp.Or(source.ContinuedAs, state.Fork.ContinuedAs)
	}
	return journal.Event{Seq: int64(d.Keep) + 1, Type: journal.RunForked, Time: now, Payload: p}
}

// rehearse replays the copy under the fork's code and input, and sets its engine version.
func (d *Draft) rehearse(config *machine.Config, events []journal.Event) (*machine.Rehearsed, error) {
	h := d.history
	if d.Retry != nil && d.unchanged() && h.replays && config.Scrub == nil {
		return h.rehearsed, nil
	}
	under := func(engine int) *machine.Rehearsed {
		events[0].Payload.EngineVersion = engine
		return machine.Rehearse(config, &machine.Rehearsal{Code: d.Code, Events: events})
	}
	old := events[0].Payload.EngineVersion
	rehearsed := under(old)
	if old < machine.EngineVersion && d.CodeVersion != h.Run.CodeVersion {
		// Other code gets the newest engine, unless the copied calls get their inputs only from the source's. Calls are
		// matched by identity, so a sort that changed its order would pay someone twice.
		if newest := under(machine.EngineVersion); otherInputs(newest, events) <= otherInputs(rehearsed, events) {
			rehearsed = newest
		} else {
			events[0].Payload.EngineVersion = old
		}
	}
	switch err := rehearsed.Err; {
	case err != nil:
		return nil, journal.Refuse(journal.Invalid, err.Type, "the copied events cannot be replayed: %s; cut earlier, "+
			"or keep the source's code_version and input", err.Message)
	case rehearsed.Spent && h.Run.Status == journal.Completed && d.Retry == nil && d.Parent == nil && d.unchanged():
		return nil, badCut("the workflow ends at this cut, with the same code and input, so nothing would be left to " +
			"run; cut before a call, or change the input or the code")
	}
	return rehearsed, nil
}

// otherInputs counts the calls and children to which the code gave another input than the journal has.
func otherInputs(rehearsed *machine.Rehearsed, events []journal.Event) (count int) {
	if rehearsed.Err != nil {
		return math.MaxInt
	}
	for i := range events {
		if e := &events[i]; e.Type.Schedules() && e.Value != nil &&
			journal.Fingerprint(rehearsed.Requests[e.Payload.Identity].Input) != journal.Fingerprint(e.Value) {
			count++
		}
	}
	return count
}

// reopenCalls gives the calls that are unfinished at the cut the input and key that the fork will send.
func (d *Draft) reopenCalls(rehearsed *machine.Rehearsed) {
	forked := &d.Opening.Events[d.Keep].Payload
	for _, o := range d.history.ops {
		if !o.isCall() || !d.isOpen(o) {
			continue
		}
		e, twin, request := &d.Opening.Events[o.start], d.twinOf[o], rehearsed.Requests[o.name]
		// In a retry the call keeps the body that it was first sent with, unless the code now gives it another.
		changed := request != nil && journal.Fingerprint(request.Input) != journal.Fingerprint(o.Input)
		if d.Retry == nil || changed && !twin.Stands {
			e.Value, e.Payload.InputRedacted = request.Input, request.Redacted
		}
		if !d.ReuseKeys && (twin == nil || !twin.Reusable() || request.Redacted || !twin.HasInput(e.Value)) {
			e.Payload.IdempotencyKey = o.Identity.CallKey(d.Epoch.RunID)
		}
		if twin != nil && twin.Held {
			forked.Interrupted = append(forked.Interrupted, o.name)
		}
	}
}
