package machine

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// Verdict says how other code differs from a run's own over that run's journal.
type Verdict string

// The verdicts. A comparison stops at the first difference.
const (
	Same        Verdict = "same"
	OtherInput  Verdict = "other_input"
	OtherCalls  Verdict = "other_calls"
	OtherResult Verdict = "other_result"
)

// Comparison is a request to replay a journal under other code than its own.
type Comparison struct {
	Own, Other Code
	Events     []journal.Event
	// Behind says that the run's code has not seen the last outcome, or has not begun. Other code may do as it likes
	// from there on.
	Behind bool
}

// Compared is what a comparison found.
type Compared struct {
	Verdict Verdict
	// Difference names the first, and holds no user's value. Was and WouldBe are the two inputs or results, if that is
	// what differs, as they would be stored.
	Difference   string
	Was, WouldBe []byte
	// Patches has the answers of ctx.patched that the run must keep under the other code.
	Patches map[string]bool
}

// Compare rehearses a journal under both codes. A request may be the one that the journal has, or the one that the
// run's own code makes: the two differ where a fork or a retry copied it, and only the second shows what redaction hid.
// State, emitted values, labels and replies are not compared, since no replay depends on them.
func Compare(config *Config, c *Comparison) *Compared {
	seen, midTurn := c.seenEvents()
	out := &Compared{Verdict: Same, Patches: map[string]bool{}}
	if maps.Copy(out.Patches, journal.PatchesOf(c.Events)); len(seen) == 0 {
		return out
	}
	terms := map[string]string{}
	var own *Rehearsed
	if c.Own.Missing == nil {
		own = Rehearse(config, &Rehearsal{Code: c.Own, Events: seen, Patches: out.Patches, seeCommand: func(a *command) {
			terms[a.name] = a.terms()
		}})
		if out.keep(own.Patches); own.Err != nil {
			own = nil
		}
	}
	var scheduled map[string]*journal.Event
	other := Rehearse(config, &Rehearsal{
		Code: c.Other, Events: seen, Patches: out.Patches, Unpatched: true,
		seeCommand: func(a *command) {
			ownTerms, known := terms[a.name]
			if out.Verdict != Same || known && ownTerms == a.terms() {
				return
			}
			if scheduled == nil {
				scheduled = schedulings(seen)
			}
			out.compareRequest(config, a, scheduled[a.name], known)
		},
	})
	switch out.keep(other.Patches); {
	case out.Verdict != Same:
	case other.Err != nil:
		out.differ(OtherCalls, "%s", other.Err.Message)
	case len(out.Patches) > script.MaxPatches:
		out.differ(OtherCalls, "the code asks ctx.patched about more than %d names", script.MaxPatches)
	case !midTurn:
		out.compareEnds(config, &seen[len(seen)-1], own, other)
	}
	return out
}

// terms is the same for two requests of one identity that come to the same.
func (a *command) terms() string {
	return journal.Fingerprint(a.input()) + strconv.FormatBool(a.Handler)
}

// seenEvents gives the part of the journal that the run's code has been through. midTurn says that this may end
// between the requests of one turn, as a fork's copy can.
func (c *Comparison) seenEvents() (seen []journal.Event, midTurn bool) {
	if c.Behind {
		for i := range slices.Backward(c.Events) {
			switch c.Events[i].Body.(type) {
			case journal.WorkflowCreated, journal.RunForked:
				return c.Events[:i], true
			case journal.Settling, journal.WorkflowCancelRequested, journal.WorkAbandoned:
				return c.Events[:i], false
			}
		}
	}
	return c.Events, false
}

func schedulings(events []journal.Event) map[string]*journal.Event {
	byName := map[string]*journal.Event{}
	for i := range events {
		if b, ok := events[i].Body.(journal.Scheduling); ok {
			byName[b.Scheduled().Name] = &events[i]
		}
	}
	return byName
}

func (c *Compared) keep(asked map[string]Patch) {
	for name, patch := range asked {
		c.Patches[name] = patch.Answer
	}
}

func (c *Compared) differ(verdict Verdict, format string, args ...any) {
	c.Verdict, c.Difference = verdict, fmt.Sprintf(format, args...)
}

// compareRequest holds a request to its event. ownDiffers says that the run's own code is known to make another.
func (c *Compared) compareRequest(config *Config, a *command, e *journal.Event, ownDiffers bool) {
	var stored []byte
	switch b := e.Body.(type) {
	case journal.TimerCreated, journal.EventWaitStarted:
		if wait, isWait := b.(journal.EventWaitStarted); isWait && wait.Key != a.EventKey {
			c.differ(OtherCalls, "at event %d the code would give %s another key", e.Seq, a.name)
		} else if wait.Handler != a.Handler {
			c.differ(OtherCalls, "at event %d the code would change %s to or from ctx.onEvent", e.Seq, a.name)
		} else if ownDiffers {
			c.differ(OtherCalls, "at event %d the code would give %s another length or date", e.Seq, a.name)
		}
		return
	case journal.EventSent:
		stored = b.Terms(config.Values.Read(e.Value))
	default:
		stored = config.Values.Read(e.Value)
	}
	input, redacted := config.Values.RedactJSON(a.input())
	if redacted && ownDiffers || journal.Fingerprint(input) != journal.Fingerprint(stored) {
		c.differ(OtherInput, "at event %d the code would give %s another input", e.Seq, a.name)
		c.Was, c.WouldBe = bytes.Clone(stored), bytes.Clone(input)
	}
}

// compareEnds looks at where the codes stand after the last event. own is nil if the run's own does not get there.
func (c *Compared) compareEnds(config *Config, last *journal.Event, own, other *Rehearsed) {
	if own == nil {
		own = endOf(config, last)
	}
	switch {
	case other.next != own.next && other.next != "":
		c.differ(OtherCalls, "by event %d the code would have asked for %s, which the journal lacks", last.Seq, other.next)
	case other.next != own.next:
		c.differ(OtherCalls, "after event %d the code would not ask for %s", last.Seq, own.next)
	case other.returned && !own.returned:
		c.differ(OtherResult, "by event %d the code would have %s", last.Seq, describeEnd(other.end))
	case !journal.Is[journal.Ending](*last) || own.end == nil:
	case other.end == nil:
		c.differ(OtherResult, "the code would go on waiting, where the run %s", describeEnd(own.end))
	case describeEnd(own.end) != describeEnd(other.end):
		c.differ(OtherResult, "the code would have %s, where the run %s", describeEnd(other.end), describeEnd(own.end))
	case own.end.Error != nil:
		if own.end.Error.Message != other.end.Error.Message {
			c.differ(OtherResult, "the code would have %s with another message", describeEnd(other.end))
		}
	case own.end.Value != nil:
		was, _ := config.Values.RedactJSON(own.end.Value)
		would, _ := config.Values.RedactJSON(other.end.Value)
		if journal.Fingerprint(was) != journal.Fingerprint(would) {
			c.differ(OtherResult, "the code would have %s with another value", describeEnd(other.end))
			c.Was, c.WouldBe = was, would
		}
	}
}

// endOf stands in for the rehearsal of a run's own code, with what the last event tells of it.
func endOf(config *Config, last *journal.Event) *Rehearsed {
	own := &Rehearsed{returned: journal.Is[journal.Ending](*last)}
	switch b := last.Body.(type) {
	case journal.WorkflowCompleted:
		if b.ContinuedAs == "" {
			own.end = &script.End{Value: config.Values.Read(last.Value)}
		}
	case journal.WorkflowFailed:
		own.end = &script.End{Error: &script.Error{Type: b.Error.Type, Message: b.Error.Message}}
	}
	return own
}

func describeEnd(end *script.End) string {
	switch {
	case end == nil:
		return "ended"
	case end.Error != nil:
		return "failed with " + clip(end.Error.Type, maxErrorType)
	case end.Continue:
		return "continued as new"
	case end.Value == nil:
		return "stopped with nothing to await"
	}
	return "returned"
}
