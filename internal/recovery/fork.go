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
	// Plain is the first event that it would have had as no fork. It has its lane and its times.
	Plain journal.WorkflowCreated
	// PlainRun is the run that it would have been, whose labels and inherited state it takes.
	PlainRun *journal.NewRun
}

// Retry is what makes a fork a retry.
type Retry struct {
	From From
	// Harmless names tasks and workflows that undo nothing.
	Harmless []string
}

// Draft is a fork that is ready to be stored.
type Draft struct {
	NewRun *journal.NewRun
	Fork
	config  *machine.Config
	history *history
	choice  *choice // nil unless it is a retry
	twinOf  map[*op]*journal.Twin
}

// Draft copies the source up to the cut, and checks that the fork's code and input agree with the copy.
func (f *Fork) Draft(config *machine.Config, source *Source, now time.Time) (*Draft, error) {
	d := &Draft{Fork: *f, config: config, history: readHistory(source)}
	cuts := []int{f.Keep}
	if f.Retry != nil {
		d.history.rehearse(config, d.unchanged())
		d.choice, d.ReuseResults, d.ReuseKeys = choose(d.history, f.Retry.From), true, true
		if cuts = []int{d.choice.keep, d.choice.shorter}; f.Input != nil {
			cuts = []int{1}
		}
	}
	if f.Parent != nil {
		// A child falls back to the earliest cut. No user is there to choose another, and a plain new child would send
		// new keys.
		cuts = append(cuts, 1)
	}
	var first error
	for _, keep := range slices.Compact(cuts) {
		if d.Keep = keep; keep == 1 && journal.InheritsState(source.Events) {
			d.Keep = 2
		}
		err := d.copySource(now)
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

// copySource makes the new run for the cut at Keep.
func (d *Draft) copySource(now time.Time) error {
	config := d.config
	if limit := config.Limits.Events; d.Keep+2 > limit {
		return journal.Refuse(journal.Invalid, journal.LimitExceededError,
			"the copied events would leave no room under the limit of %d (--max-events); cut earlier, or raise it", limit)
	}
	source := d.history.Source
	events := slices.Clone(source.Events[:d.Keep])
	if last := events[len(events)-1].Time; now.Before(last) {
		now = last
	}
	n := &journal.NewRun{Chain: d.Chain, Sharing: journal.NeverShared, Run: journal.Run{
		ID: d.Epoch.RunID, Workflow: source.Run.Workflow, CodeVersion: d.CodeVersion, Status: journal.Running,
		CreatedAt: now, Labels: journal.LabelsBefore(source.Run.Labels, source.Events[d.Keep:]), ForkedFrom: source.Run.ID,
	}}
	if plain := d.PlainRun; plain != nil {
		n.Run.Labels = journal.LabelsAfter(plain.Run.Labels, events)
		if journal.InheritsState(plain.Events) && journal.InheritsState(events) {
			events[1].Value, events[1].Echoes = plain.Events[1].Value, plain.Events[1].Echoes
		}
	}
	state := machine.StateToFork(source.Events)
	forked := d.forkEvent(&state, now)
	editCreated(events, func(created *journal.WorkflowCreated) {
		created.CodeVersion, created.Parent, created.Depth = d.CodeVersion, d.Parent, d.Depth
		created.ContinuedFrom, created.Nonce = d.ContinuedFrom, d.Epoch.Nonce
		created.Batch, created.Ancestors, created.DeadlineAt = false, d.Plain.Ancestors, d.Plain.DeadlineAt
		if d.Plain.WorkflowName != "" {
			created.Lane, created.Priority, created.StartAt = d.Plain.Lane, d.Plain.Priority, d.Plain.StartAt
		}
		n.Run.Lane = created.Lane
	})
	// The fork's first event has the whole input, however many starts made that of its source.
	events[0].Value = journal.InputOf(source.Events, config.Values.Read)
	if began := slices.IndexFunc(events, journal.Is[journal.WorkflowBegan]); began >= 0 {
		events[began].Value = journal.Value{}
	}
	if d.Parent != nil {
		n.Run.ParentRunID = d.Parent.RunID
	}
	if d.Retry != nil && source.Run.RetriedAs == "" {
		n.RetryOf, n.Run.Shared = source.Run.ID, source.Run.Shared
	}
	echoes := journal.EchoesOf(source.Events, d.InputEchoes...)
	if config.Values.MarkEchoes(&events[0], echoes); d.Input != nil {
		forked.Value, events[0].Value = events[0].Value, journal.JSON(d.Input)
		config.Values.MarkEchoes(&forked, echoes)
		config.Values.MarkEchoes(&events[0], echoes)
	}
	n.Events = append(events, forked)
	config.RedactCopy(n, d.Input == nil && slices.ContainsFunc(source.Run.Warnings, func(w journal.Warning) bool {
		return w.Code == journal.WarnRedactedInput
	}))

	rehearsed, err := d.rehearse(n.Events[:d.Keep])
	if err != nil {
		return err
	}
	cut := n.Events[d.Keep].Body.(journal.RunForked)
	cut.Patches = journal.ListPatches(rehearsed.patches)
	if n.Events[d.Keep].Body = cut; !d.ReuseKeys {
		// The fork's own id and random numbers begin with the turn that the cut falls in, unless the copy has part of
		// what that turn asked for.
		own := d.Epoch
		own.FromTurn = rehearsed.FreeTurn
		editCreated(n.Events, func(created *journal.WorkflowCreated) {
			created.Epochs = append(slices.DeleteFunc(slices.Clone(created.Epochs), func(e journal.Epoch) bool {
				return e.FromTurn >= own.FromTurn
			}), own)
		})
	}
	d.NewRun, d.twinOf = n, nil
	if d.ReuseKeys || d.ReuseResults {
		d.makeTwins(&state, now)
	}
	d.reopenCalls(rehearsed.openInputs)
	config.PassEchoes(n, echoes)
	return nil
}

func editCreated(events []journal.Event, edit func(*journal.WorkflowCreated)) {
	created := journal.Created(events)
	edit(&created)
	events[0].Body = created
}

func (d *Draft) forkEvent(state *machine.ForkState, now time.Time) journal.Event {
	source := &d.history.Run
	p := journal.RunForked{
		Before: d.Before, SourceRunID: source.ID, ForkPointSeq: int64(d.Keep), InputOverridden: d.Input != nil,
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
	return journal.Event{Seq: int64(d.Keep) + 1, Time: now, Body: p}
}

// rehearsedCopy is what the fork's code did with the copied events.
type rehearsedCopy struct {
	*machine.Rehearsed
	// openInputs has what it gave the calls that are unfinished at the cut, unless that is sure to be the source's.
	openInputs map[string]openInput
	// otherInputs counts the calls and children to which it gave another input than the journal has, if that was asked.
	otherInputs int
	// patches has the answers of ctx.patched that the fork keeps.
	patches map[string]bool
}

type openInput struct {
	data     []byte
	redacted bool
}

func (d *Draft) rehearseUnder(engine int, events []journal.Event, countOthers bool) *rehearsedCopy {
	editCreated(events, func(created *journal.WorkflowCreated) { created.EngineVersion = engine })
	r := &rehearsedCopy{openInputs: map[string]openInput{}}
	see := func(name string, input []byte, redacted bool) {
		o := d.history.byName[name]
		if o.isCall() && d.isOpen(o) {
			r.openInputs[name] = openInput{input, redacted}
		}
		if countOthers && o.hasEffect() &&
			journal.Fingerprint(input) != journal.Fingerprint(d.config.Values.Read(d.inputIn(&events[o.start]))) {
			r.otherInputs++
		}
	}
	rehearse := func(patches map[string]bool) {
		r.patches, r.otherInputs = patches, 0
		r.Rehearsed = machine.Rehearse(d.config,
			&machine.Rehearsal{Code: d.Code, Events: events, SeeInput: see, Patches: patches})
	}
	if rehearse(d.inheritedPatches()); len(r.Patches) > 0 {
		rehearse(d.patchesOfCopy(events))
	}
	if r.Err != nil {
		r.otherInputs = math.MaxInt
	}
	return r
}

// rehearse replays the copy under the fork's code and input, and sets its engine version.
func (d *Draft) rehearse(events []journal.Event) (*rehearsedCopy, error) {
	h := d.history
	if d.Retry != nil && d.unchanged() && h.replays && d.config.Values.Scrub == nil {
		return &rehearsedCopy{Rehearsed: h.rehearsed, patches: d.inheritedPatches()}, nil
	}
	old := journal.Created(events).EngineVersion
	mayUpgrade := old < machine.EngineVersion && d.CodeVersion != h.Run.CodeVersion
	rehearsed := d.rehearseUnder(old, events, mayUpgrade)
	if mayUpgrade {
		// Other code gets the newest engine, unless that gives more of the copied calls another input. Calls are
		// matched by identity, so a sort that changed its order would pay someone twice.
		if newest := d.rehearseUnder(machine.EngineVersion, events, true); newest.otherInputs <= rehearsed.otherInputs {
			rehearsed = newest
		} else {
			editCreated(events, func(created *journal.WorkflowCreated) { created.EngineVersion = old })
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

// reopenCalls gives the calls that are unfinished at the cut the input and key that the fork will send.
func (d *Draft) reopenCalls(inputs map[string]openInput) {
	events := d.NewRun.Events
	forked := events[d.Keep].Body.(journal.RunForked)
	for _, o := range d.history.ops {
		if !o.isCall() || !d.isOpen(o) {
			continue
		}
		e, twin, input := &events[o.start], d.twinOf[o], inputs[o.name]
		call := e.Body.(journal.TaskScheduled)
		// In a retry the call keeps the body that it was first sent with, unless the code now gives it another.
		if d.Retry == nil || !d.unchanged() && !twin.ForAnyInput && journal.Fingerprint(input.data) != o.inputFingerprint {
			e.Value, call.InputRedacted = journal.JSON(input.data), input.redacted
		}
		if !d.ReuseKeys && (twin == nil || !twin.Reusable() || input.redacted || !twin.HasInput(input.data)) {
			call.IdempotencyKey = o.Identity.CallKey(d.Epoch.RunID)
		}
		if e.Body = call; twin != nil && twin.Held {
			forked.Held = append(forked.Held, o.name)
		}
	}
	events[d.Keep].Body = forked
}
