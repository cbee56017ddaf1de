package machine

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// Source is the run that a fork copies.
type Source struct {
	Run    journal.Run
	Events []journal.Event
	Twins  []journal.Twin
}

// Fork is a plan for a fork.
type Fork struct {
	// Keep is how many of the source's events to copy, and Before the call that the user asked to cut before, or "".
	Keep   int
	Before string
	// Epoch names the new run.
	Epoch       journal.Epoch
	CodeVersion string
	Code        Code
	// Input replaces the source's input unless it is nil.
	Input                          json.RawMessage
	ReuseResults, ReuseKeys, Retry bool
	// These are set when the fork is itself a child or a successor.
	Parent               *journal.Parent
	Depth                int
	Chain, ContinuedFrom string
}

// Open replays the copied events under the fork's code and input, and returns the new run if they agree.
func (f *Fork) Open(config *Config, source *Source, now time.Time) (*journal.Opening, error) {
	o, err := f.open(config, source, now)
	if err != nil && f.Parent != nil && f.Keep > 1 {
		// Nobody can be asked for another cut, and a new run in this child's place would send new keys.
		fromTheTop := *f
		fromTheTop.Keep = 1
		return fromTheTop.open(config, source, now)
	}
	return o, err
}

func (f *Fork) open(config *Config, source *Source, now time.Time) (*journal.Opening, error) {
	if limit := config.Limits.Events; f.Keep+2 > limit {
		return nil, journal.Refuse(journal.Invalid, journal.LimitExceededError,
			"the copied events would leave no room under the limit of %d (--max-events); cut earlier, or raise it", limit)
	}
	events := slices.Clone(source.Events[:f.Keep])
	if last := events[len(events)-1].Time; now.Before(last) {
		now = last
	}
	o := &journal.Opening{Run: journal.Run{
		ID: f.Epoch.RunID, Workflow: source.Run.Workflow, CodeVersion: f.CodeVersion, Status: journal.Running,
		CreatedAt: now, Labels: config.scrubLabels(source.Run.Labels), ForkedFrom: source.Run.ID,
	}}
	forked := f.forkEvent(source, now)
	created := &events[0].Payload
	created.CodeVersion, created.Parent, created.Depth = f.CodeVersion, f.Parent, f.Depth
	if created.ContinuedFrom, o.Chain = f.ContinuedFrom, f.Chain; f.Parent != nil {
		o.Run.ParentRunID = f.Parent.RunID
	}
	if f.Retry && source.Run.RetriedAs == "" {
		o.RetryOf = source.Run.ID
	}
	if f.Input != nil {
		forked.Value, _ = config.scrub(events[0].Value)
		events[0].Value = f.Input
	}
	inputRedacted := f.Input == nil && slices.ContainsFunc(source.Run.Warnings, func(w journal.Warning) bool {
		return w.Code == journal.WarnRedactedInput
	})
	if config.scrubCopy(&events[0]) || inputRedacted {
		o.Run.Warnings = []journal.Warning{redactedInput(o.Run.ID)}
	}
	for i := 1; i < len(events); i++ {
		config.scrubCopy(&events[i])
	}

	if f.CodeVersion != source.Run.CodeVersion {
		created.EngineVersion = f.engineFor(config, events)
	}
	r, err := f.rehearse(config, events)
	if err != nil {
		return nil, err
	}
	defer r.close()
	if r.spent() && f.changesNothing(source) {
		return nil, badCut("the workflow ends at this cut, with the same code and input, so nothing would be left to " +
			"run; cut before a call, or change the input or the code")
	}
	if !f.ReuseKeys {
		// The fork's own id and random numbers begin with the turn that the cut falls in, unless the copy has part of
		// what that turn asked for.
		own := f.Epoch
		own.FromTurn = max(r.turn, r.pinnedTurn+1)
		created.Epochs = append(slices.DeleteFunc(slices.Clone(created.Epochs), func(e journal.Epoch) bool {
			return e.FromTurn >= own.FromTurn
		}), own)
	}
	if f.ReuseKeys || f.ReuseResults {
		o.Twins = f.twins(config, source, r)
		forked.Payload.ContinuedAs = cmp.Or(source.Run.ContinuedAs, fold(source.Events).fork.ContinuedAs)
	}
	f.rewriteUnfinished(config, events, r, o.Twins)
	o.Events = append(events, forked)
	return o, nil
}

func (f *Fork) changesNothing(source *Source) bool {
	return source.Run.Status == journal.Completed && !f.Retry && f.Parent == nil && f.Input == nil &&
		f.CodeVersion == source.Run.CodeVersion
}

func (f *Fork) forkEvent(source *Source, now time.Time) journal.Event {
	overridden := f.Input != nil
	p := journal.Payload{
		Identity: f.Before, SourceRunID: source.Run.ID, ForkPointSeq: int64(f.Keep), InputOverridden: &overridden,
		ReuseResults: f.ReuseResults, ReuseKeys: f.ReuseKeys, Retry: f.Retry,
	}
	if f.ReuseResults { // Reused results use up no stubs, so the fork goes on where the source stopped.
		p.StubsUsed = fold(source.Events).stubsUsed
	}
	return journal.Event{Seq: int64(f.Keep) + 1, Type: journal.RunForked, Time: now, Payload: p}
}

func fold(events []journal.Event) state {
	s := newState()
	for i := range events {
		s.apply(&events[i])
	}
	return s
}

// engineFor chooses the engine version for a fork with other code: the newest, unless the copied calls get their inputs
// only from the source's. Calls are matched by identity, so a sort that changed its order would pay someone twice.
func (f *Fork) engineFor(config *Config, events []journal.Event) int {
	old := events[0].Payload.EngineVersion
	if old == EngineVersion {
		return old
	}
	otherInputs := func(version int) (count int) {
		events[0].Payload.EngineVersion = version
		r := newReplay(config.Sandbox, f.Code, events)
		defer r.close()
		r.quietThrough, r.matched = math.MaxInt64, func(a *ask, e *journal.Event) {
			if input, _ := config.scrub(a.Input); journal.Fingerprint(input) != journal.Fingerprint(e.Value) {
				count++
			}
		}
		if r.catchUp() != nil {
			return math.MaxInt
		}
		return count
	}
	if newest := otherInputs(EngineVersion); newest == 0 || newest <= otherInputs(old) {
		return EngineVersion
	}
	return old
}

// rehearse replays the copied events, and returns where that leaves the script. The caller closes it.
func (f *Fork) rehearse(config *Config, events []journal.Event) (*replay, error) {
	r := newReplay(config.Sandbox, f.Code, events)
	r.quietThrough = math.MaxInt64
	if err := r.catchUp(); err != nil {
		r.close()
		return nil, journal.Refuse(journal.Invalid, err.Type, "the copied events cannot be replayed: %s; cut earlier, "+
			"or keep the source's code_version and input", err.Message)
	}
	return &r, nil
}

// rewriteUnfinished gives the calls that are unfinished at the cut the input and key that the fork will send.
func (f *Fork) rewriteUnfinished(config *Config, events []journal.Event, r *replay, twins []journal.Twin) {
	reusable := map[string]string{} // the inputs with which they would take their twins' results
	for i := range twins {
		if twins[i].Bound && twins[i].Output != nil {
			reusable[twins[i].Identity.String()] = twins[i].Input
		}
	}
	for i := range events {
		e := &events[i]
		a := r.scheduled[e.Payload.Identity]
		if e.Type != journal.TaskScheduled || a == nil {
			continue
		}
		e.Value, e.Payload.InputRedacted = config.scrub(a.Input)
		if !f.ReuseKeys && (e.Payload.InputRedacted || reusable[a.name] != journal.Fingerprint(e.Value)) {
			e.Payload.IdempotencyKey = a.id.CallKey(f.Epoch.RunID)
		}
	}
}

// twins lists the source's calls and children that had not finished at the cut. After them come the twins that the
// source had and never took, so that a key outlives a fork that failed before it got that far.
func (f *Fork) twins(config *Config, source *Source, r *replay) []journal.Twin {
	var twins []journal.Twin
	index := map[string]int{}
	hidden := map[string]bool{}
	after, foreseen := "", f.Input == nil && f.CodeVersion == source.Run.CodeVersion
	for i := range source.Events {
		e := &source.Events[i]
		p := &e.Payload
		at, known := index[p.Identity]
		if e.Type.Settles() && i >= f.Keep {
			after = p.Identity
		}
		switch e.Type {
		case journal.TaskScheduled, journal.ChildWorkflowScheduled:
			open := r.scheduled[p.Identity] != nil
			if i < f.Keep && !open {
				continue
			}
			if !known {
				at, twins = len(twins), append(twins, journal.Twin{})
			}
			input, scrubbed := config.scrub(e.Value)
			index[p.Identity], hidden[p.Identity] = at, e.Type == journal.TaskScheduled && (p.InputRedacted || scrubbed)
			twins[at] = journal.Twin{
				Identity: p.CallIdentity(), Item: p.Item, Input: journal.Fingerprint(input),
				IdempotencyKey: p.IdempotencyKey, ChildRunID: p.ChildRunID, Bound: open && e.Type == journal.TaskScheduled,
				After: after, Foreseen: foreseen,
			}
			if p.Detached && f.ReuseResults {
				twins[at].Output = journal.Null // Starting it was all there was to do.
			}
		case journal.TaskCompleted, journal.ChildWorkflowCompleted:
			if known && f.ReuseResults && !hidden[p.Identity] && p.Identity != f.Before {
				twins[at].Output, _ = config.scrub(e.Value)
				twins[at].CompletedSeq = e.Seq
			}
		default:
		}
	}
	twins = append(twins, f.untaken(config, source)...)
	for i := range twins {
		twins[i].Number = i + 1
	}
	return twins
}

// unknownCause is no identity.
const unknownCause = "?"

func (f *Fork) untaken(config *Config, source *Source) (twins []journal.Twin) {
	if len(source.Twins) == 0 {
		return nil
	}
	s := fold(source.Events)
	for _, twin := range source.Twins {
		if twin.Bound || s.twinsTaken[twin.Number] {
			continue
		}
		if twin.CompletedSeq != 0 {
			twin.CompletedSeq += s.seq
		}
		if twin.Output, _ = config.scrub(twin.Output); !f.ReuseResults {
			twin.Output = nil
		}
		// What led to it is named as in an earlier run, which means nothing here.
		twin.After, twin.Foreseen, twin.ResultOnly = unknownCause, false, twin.ResultOnly || !s.fork.ReuseKeys
		if !twin.ResultOnly || twin.Output != nil {
			twins = append(twins, twin)
		}
	}
	return twins
}
